package ordering

import "github.com/kudugateway/kudu-gateway/internal/journal"

// Among many groups or waiting records, nearly all of a record's cost is waiting
// for memory. Go has no prefetch, so the functions here read, in short loops,
// what the next records will need: the processor then fetches it side by side.
// They change nothing. Their sums are kept only so that the compiler keeps the reads.

const (
	lookahead = 32
	// Below these counts, the processor's cache holds enough that reading ahead only costs time.
	cachedGroups = 1 << 15
	cachedUnits  = 1 << 11
)

// groupNames returns the groups of the first records of packed, and the bytes that these take.
func groupNames(packed []byte, names *[lookahead][]byte) (count, size int) {
	var record journal.Record
	for ; count < lookahead && size < len(packed); count++ {
		size += record.Read(packed[size:])
		names[count] = record.Group
	}
	return count, size
}

// warmGroups returns how many bytes of packed it has prepared for.
func (s *Stream) warmGroups(packed []byte) int {
	if len(s.room.groups) < cachedGroups {
		return len(packed)
	}
	var names [lookahead][]byte
	var found [lookahead]*group
	count, size := groupNames(packed, &names)
	for i := range count {
		found[i] = s.room.groups[string(names[i])]
	}
	for _, g := range found[:count] {
		if g != nil {
			s.warmth += g.next + int64(g.waiting)
			if before, behind := g.Neighbours(); before != nil && behind != nil {
				s.warmth += before.next + behind.next
			}
		}
	}
	return size
}

// warmCounters returns how many bytes of packed it has prepared for.
func (s *Stream) warmCounters(packed []byte) int {
	if len(s.counters) < cachedGroups {
		return len(packed)
	}
	var names [lookahead][]byte
	count, size := groupNames(packed, &names)
	for i := range count {
		if counter := s.counters[string(names[i])]; counter != nil {
			s.warmth += *counter
		}
	}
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
