package partition

import (
	"context"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/ranges"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
	"github.com/kudugateway/kudu-gateway/sink"
)

// flushListener hears from the sink about one flush. It implements sink.Owner.
type flushListener struct {
	stream *ownedStream
	state  *flushState
	number uint64
}

func (l flushListener) Verify(ctx context.Context) error { return l.stream.owner.log.Verify(ctx) }

func (l flushListener) Settle(verdicts sink.Verdicts) {
	if verdicts.Positions != nil && len(verdicts.Positions) == 0 {
		return
	}
	done := &journal.Done{Number: l.number, Positions: verdicts.Positions, Reached: verdicts.Reached}
	for _, failure := range verdicts.Failures {
		done.Failures = append(done.Failures, journal.Failure{Position: failure.Position, Reason: failure.Reason})
		l.stream.noteFailure(failure.Code)
	}
	l.log(done)
}

func (l flushListener) log(done *journal.Done) {
	l.stream.change(func() {
		l.stream.verdicts = append(l.stream.verdicts, done)
		if len(done.Positions) == 0 {
			l.state.stall = ""
		}
	})
}

func (l flushListener) Log(ctx context.Context, mark *sink.Mark) error {
	command := journal.Command{Stream: l.stream.name}
	if mark != nil && l.state == &l.stream.rows { // dead letters are safe to write twice
		command.Mark = &journal.Mark{Number: l.number, Tablet: mark.Tablet, Blind: mark.Blind} // an entry of version 1 leaves it out
	}
	// An entry takes all verdicts before any task, so they are logged too.
	_, err := l.stream.owner.submit(ctx, command)
	return err
}

func (l flushListener) Settings() sink.Settings {
	l.stream.owner.mu.Lock()
	defer l.stream.owner.mu.Unlock()
	_, definition := l.stream.state.Settings()
	settings := sink.Settings{Table: definition.Table, WaitForTablet: definition.OnNoTablet == stream.Wait, Operation: definition.Operation}
	settings.Ranges, settings.HasEvents = ranges.RuleOf(definition), definition.Envelope == stream.Debezium
	if definition.Envelope != "" {
		settings.Operation = kudu.Upsert.String()
	}
	return settings
}

func (l flushListener) Origin(position int) string {
	l.stream.owner.mu.Lock()
	defer l.stream.owner.mu.Unlock()
	batch, index := l.stream.state.Origin(position)
	return fmt.Sprintf("record %d of batch %q", index, batch)
}

func (l flushListener) Stalled(reason string) {
	l.stream.change(func() { l.state.stall = reason })
}

// report shows an error that ended a flush early. Its rows stay queued for the next owner.
func (l flushListener) report(err error) {
	if err != nil && l.stream.ctx.Err() == nil {
		l.stream.owner.logger.Error("a flush cannot be written", "stream", l.stream.name, "error", err)
		l.Stalled(err.Error())
	}
}

func (s *ownedStream) flushID(flush journal.Flush) sink.FlushID {
	settings, _ := s.state.Settings()
	return sink.FlushID{Writer: flush.Writer, Incarnation: settings.Incarnation, Number: flush.Number, Partition: s.owner.partition}
}

func (s *ownedStream) startRows() {
	open, rows := s.state.OpenFlush()
	_, definition := s.state.Settings()
	s.rows.started, s.flushBegan = open.Number, time.Now()
	flush := sink.Flush{
		ID: s.flushID(open), Table: definition.Table, TableID: open.Table.ID, SequenceColumn: open.Table.SequenceColumn,
		Resent: open.Writer != s.owner.writer, CutAt: time.UnixMicro(open.WallMicros),
		Marked: open.Marked, Sorted: open.Sorted, Reached: open.Reached, Blind: open.Blind, Lookup: s.lookup,
	}
	listener := flushListener{stream: s, state: &s.rows, number: open.Number}
	s.owner.background.Go(func() { listener.report(s.writeRows(flush, open, rows, listener)) })
}

var rowLists = sync.Pool{New: func() any { return new([]sink.Row) }}

func (s *ownedStream) writeRows(flush sink.Flush, open journal.Flush, rows iter.Seq[journal.Row], listener flushListener) (err error) {
	host, started := s.owner.host, time.Now()
	if flush.Schema, err = host.schemas.parse(open.Table); err != nil {
		return err
	}
	list := rowLists.Get().(*[]sink.Row)
	for row := range rows {
		*list = append(*list, sink.Row{Data: row.Data, Sequence: row.Sequence, Numbered: row.Numbered, Settled: row.Settled})
	}
	flush.Rows = *list
	if err := host.Writer.Write(s.ctx, flush, listener); err != nil {
		return err
	}
	clear(*list)
	*list = (*list)[:0]
	rowLists.Put(list)

	took := time.Since(started)
	host.Metrics.Flush(s.name, took)
	s.owner.mu.Lock()
	defer s.owner.mu.Unlock()
	s.flushes++
	s.flushSeconds += took.Seconds()
	return nil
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
