package codecs

import (
	"context"
	"sync"

	"github.com/kudugateway/kudu-gateway/codecs/internal/csvtext"
	"github.com/kudugateway/kudu-gateway/codecs/internal/mapping"
)

// handover is a router's state for having the records of one body read by their tables' decoders.
type handover struct {
	runs   map[*Decoder]*run
	doubts doubts // of CSV. They are the whole file's, whichever tables its rows go to
}

// DecodeAs reads a router's record as d would, had it been given the body. The record keeps its index and id.
func (r *Record) DecodeAs(ctx context.Context, d *Decoder, emit func(*Record) error) error {
	from := r.run
	to, err := from.runFor(d)
	if err != nil {
		return err
	}
	to.emit, to.count, to.record.Line = emit, r.Index-from.body.First, r.Line
	to.origin.MoveTo(from.origin.ID)
	switch from.format.(type) {
	case csvFormat:
		return to.takeRow(ctx, from)
	case avroFormat:
		to.datums = from.datums.Reread(from.raw)
		return to.datum(ctx, from.plan.forTable(d))
	}
	to.envelope.avroSchema = from.envelope.avroSchema
	if from.debezium && !from.envelope.tombstone {
		return to.takeEvent(ctx, from)
	}
	to.json.Reset(from.raw, from.body.Limits.MaxDepth)
	return to.jsonRecord(ctx)
}

// runFor returns the run that reads this body's records for one table.
func (r *run) runFor(d *Decoder) (*run, error) {
	if to := r.handover.runs[d]; to != nil {
		return to, nil
	}
	if r.handover.runs == nil {
		r.handover.runs = map[*Decoder]*run{}
	}
	if len(r.handover.runs) == 0 {
		r.handover.doubts = doubts{settings: &r.csv}
	}
	to := d.newRun()
	r.handover.runs[d] = to
	to.start(r.body, r.op, nil)
	if r.format != (csvFormat{}) {
		return to, nil
	}
	to.format, to.origin.Numbers = csvFormat{}, mapping.Numbers{Mark: r.csv.decimal}
	header := make([]csvtext.Cell, len(r.rows.columns))
	for i, column := range r.rows.columns {
		header[i] = csvtext.Cell{Text: column.heading, Quoted: column.quoted}
	}
	to.rows.columns = to.rows.columns[:0]
	return to, to.rows.setColumns(header, &d.layout.Root)
}

func (h *handover) release() {
	for d, r := range h.runs {
		r.rows.Scanner = csvtext.Scanner{} // its buffers are the router's
		d.keep(r)
	}
	clear(h.runs)
}

func (r *run) takeRow(ctx context.Context, from *run) error {
	r.rows.Scanner = from.rows.Scanner
	if err := from.handover.doubts.check(&r.rows); err != nil {
		return err
	}
	r.csvRecord()
	return r.deliver(ctx, r.frame)
}

// takeEvent spares a change event a second scan. Most of one is its schema and source.
func (r *run) takeEvent(ctx context.Context, from *run) error {
	r.frame.Reset()
	r.startEnvelope()
	r.format, r.envelope.event = jsonFormat{}, from.envelope.event
	r.envelope.types = r.connectSchemaFor(r.envelope.schema) // not the router's, since they say how this table differs
	r.json.Reset(from.raw, from.body.Limits.MaxDepth)
	r.json.Pos, r.json.Flawed = len(from.raw), from.json.Flawed
	if err := r.endJSONRecord(0); err != nil {
		return err
	}
	return r.changeEvent(ctx)
}

// tablePlans holds a router's plan as each table's decoder compiles it.
type tablePlans struct {
	mu      sync.RWMutex
	byTable map[*Decoder]*plan
}

func (p *plan) forTable(d *Decoder) *plan {
	t := &p.tables
	t.mu.RLock()
	compiled := t.byTable[d]
	t.mu.RUnlock()
	if compiled != nil {
		return compiled
	}
	compiled = d.compile(p.schema)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byTable == nil || len(t.byTable) >= maxTablePlans { // each change to a table leaves a decoder behind
		t.byTable = map[*Decoder]*plan{}
	}
	t.byTable[d] = compiled
	return compiled
}

const maxTablePlans = 8192
