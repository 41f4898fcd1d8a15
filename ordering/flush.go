package ordering

import (
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

const (
	// flushBytes keeps a request to Kudu far below its 50 MiB frame.
	flushBytes = 8 << 20
	// unitBytes ends a flush of whole units early, so that the next unit is not split by flushBytes.
	unitBytes = 1 << 20
)

// flush is the rows of a cut, kept until their verdicts are logged.
type flush struct {
	writer     uint64
	wallMicros int64
	segments   []segment
	settled    []bool // by position; nil until some rows are settled ahead of the others
	marked     bool   // as in journal.Flush
	sorted     bool   // the same
	blind      []string
}

func (s *Stream) cut(cut *journal.Cut) {
	q := &s.queue
	if q.open != nil || s.stopped() || q.enqueued-q.taken < uint64(max(1, cut.MinRows)) || !s.refill() {
		return
	}
	// The rows that made the flush due all go, even if one flush cannot hold them.
	q.forced = max(q.forced, q.taken+uint64(max(0, cut.MinRows)))
	q.open = &flush{writer: cut.Writer, wallMicros: s.now.wallMicros, marked: s.now.version >= 2, sorted: s.now.version >= 5}
	q.reached.renew(cut.Writer, s.now.clock)
	q.flushes++
	table, request := q.segments[0].table, q.segments[0].batchRows[0].batch
	maxBytes := flushBytes
	if cut.MaxBytes > 0 {
		maxBytes = min(maxBytes, cut.MaxBytes)
	}
	for count, size, more := 0, 0, true; more; {
		maxRows := cut.MaxRows - count
		if cut.WholeUnits {
			maxRows = math.MaxInt
		} else if cut.OneRequest {
			maxRows = min(maxRows, q.segments[0].batchRows[0].count)
		}
		taken := q.take(maxRows, maxBytes-size)
		q.open.segments = append(q.open.segments, taken)
		q.taken += uint64(taken.count)
		count, size = count+taken.count, size+taken.sentBytes()
		if size >= maxBytes || !s.refill() || !s.sameTable(q.segments[0].table, table) {
			break
		}
		more = count < cut.MaxRows && (!cut.OneRequest || q.segments[0].batchRows[0].batch == request)
		if cut.WholeUnits {
			more = !taken.endsUnit || more && size < unitBytes
		}
	}
}

// sameTable compares by value from version 3 on, since each page brings a copy of its table.
func (s *Stream) sameTable(a, b *journal.Table) bool {
	return a == b || s.now.version >= 3 && a.Equal(b)
}

func (s *Stream) finish(done *journal.Done) {
	q := &s.queue
	if q.open == nil || done.Number != q.flushes {
		return
	}
	final := len(done.Positions) == 0
	if final && len(done.Failures) == 0 && q.open.settled == nil && s.history.idle() {
		for i := range q.open.segments {
			s.settleWritten(&q.open.segments[i])
		}
	} else {
		s.settleRows(done)
	}
	if final {
		for _, tablet := range done.Reached {
			q.reach(tablet, done.Number, s.now.clock)
		}
		for i := range q.open.segments {
			q.bytes -= q.open.segments[i].bytes()
		}
		q.open, q.finished = nil, q.taken
	}
}

// settleWritten is the common case, which reads no row unless a batch keeps results.
func (s *Stream) settleWritten(seg *segment) {
	for i := range seg.batchRows {
		s.recount(&seg.batchRows[i], queued, written)
		s.batches.review(seg.batchRows[i].batch, s.now.clock)
	}
	if seg.detailed() {
		seg.each(func(b *batch, record *journal.Record, _ int) { b.setStatus(record, written) })
	}
}

// settleRows gives the rows that done names their verdicts, one by one.
func (s *Stream) settleRows(done *journal.Done) {
	open, count := s.queue.open, int(s.queue.taken-s.queue.finished)
	if open.settled == nil {
		open.settled = make([]bool, count)
	}
	named := make(map[int]bool, len(done.Positions))
	for _, position := range done.Positions {
		named[position] = true
	}
	reasons := make(map[int]*verdict.Reason, len(done.Failures))
	for i := range done.Failures {
		reasons[done.Failures[i].Position] = &done.Failures[i].Reason
	}
	position := 0
	for i := range open.segments {
		from := &open.segments[i]
		from.each(func(b *batch, record *journal.Record, offset int) {
			if !open.settled[position] && (len(named) == 0 || named[position]) {
				open.settled[position] = true
				if place, reason := s.queue.finished+uint64(position)+1, reasons[position]; reason == nil {
					s.moveRecord(b, record, queued, written)
					s.noteWritten(place, from.table, record.Payload)
				} else {
					s.failRow(b, record, place, from.letter(record, offset, reason))
				}
				s.batches.review(b, s.now.clock)
			}
			position++
		})
	}
}

func (seg *segment) letter(record *journal.Record, offset int, reason *verdict.Reason) journal.Letter {
	letter := journal.Letter{Fault: journal.Fault{Reason: *reason, Source: record.Payload}, Table: seg.table}
	if seg.numbers != nil && !record.Is(journal.Uncounted) {
		letter.Sequence = new(seg.numbers[offset])
	}
	return letter
}

func (s *Stream) failRow(b *batch, record *journal.Record, place uint64, letter journal.Letter) {
	to := failed
	if letter.Code == verdict.CodeUnconfirmed {
		to = unconfirmed
	}
	s.moveRecord(b, record, queued, to)
	s.noteFailed(s.failToLetter(b, record, place, letter), place, letter.Table, record.Payload, to == unconfirmed)
	if s.definition.OnError == stream.Pause && s.halted == "" {
		s.halted = fmt.Sprintf("paused by on_error after record %d of batch %q failed with %s: %s; resume the stream to go on",
			record.Index, b.id, letter.Code, letter.Message)
	}
}

// Origin names the record at a position of the open flush.
func (s *Stream) Origin(position int) (batchID string, index int) {
	if s.queue.open == nil {
		return "", 0
	}
	for i := range s.queue.open.segments {
		seg := &s.queue.open.segments[i]
		if position < seg.count {
			seg.each(func(b *batch, record *journal.Record, offset int) {
				if offset == position {
					batchID, index = b.id, record.Index
				}
			})
			break
		}
		position -= seg.count
	}
	return batchID, index
}

// OpenFlush returns the flush that Backlog reports as open. Its rows may be
// read while later entries are applied.
func (s *Stream) OpenFlush() (journal.Flush, iter.Seq[journal.Row]) {
	q := &s.queue
	segments, settled := q.open.segments, slices.Clone(q.open.settled)
	header := journal.Flush{
		Number: q.flushes, Writer: q.open.writer, WallMicros: q.open.wallMicros,
		Table: segments[0].table, Rows: int(q.taken - q.finished),
		Marked: q.open.marked, Sorted: q.open.sorted, Reached: q.reached.numbers(), Blind: slices.Clone(q.open.blind),
	}
	return header, func(yield func(journal.Row) bool) {
		var record journal.Record
		position := 0
		for i := range segments {
			packed, numbers := segments[i].records, segments[i].numbers
			for offset := range segments[i].count {
				packed = packed[record.Read(packed):]
				row := journal.Row{Data: record.Payload, Settled: settled != nil && settled[position]}
				if numbers != nil && !record.Is(journal.Uncounted) {
					row.Sequence, row.Numbered = numbers[offset], true
				}
				if !yield(row) {
					return
				}
				position++
			}
		}
	}
}
