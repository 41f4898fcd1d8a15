package partition

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

func encode(layout func(*journal.Codec)) []byte {
	writer := journal.NewWriter(nil)
	layout(writer)
	return writer.Written()
}

func decode(data []byte, layout func(*journal.Codec)) error {
	reader := journal.NewReader(data)
	layout(reader)
	return reader.Finish()
}

func fullCall() *call {
	record := journal.Record{Index: 3, Payload: []byte("row")}
	return &call{
		version: 1, kind: kindAppend, stream: "orders", generation: 7, wait: Wait{Limit: time.Second, Final: true}, batch: "b", rows: 1,
		part:  &journal.Part{Generation: 7, Batch: "b", Records: record.Append(nil)},
		admin: &adminCall{Groups: GroupQuery{From: []byte{0xff}, Limit: 2}},
	}
}

func TestACallArrivesWholeOrNotAtAll(t *testing.T) {
	data := encode(fullCall().layout)
	var got call
	if err := decode(data, got.layout); err != nil || !reflect.DeepEqual(&got, fullCall()) {
		t.Errorf("got %+v, %v", got, err)
	}
	for size := range data {
		if decode(data[:size], new(call).layout) == nil {
			t.Errorf("%d of %d bytes were taken for a call", size, len(data))
		}
	}
}

func TestAPartKeepsItsOriginAcrossNodes(t *testing.T) {
	sent, got := fullCall(), new(call)
	sent.version, sent.part.Origin = 2, &journal.Origin{Turn: journal.Turn{Stream: "orders", Number: 3}, Slots: []byte{2}}
	if err := decode(encode(sent.layout), got.layout); err != nil || !reflect.DeepEqual(got.part, sent.part) {
		t.Errorf("got %+v, %v", got.part, err)
	}
}

func TestARefusalKeepsItsCauseAndWordsAcrossNodes(t *testing.T) {
	for _, cause := range refusals {
		refused := fmt.Errorf("%w: with a reason", cause)
		sent, got := reply{refusal: refusalNumber(refused), message: refused.Error()}, reply{}
		if err := decode(encode(sent.layout), got.layout); err != nil {
			t.Fatal(err)
		}
		if err := got.err(); !errors.Is(err, cause) || err.Error() != refused.Error() {
			t.Errorf("%q arrived as %v", refused, err)
		}
	}
	if err := (&reply{refusal: len(refusals) + 1, message: "newer"}).err(); err == nil || err.Error() != "newer" {
		t.Errorf("a later version's refusal arrived as %v", err)
	}
}

func FuzzCallsAndReplies(f *testing.F) {
	f.Add(encode(fullCall().layout))
	f.Add(encode((&reply{message: "m", receipt: &journal.Receipt{Total: 2}, admin: &adminReply{}}).layout))
	f.Fuzz(func(t *testing.T, data []byte) {
		if q := new(call); decode(data, q.layout) == nil {
			if err := decode(encode(q.layout), new(call).layout); err != nil {
				t.Errorf("the call %+v cannot be passed on: %v", q, err)
			}
		}
		if r := new(reply); decode(data, r.layout) == nil {
			if (r.err() == nil) != (r.refusal == 0) {
				t.Errorf("the reply %+v has the error %v", r, r.err())
			}
		}
	})
}

// During an upgrade a node of version 1 is at the other end, so these bytes must not change.
func TestCallsAndRepliesKeepTheirVersion1Bytes(t *testing.T) {
	answer := &reply{
		refusal: 2, message: "full", receipt: &journal.Receipt{Total: 1, Errors: []journal.RecordError{{Reason: verdict.Reason{Code: "c"}}}},
		admin: &adminReply{
			Stats: map[string]stream.Stats{"s": {Groups: 1}}, Groups: []stream.GroupState{{Group: "g"}}, Forced: forced{Through: 1},
			Flushed: api.Flushed{Errors: []api.RecordError{{Reason: verdict.Reason{Code: "c"}}}},
		},
	}
	got := fmt.Sprintf("%q\n%q\n", encode(fullCall().layout), encode(answer.layout))
	if want := string(must(os.ReadFile("testdata/calls-v1.txt"))); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}
