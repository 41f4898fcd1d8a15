// Package stream defines a stream: which table its records go to, and how they
// are read, routed, ordered and flushed.
package stream

import (
	"slices"
	"strings"
	"time"
)

// The values of the settings that take one of a few words.
const (
	ByKey      = "by_key"
	SingleNode = "single_node"
	RoundRobin = "round_robin"

	AutoFlushSync       = "AUTO_FLUSH_SYNC"
	AutoFlushBackground = "AUTO_FLUSH_BACKGROUND"
	ManualFlush         = "MANUAL_FLUSH"

	Unbounded            = "unbounded"
	SingleRequestPerNode = "single_request_per_node"
	SingleBatchPerNode   = "single_batch_per_node"

	StreamWhenAvailable = "stream_when_available"
	BatchOutput         = "batch_output"

	Overtake   = "overtake"
	Fail       = "fail"
	Hold       = "hold"
	DeadLetter = "dead_letter"
	Drop       = "drop"
	Reject     = "reject"
	Continue   = "continue"
	Pause      = "pause"
	Wait       = "wait"
	Ignore     = "ignore"
	AddColumns = "add_columns"
	Debezium   = "debezium"
	Connect    = "connect"
	Header     = "header"
	BodyHash   = "body_hash"
	Keep       = "keep"
	Move       = "move"
	Delete     = "delete"
	None       = "none"
)

// Definition is a stream's settings. Parse spells out every default, so a
// stored stream does not change when a default does.
type Definition struct {
	Table           string              `json:"table"`
	Tables          *Tables             `json:"tables,omitempty"` // never nil if Table is a template
	Operation       string              `json:"operation"`
	AllowOperations []string            `json:"allow_operations,omitempty"`
	OperationField  string              `json:"operation_field,omitempty"`
	Envelope        string              `json:"envelope,omitempty"`
	Debezium        Changes             `json:"debezium,omitzero"`
	RecordsPath     string              `json:"records_path,omitempty"`
	Columns         map[string]string   `json:"columns,omitempty"`
	Set             map[string]Computed `json:"set,omitempty"`
	Where           string              `json:"where,omitempty"`
	Routing         Routing             `json:"routing"`
	Sequence        *Sequence           `json:"sequence,omitempty"`
	EnforceOrder    *EnforceOrder       `json:"enforce_order,omitempty"`
	Flush           Flush               `json:"flush"`
	Concurrency     string              `json:"concurrency"`
	ConcurrentTasks int                 `json:"concurrent_tasks"`
	Outbound        string              `json:"outbound"`
	OnInvalid       string              `json:"on_invalid"`
	OnError         string              `json:"on_error"`
	OnNoTablet      string              `json:"on_no_tablet"`
	UnknownFields   string              `json:"unknown_fields"`
	IgnoreNulls     bool                `json:"ignore_nulls"`
	Nulls           Nulls               `json:"nulls,omitempty"`
	Read            map[string]Read     `json:"read,omitempty"`
	Timestamps      Timestamps          `json:"timestamps,omitzero"`
	CSV             CSV                 `json:"csv,omitzero"`
	JSON            JSON                `json:"json,omitzero"`
	SchemaRegistry  string              `json:"schema_registry,omitempty"`
	Idempotency     string              `json:"idempotency"`
	DedupeWindow    Duration            `json:"dedupe_window"`
	MaxQueueBytes   Size                `json:"max_queue_bytes"`
	LenientStatus   bool                `json:"lenient_status"`
	Source          *Source             `json:"source,omitempty"`
	Ranges          *Ranges             `json:"ranges,omitempty"`
}

// Routing says which partition takes a record.
type Routing struct {
	Strategy string   `json:"strategy"`
	Key      []string `json:"key,omitempty"`
}

// Sequence has the gateway number the records.
type Sequence struct {
	Column string   `json:"column"`
	Group  Template `json:"group,omitempty"`
	Start  int64    `json:"start"`
}

// EnforceOrder holds records that the producer numbered until their turn.
type EnforceOrder struct {
	Group           Template `json:"group,omitempty"`
	Order           string   `json:"order"`
	Initial         Template `json:"initial"`
	Maximum         Template `json:"maximum,omitempty"`
	WaitTimeout     Duration `json:"wait_timeout"`
	InactiveTimeout Duration `json:"inactive_timeout"`
	OnTimeout       string   `json:"on_timeout"`
	OnSkipped       string   `json:"on_skipped"`
}

// Flush says when queued rows are written and when a request is answered.
type Flush struct {
	Mode      string   `json:"mode"`
	BatchSize int      `json:"batch_size"`
	Interval  Duration `json:"interval"`
	MaxWait   Duration `json:"max_wait"`
}

// NoQueueLimit leaves the bound to --max-disk. It is a size, so that every build can read it.
const NoQueueLimit Size = 1 << 50

// Default returns the definition that names only its table.
func Default(table string) *Definition {
	return &Definition{
		Table:     table,
		Operation: "insert",
		Routing:   Routing{Strategy: ByKey},
		Flush: Flush{
			Mode:      AutoFlushSync,
			BatchSize: 10000,
			Interval:  Duration(200 * time.Millisecond),
			MaxWait:   Duration(4 * time.Second),
		},
		Concurrency:   Unbounded,
		Outbound:      StreamWhenAvailable,
		OnInvalid:     DeadLetter,
		OnError:       Continue,
		OnNoTablet:    DeadLetter,
		UnknownFields: Fail,
		Idempotency:   Header,
		DedupeWindow:  Duration(15 * time.Minute),
		MaxQueueBytes: NoQueueLimit,
	}
}

// Parse reads a definition from JSON, fills in the defaults and checks all
// that can be checked without the table.
func Parse(data []byte) (*Definition, error) {
	definition := Default("")
	if err := DecodeStrict(data, definition); err != nil {
		return nil, err
	}
	if strings.Contains(definition.Table, "${") && definition.Tables == nil {
		definition.Tables = &Tables{Max: defaultMaxTables}
	}
	if err := definition.validate(); err != nil {
		return nil, err
	}
	return definition, nil
}

// UnmarshalJSON fills in the defaults.
func (s *Sequence) UnmarshalJSON(data []byte) error {
	type plain Sequence
	*s = Sequence{Start: 1}
	return decodeSection("sequence", data, (*plain)(s))
}

// UnmarshalJSON fills in the defaults.
func (o *EnforceOrder) UnmarshalJSON(data []byte) error {
	type plain EnforceOrder
	*o = EnforceOrder{
		Initial:         "0",
		WaitTimeout:     Duration(10 * time.Minute),
		InactiveTimeout: Duration(30 * time.Minute),
		OnTimeout:       Overtake,
		OnSkipped:       DeadLetter,
	}
	return decodeSection("enforce_order", data, (*plain)(o))
}

// Allows reports whether a writer may choose an operation for a request.
func (d *Definition) Allows(operation string) bool {
	return operation == d.Operation || slices.Contains(d.AllowOperations, operation)
}

// Group returns the template that names a record's order group or counter.
// It is empty when the whole stream is one group.
func (d *Definition) Group() Template {
	switch {
	case d.EnforceOrder != nil:
		return d.EnforceOrder.Group
	case d.Sequence != nil:
		return d.Sequence.Group
	}
	return ""
}

// PlacingFields lists the fields, or request attributes, that the stream routes, groups and orders by.
func (d *Definition) PlacingFields() []string {
	names := slices.Concat(d.Routing.Key, d.Group().Names())
	if order := d.EnforceOrder; order != nil {
		names = slices.Concat(names, []string{order.Order}, order.Initial.Names(), order.Maximum.Names())
	}
	return names
}

// Grouped reports whether records belong to order groups or counters.
func (d *Definition) Grouped() bool { return d.EnforceOrder != nil || d.Sequence != nil }
