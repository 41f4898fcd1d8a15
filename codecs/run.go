package codecs

import (
	"context"

	"github.com/kudugateway/kudu-gateway/codecs/internal/avro"
	"github.com/kudugateway/kudu-gateway/codecs/internal/badbody"
	"github.com/kudugateway/kudu-gateway/codecs/internal/jsonscan"
	"github.com/kudugateway/kudu-gateway/codecs/internal/mapping"
	"github.com/kudugateway/kudu-gateway/kudu"
)

const (
	recordsPerContextCheck = 256
	// A run that met a larger record is not reused, since its buffers have grown to match.
	maxPooledRecordBytes = 256 << 10
)

// run is the state of one call to Decode. Runs are pooled, so that a small body costs little.
type run struct {
	*Decoder
	body  Body
	input window // over body.Data
	op    kudu.Op
	emit  func(*Record) error

	origin  mapping.Origin
	frame   *mapping.Frame
	record  Record
	count   int // of records so far
	largest int // record so far, in bytes

	// The record in hand, in the form of its format.
	format format
	raw    []byte
	plan   *plan

	json      jsonscan.Scanner
	inner     jsonscan.Scanner // over unwrapped
	fields    mapping.LastFields
	lines     lineCounter
	envelope  envelope
	handover  handover
	rows      csvReader
	datums    avro.Reader
	inflater  avro.Inflater
	nested    []byte // the Avro record's nested values, as JSON
	rendered  []byte // the record's source
	letter    []byte // the same with its origin
	unwrapped []byte // the JSON record without Avro's unions
}

func (r *run) start(body Body, op kudu.Op, emit func(*Record) error) {
	var numbers mapping.Numbers
	if body.Replay {
		numbers = readOrigin(&body, r.csv.decimal)
	}
	r.origin.Start(r.layout, body.Attributes, body.Time, body.ID, numbers)
	r.body, r.input, r.op, r.emit, r.count = body, window{data: body.Data}, op, emit, 0
	r.record = Record{run: r}
	r.lines = lineCounter{}
}

// finish lets go of the body, and reports whether the run is worth keeping.
func (r *run) finish() bool {
	r.largest = max(r.largest, cap(r.nested), cap(r.rendered), cap(r.letter), r.frame.Held(), cap(r.envelope.decoded))
	r.body, r.input, r.emit, r.raw, r.datums = Body{}, window{}, nil, nil, avro.Reader{}
	r.frame.Release()
	r.json.Reset(nil, 0)
	r.inner.Reset(nil, 0)
	r.rows.release()
	r.inflater.Reset(0, nil)
	r.envelope.release()
	r.handover.release()
	return r.largest <= maxPooledRecordBytes
}

func (r *run) decode(ctx context.Context) error {
	if r.body.Replay {
		return r.replay(ctx)
	}
	if r.body.Tombstone {
		return r.tombstone(ctx)
	}
	if r.body.WriterSchema != nil {
		return r.bareDatums(ctx)
	}
	m, err := identify(r.body.ContentType, &r.input)
	if err != nil {
		return err
	}
	if m.format == nil {
		return badbody.Unsupported("the body is neither Avro nor JSON; for CSV send Content-Type: text/csv, " +
			"and for bare Avro datums name their schema with ?schema=")
	}
	return m.format.decode(ctx, r, m)
}

// startEnvelope is called before an enveloped record is read.
func (r *run) startEnvelope() {
	e := &r.envelope
	if e.oldKey == nil {
		e.oldKey = mapping.NewFrame(r.layout, &r.origin)
	}
	e.event, e.decoded = event{}, e.decoded[:0]
}

// deliver emits a frame that has been built.
func (r *run) deliver(ctx context.Context, frame *mapping.Frame) error {
	record := &r.record
	record.Index, record.op, record.frame, record.Skip = r.body.First+r.count, frame.Op, frame, frame.Skip
	record.Row, record.Captures, record.NewColumns, record.Problem = frame.Row, frame.Captures, frame.NewColumns, nil
	if frame.Problem.Code != "" && !record.Skip {
		record.Problem = &frame.Problem
	}
	if !record.Companion {
		r.count++
	}
	r.largest = max(r.largest, len(r.raw))
	if r.count%recordsPerContextCheck == 0 && ctx.Err() != nil {
		return ctx.Err()
	}
	err := r.emit(record)
	if r.shapes && !record.Companion {
		r.origin.Next()
	}
	return err
}
