package ordering

import (
	"github.com/kudugateway/kudu-gateway/ordering/internal/index"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// Among many groups or waiting records, nearly all of a record's cost is waiting
// for memory. Go has no prefetch, so the functions here read, in short loops,
// what the next records will need: the processor then fetches it side by side.
// They change nothing. Their sums are kept only so that the compiler keeps the reads.

const (
	lookahead = index.Lookahead
	// Below these counts, the processor's cache holds enough that reading ahead only costs time.
	cachedGroups = 1 << 15
	cachedUnits  = 1 << 11
	cachedSlots  = 1 << 16
)

// upcoming is the groups and order numbers of the next records.
type upcoming struct {
	names  [lookahead][]byte
	orders [lookahead]int64
	count  int
}

// read returns how many bytes of packed the records take.
func (u *upcoming) read(packed []byte) (size int) {
	var record journal.Record
	for ; u.count < lookahead && size < len(packed); u.count++ {
		size += record.Read(packed[size:])
		u.names[u.count], u.orders[u.count] = record.Group, record.Order
	}
	return size
}

// warmGroups returns how many bytes of packed it has prepared for.
func (s *Stream) warmGroups(packed []byte) int {
	if s.room.groups.Len() < cachedGroups && s.totals.Waiting < cachedSlots {
		return len(packed)
	}
	var next upcoming
	var groups [lookahead]*group
	size := next.read(packed)
	sum := s.room.groups.Warm(next.names[:next.count], &groups)
	for i, g := range &groups {
		if g == nil {
			continue
		}
		if sum += int64(g.waiting); len(g.early.window) > 0 && *g.early.slot(next.orders[i]) != nil {
			sum++
		}
		if before, behind := g.Neighbours(); before != nil && behind != nil {
			sum += int64(len(before.name) + len(behind.name))
		}
	}
	s.warmth += sum
	return size
}

// warmCounters returns how many bytes of packed it has prepared for.
func (s *Stream) warmCounters(packed []byte) int {
	if s.counters.Len() < cachedGroups {
		return len(packed)
	}
	var next upcoming
	var counters [lookahead]*counter
	size := next.read(packed)
	s.warmth += s.counters.Warm(next.names[:next.count], &counters)
	return size
}

// warmTurns prepares for the group's next units to be released.
func (s *Stream) warmTurns(t *turns) {
	var next [lookahead]*unit
	count := 0
	for ; count < min(lookahead, t.inWindow); count++ {
		if next[count] = *t.slot(t.base + 1 + int64(count)); next[count] == nil {
			break
		}
	}
	var sum int64
	for _, u := range next[:count] {
		sum += int64(u.count+len(u.records)) + u.order
	}
	for _, u := range next[:count] {
		if size := len(u.records); size > 0 {
			sum += int64(u.records[0]) + int64(u.records[size/2]) + int64(u.records[size-1])
		}
	}
	s.warmth += sum
}
