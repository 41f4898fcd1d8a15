package ordering

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// Group describes an order group or a counter.
func (s *Stream) Group(name string) (stream.GroupState, bool) {
	described := stream.GroupState{Group: name}
	counter, g := s.counters.Get([]byte(name)), s.room.groups.Get([]byte(name))
	if counter != nil {
		described.NextSequence = new(counter.next)
	}
	if g == nil {
		return described, counter != nil
	}
	described.Closed, described.Waiting = g.closed, g.records
	if !g.closed {
		described.Expected = new(g.next)
	}
	if g.bounded {
		described.Maximum = new(g.maximum)
	}
	if lowest, found := g.lowestEarly(); found {
		described.Lowest = &lowest
	}
	var oldest *unit
	for u := range g.units() {
		if oldest == nil || u.arrival < oldest.arrival {
			oldest = u
		}
	}
	if oldest != nil {
		described.WaitingSince = new(time.UnixMicro(oldest.wallMicros).UTC())
	}
	return described, true
}

// units yields the group's units that are in the room.
func (g *group) units() iter.Seq[*unit] {
	return func(yield func(*unit) bool) {
		for _, u := range g.held {
			if u.group != nil && !yield(u) {
				return
			}
		}
		for entry := range g.early.all() {
			if entry.unit.group != nil && !yield(entry.unit) {
				return
			}
		}
	}
}

func (g *group) lowestEarly() (lowest int64, found bool) {
	for entry := range g.early.all() {
		if entry.unit.group != nil && (!found || entry.order < lowest) {
			lowest, found = entry.order, true
		}
	}
	return lowest, found
}

// Groups describes the first groups, by name, from the name from on.
func (s *Stream) Groups(from string, limit int, stalledOnly bool) []stream.GroupState {
	if limit <= 0 {
		return nil
	}
	// Sorting only a few pages' worth keeps a million groups from holding up the log.
	var names []string
	trimmed := false
	trim := func() {
		slices.Sort(names)
		names = slices.Compact(names)
		if len(names) >= limit {
			names, trimmed = names[:limit], true
		}
	}
	consider := func(name string) {
		if name >= from && (!trimmed || name <= names[limit-1]) {
			if names = append(names, name); len(names) > 4*limit {
				trim()
			}
		}
	}
	for g := range s.room.groups.All() {
		if !stalledOnly || g.waiting > 0 {
			consider(g.name)
		}
	}
	if !stalledOnly {
		for c := range s.counters.All() {
			consider(c.name)
		}
	}
	trim()
	groups := make([]stream.GroupState, len(names))
	for i, name := range names {
		groups[i], _ = s.Group(name)
	}
	return groups
}

func conflict(reason string) error { return fmt.Errorf("%w: %s", journal.ErrConflict, reason) }

func (s *Stream) adjust(change *journal.Adjust) error {
	if change.Counter || s.definition.EnforceOrder == nil {
		return s.raiseCounter(change)
	}
	g := s.room.groups.Get([]byte(change.Group))
	switch {
	case g == nil:
		return journal.ErrNoGroup
	case change.To != nil && change.Reset:
		return s.reset(g, *change.To)
	case change.To != nil:
		return s.advance(g, *change.To)
	case !change.Reset:
		if lowest, found := g.lowestEarly(); found {
			return s.advance(g, lowest)
		}
		return conflict(`no record waits for a gap, so say where to advance with "to"`)
	case g.waiting > 0:
		return conflict("records wait in this group; advance it first")
	}
	s.forgetGroup(g)
	return nil
}

func (s *Stream) raiseCounter(change *journal.Adjust) error {
	if s.definition.Sequence == nil {
		return conflict("the stream has no sequence")
	}
	next := s.definition.Sequence.Start
	if counter := s.counters.Get([]byte(change.Group)); counter != nil {
		next = counter.next
	}
	if change.Reset || change.To == nil || *change.To < next {
		return conflict(fmt.Sprintf(`numbers are never reused, so a counter can only be advanced, with a "to" of at least %d`, next))
	}
	if *change.To > stream.MaxSequence {
		return conflict("a counter can be raised to 2^62 at most")
	}
	s.counter([]byte(change.Group)).next = *change.To
	return nil
}

// advance gives up every missing number below to. A group that is past it stays
// as it is, so that a repeated call is harmless.
func (s *Stream) advance(g *group, to int64) error {
	s.room.touch(g)
	if g.closed || to <= g.next {
		return nil
	}
	s.releaseThrough(g, to)
	switch {
	case g.closed || to <= g.next:
	case g.bounded && to > g.maximum:
		g.pass(g.maximum)
	default:
		g.pass(to - 1)
	}
	s.drain(g)
	return nil
}

func (s *Stream) reset(g *group, to int64) error {
	if lowest, found := g.lowestEarly(); found && lowest < to {
		return conflict(fmt.Sprintf("order %d waits and would be skipped; advance the group instead", lowest))
	}
	if g.bounded && to > g.maximum {
		return conflict(fmt.Sprintf("the group's maximum is %d", g.maximum))
	}
	s.room.touch(g)
	s.releaseHeld(g)
	g.next, g.closed = to, false
	s.drain(g)
	return nil
}
