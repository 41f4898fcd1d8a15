package intake

import (
	"testing"

	"github.com/kudugateway/kudu-gateway/codecs"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// Never change these numbers: nodes of two releases must send a key to the same partition.
// They were worked out apart from this package, as MurmurHash64A of Kudu's key encoding.
func TestRoutingIsFrozen(t *testing.T) {
	const (
		byPriceAndTime = `, "routing": {"key": ["price", "at"]}`
		byTenant       = `, "routing": {"key": ["tenant"]}`
		avroHeader     = "Obj\x01\x02\x16avro.schema\xca\x01" +
			`{"type":"record","name":"R","fields":[{"name":"id","type":"long"},{"name":"region","type":"string"}]}` + "\x00"
		sync = "0123456789abcdef"
	)
	for _, c := range []struct {
		sent
		of4, of61 int
	}{
		{sent{body: `{"id": 7, "region": "a"}`}, 2, 3},
		{sent{body: `{"REGION": "a", "id": "007", "price": "invalid"}`}, 2, 3},
		{sent{body: "region,id\na,7\n", contentType: "text/csv"}, 2, 3},
		{sent{body: avroHeader + sync + "\x02\x06\x0e\x02a" + sync}, 2, 3},
		{sent{body: `{"op": "d", "before": {"id": 7, "region": "a"}}`, settings: `, "envelope": "debezium"`}, 2, 3},
		{sent{body: `{"id": 7, "region": "a"}`, attributes: map[string]string{"id": "8"}}, 2, 3},
		{sent{body: `{"id": -1, "region": "서울"}`}, 2, 9},
		{sent{body: `{"id": 9007199254740993, "region": ""}`}, 0, 59},
		{sent{body: `{"id": "x", "region": "a"}`}, 2, 12},
		{sent{body: `{"region": "a"}`}, 0, 23},
		{sent{body: `{"price": 1.5, "at": "2024-01-31T09:30:00+09:00"}`, settings: byPriceAndTime}, 2, 37},
		{sent{body: `{"tenant": "acme"}`, settings: byTenant}, 1, 7},
		{sent{body: `{"tenant": "other"}`, settings: byTenant, attributes: map[string]string{"tenant": "acme"}}, 1, 7},
		{sent{body: `{"id": 1, "region": "eu"}`, settings: `, "enforce_order": {"group": "d-${id}/${region}", "order": "n"}`}, 1, 35},
		{sent{body: `{"id": 1, "region": "eu"}`, settings: `, "enforce_order": {"order": "n"}`}, 0, 0},
		{sent{body: `{"id": 1, "region": "eu"}`, settings: `, "routing": {"strategy": "single_node"}`}, 0, 0},
		{sent{body: `{"id": 1, "region": "eu"}`, settings: `, "routing": {"strategy": "round_robin"}`}, 3, 47},
	} {
		if of4, of61 := c.partition(t, 4), c.partition(t, 61); of4 != c.of4 || of61 != c.of61 {
			t.Errorf("%q goes to partition %d of 4 and %d of 61, want %d and %d", c.sent, of4, of61, c.of4, c.of61)
		}
	}
	if home := homePartition("batch-1", 61); home != 47 {
		t.Errorf("the key's home is partition %d", home)
	}
}

// sent is a request of one record, with the key batch-1.
type sent struct {
	body, contentType, settings string
	attributes                  map[string]string
}

func (r sent) partition(t *testing.T, partitions int) int {
	check := func(err error) {
		if err != nil {
			t.Fatalf("%q: %v", r, err)
		}
	}
	table, err := kudu.NewSchema([]kudu.Column{
		{Name: "id", Type: kudu.Int64, Key: true}, {Name: "region", Type: kudu.String, Key: true},
		{Name: "price", Type: kudu.Decimal, Precision: 9, Scale: 2, Nullable: true}, {Name: "at", Type: kudu.Timestamp, Nullable: true},
	})
	check(err)
	definition, err := stream.Parse([]byte(`{"table": "t"` + r.settings + `}`))
	check(err)
	p, err := compile(&catalog.Stream{Definition: definition, Schema: table})
	check(err)

	s := &splitter{plan: p, division: &division{home: homePartition("batch-1", partitions)}, key: bind(p.key, r.attributes), group: bind(p.group, r.attributes), parts: make([]*partBuffer, partitions)}
	partition := -1
	check(p.decoder.Decode(t.Context(), codecs.Body{Data: []byte(r.body), ContentType: r.contentType}, func(decoded *codecs.Record) error {
		var record journal.Record
		s.place(&record, decoded.Captures)
		partition = s.route(record.Group, decoded.Captures)
		return nil
	}))
	return partition
}
