package sink

import (
	"reflect"
	"testing"

	"github.com/kudugateway/kudu-gateway/kudu"
)

// If these values change, a flush that passes between two versions is applied twice.
func TestRequestIDsAreFrozen(t *testing.T) {
	flush := FlushID{Writer: 0xfedcba9876543210, Incarnation: 0xabc, Number: 42, Partition: 11}
	for want, got := range map[string]kudu.RequestID{
		"gw1-fedcba9876543210-11-abc-rows0-0f3a": requestID(flush, rowIDs, 0, "0f3a"),
		"gw1-fedcba9876543210-11-abc-rows2-0f3a": requestID(flush, rowIDs, 2, "0f3a"),
		"gw1-fedcba9876543210-11-abc-dead0-77b1": requestID(flush, letterIDs, 0, "77b1"),
	} {
		if got != (kudu.RequestID{Client: want, Sequence: 42}) {
			t.Errorf("got %+v, want %s and 42", got, want)
		}
	}
}

func TestSlicesAreFrozen(t *testing.T) {
	schema, err := kudu.NewSchema([]kudu.Column{idColumn, nameColumn})
	if err != nil {
		t.Fatal(err)
	}
	got := splitByWidth(&Flush{Schema: schema, Rows: make([]Row, 500_000)})
	if want := []slice{{0, 0, 493_447}, {1, 493_447, 500_000}}; !reflect.DeepEqual(got, want) {
		t.Errorf("by width: got %v, want %v", got, want)
	}
	rows, data := make([]Row, 200), make([]byte, 64<<10)
	for i := range rows {
		rows[i].Data = data
	}
	if got, want := splitByBytes(rows), []slice{{0, 0, 128}, {1, 128, 200}}; !reflect.DeepEqual(got, want) {
		t.Errorf("by bytes: got %v, want %v", got, want)
	}
}
