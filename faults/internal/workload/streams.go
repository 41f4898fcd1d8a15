// Package workload sends records to a cluster and keeps a ledger of what was acknowledged.
// All about a record follows from its id, so the ledger holds only batches.
package workload

import (
	"fmt"
	"path/filepath"

	"github.com/kudugateway/kudu-gateway/internal/api"
)

// Kind says how a stream's records meet in its table.
type Kind int

// The first five go to tables with an auto-incrementing column, which shows repeats and order.
const (
	Plain    Kind = iota
	Ordered       // sent shuffled, under enforce_order
	Numbered      // given a sequence number
	Messages      // read from a Kafka topic, in which each producer has a partition
	Files         // read by the primary from a directory
	Unique        // inserted under a primary key; some records repeat an earlier key
	Upserts       // every key is written in two batches running, and then never again
)

// Stream is a stream, with a table and any topic of the same name.
type Stream struct {
	Name      string
	Kind      Kind
	Producers int
	BatchSize int
	Share     float64 // of Config.Records, or for Messages of Config.Messages. With none, the stream is fed only by Load.Send
	Padding   int     // bytes that do not compress, in each record
	tables    int     // over which the keys are spread, as NAME_0 and so on. 0: one
	settings  string
}

// Streams that faults feed.
var (
	// Probe takes one record at a time on the primary, to time a stall.
	Probe = &Stream{Name: "probe", Producers: 1, BatchSize: 1, settings: `"routing": {"strategy": "single_node"}`}
	// Source has files that take several chunks to load.
	Source = &Stream{Name: "files", Kind: Files, Producers: 1, BatchSize: 25_000, Share: 0.15, settings: `"routing": {"key": ["k"]}`}
	// Bulk are two, so that they compete for a partition's memory.
	Bulk = []*Stream{bulk("bulk_a"), bulk("bulk_b")}
)

// Streams lists them all.
var Streams = append([]*Stream{
	{Name: "sync", Producers: 3, BatchSize: 200, Share: 0.2, settings: `"routing": {"key": ["k"]}`},
	{Name: "background", Producers: 2, BatchSize: 400, Share: 0.2, settings: `"routing": {"key": ["k"]},
		"flush": {"mode": "AUTO_FLUSH_BACKGROUND", "batch_size": 300, "interval": "300ms"}, "concurrency": "single_batch_per_node"`},
	{Name: "ordered", Kind: Ordered, Producers: 2, BatchSize: 256, Share: 0.15,
		settings: `"enforce_order": {"group": "${k}", "order": "place", "on_timeout": "hold", "inactive_timeout": 0}`},
	{Name: "numbered", Kind: Numbered, Producers: 2, BatchSize: 300, Share: 0.15,
		settings: `"sequence": {"column": "seq", "group": "${k}"}, "flush": {"mode": "MANUAL_FLUSH", "batch_size": 500}`},
	{Name: "unique", Kind: Unique, Producers: 1, BatchSize: 200, Share: 0.1, settings: `"operation": "insert"`},
	{Name: "upserts", Kind: Upserts, Producers: 1, BatchSize: 200, Share: 0.05, settings: `"operation": "upsert"`},
	{Name: "many", tables: 3, Producers: 2, BatchSize: 200, Share: 0.05, settings: `"routing": {"key": ["k"]}`},
	{Name: "kafka", Kind: Messages, Producers: 4, BatchSize: 100, Share: 1, settings: `"routing": {"key": ["k"]}`},
	{Name: "kafka_many", Kind: Messages, tables: 3, Producers: 2, BatchSize: 50, Share: 0.1, settings: `"routing": {"key": ["k"]}`},
	Source, Probe,
}, Bulk...)

func bulk(name string) *Stream {
	return &Stream{Name: name, Producers: 1, BatchSize: 128, Padding: 16 << 10,
		settings: `"routing": {"key": ["k"]}, "flush": {"mode": "AUTO_FLUSH_BACKGROUND"}`}
}

// AutoIncrements reports whether the table keeps every insert, in the order of arrival.
func (s *Stream) AutoIncrements() bool { return s.Kind <= Files }

// HasSource reports whether the gateway fetches the records, so that producers get no receipts and are never refused.
func (s *Stream) HasSource() bool { return s.Kind == Files || s.Kind == Messages }

// Tables returns the names of the stream's tables.
func (s *Stream) Tables() (names []string) {
	for key := range max(1, s.tables) {
		names = append(names, s.TableOf(int64(key)))
	}
	return names
}

// TableOf returns the table that must hold a key's rows.
func (s *Stream) TableOf(key int64) string {
	if s.tables == 0 {
		return s.Name
	}
	return fmt.Sprintf("%s_%d", s.Name, key%int64(s.tables))
}

func (s *Stream) table(name string) api.Table {
	table := api.Table{Name: name, Buckets: 2, Columns: []api.Column{{Name: "k", Type: "INT64", Key: true}}}
	if s.AutoIncrements() {
		table.Columns = append(table.Columns, api.Column{Name: "auto_incrementing_id", Type: "INT64", Key: true, AutoIncrement: true})
	}
	table.Columns = append(table.Columns,
		api.Column{Name: "id", Type: "INT64"}, api.Column{Name: "value", Type: "INT64"},
		api.Column{Name: "seq", Type: "INT64", Nullable: true}, api.Column{Name: "padding", Type: "STRING", Nullable: true})
	if s.Padding > 0 {
		table.Replicas = 1 // these bytes are to try the gateway, not Kudu
	}
	return table
}

func (s *Stream) definition(config Config) []byte {
	table, settings := s.Name, s.settings
	if s.tables > 0 {
		table += "_${shard}"
	}
	if s.Kind == Messages {
		settings += fmt.Sprintf(`, "source": {"kafka": {"brokers": [%q], "topics": [%q]}}`, config.Broker.Address(), s.Name)
	}
	if s.Kind == Files {
		settings += fmt.Sprintf(`, "source": {"directory": %q, "pattern": "*.ndjson", "every": "200ms", "min_age": "100ms", "after": "delete"}`,
			filepath.Join(config.SourceRoot, s.Name))
	}
	// Receipts are read at the end of the run.
	return fmt.Appendf(nil, `{"table": %q, "dedupe_window": "24h", %s}`, table, settings)
}
