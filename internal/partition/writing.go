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
	done := &journal.Done{Number: l.number, Positions: verdicts.Positions}
	for _, failure := range verdicts.Failures {
		done.Failures = append(done.Failures, journal.Failure{Position: failure.Position, Reason: failure.Reason})
	}
	l.log(done)
}

func (l flushListener) log(done *journal.Done) {
	l.stream.owner.change(func() {
		l.stream.verdicts = append(l.stream.verdicts, done)
		if len(done.Positions) == 0 {
			l.state.stall = ""
		}
	})
}

func (l flushListener) Stalled(reason string) {
	l.stream.owner.change(func() { l.state.stall = reason })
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
		WaitForTablet: definition.OnNoTablet == stream.Wait,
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

func (s *ownedStream) startLetters() {
	open, letters := s.state.OpenLetters()
	_, definition := s.state.Settings()
	s.letters.started = open.Number
	id, listener := s.flushID(open), flushListener{stream: s, state: &s.letters, number: open.Number}
	s.owner.background.Go(func() { listener.report(s.writeLetters(id, definition.Table, letters, listener)) })
}

func (s *ownedStream) writeLetters(id sink.FlushID, table string, letters []journal.Letter, listener flushListener) (err error) {
	described := make([]sink.DeadLetter, len(letters))
	for i := range letters {
		if described[i], err = s.describe(&letters[i]); err != nil {
			return err
		}
	}
	if err := s.owner.host.Writer.WriteDeadLetters(s.ctx, id, table, described, listener); err != nil {
		return err
	}
	listener.log(&journal.Done{Letters: true, Number: id.Number})
	return nil
}

func (s *ownedStream) describe(letter *journal.Letter) (sink.DeadLetter, error) {
	described := sink.DeadLetter{
		Stream: s.name, ID: fmt.Sprintf("%014x-%02x-%010x", letter.WallMicros, s.owner.partition, letter.Serial),
		Batch: letter.Batch, Index: letter.Index, Partition: s.owner.partition, Time: time.UnixMicro(letter.WallMicros),
		Reason: letter.Reason, Operation: letter.Operation,
		Group: letter.Group, Sequence: letter.Sequence, Record: letter.Source,
	}
	if letter.Table == nil {
		return described, nil
	}
	schema, err := s.owner.host.schemas.parse(letter.Table)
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
