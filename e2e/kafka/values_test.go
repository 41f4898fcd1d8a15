package kafka_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/linkedin/goavro/v2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

const personSchema = `{"type": "record", "name": "p", "fields": [{"name": "id", "type": "long"}, {"name": "name", "type": "string"}]}`

// avro returns a person in single-object framing, or with Confluent's for a schema id above 0.
func (p *pipe) avro(schemaID byte, id int, name string) string {
	codec, err := goavro.NewCodec(personSchema)
	must(p, err)
	encode, prefix := codec.SingleFromNative, []byte(nil)
	if schemaID > 0 {
		encode, prefix = codec.BinaryFromNative, []byte{0, 0, 0, 0, schemaID}
	}
	data, err := encode(prefix, map[string]any{"id": id, "name": name})
	must(p, err)
	return string(data)
}

func (p *pipe) register(schema string) {
	reply := gatewaytest.Do(p, gatewaytest.Request{Method: http.MethodPost, URL: gatewaytest.Shared(p).URL + "/v1/schemas", Body: []byte(schema)})
	if reply.Status > http.StatusCreated {
		p.Fatalf("got %d: %s", reply.Status, reply.Body)
	}
}

// registry knows personSchema as number 1, and returns the setting that names it.
func (p *pipe) registry(down *atomic.Bool) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case down.Load():
			http.Error(w, "down", http.StatusServiceUnavailable)
		case r.URL.Path == "/schemas/ids/1":
			_ = json.NewEncoder(w).Encode(map[string]string{"schema": personSchema})
		default:
			http.Error(w, `{"error_code": 40403, "message": "Schema not found"}`, http.StatusNotFound)
		}
	}))
	p.Cleanup(server.Close)
	return fmt.Sprintf(`"schema_registry": %q`, server.URL)
}

func TestAvroAndJSONAreToldByTheirFirstBytes(t *testing.T) {
	p := shared(t, 2)
	p.register(personSchema)
	p.produce(0, p.avro(0, 1, "single"), person(2, "json"), p.avro(1, 3, "confluent"))
	p.start(p.registry(new(atomic.Bool)), "")
	p.produce(1, "["+person(4, "array")+","+person(5, "array")+"]", "[]", `{"id": "six"}`)
	p.settles(5, 1, 1)
	p.holds(person(1, "single"), person(2, "json"), person(3, "confluent"), person(4, "array"), person(5, "array"))
	if letter := p.letters(1)[0]; letter.Code != verdict.CodeInvalidValue || !strings.Contains(letter.Batch, p.topic+":1:") {
		t.Errorf("got %+v", letter)
	}
}

func TestCSV(t *testing.T) {
	p := shared(t, 1).start(`"csv": {"columns": ["id", "name"]}`, `"content_type": "text/csv"`)
	p.produce(0, "1,one", "2,\"t,wo\"\n3,three\n")
	p.settles(3, 0, 0)
	p.holds(person(1, "one"), person(2, "t,wo"), person(3, "three"))
}

func TestAMessageThatCannotBeReadIsOneLetterWithItsBytes(t *testing.T) {
	p := shared(t, 1)
	p.start(p.registry(new(atomic.Bool)), "")
	broken := []string{"\xff\xfe\x00<x/>", "[" + person(7, "half") + `, {"id"`, p.avro(9, 8, "no such schema"), p.avro(1, 9, "cut short")[:9]}
	p.produce(0, slices.Concat([]string{person(1, "before")}, broken, []string{person(2, "after")})...)
	p.settles(2, len(broken), 0)
	p.holds(person(1, "before"), person(2, "after"))
	for _, letter := range p.letters(len(broken)) {
		var record struct {
			Message struct {
				Topic             string
				Partition, Offset int
				Value             []byte
			} `json:"@kafka"`
		}
		must(t, json.Unmarshal(letter.Record, &record))
		if m := record.Message; letter.Code != verdict.CodeUnreadableMessage || m.Topic != p.topic || string(m.Value) != broken[m.Offset-1] {
			t.Errorf("got %+v with %s", letter, letter.Record)
		}
	}
}

func TestAnUnreadableMessageIsReplayedOnceItCanBeRead(t *testing.T) {
	p := shared(t, 1).start("", "")
	p.produce(0, p.avro(1, 1, "late"))
	p.letters(1)
	p.put(p.name, p.registry(new(atomic.Bool)), "")
	replayed, err := p.ReplayDeadLetters(t.Context(), p.name, client.DeadLetterFilter{}, false)
	must(t, err)
	t.Logf("%+v", replayed)
	p.letters(0)
	p.holds(person(1, "late"))
}

func TestTheSourceWaitsForARegistryThatIsDown(t *testing.T) {
	p, down := shared(t, 1), new(atomic.Bool)
	down.Store(true)
	p.start(p.registry(down), "")
	p.produce(0, p.avro(1, 1, "patient"))
	p.heldUp(api.FindingSourceHeld, "registry")
	down.Store(false)
	p.settles(1, 0, 0)
	p.holds(person(1, "patient"))
}

func TestTombstones(t *testing.T) {
	for setting, skipped := range map[string]int{"skip": 3, "delete": 0} {
		t.Run(setting, func(t *testing.T) {
			p := shared(t, 1).start("", `"on_tombstone": "`+setting+`"`)
			p.produce(0, person(1, "a"), person(2, "b"), person(3, "c"))
			p.send(p.keyed("1", nil), p.keyed(`{"id": 2}`, nil), p.keyed("9", nil))
			if p.settles(6-skipped, 0, skipped); skipped > 0 {
				p.holds(person(1, "a"), person(2, "b"), person(3, "c"))
			} else {
				p.holds(person(3, "c"))
			}
		})
	}
}

func TestHeadersAndKafkasOwnAttributesServeSetAndWhere(t *testing.T) {
	p := shared(t, 2).start(`"set": {"at": "${site} ${kafka.partition} ${kafka.offset} ${kafka.key}"}, "where": "record.name != 'x'"`, "",
		api.Column{Name: "at", Type: "STRING"})
	var messages []*kgo.Record
	for id, name := range []string{"x", "y"} {
		message := p.keyed("k", []byte(person(id, name)))
		message.Partition, message.Headers = 1, []kgo.RecordHeader{{Key: "Site", Value: []byte("north")}}
		messages = append(messages, message)
	}
	p.send(messages...)
	p.settles(1, 0, 1)
	p.holds(`{"id":1,"name":"y","at":"north 1 1 k"}`)
}

func TestOrderIsEnforcedAcrossKafkasPartitionsAndNumbered(t *testing.T) {
	p := shared(t, 3).start(`"enforce_order": {"order": "id", "initial": 1}, "sequence": {"column": "n", "start": 11}`, "", api.Column{Name: "n", Type: "INT64"})
	p.produce(0, person(3, "c"))
	p.produce(1, person(2, "b"))
	p.await("two that wait", func(s api.StreamStatus) bool { return s.Totals.Waiting == 2 })
	p.produce(2, person(1, "a"))
	p.settles(3, 0, 0)
	p.holds(`{"id":1,"name":"a","n":11}`, `{"id":2,"name":"b","n":12}`, `{"id":3,"name":"c","n":13}`)
}

func TestRangesAreAddedForMessages(t *testing.T) {
	p := shared(t, 1)
	_, err := p.CreateTable(t.Context(), api.Table{Name: p.name, RangeColumn: "at", Columns: []api.Column{idColumn, {Name: "at", Type: "UNIXTIME_MICROS", Key: true}}})
	must(t, err)
	p.put(p.name, `"ranges": {"every": "month", "ahead": 1}, "set": {"at": "${kafka.time}"}`, "")
	p.produce(0, `{"id": 1}`)
	p.settles(1, 0, 0)
}

func TestEachTopicMakesItsTableWithTheKeyOfItsMessages(t *testing.T) {
	p := shared(t, 1)
	other := p.topic + "_more"
	p.put(p.name+"_${kafka.topic}", `"operation": "upsert", "tables": {"create": true}`, `"topic_pattern": "`+p.topic+`.*", "on_tombstone": "delete"`)
	p.send(p.keyed(`{"id": 1}`, []byte(person(1, "a"))), p.keyed(`{"id": 1}`, []byte(person(1, "b"))))
	p.settles(2, 0, 0)
	must(t, p.broker.CreateTopic(t.Context(), other, 1))
	p.send(&kgo.Record{Topic: other, Key: []byte(`{"name": "a"}`), Value: []byte(person(1, "a"))},
		&kgo.Record{Topic: other, Key: []byte(`{"name": "b"}`), Value: []byte(person(1, "b"))}, &kgo.Record{Topic: other, Key: []byte(`{"name": "a"}`)})
	p.settles(5, 0, 0)
	p.tableHolds(p.name+"_"+p.topic, person(1, "b"))
	p.tableHolds(p.name+"_"+other, `{"name":"b","id":1}`)
}
