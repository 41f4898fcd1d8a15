package codecs

import (
	"bytes"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/kudugateway/kudu-gateway/codecs/internal/jsonscan"
	"github.com/kudugateway/kudu-gateway/codecs/internal/mapping"
	"github.com/kudugateway/kudu-gateway/internal/rowjson"
)

// A replay has only the record's source. If the row depends on more than the record, the source starts with a member
// that says what: the request's attributes, the time, the id, or that csv.decimal applies.
const (
	originField  = "@gateway"
	originPrefix = `{"` + originField + `":`
)

// withOrigin adds that member to a source.
func (r *run) withOrigin(source []byte) []byte {
	fromCSV := r.format == csvFormat{} && r.csv.decimal != 0
	// A record that has the member already gets ours before it, since a replay believes the first.
	if !r.shapes && !fromCSV && !hasPrefix(source, originPrefix) || !hasPrefix(source, "{") || r.body.Replay {
		return source
	}
	out := r.letter[:0]
	if out = append(out, originPrefix+"{"...); r.shapes { // otherwise the body has neither, and a replay uses the letter's
		out = time.UnixMicro(r.origin.Micros).UTC().AppendFormat(append(out, `"time":"`...), time.RFC3339Nano)
		out = append(out, `","id":"`+uuid.UUID(r.origin.ID).String()+`",`...)
	}
	out = append(out, `"attributes":{`...)
	for _, name := range slices.Sorted(maps.Keys(r.body.Attributes)) {
		// JSON would change other bytes. A replay that needs the attribute then says that it is missing.
		if text := r.body.Attributes[name]; r.shapes && utf8.ValidString(text) {
			out = append(rowjson.AppendString(append(rowjson.AppendString(out, []byte(name)), ':'), []byte(text)), ',')
		}
	}
	if out = append(bytes.TrimSuffix(out, []byte(",")), '}'); r.format == (csvFormat{}) {
		out = append(out, `,"format":"csv"`...)
	}
	members := bytes.TrimSpace(source[1:])
	if out = append(out, '}'); members[0] != '}' {
		out = append(out, ',')
	}
	out = append(out, members...)
	r.letter = out
	return out
}

// readOrigin is the reverse of withOrigin. It changes what a body says about itself, and returns how its numbers are written.
func readOrigin(body *Body, decimal byte) mapping.Numbers {
	// A source without the member may be a CSV row from before the stream had csv.decimal.
	numbers := mapping.Numbers{Mark: decimal, Unsure: true}
	if !hasPrefix(body.Data, originPrefix+"{") {
		return numbers
	}
	var in jsonscan.Scanner
	in.Reset(body.Data[len(originPrefix):], defaultMaxDepth)
	numbers, body.Attributes = mapping.Numbers{}, map[string]string{}
	for more := in.Enter(); more; more = in.Next('}') {
		name := string(in.Name())
		if name == "attributes" && in.Peek() == '{' {
			for more := in.Enter(); more; more = in.Next('}') {
				name := string(in.Name())
				_, text := in.Value()
				body.Attributes[name] = string(text)
			}
			continue
		}
		_, text := in.Value()
		if id, err := uuid.ParseBytes(text); name == "id" && err == nil {
			body.ID = id
		} else if at, err := time.Parse(time.RFC3339Nano, string(text)); name == "time" && err == nil {
			body.Time = at
		} else if name == "format" && string(text) == "csv" {
			numbers.Mark = decimal
		}
	}
	return numbers
}
