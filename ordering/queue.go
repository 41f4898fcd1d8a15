package ordering

import (
	"time"

	"github.com/kudugateway/kudu-gateway/internal/journal"
)

const (
	segmentOverhead = 104
	counterOverhead = 64
)

// segment is a run of rows in the queue.
type segment struct {
	rows
	numbers []int64 // one for each row, on a stream with a sequence
	since   time.Duration
	// endsUnit marks the last rows of a request, or of a group under batch_output.
	endsUnit bool
}

func (g *segment) bytes() int64 { return int64(segmentOverhead + len(g.records) + 8*len(g.numbers)) }

// queue holds the rows whose turn has come, first in, first out.
type queue struct {
	segments []segment
	open     *flush
	bytes    int64 // the open flush included
	flushes  uint64
	// Places in the queue, as in journal.Backlog.
	finished, taken, enqueued, forced uint64
}

func (s *Stream) enqueue(r rows, from state) {
	if r.count == 0 {
		return
	}
	s.move(&r, from, queued)
	added := segment{rows: r, since: s.now.clock}
	if s.definition.Sequence != nil {
		added.numbers = s.number(&r)
	}
	s.queue.segments = append(s.queue.segments, added)
	s.queue.bytes += added.bytes()
	s.queue.enqueued += uint64(r.count)
}

// number returns a sequence number for each of the rows.
func (s *Stream) number(r *rows) []int64 {
	numbers := make([]int64, 0, r.count)
	journal.Each(r.records, func(record *journal.Record, _ []byte) {
		var number int64
		switch {
		case record.Is(journal.HasSequence):
			number = record.Sequence
		case !record.Is(journal.Uncounted):
			counter := s.counter(record.Group)
			number = *counter
			*counter++
		}
		numbers = append(numbers, number)
		if result := r.batch.result(record); result != nil {
			result.Sequence = new(number)
		}
	})
	return numbers
}

// counter returns the next number of a group.
func (s *Stream) counter(name []byte) *int64 {
	counter := s.counters[string(name)]
	if counter == nil {
		counter = new(s.definition.Sequence.Start)
		s.counters[string(name)] = counter
		s.groupBytes += int64(counterOverhead + len(name))
	}
	return counter
}

func (q *queue) endUnit() {
	if len(q.segments) > 0 {
		q.segments[len(q.segments)-1].endsUnit = true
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

// take removes up to maxRows rows and about maxBytes from the first segment,
// at least one row, and returns them with their size on the way to Kudu.
func (q *queue) take(maxRows, maxBytes int) (taken segment, size int) {
	first := &q.segments[0]
	overhead := first.table.RowOverhead
	if size = len(first.records) + first.count*overhead; first.count == 1 || first.count <= maxRows && size <= maxBytes {
		taken, *first = *first, segment{}
		q.segments = q.segments[1:]
		return taken, size
	}
	taken = segment{rows: rows{batch: first.batch, table: first.table}, since: first.since}
	var record journal.Record
	end := 0
	for size = 0; taken.count == 0 || taken.count < min(maxRows, first.count-1) && size < maxBytes; {
		end += record.Read(first.records[end:])
		taken.include(&record)
		size = end + taken.count*overhead
	}
	taken.records, first.records = first.records[:end], first.records[end:]
	if first.numbers != nil {
		taken.numbers, first.numbers = first.numbers[:taken.count], first.numbers[taken.count:]
	}
	first.count -= taken.count
	first.uncounted -= taken.uncounted
	q.bytes += segmentOverhead
	return taken, size
}

// Backlog returns the state of the queue.
func (s *Stream) Backlog() journal.Backlog {
	q := &s.queue
	backlog := journal.Backlog{
		Finished: q.finished, Taken: q.taken, Enqueued: q.enqueued, Forced: q.forced, Since: s.now.clock,
		Bytes: q.bytes, Full: s.full(), Stopped: s.stopped(), Letters: len(s.letters.queued),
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
