package codecs

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

const allColumns = "id INT64 key; flag BOOL; small INT32; single FLOAT; wide DOUBLE; text STRING; blob BINARY; suit VARCHAR(6); " +
	"code BINARY; price DECIMAL(38,10); cents DECIMAL(9,2); big DECIMAL(18,3); uid STRING; uid16 STRING; day DATE; " +
	"clock_ms STRING; clock_us INT64; at_ms TIMESTAMP; at_us TIMESTAMP; at_ns TIMESTAMP; " +
	"local_ms TIMESTAMP; local_us TIMESTAMP; local_ns TIMESTAMP; span STRING; either STRING; nested STRING"

// allRows is what the generators under testdata/avro write.
var allRows = []string{
	`{"id":9007199254740993,"flag":true,"small":2147483647,"single":0.1,"wide":1e+300,"text":"서울 \"é\"","blob":"AP8=","suit":"HEARTS",` +
		`"code":"YWI=","price":9999999999999999999999999999.9999999999,"cents":0.05,"big":1.500,` +
		`"uid":"123e4567-e89b-12d3-a456-426614174000","uid16":"123e4567-e89b-12d3-a456-426614174000","day":"9999-12-31",` +
		`"clock_ms":"23:59:59.999","clock_us":86399999999,` +
		`"at_ms":"9999-12-31T23:59:59.999Z","at_us":"9999-12-31T23:59:59.999999Z","at_ns":"2024-02-29T12:00:00.000001Z",` +
		`"local_ms":"9999-12-31T23:59:59.999Z","local_us":"9999-12-31T23:59:59.999999Z","local_ns":"2024-02-29T12:00:00.000001Z",` +
		`"span":"P1M2DT3.004S","either":"7","nested":"{\"tags\":{\"k\":[\"HEARTS\",\"HEARTS\"]},\"next\":{\"tags\":{},\"next\":null}}"}`,
	`{"id":-9223372036854775808,"flag":false,"small":-1,"single":"NaN","wide":-2.5,"text":null,"blob":"AP8=","suit":"SPADES",` +
		`"code":"YWI=","price":-9999999999999999999999999999.9999999999,"cents":-0.05,"big":-1.500,` +
		`"uid":"123e4567-e89b-12d3-a456-426614174000","uid16":"123e4567-e89b-12d3-a456-426614174000","day":"1969-12-31",` +
		`"clock_ms":"23:59:59.123","clock_us":86399123456,` +
		`"at_ms":"1969-12-31T23:59:59.123Z","at_us":"1969-12-31T23:59:59.123456Z","at_ns":"2024-02-29T12:00:00.000001Z",` +
		`"local_ms":"1969-12-31T23:59:59.123Z","local_us":"1969-12-31T23:59:59.123456Z","local_ns":"2024-02-29T12:00:00.000001Z",` +
		`"span":"P1M2DT3.004S","either":"seven","nested":"{\"tags\":{},\"next\":null}"}`,
}

var (
	avroWriters = []string{"java", "fastavro"}
	avroCodecs  = []string{"null", "deflate", "snappy", "zstandard", "bzip2", "xz"}
)

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/avro/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestReadsFilesOfOtherLibrariesInEveryCodec(t *testing.T) {
	for _, writer := range avroWriters {
		for _, codec := range avroCodecs {
			t.Run(writer+"/"+codec, func(t *testing.T) {
				h, data := newHarness(t, allColumns, ""), fixture(t, writer+"/"+codec+".avro")
				h.expect(avroBody(data), allRows...)
				h.expect(Body{Data: data}, allRows...)
			})
		}
	}
}

func TestFingerprintsMatchOtherLibraries(t *testing.T) {
	schemas := slices.Collect(strings.Lines(string(fixture(t, "schemas.jsonl"))))
	for _, writer := range avroWriters {
		want := strings.Fields(string(fixture(t, writer+"/fingerprints.txt")))
		for i, schema := range schemas {
			if got, err := Fingerprint([]byte(schema)); err != nil || fmt.Sprintf("%016x", got) != want[i] {
				t.Errorf("%s: got %016x, %v; %s says %s", schema, got, err, writer, want[i])
			}
		}
	}
}

func TestInvalidSchemasAreRefusedByCause(t *testing.T) {
	h := newHarness(t, "id INT64 key", "")
	for schema, cause := range map[string]string{
		`{"type":`:                               "cut off",
		`"long" "long"`:                          "invalid Avro schema",
		`{"type":"record","name":"R"}`:           "no list of fields",
		`{"type":"fixed","name":"F"}`:            "needs a size",
		`{"type":"enum","symbols":[]}`:           "needs a name",
		`{"type":"array"}`:                       "type is missing",
		`[["int"]]`:                              "cannot hold a union",
		recordSchema("id", `"lng"`):              `field "id": the type "lng" is not defined`,
		recordSchema("a", `"int"`, "a", `"int"`): "a name of its own",
		recordSchema("a", recordSchema()):        "defined twice",
		strings.Repeat(`{"type":`, 5000):         "nested",
	} {
		h.refuses(datums(schema, long(1)), ErrMalformed, cause)
	}
}

func TestSingleObjectsFindTheirSchemaByFingerprint(t *testing.T) {
	h, schema := newHarness(t, allColumns, ""), fixture(t, "all.avsc")
	known, err := Fingerprint(schema)
	if err != nil {
		t.Fatal(err)
	}
	body := Body{Data: fixture(t, "java/single-objects.bin")}
	h.refuses(body, ErrMalformed, fmt.Sprintf("%016x", known))
	body.Schemas = func(fingerprint uint64) ([]byte, bool) { return schema, fingerprint == known }
	h.expect(body, allRows...)
	body.Data = append(body.Data, 7)
	h.refuses(body, ErrMalformed, "message 3 has no header")
}

func confluent(id uint32, parts ...[]byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, id), slices.Concat(parts...)...)
}

func TestConfluentMessagesAskTheRegistryOnce(t *testing.T) {
	plain, _ := json.Marshal(recordSchema("id", `"long"`))
	referring, _ := json.Marshal(recordSchema("id", `"long"`, "name", `"x.Name"`))
	referred, _ := json.Marshal(`{"type":"enum","name":"x.Name","symbols":["A","B"]}`)
	replies := map[string]string{
		"/sr/schemas/ids/1":             `{"schema":` + string(plain) + `}`,
		"/sr/schemas/ids/2":             `{"schema":` + string(referring) + `,"references":[{"name":"x.Name","subject":"a/b","version":3}]}`,
		"/sr/subjects/a%2Fb/versions/3": `{"schema":` + string(referred) + `}`,
		"/sr/schemas/ids/3":             `{"schema":"syntax = \"proto3\";","schemaType":"PROTOBUF"}`,
		"/sr/schemas/ids/4":             `<html>`,
	}
	var requests atomic.Int32
	var down atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		reply, found := replies[r.URL.EscapedPath()]
		if _, password, _ := r.BasicAuth(); password != "secret" || down.Load() {
			w.WriteHeader(http.StatusBadGateway)
		} else if !found {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, reply)
	}))
	defer server.Close()
	h := newHarness(t, "id INT64 key; name STRING", `"schema_registry":"`+strings.Replace(server.URL, "//", "//user:secret@", 1)+`/sr"`)
	body := avroBody(slices.Concat(confluent(1, long(7)), confluent(2, long(8), long(1)), confluent(1, long(9))))

	down.Store(true)
	h.refuses(body, ErrUnavailable, "status 502")
	down.Store(false)
	requests.Store(0)
	for range 2 {
		h.expect(body, `{"id":7}`, `{"id":8,"name":"B"}`, `{"id":9}`)
	}
	if requests.Load() != 3 {
		t.Errorf("%d requests for three schemas", requests.Load())
	}
	h.refuses(avroBody(confluent(3)), ErrUnsupported, "PROTOBUF")
	h.refuses(avroBody(confluent(4)), ErrUnavailable, "no schema")
	h.refuses(avroBody(confluent(5)), ErrMalformed, "does not have schema 5")
	newHarness(t, "id INT64 key", "").refuses(body, ErrMalformed, "no schema_registry")
}

func TestANamedSchemaOverridesTheFirstBytes(t *testing.T) {
	h := newHarness(t, "id INT64 key", "")
	h.expect(datums(recordSchema("id", `"long"`), long(0), long(-98)), `{"id":0}`, `{"id":-98}`) // as Confluent, then as a single object
	h.refuses(avroBody(long(5)), ErrMalformed, "?schema=")
}

func TestAvroFieldsFindTheirColumns(t *testing.T) {
	h := newHarness(t, "id INT64 key; name STRING; device STRING; level INT8", `"columns":{"device":"tags.device","level":"a.b"}`)
	aliased := `{"type":"record","name":"R","fields":[{"name":"ID","type":"int"},{"name":"title","aliases":["name"],"type":"string"}%s]}`
	h.expect(datums(fmt.Sprintf(aliased, ""), long(1), sized("x")), `{"id":1,"name":"x"}`)
	h.expect(datums(fmt.Sprintf(aliased, `,{"name":"name","type":"string"}`), long(1), sized("x"), sized("y")), "unknown_field title")
	h.expect(datums(recordSchema("id", `"int"`, "Id", `"int"`), long(1), long(2)), "invalid_record id")

	paths := recordSchema("id", `"int"`, "tags", `{"type":"map","values":"bytes"}`,
		"a", `["null",{"type":"record","name":"A","fields":[{"name":"b","type":"int"}]}]`)
	sizedBlock := slices.Concat(long(-2), long(17), sized("host"), sized("h"), sized("device"), sized("d1"), long(0))
	h.expect(datums(paths, long(1), sizedBlock, long(1), long(3), long(2), long(0), long(0)), `{"id":1,"device":"d1","level":3}`, `{"id":2}`)

	h.expect(datums(`["null",`+recordSchema("id", `"int"`)+`]`, long(1), long(5), long(0)), `{"id":5}`, "invalid_record")
	h.expect(datums(`{"type":"map","values":"int"}`, long(1), sized("id"), long(4), long(0)), `{"id":4}`)
}

func TestBadTextInAvroBlamesOneRecordAndStaysBad(t *testing.T) {
	h := newHarness(t, "id INT64 key; name STRING", "")
	for schema, bad := range map[string][]byte{
		`"string"`: sized("a\xff"), `"bytes"`: sized("a\xff"), `{"type":"array","items":"string"}`: slices.Concat(long(1), sized("\xff"), long(0)),
	} {
		records, err := h.records(datums(recordSchema("id", `"int"`, "name", schema), long(1), bad, long(2), long(0)))
		if err != nil || len(records) != 2 || records[0].text != "invalid_value name" || records[1].Problem != nil {
			t.Fatalf("%s: got %q, %v", schema, texts(records), err)
		}
		if again := h.replay(records[0]); again[0].text != "invalid_value name" {
			t.Errorf("%s replays as %s", records[0].source, again[0].text)
		}
	}
}

func TestCutOffFilesAreRefused(t *testing.T) {
	h := newHarness(t, allColumns, "")
	for _, codec := range avroCodecs {
		data := fixture(t, "java/"+codec+".avro")
		sync := string(data[len(data)-len(syncMarker):])
		for end := len(data) - 1; end > 4; end -= 7 {
			// A file cut exactly between blocks is a valid file.
			if !strings.HasSuffix(string(data[:end]), sync) {
				h.refuses(avroBody(data[:end]), ErrMalformed, "cut off")
			}
		}
	}
}

func TestCorruptDataIsRefusedByCause(t *testing.T) {
	h := newHarness(t, "id STRING key", "")
	header := containerHeader(recordSchema("id", `"long"`), "null")
	h.expect(avroBody(header))
	h.refuses(avroBody(slices.Concat(header, block(1, []byte{2, 2}))), ErrMalformed, "after its last record")
	h.refuses(avroBody(slices.Concat(header, block(-1, []byte{2}))), ErrMalformed, "claims -1 records")
	h.refuses(avroBody(slices.Concat(header, long(1), sized("\x02"), make([]byte, 16))), ErrMalformed, "sync marker")
	h.refuses(avroBody(slices.Concat(containerHeader(`"long"`, "lz4"), block(1, []byte{2}))), ErrUnsupported, "lz4")
	for _, codec := range avroCodecs[1:] {
		h.refuses(avroBody(slices.Concat(containerHeader(`"long"`, codec), block(1, []byte("\x07not compressed at all")))), ErrMalformed, codec)
	}
	h.refuses(avroBody(slices.Concat(containerHeader(`"long"`, "snappy"), block(1, []byte("\x01\x00\x02crc!")))), ErrMalformed, "checksum")
	for _, c := range []struct {
		schema, cause string
		datum         []byte
	}{
		{`"int"`, "not an int", long(1<<32 + 5)},
		{`"long"`, "more than 64 bits", []byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02")},
		{`"boolean"`, "not a boolean", []byte{2}},
		{`["null","int"]`, "not a branch", long(2)},
		{`{"type":"enum","name":"E","symbols":["A"]}`, "not a symbol", long(-1)},
		{`"string"`, "middle of a value", long(-3)},
	} {
		h.refuses(datums(recordSchema("id", c.schema), c.datum), ErrMalformed, c.cause)
	}
}

func TestADecoderServesManyBodiesAndSchemasAtOnce(t *testing.T) {
	h := newHarness(t, "id INT64 key", `"unknown_fields":"ignore"`)
	var group sync.WaitGroup
	for worker := range 4 {
		group.Go(func() {
			for i := range maxCacheEntries {
				id := int64(worker*1000 + i)
				records, err := h.records(datums(recordSchema(fmt.Sprint("f", id), `"null"`, "id", `"long"`), long(id)))
				if want := fmt.Sprintf(`{"id":%d}`, id); err != nil || !slices.Equal(texts(records), []string{want}) {
					t.Errorf("got %q, %v; want %s", texts(records), err, want)
				}
			}
		})
	}
	group.Wait()
	if kept := len(h.decoder.plans.entries); kept > maxCacheEntries {
		t.Errorf("%d plans are kept", kept)
	}
}
