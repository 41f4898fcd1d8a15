package codecs

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/kudu"
)

// inHand calls use with the first record of a body, as a decoder without columns reads it.
func inHand(t *testing.T, settings string, body Body, use func(*Record)) {
	t.Helper()
	def := definition(t, settings)
	def.Columns, def.Set, def.Read, def.Sequence = nil, nil, nil, nil
	done := errors.New("done")
	err := must(NewDecoder(def, must(kudu.NewSchema(nil)), []string{"id"})).Decode(t.Context(), body, func(record *Record) error {
		use(record)
		return done
	})
	if !errors.Is(err, done) {
		t.Fatal(err)
	}
}

func sourceNumeric(length, scale string) string {
	return `"type":"string","parameters":{"__debezium.source.column.type":"NUMERIC","__debezium.source.column.length":"` + length +
		`","__debezium.source.column.scale":"` + scale + `"}`
}

func TestARecordGivesItsTablesColumns(t *testing.T) {
	event := wrapped(`{"field":"id","type":"int16"},{"field":"day","type":"int32","name":"io.debezium.time.Date"},{"field":"f","type":"float"},`+
		`{"field":"price",`+sourceNumeric("9", "2")+`},{"field":"any",`+sourceNumeric("131089", "0")+`},`+
		`{"field":"at","type":"string","name":"io.debezium.time.ZonedTimestamp"},{"field":"tags","type":"array","items":{"type":"string"}}`,
		change("d", `{"id":1}`, "null"))
	inner := strings.Replace(recordSchema("n", `"int"`), `"R"`, `"Inner"`, 1)
	decimal := `{"type":"bytes","logicalType":"decimal","precision":12,"scale":4}`
	for _, c := range []struct {
		settings string
		body     Body
		want     string
	}{
		{debezium, jsonBody(event), "id INT16; day DATE; f FLOAT; price DECIMAL(9,2); any STRING; at UNIXTIME_MICROS; tags STRING"},
		{debezium, jsonBody(change("c", "null", `{"id":1}`)), errNoEventSchema.Error()},
		{debezium, captured("bytes-envelope.avro"), "id INT32; b BINARY; s STRING"},
		{`"envelope":"connect","operation_field":"__op"`, captured("flat-wrapped.jsonl"), "id INT32; d DATE; amt STRING"},
		{`"columns":{"count":"in.n","other":"absent"}`, datums(recordSchema("p", decimal, "d", `["null",`+logical("int", "date")+`]`, "in", inner), sized("\x01"), long(0), long(1)),
			"p DECIMAL(12,4); d DATE; count INT32"},
		{"", jsonBody(`{"id":1,"x":1.5,"none":null,"at":"2024-01-31T00:00:00Z","o":{"a":1}}`), "id INT64; x DOUBLE; at UNIXTIME_MICROS; o STRING"},
		{"", csvBody("id,Postal code,note\n1,12345,\n"), "id STRING; Postal_code STRING; note STRING"},
		{`"set":{"at":"${gateway.time}","copy":"${n}","sum":{"expr":"record.n + 1"}},"sequence":{"column":"seq"},"read":{"seen":{"unit":"ms"},"day":{"format":"%d.%m.%Y"}}`,
			jsonBody(`{"n":1,"seen":5,"day":"31.01.2024"}`), "n INT64; seen UNIXTIME_MICROS; day DATE; at UNIXTIME_MICROS; copy INT64; sum STRING; seq INT64"},
	} {
		inHand(t, c.settings, c.body, func(record *Record) {
			columns, err := record.Columns(definition(t, c.settings))
			if got := describeColumns(columns); got != c.want && (err == nil || err.Error() != c.want) {
				t.Errorf("%s:\n got %s, %v\nwant %s", c.settings, got, err, c.want)
			}
		})
	}
}

func TestAKeyNamesItsFieldsInEveryForm(t *testing.T) {
	keySchema := recordSchema("shop", `"int"`, "id", `"int"`)
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/schemas/ids/1":
			_, _ = w.Write([]byte(`{"schema":"` + strings.ReplaceAll(keySchema, `"`, `\"`) + `"}`))
		case "/schemas/ids/2":
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	defer registry.Close()
	both := []string{"shop", "id"}
	for key, want := range map[string][]string{
		`{"shop":1,"id":2}`: both, `{"schema":{"type":"struct"},"payload":{"shop":1,"id":2}}`: both, `{"payload":1}`: {"payload"},
		"\x00\x00\x00\x00\x01\x02\x04": both, "\xc3\x01fingerpr\x02\x04": both, "\x00\x00\x00\x00\x02\x02\x04": {"unavailable"},
		"order-7": nil, "7": nil, `{"schema":{"type":"int32"},"payload":7}`: nil, "\x00\x00\x00\x00\x00\x00\x00\x07": nil, "": nil,
	} {
		body := jsonBody(`{"id":2}`)
		body.Key, body.Schemas = []byte(key), func(uint64) ([]byte, bool) { return []byte(keySchema), true }
		inHand(t, `"schema_registry":"`+registry.URL+`"`, body, func(record *Record) {
			got, err := record.KeyFields(t.Context())
			if errors.Is(err, ErrUnavailable) {
				got = []string{"unavailable"}
			}
			if !slices.Equal(got, want) {
				t.Errorf("the key %q names %q, %v; want %q", key, got, err, want)
			}
		})
	}
}
