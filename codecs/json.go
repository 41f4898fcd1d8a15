package codecs

import (
	"cmp"
	"context"
	"strings"
	"unicode/utf8"

	"github.com/kudugateway/kudu-gateway/codecs/internal/badbody"
	"github.com/kudugateway/kudu-gateway/codecs/internal/jsonscan"
	"github.com/kudugateway/kudu-gateway/codecs/internal/mapping"
	"github.com/kudugateway/kudu-gateway/codecs/internal/value"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

const jsonType = "application/json"

// jsonFormat is a run of JSON values. Each is a record, or an array of records.
type jsonFormat struct{}

func (jsonFormat) cut(in *window, m media, options *CutOptions) (*pieces, error) {
	if err := in.toUTF8(m.charset, nil); err != nil {
		return nil, err
	}
	if options.Definition.RecordsPath != "" {
		return onePiece(in, jsonType, "the file, whose records lie under records_path,"), nil
	}
	return &pieces{contentType: jsonType, prefix: []byte("["), separator: []byte(",\n"), suffix: []byte("]\n"), next: newJSONFile(in).next}, nil
}

func (jsonFormat) decode(ctx context.Context, r *run, m media) error {
	if err := r.input.toUTF8(m.charset, r.body.Reserve); err != nil || r.input.err != nil {
		return cmp.Or(err, r.input.err)
	}
	r.json.Reset(r.input.data, r.body.Limits.MaxDepth)
	if !r.json.More() {
		return r.emptyBody(ctx)
	}
	read := r.locatedRecord
	if r.recordsPath != "" {
		read = r.recordsAtPath
	}
	for inArray := false; nextJSONRecord(&r.json, &inArray); {
		if err := read(ctx); err != nil {
			return err
		}
	}
	return r.json.Err
}

func oneOrMany(in *jsonscan.Scanner, read func() error) error {
	if in.Peek() != '[' {
		return read()
	}
	for more := in.Enter(); more; more = in.Next(']') {
		if err := read(); err != nil {
			return err
		}
	}
	return in.Err
}

// emptyBody is how Kafka's tombstone arrives, and otherwise has no records.
func (r *run) emptyBody(ctx context.Context) error {
	if !r.enveloped {
		return nil
	}
	r.json.Reset([]byte("null"), 1)
	return r.jsonRecord(ctx)
}

func (r *run) replay(ctx context.Context) error {
	r.json.Reset(r.body.Data, r.body.Limits.MaxDepth)
	if err := r.locatedRecord(ctx); err != nil {
		return err
	}
	if r.json.More() {
		r.json.Expected("the end of the record")
	}
	return r.json.Err
}

func (r *run) recordsAtPath(ctx context.Context) error {
	in := &r.json
	in.Peek()
	line := r.lines.lineAt(in.Data, in.Pos)
	found, err := r.descend(ctx, r.recordsPath)
	if err == nil && found != 1 {
		return badbody.Malformed("the JSON at line %d must have one array or object at records_path %q, but has %d", line, r.recordsPath, found)
	}
	return err
}

// descend reads one value, emits the records at the path inside it, and counts the places that the path led to.
func (r *run) descend(ctx context.Context, path string) (found int, err error) {
	in := &r.json
	if in.Peek() != '{' {
		in.Value()
		return 0, in.Err
	}
	for more := in.Enter(); more && err == nil; more = in.Next('}') {
		name := in.Name()
		matches := len(name) <= len(path) && strings.EqualFold(path[:len(name)], string(name))
		switch next := in.Peek(); {
		case matches && len(name) == len(path) && (next == '[' || next == '{'):
			found++
			err = oneOrMany(in, func() error { return r.locatedRecord(ctx) })
		case matches && len(name) < len(path) && path[len(name)] == '.':
			var inside int
			inside, err = r.descend(ctx, path[len(name)+1:])
			found += inside
		default:
			in.Value()
		}
	}
	if err == nil {
		err = in.Err
	}
	return found, err
}

func (r *run) locatedRecord(ctx context.Context) error {
	r.json.Peek()
	r.record.Line = r.lines.lineAt(r.json.Data, r.json.Pos)
	return r.jsonRecord(ctx)
}

// jsonRecord reads and emits the record at the scanner's position.
func (r *run) jsonRecord(ctx context.Context) error {
	in := &r.json
	in.Forget()
	r.frame.Reset()
	r.format, in.Flawed = jsonFormat{}, false
	if r.body.Tombstone && in.Peek() != '{' {
		return r.bareKey(ctx)
	}
	if r.debezium && r.routing != nil {
		return r.routeEvent(ctx)
	}
	if r.enveloped {
		return r.envelopedRecord(ctx)
	}
	isObject, start := in.Peek() == '{', in.Pos
	switch {
	case !isObject:
		in.Value()
		r.frame.Refuse(verdict.CodeInvalidRecord, "", "a record must be an object with a field for each column")
	case r.unions == stream.Wrapped:
		if record := in.Raw(); in.Err == nil {
			r.unwrapped = appendMembersUnwrapped(r.unwrapped[:0], record, &r.layout.Root)
			r.inner.Reset(r.unwrapped, r.body.Limits.MaxDepth)
			r.jsonFields(&r.inner, r.frame, &r.layout.Root)
		}
	default:
		r.jsonFields(in, r.frame, &r.layout.Root)
	}
	if err := r.endJSONRecord(start); err != nil {
		return err
	}
	r.frame.Build(r.op)
	return r.deliver(ctx, r.frame)
}

// endJSONRecord notes the record that the scanner has read since start.
func (r *run) endJSONRecord(start int) error {
	in := &r.json
	if r.raw = in.Data[start:in.Pos]; in.Flawed {
		r.frame.Refuse(verdict.CodeInvalidRecord, "", "a string has a control character, or a backslash that starts no escape, "+
			"which JSON forbids; a replay of the dead letter takes the text as it stands")
	}
	return in.Err
}

// jsonFields puts the members of an object or array into a frame.
func (r *run) jsonFields(in *jsonscan.Scanner, frame *mapping.Frame, parent *mapping.Node) {
	var v value.Value
	closer := in.Peek() + 2
	for more, i := in.Enter(), 0; more; more, i = in.Next(closer), i+1 {
		var name []byte
		var node *mapping.Node
		if closer == '}' {
			name = in.Name()
			node = r.fields.Child(parent, i, name)
		} else {
			node = parent.Item(i)
		}
		if node != nil && node.IsParent() && (in.Peek() == '{' || in.Peek() == '[') {
			start := in.Pos
			r.jsonFields(in, frame, node)
			v = value.Value{Kind: value.Nested, Bytes: in.Data[start:in.Pos]}
		} else {
			readJSON(in, &v)
		}
		if node == nil && (parent != &r.layout.Root || r.layout.IgnoresUnknown || string(name) == originField) || in.Err != nil {
			continue
		}
		switch {
		case node == nil:
			frame.Unknown(name, value.Guess(&v, false))
		case v.Kind == value.Nested && r.unions == "" && value.MayBeUnion(v.Bytes):
			frame.Put(node, &mayBeUnion)
		default:
			frame.Put(node, &v)
		}
	}
}

var kindsOfJSON = [...]value.Kind{
	jsonscan.Invalid: value.Null, jsonscan.Null: value.Null, jsonscan.False: value.Bool, jsonscan.True: value.Bool,
	jsonscan.Number: value.Number, jsonscan.String: value.Text, jsonscan.Object: value.Nested, jsonscan.Array: value.Nested,
}

func readJSON(in *jsonscan.Scanner, v *value.Value) {
	kind, text := in.Value()
	*v = value.Value{Kind: kindsOfJSON[kind], Bytes: text}
	if kind == jsonscan.True {
		v.Bits = 1
	}
}

func (jsonFormat) source(r *run) []byte {
	if utf8.Valid(r.raw) && !r.json.Flawed {
		return r.envelope.withSchema(r.raw)
	}
	r.rendered = jsonscan.AppendMended(r.rendered[:0], r.raw)
	return r.envelope.withSchema(r.rendered)
}
