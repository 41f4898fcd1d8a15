package codecs

import (
	"github.com/kudugateway/kudu-gateway/codecs/internal/mapping"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// Record is one record of a body. It and all that it refers to are valid only until emit returns.
type Record struct {
	Index int // from 0
	Line  int // from 1; 0 for Avro
	// Row is nil if there is a Problem, or Skip is set. It passes RowBuilder.Check, the sequence column aside,
	// and an insert or upsert has every column that it needs.
	Row kudu.Row
	// Captures has the text of each value that NewDecoder was asked for, even if there is a Problem. The text is that of
	// the converted value, so all formats agree. It is nil for an absent or null value, and as written if that cannot be converted.
	Captures [][]byte
	Problem  *verdict.Reason
	// Skip marks a record that stands for no row: a tombstone, or one that `where` leaves out.
	Skip bool
	// Companion marks the delete of a changed key. It comes just before the upsert, and has the same Index.
	Companion bool
	// NewColumns is what unknown_fields: add_columns would add. Until the table has them, the record has a Problem.
	NewColumns []kudu.Column

	op    kudu.Op
	run   *run
	frame *mapping.Frame
}

// Op returns the record's operation.
func (r *Record) Op() kudu.Op { return r.op }

// Key returns a row that has the primary key of a record with a Problem, or nil if that cannot be converted.
func (r *Record) Key() kudu.Row { return r.frame.Key() }

// Source returns the record as JSON. Decoded with Body.Replay and the same Op, once the cause of
// its Problem is mended, that gives the row which the record would have given.
func (r *Record) Source() []byte { return r.run.withOrigin(r.run.format.source(r.run)) }

// Attributes returns those of the record's body, or of its first request in a replay.
func (r *Record) Attributes() map[string]string { return r.run.body.Attributes }

// SourceTable returns the table of a change event, with its database and schema, or "".
func (r *Record) SourceTable() string { return r.run.envelope.sourceTable() }
