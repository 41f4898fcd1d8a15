package ordering

import (
	"maps"
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// Marks are what one owner tells the next about a flush's way to Kudu. sink/attempt.go says what they are for.

// keepReached is how long a write vouches for the next. The older it is, the likelier that Kudu has forgotten it.
const keepReached = time.Minute

// reached is the last write of the latest flush's writer to each tablet.
type reached struct {
	writer  uint64
	tablets map[string]lastWrite
}

type lastWrite struct {
	number uint64
	clock  time.Duration
}

// renew drops what does not hold for a flush that is being cut. None of its rows has left yet, so that loses nothing.
func (r *reached) renew(writer uint64, now time.Duration) {
	maps.DeleteFunc(r.tablets, func(_ string, last lastWrite) bool { return writer != r.writer || now-last.clock > keepReached })
	r.writer = writer
}

func (r *reached) numbers() (numbers map[string]uint64) {
	for tablet, last := range r.tablets {
		set(&numbers, tablet, last.number)
	}
	return numbers
}

func (q *queue) reach(tablet string, number uint64, now time.Duration) {
	q.reached.writer = q.open.writer
	set(&q.reached.tablets, tablet, lastWrite{number, now})
}

func (q *queue) mark(mark *journal.Mark, now time.Duration) {
	switch {
	case q.open == nil || mark.Number != q.flushes:
	case !mark.Blind:
		q.reach(mark.Tablet, mark.Number-1, now)
	case !slices.Contains(q.open.blind, mark.Tablet):
		q.open.blind = append(q.open.blind, mark.Tablet)
	}
}
