package writing_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/linkedin/goavro/v2"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/kudu"
)

const personSchema = `{"type":"record","name":"Person","fields":[{"name":"id","type":"long"},{"name":"name","type":"string"}]}`

func nativePerson(id int) map[string]any {
	return map[string]any{"id": int64(id), "name": fmt.Sprintf("p%d", id)}
}

// personMessages returns people as Avro datums, each after header.
func personMessages(t *testing.T, header []byte, first, end int) string {
	codec, err := goavro.NewCodec(personSchema)
	must(t, err)
	var body []byte
	for id := first; id < end; id++ {
		body, err = codec.BinaryFromNative(append(body, header...), nativePerson(id))
		must(t, err)
	}
	return string(body)
}

func personDatums(t *testing.T, first, end int) string { return personMessages(t, nil, first, end) }

// personFile returns people as a container file with a block for each.
func personFile(t *testing.T, codec string, first, end int) string {
	var file bytes.Buffer
	writer, err := goavro.NewOCFWriter(goavro.OCFConfig{W: &file, Schema: personSchema, CompressionName: codec})
	must(t, err)
	for id := first; id < end; id++ {
		must(t, writer.Append([]map[string]any{nativePerson(id)}))
	}
	return file.String()
}

func (s site) register(schema string) string {
	s.t.Helper()
	return parse[api.Schema](s.call(http.MethodPost, "/v1/schemas", schema), http.StatusCreated).ID
}

func TestEveryAvroFramingGivesTheSameRows(t *testing.T) {
	s := shared(t).stream("")
	id := s.register(personSchema)
	codec, err := goavro.NewCodec(personSchema)
	must(t, err)
	if want := fmt.Sprintf("%016x", codec.Rabin); id != want {
		t.Fatalf("the schema's id is %s, but its fingerprint is %s", id, want)
	}
	singleObject := binary.LittleEndian.AppendUint64([]byte{0xc3, 1}, codec.Rabin)

	// The first of these datums starts with a zero, as Confluent's framing does.
	s.post("schema="+strings.ToUpper(id)+"&"+untilFinal, personDatums(t, 0, 3), "Content-Type", avroType).written(3)
	s.post("schema="+id+"&"+untilFinal, personDatums(t, 3, 6)).written(3)
	s.write(personFile(t, "null", 6, 9), "Content-Type", avroType).written(3)
	s.write(personFile(t, "snappy", 9, 12), "Content-Type", "avro/binary").written(3)
	s.write(personFile(t, "deflate", 12, 15), "Content-Type", "application/octet-stream").written(3)
	s.write(personMessages(t, singleObject, 15, 18), "Content-Type", "avro/bytes").written(3)
	s.write(personMessages(t, singleObject, 18, 21)).written(3)

	singleObject[2]++
	s.write(personMessages(t, singleObject, 30, 31)).refused(http.StatusBadRequest, "/v1/schemas")
	s.post("schema=0123456789abcdef", personDatums(t, 30, 31)).refused(http.StatusBadRequest, "register it")
	s.write(personDatums(t, 30, 31), "Content-Type", avroType).refused(http.StatusBadRequest, "?schema=")
	s.holds(peopleRows(0, 21)...)
}

func TestConfluentMessagesUseTheStreamsRegistry(t *testing.T) {
	var down atomic.Bool
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch user, password, _ := r.BasicAuth(); {
		case down.Load() || user != "gateway" || password != "secret":
			w.WriteHeader(http.StatusBadGateway)
		case r.URL.Path == "/schemas/ids/7", r.URL.Path == "/schemas/ids/8":
			fmt.Fprintf(w, `{"schema": %s}`, asJSON(t, personSchema))
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(registry.Close)
	framed := func(schema byte, first, end int) string {
		return personMessages(t, []byte{0, 0, 0, 0, schema}, first, end)
	}

	s := shared(t).stream("")
	s.write(framed(7, 0, 3)).refused(http.StatusBadRequest, "schema_registry")
	if reply := s.put(`"schema_registry": "` + strings.Replace(registry.URL, "//", "//gateway:secret@", 1) + `"`); bytes.Contains(reply.Body, []byte("secret")) {
		t.Errorf("the stream shows the registry's password: %s", reply.Body)
	}
	s.write(framed(7, 0, 3)).written(3)
	s.write(framed(7, 3, 4)+framed(9, 4, 6)).refused(http.StatusBadRequest, "does not have schema 9")

	down.Store(true)
	s.write(framed(7, 3, 6), "Content-Type", avroType).written(3)
	key := s.write(framed(8, 6, 9)).refused(http.StatusServiceUnavailable, "schema registry").Batch
	down.Store(false)
	s.write(framed(8, 6, 9), keyHeader, key).written(3)
	s.holds(peopleRows(0, 9)...)
}

func TestFilesOfOtherLibrariesReachKuduExactly(t *testing.T) {
	s := shared(t).stream(`"unknown_fields": "ignore"`, idColumn,
		kudu.Column{Name: "price", Type: kudu.Decimal, Precision: 38, Scale: 10},
		kudu.Column{Name: "at_us", Type: kudu.Timestamp}, kudu.Column{Name: "day", Type: kudu.Date})
	operation := "insert"
	for _, writer := range []string{"java", "fastavro"} {
		for _, codec := range []string{"null", "deflate", "snappy", "zstandard", "bzip2", "xz"} {
			file, err := os.ReadFile("../../codecs/testdata/avro/" + writer + "/" + codec + ".avro")
			must(t, err)
			s.post("operation="+operation+"&"+untilFinal, string(file)).written(2)
			operation = "update"
		}
	}
	rows := strings.Join(kudutest.Scan(t, s.kudu, s.name), "\n")
	nines := strings.Repeat("9", 38) // Kudu's tool prints a decimal without its point
	for _, cell := range []string{
		"id=9007199254740993,", "id=-9223372036854775808,", "price=" + nines + "_D128", "price=-" + nines + "_D128",
		"at_us=9999-12-31T23:59:59.999999Z", "at_us=1969-12-31T23:59:59.123456Z", "day=9999-12-31", "day=1969-12-31",
	} {
		if !strings.Contains(rows, cell) {
			t.Errorf("%s is not in:\n%s", cell, rows)
		}
	}
}

func TestSchemasAreKeptByFingerprint(t *testing.T) {
	const (
		plain = `{"type":"record","name":"Clash","fields":[{"name":"at","type":"long"}]}`
		timed = `{"type":"record","name":"Clash","fields":[{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}}]}`
	)
	s := private(t)
	id := s.register(plain)
	if again := s.register("\ufeff" + strings.ReplaceAll(plain, ",", ",\r\n ")); again != id {
		t.Errorf("the id was %s and is %s", id, again)
	}
	s.call(http.MethodPost, "/v1/schemas", timed).refused(http.StatusConflict, "?replace=true")
	s.call(http.MethodPost, "/v1/schemas?replace=true", timed).is(http.StatusCreated)
	s.restart()
	if got := s.call(http.MethodGet, "/v1/schemas/"+id, ""); string(got.Body) != timed {
		t.Errorf("the schema is %s", got.Body)
	}
	s.call(http.MethodGet, "/v1/schemas/0000000000000000", "").refused(http.StatusNotFound, "no such schema")
	s.call(http.MethodPost, "/v1/schemas", `{"type": "lng"}`).refused(http.StatusBadRequest, `"lng"`)
	s.call(http.MethodPost, "/v1/schemas", `record Person {}`).refused(http.StatusBadRequest, "is JSON")
}
