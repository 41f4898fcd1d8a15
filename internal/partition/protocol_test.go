package partition

import (
	"errors"
	"fmt"
	"reflect"
	"testing"
	"time"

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
		kind: kindAppend, stream: "orders", generation: 7, wait: Wait{Limit: time.Second, Final: true}, batch: "b", rows: 1,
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
