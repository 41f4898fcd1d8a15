package partition

import (
	"context"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/rowjson"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
	"github.com/kudugateway/kudu-gateway/sink"
)

// progress hears from the sink about one flush. It implements sink.Owner.
type progress struct {
	lane   *lane
	track  *track
	number uint64
}

func (p progress) Verify(ctx context.Context) error { return p.lane.owner.log.Verify(ctx) }

func (p progress) Settle(verdicts sink.Verdicts) {
	if verdicts.Positions != nil && len(verdicts.Positions) == 0 {
		return
	}
	done := &journal.Done{Number: p.number, Positions: verdicts.Positions}
	for _, failure := range verdicts.Failures {
		done.Failures = append(done.Failures, journal.Failure{Position: failure.Position, Reason: failure.Reason})
	}
	p.log(done)
}

func (p progress) log(done *journal.Done) {
	p.lane.owner.change(func() {
		p.lane.verdicts = append(p.lane.verdicts, done)
		if len(done.Positions) == 0 {
			p.track.stall = ""
		}
	})
}

func (p progress) Stalled(reason string) { p.lane.owner.change(func() { p.track.stall = reason }) }

// report shows an error that ended a flush early. Its rows stay queued for the next owner.
func (p progress) report(err error) {
	if err != nil && p.lane.ctx.Err() == nil {
		p.lane.owner.logger.Error("a flush cannot be written", "stream", p.lane.name, "error", err)
		p.Stalled(err.Error())
	}
}

func (l *lane) flushID(flush journal.Flush) sink.FlushID {
	settings, _ := l.state.Settings()
	return sink.FlushID{Writer: flush.Writer, Incarnation: settings.Incarnation, Number: flush.Number, Partition: l.owner.partition}
}

func (l *lane) startRows() {
	open, rows := l.state.OpenFlush()
	_, definition := l.state.Settings()
	l.rows.started, l.flushBegan = open.Number, time.Now()
	flush := sink.Flush{
		ID: l.flushID(open), Table: definition.Table, TableID: open.Table.ID, SequenceColumn: open.Table.SequenceColumn,
		Resent: open.Writer != l.owner.writer, CutAt: time.UnixMicro(open.WallMicros),
		WaitForTablet: definition.OnNoTablet == stream.Wait,
	}
	p := progress{lane: l, track: &l.rows, number: open.Number}
	l.owner.background.Go(func() { p.report(l.writeRows(flush, open, rows, p)) })
}

var rowLists = sync.Pool{New: func() any { return new([]sink.Row) }}

func (l *lane) writeRows(flush sink.Flush, open journal.Flush, rows iter.Seq[journal.Row], p progress) (err error) {
	host, started := l.owner.host, time.Now()
	if flush.Schema, err = host.schemas.parse(open.Table); err != nil {
		return err
	}
	list := rowLists.Get().(*[]sink.Row)
	for row := range rows {
		*list = append(*list, sink.Row{Data: row.Data, Sequence: row.Sequence, Numbered: row.Numbered, Settled: row.Settled})
	}
	flush.Rows = *list
	if err := host.Writer.Write(l.ctx, flush, p); err != nil {
		return err
	}
	clear(*list)
	*list = (*list)[:0]
	rowLists.Put(list)

	took := time.Since(started)
	host.Metrics.Flush(l.name, took)
	l.owner.mu.Lock()
	defer l.owner.mu.Unlock()
	l.flushes++
	l.flushSeconds += took.Seconds()
	return nil
}

func (l *lane) startLetters() {
	open, letters := l.state.OpenLetters()
	l.letters.started = open.Number
	id, p := l.flushID(open), progress{lane: l, track: &l.letters, number: open.Number}
	l.owner.background.Go(func() { p.report(l.writeLetters(id, letters, p)) })
}

func (l *lane) writeLetters(id sink.FlushID, letters []journal.Letter, p progress) (err error) {
	described := make([]sink.DeadLetter, len(letters))
	for i := range letters {
		if described[i], err = l.describe(&letters[i]); err != nil {
			return err
		}
	}
	if err := l.owner.host.Writer.WriteDeadLetters(l.ctx, id, described, p); err != nil {
		return err
	}
	p.log(&journal.Done{Letters: true, Number: id.Number})
	return nil
}

func (l *lane) describe(letter *journal.Letter) (sink.DeadLetter, error) {
	described := sink.DeadLetter{
		Stream: l.name, ID: fmt.Sprintf("%014x-%02x-%010x", letter.WallMicros, l.owner.partition, letter.Serial),
		Batch: letter.Batch, Index: letter.Index, Partition: l.owner.partition, Time: time.UnixMicro(letter.WallMicros),
		Reason: letter.Reason, Operation: letter.Operation,
		Group: letter.Group, Sequence: letter.Sequence, Record: letter.Source,
	}
	if letter.Table == nil {
		return described, nil
	}
	schema, err := l.owner.host.schemas.parse(letter.Table)
	if err != nil {
		return described, err
	}
	row := kudu.NewRowBuilder(schema)
	if err := row.Load(letter.Source); err != nil {
		return described, err
	}
	described.IsRow, described.Operation = true, kudu.Row(letter.Source).Op().String()
	described.Record = rowjson.Append(nil, schema, row)
	return described, nil
}

// schemaCache spares each flush the parsing of its table's schema.
type schemaCache struct {
	mu     sync.Mutex
	parsed map[string]*kudu.Schema
}

func (c *schemaCache) parse(table *journal.Table) (*kudu.Schema, error) {
	const capacity = 1024
	c.mu.Lock()
	defer c.mu.Unlock()
	if schema := c.parsed[string(table.Schema)]; schema != nil {
		return schema, nil
	}
	schema, err := kudu.UnmarshalSchema(table.Schema)
	if c.parsed == nil || len(c.parsed) >= capacity {
		c.parsed = map[string]*kudu.Schema{}
	}
	c.parsed[string(table.Schema)] = schema
	return schema, err
}
