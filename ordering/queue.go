package ordering

import (
	"bytes"
	"slices"

	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// queue holds the rows whose turn has come, first in, first out.
type queue struct {
	segments []segment
	// draft gathers rows until seal, which ends every command. Its buffers are reused.
	draft   segment
	open    *flush
	reached reached
	bytes   int64 // the open flush included
	flushes uint64
	// Places in the queue, as in journal.Backlog.
	finished, taken, enqueued, forced uint64
}

// end returns the place of the last row that was queued.
func (q *queue) end() uint64 { return q.enqueued + uint64(q.draft.count) }

// enqueue copies rows to the end of the queue.
func (s *Stream) enqueue(r *rows, from state) {
	if r.count == 0 {
		return
	}
	s.move(r, from, queued)
	draft := &s.queue.draft
	large := len(r.records) >= segmentBytes/2
	if large || draft.table != r.table || len(draft.records)+len(r.records) > segmentBytes {
		s.seal()
	}
	if large {
		s.push(segment{table: r.table, records: r.records, count: r.count, batchRows: []batchRows{r.batchRows}})
	} else {
		draft.add(r)
	}
}

func (s *Stream) seal() {
	if draft := &s.queue.draft; draft.count > 0 {
		s.push(*draft)
		clear(draft.batchRows)
		*draft = segment{records: draft.records[:0], batchRows: draft.batchRows[:0]}
	}
}

// push adds a copy. The rows lie in a log entry, whose memory is reused and which holds other streams' rows too.
func (s *Stream) push(added segment) {
	added.records, added.batchRows, added.since = bytes.Clone(added.records), slices.Clone(added.batchRows), s.now.clock
	if s.definition.Sequence != nil {
		s.number(&added)
	}
	s.queue.segments = append(s.queue.segments, added)
	s.queue.bytes += added.bytes()
	s.queue.enqueued += uint64(added.count)
}

func (s *Stream) endUnit() {
	s.seal()
	if all := s.queue.segments; len(all) > 0 {
		all[len(all)-1].endsUnit = true
	}
}

func (q *queue) oldest() *segment {
	switch {
	case q.open != nil:
		return &q.open.segments[0]
	case len(q.segments) > 0:
		return &q.segments[0]
	}
	return nil
}

// take removes up to maxRows rows and about maxBytes from the first segment, and at least one row.
func (q *queue) take(maxRows, maxBytes int) (taken segment) {
	first := &q.segments[0]
	if first.count == 1 || first.count <= maxRows && first.sentBytes() <= maxBytes {
		taken, *first = *first, segment{}
		if q.segments = q.segments[1:]; len(q.segments) == 0 {
			q.segments = nil
		}
		return taken
	}
	whole := first.bytes()
	taken = first.split(maxRows, maxBytes)
	q.bytes += taken.bytes() + first.bytes() - whole
	return taken
}

// Backlog returns the state of the queue.
func (s *Stream) Backlog() journal.Backlog {
	q := &s.queue
	backlog := journal.Backlog{
		Finished: q.finished, Taken: q.taken, Enqueued: q.enqueued, Forced: q.forced, Since: s.now.clock,
		Bytes: q.bytes, Stopped: s.stopped(), Letters: len(s.letters.queued),
		// Full receipts count, since those of queued rows cannot expire until the rows are flushed.
		Full: s.full() || s.batches.bytes >= s.bookkeepingBytes(),
	}
	if len(q.segments) > 0 {
		backlog.Since = q.segments[0].since
	}
	if q.open != nil {
		backlog.OpenFlush = q.flushes
	}
	if s.letters.open > 0 {
		backlog.OpenLetters = s.letters.flushes
	}
	return backlog
}
