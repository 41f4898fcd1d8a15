// Package codecs reads Avro, JSON, CSV and Parquet. A Decoder turns a request's body straight into Kudu rows, a Cutter
// turns a file of any size into such bodies, and a Survey proposes a table. All three share each format's parser.
// docs/formats.md describes the formats, and docs/conversions.md what becomes of each value.
package codecs

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/kudugateway/kudu-gateway/codecs/internal/avro"
	"github.com/kudugateway/kudu-gateway/codecs/internal/badbody"
	"github.com/kudugateway/kudu-gateway/codecs/internal/mapping"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// An error that refuses a whole body matches one of these. Its message names the cause and the remedy.
var (
	ErrMalformed   = badbody.ErrMalformed   // the body is broken, cut off or ambiguous
	ErrTooLarge    = badbody.ErrTooLarge    // it passes a limit
	ErrUnsupported = badbody.ErrUnsupported // its format, charset or codec is not supported
	ErrUnavailable = badbody.ErrUnavailable // the schema registry did not answer; the body may be fine
)

// BlamesInput reports whether an error is the fault of the body or file, so that trying again cannot help.
func BlamesInput(err error) bool {
	return errors.Is(err, ErrMalformed) || errors.Is(err, ErrTooLarge) || errors.Is(err, ErrUnsupported)
}

const (
	defaultMaxInflated = 128 << 20
	defaultMaxDepth    = 64
	// deepestLimit keeps recursion far from the end of a goroutine's stack, whatever MaxDepth says.
	deepestLimit = 10000
)

// NullAttribute is the value of an attribute that is null.
const NullAttribute = mapping.HiveNull

// Limits bound the work on one body. Zero means the default.
type Limits struct {
	MaxInflated int64 // bytes of all the compressed blocks of an Avro file; 128 MiB
	MaxDepth    int   // of nesting; 64
}

// Body is a request's body and what is known about it.
type Body struct {
	Data        []byte // with any Content-Encoding undone; never modified
	ContentType string
	Operation   string // replaces the stream's operation; a record's own still wins
	// What `set` and `where` can read. Attributes go by their names in lower case. ID is that of the first record,
	// and the others count on from it.
	Attributes map[string]string
	Time       time.Time
	ID         [16]byte
	// WriterSchema, if not nil, makes Data a run of bare Avro datums.
	WriterSchema []byte
	// Schemas finds the schema of Avro's single-object encoding. It may be nil.
	Schemas func(fingerprint uint64) ([]byte, bool)
	Limits  Limits
	// Reserve, if not nil, is called before a large buffer is taken. Its error is returned as it is.
	Reserve func(bytes int64) error
	// First is the index of its first record, where a request has several bodies.
	First int
	// Key is the key of a Kafka message as it is written, or nil.
	Key []byte
	// Tombstone says that the body is one record, which Key gives.
	Tombstone bool
	// LastSchema, unless nil, is shared by a run of bodies, as most name the schema of the one before.
	LastSchema *LastSchema
	// Replay says that Data is the Source of one record.
	Replay bool
}

// Decoder reads the bodies of one stream for one schema of its table. It is safe for concurrent use.
type Decoder struct {
	layout              *mapping.Layout
	recordsPath         string
	enveloped, debezium bool
	sourceTables        []string
	shapes              bool
	unions              string
	csv                 csvSettings
	registry            *url.URL
	routing             *routing // nil unless it is a router

	plans          cache[*plan]         // by schema text
	registered     cache[*plan]         // by Confluent header
	connectSchemas cache[connectSchema] // by schema text
	runs           sync.Pool
}

// NewDecoder says why, if the definition cannot work with the table.
//
// Each of captures is a column's name or else a field's path, whose value every Record reports.
// The column of def.Sequence is left unset for the caller to fill.
func NewDecoder(def *stream.Definition, table *kudu.Schema, captures []string) (*Decoder, error) {
	layout, err := mapping.NewLayout(def, table, captures)
	if err != nil {
		return nil, err
	}
	d := &Decoder{layout: layout, recordsPath: def.RecordsPath, debezium: def.Envelope == stream.Debezium, shapes: def.Shapes(), unions: def.JSON.Unions}
	d.enveloped, d.sourceTables = def.Envelope != "", def.Debezium.SourceTables
	if d.csv, err = newCSVSettings(def); err != nil {
		return nil, err
	}
	if def.SchemaRegistry != "" {
		if d.registry, err = url.Parse(def.SchemaRegistry); err != nil {
			return nil, errors.New("schema_registry is not a URL")
		}
	}
	return d, nil
}

// Decode calls emit for each record in order, and returns emit's error as it is.
// A body may turn out to be broken after some of its records were emitted.
func (d *Decoder) Decode(ctx context.Context, body Body, emit func(*Record) error) error {
	op := d.layout.Operation
	if body.Operation != "" {
		var known bool
		if op, known = kudu.ParseOp(body.Operation); !known {
			return badbody.Malformed("the operation %s is not one of %s", badbody.Quote(body.Operation), strings.Join(stream.Operations, ", "))
		}
	}
	body.Limits.MaxInflated = cmp.Or(body.Limits.MaxInflated, defaultMaxInflated)
	body.Limits.MaxDepth = max(1, min(cmp.Or(body.Limits.MaxDepth, defaultMaxDepth), deepestLimit))

	r := d.newRun()
	r.start(body, op, emit)
	err := r.decode(ctx)
	d.keep(r)
	return err
}

func (d *Decoder) newRun() *run {
	r, pooled := d.runs.Get().(*run)
	if !pooled {
		r = &run{Decoder: d}
		r.frame = mapping.NewFrame(d.layout, &r.origin)
	}
	return r
}

func (d *Decoder) keep(r *run) {
	if r.finish() {
		d.runs.Put(r)
	}
}

// TimedColumns lists the columns that `set` computes from ${gateway.time}. A retry gives them another value.
func TimedColumns(def *stream.Definition) []string { return mapping.TimedColumns(def) }

// Fingerprint returns the CRC-64-AVRO of a schema's Parsing Canonical Form, by which the single-object encoding names it.
func Fingerprint(avroSchema []byte) (uint64, error) {
	schema, err := avro.Parse(avroSchema)
	if err != nil {
		return 0, err
	}
	return schema.Fingerprint(), nil
}
