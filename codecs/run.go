package codecs

import (
	"context"

	"github.com/kudugateway/kudu-gateway/codecs/internal/avro"
	"github.com/kudugateway/kudu-gateway/codecs/internal/jsonscan"
	"github.com/kudugateway/kudu-gateway/codecs/internal/mapping"
	"github.com/kudugateway/kudu-gateway/internal/badbody"
	"github.com/kudugateway/kudu-gateway/internal/csvtext"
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
	body Body
	op   kudu.Op
	emit func(*Record) error

	frame   *mapping.Frame
	record  Record
	count   int // of records so far
	largest int // record so far, in bytes

	// The record in hand, in the form of its format.
	format  format
	raw     []byte
	plan    *plan
	columns []csvColumn

	json     jsonscan.Scanner
	lines    lineCounter
	envelope envelope
	rows     csvtext.Scanner
	datums   avro.Reader
	inflater avro.Inflater
	nested   []byte // the Avro record's nested values, as JSON
	rendered []byte // the record's source
}

func (r *run) start(body Body, op kudu.Op, emit func(*Record) error) {
	r.body, r.op, r.emit, r.count = body, op, emit, 0
	r.record = Record{run: r}
	r.lines = lineCounter{}
}

// finish lets go of the body, and reports whether the run is worth keeping.
func (r *run) finish() bool {
	r.largest = max(r.largest, cap(r.nested), cap(r.rendered))
	r.body, r.emit, r.raw, r.datums = Body{}, nil, nil, avro.Reader{}
	r.frame.Release()
	r.json.Reset(nil, 0)
	r.rows.Reset(nil, 0)
	r.inflater.Reset(0, nil)
	r.envelope.release()
	clear(r.columns[:cap(r.columns)])
	return r.largest <= maxPooledRecordBytes
}

func (r *run) decode(ctx context.Context) error {
	if r.body.Replay {
		return r.replay(ctx)
	}
	if r.body.WriterSchema != nil {
		return r.bareDatums(ctx)
	}
	media, err := identify(r.body.ContentType, r.body.Data)
	if err != nil {
		return err
	}
	if media.format == formatAvro {
		return r.avroBody(ctx)
	}
	if media.format == formatCSV && media.charset == nil {
		media.charset = r.csv.charset
	}
	text, err := toUTF8(r.body.Data, media.charset, r.body.Reserve)
	switch {
	case err != nil:
		return err
	case media.format == formatJSON:
		return r.jsonBody(ctx, text)
	case r.debezium:
		return badbody.Unsupported("CSV cannot carry a Debezium envelope; send JSON or Avro")
	default:
		return r.csvBody(ctx, text, media.delimiters)
	}
}

// deliver emits a frame that has been built.
func (r *run) deliver(ctx context.Context, frame *mapping.Frame) error {
	record := &r.record
	record.Index, record.op = r.count, frame.Op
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
	return r.emit(record)
}

func (r *run) source() []byte {
	switch r.format {
	case formatAvro:
		return r.avroSource()
	case formatCSV:
		return r.csvSource()
	default:
		return r.jsonSource()
	}
}
