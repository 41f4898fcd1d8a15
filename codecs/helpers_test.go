package codecs

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/kudugateway/kudu-gateway/internal/rowjson"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// newTable reads columns such as "id INT64 key; price DECIMAL(9,2) required; name VARCHAR(5)".
func newTable(t testing.TB, columns string) *kudu.Schema {
	t.Helper()
	var parsed []kudu.Column
	for text := range strings.SplitSeq(columns, ";") {
		words := strings.Fields(text)
		typeName, size, _ := strings.Cut(words[1], "(")
		column := kudu.Column{Name: words[0], Key: slices.Contains(words, "key"), AutoIncrement: slices.Contains(words, "auto")}
		column.Type, _ = kudu.ParseType(typeName)
		column.Nullable = !column.Key && !slices.Contains(words, "required")
		if slices.Contains(words, "default") {
			column.Default = []byte("default")
		}
		if _, _ = fmt.Sscanf(size, "%d,%d", &column.Precision, &column.Scale); column.Type == kudu.Varchar {
			column.Length, column.Precision = column.Precision, 0
		}
		parsed = append(parsed, column)
	}
	table, err := kudu.NewSchema(parsed)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func describeColumns(columns []kudu.Column) string {
	var parts []string
	for _, column := range columns {
		part := column.Name + " " + column.Type.String()
		if column.Type == kudu.Decimal {
			part += fmt.Sprintf("(%d,%d)", column.Precision, column.Scale)
		}
		if !column.Nullable {
			part += " required"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ")
}

type harness struct {
	t       testing.TB
	table   *kudu.Schema
	decoder *Decoder
}

// newHarness takes the stream's settings as the inside of a JSON object.
func newHarness(t testing.TB, columns, settings string, captures ...string) *harness {
	t.Helper()
	table := newTable(t, columns)
	decoder, err := NewDecoder(definition(t, settings), table, captures)
	if err != nil {
		t.Fatal(err)
	}
	return &harness{t, table, decoder}
}

func definition(t testing.TB, settings string) *stream.Definition {
	t.Helper()
	def, err := stream.Parse([]byte("{" + strings.TrimSuffix(`"table":"t",`+settings, ",") + "}"))
	if err != nil {
		t.Fatal(err)
	}
	return def
}

// decoded is a copy of a Record. Its text is the row as JSON, after the operation unless that is insert,
// or else the problem's code and column.
type decoded struct {
	Record
	text, message, source string
	captures              []string
}

func (h *harness) records(body Body) (records []decoded, err error) {
	row := kudu.NewRowBuilder(h.table)
	err = h.decoder.Decode(h.t.Context(), body, func(record *Record) error {
		d := decoded{Record: *record, source: string(record.Source())}
		switch {
		case record.Skip:
			d.text = "skip"
		case record.Problem != nil:
			d.text, d.message = strings.TrimSpace(record.Problem.Code+" "+record.Problem.Column), record.Problem.Message
		default:
			if err := row.Load(record.Row); err != nil {
				return err
			}
			d.text = strings.TrimPrefix(record.Row.Op().String()+" "+string(rowjson.Append(nil, h.table, row)), "insert ")
		}
		for _, capture := range record.Captures {
			if capture == nil {
				capture = []byte("<nil>")
			}
			d.captures = append(d.captures, string(capture))
		}
		if !json.Valid([]byte(d.source)) || !utf8.ValidString(d.source) {
			h.t.Errorf("the source of record %d is not JSON: %q", record.Index, d.source)
		}
		records = append(records, d)
		return nil
	})
	return records, err
}

func texts(records []decoded) (texts []string) {
	for _, record := range records {
		texts = append(texts, record.text)
	}
	return texts
}

// expect checks a body's records, and that the source of each good one replays as the same row.
func (h *harness) expect(body Body, want ...string) []decoded {
	h.t.Helper()
	records, err := h.records(body)
	if got := texts(records); err != nil || !slices.Equal(got, want) {
		h.t.Fatalf("decoding %.300q\n got %s, %v\nwant %s", body.Data, strings.Join(got, "\n     "), err, strings.Join(want, "\n     "))
	}
	for _, record := range records {
		if record.Problem == nil && !slices.Contains(texts(h.replay(record)), record.text) {
			h.t.Errorf("%s replays as %q, want %s", record.source, texts(h.replay(record)), record.text)
		}
	}
	return records
}

func (h *harness) replay(record decoded) []decoded {
	h.t.Helper()
	records, err := h.records(Body{Data: []byte(record.source), Replay: true, Operation: record.op.String()})
	if err != nil {
		h.t.Fatalf("replaying %s: %v", record.source, err)
	}
	return records
}

func (h *harness) refuses(body Body, kind error, cause string) {
	h.t.Helper()
	if records, err := h.records(body); !errors.Is(err, kind) || !strings.Contains(err.Error(), cause) {
		h.t.Errorf("decoding %.200q: got %.200q and error %v, want %q that mentions %q", body.Data, texts(records), err, kind, cause)
	}
}

func jsonBody(text string) Body { return Body{Data: []byte(text), ContentType: "application/json"} }
func csvBody(text string) Body  { return Body{Data: []byte(text), ContentType: "text/csv"} }
func avroBody(data []byte) Body { return Body{Data: data, ContentType: "application/avro"} }

func datums(schema string, parts ...[]byte) Body {
	return Body{Data: bytes.Join(parts, nil), WriterSchema: []byte(schema)}
}

// recordSchema takes names and types in turn.
func recordSchema(fields ...string) string {
	var parts []string
	for pair := range slices.Chunk(fields, 2) {
		parts = append(parts, fmt.Sprintf(`{"name":%q,"type":%s}`, pair[0], pair[1]))
	}
	return `{"type":"record","name":"R","fields":[` + strings.Join(parts, ",") + `]}`
}

func long(n int64) []byte      { return binary.AppendVarint(nil, n) }
func sized(text string) []byte { return append(long(int64(len(text))), text...) }

const syncMarker = "0123456789abcdef"

func containerHeader(schema, codec string) []byte {
	return slices.Concat([]byte("Obj\x01"), long(2), sized("avro.schema"), sized(schema),
		sized("avro.codec"), sized(codec), long(0), []byte(syncMarker))
}

func block(count int64, stored []byte) []byte {
	return slices.Concat(long(count), sized(string(stored)), []byte(syncMarker))
}
