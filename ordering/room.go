package ordering

import (
	"bytes"
	"fmt"
	"math"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/journal"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering/internal/chain"
)

const (
	unitOverhead  = 144
	groupOverhead = 176
)

// room is the waiting room of enforce_order.
type room struct {
	// clock stands still while the stream is paused or full.
	clock    time.Duration
	groups   map[string]*group
	idle     chain.List[group, *group] // by last arrival
	units    chain.List[unit, *unit]   // by arrival
	arrivals uint64
	bytes    int64
}

// group is a run of order numbers.
type group struct {
	chain.Link[group]
	name    string
	next    int64
	maximum int64
	bounded bool
	closed  bool // its maximum has passed
	touched time.Duration
	early   turns   // units ahead of next
	held    []*unit // units in order, which batch_output keeps until the group closes
	// waiting counts the units in early and held, and records their records.
	waiting, records int
}

// unit is the rows that share one order number. An invalid record leaves a unit
// without rows, which only uses up its number.
type unit struct {
	chain.Link[unit]
	rows
	group      *group // nil once it has left the room
	order      int64
	arrival    uint64
	since      time.Duration
	wallMicros int64
}

// appendOrdered splits a part into units and lets each arrive.
func (s *Stream) appendOrdered(b *batch, records []byte, wholeRequest bool) {
	if wholeRequest {
		s.appendRequestUnits(b, records)
		return
	}
	pending, start, end := rows{batch: b, table: s.table}, 0, 0
	journal.Each(records, func(record *journal.Record, packed []byte) {
		rowsEnd := end
		end += len(packed)
		if !s.settleUnwritable(b, record) {
			pending.include(record)
			rowsEnd = end
			if record.Is(journal.Uncounted) {
				return // the delete of a changed key goes with the upsert that follows
			}
		}
		pending.records = records[start:rowsEnd]
		s.arrive(record, &pending)
		pending.count, pending.uncounted, start = 0, 0, end
	})
}

// appendRequestUnits makes one unit of each group's records.
func (s *Stream) appendRequestUnits(b *batch, records []byte) {
	type gathered struct {
		head journal.Record
		rows
	}
	var units []*gathered
	byGroup := map[string]*gathered{}
	journal.Each(records, func(record *journal.Record, packed []byte) {
		unwritable := s.settleUnwritable(b, record)
		if unwritable && !record.Is(journal.HasOrder) {
			return
		}
		gathering := byGroup[string(record.Group)]
		if gathering == nil {
			gathering = &gathered{rows: rows{batch: b, table: s.table}}
			byGroup[string(record.Group)], units = gathering, append(units, gathering)
		}
		if gathering.count == 0 {
			gathering.head = *record
		}
		if !unwritable {
			gathering.include(record)
			gathering.records = append(gathering.records, packed...)
		}
	})
	for _, gathering := range units {
		s.arrive(&gathering.head, &gathering.rows)
	}
}

func (s *Stream) arrive(head *journal.Record, r *rows) {
	g, problem := s.groupFor(head)
	if g == nil {
		s.reject(r, received, failed, api.CodeInvalidOrder, problem)
		return
	}
	s.room.touch(g)
	switch {
	case g.bounded && head.Order > g.maximum:
		s.reject(r, received, failed, api.CodeAboveMaximum,
			fmt.Sprintf("order %d is above the maximum %d of group %q", head.Order, g.maximum, g.name))
	case g.closed || head.Order < g.next:
		s.skip(g, head.Order, r, received)
	case head.Order == g.next && s.definition.Outbound != stream.BatchOutput:
		s.enqueue(*r, received)
		g.pass(head.Order)
		s.drain(g)
	default:
		s.seat(g, head.Order, r)
		s.drain(g)
	}
}

// groupFor finds or starts a record's group. A record that cannot start it leaves no trace.
func (s *Stream) groupFor(head *journal.Record) (g *group, problem string) {
	if !head.Is(journal.HasOrder) {
		return nil, "the record has no order number"
	}
	if g = s.room.groups[string(head.Group)]; g != nil {
		return g, ""
	}
	order := s.definition.EnforceOrder
	bounded := order.Maximum != ""
	switch {
	case !head.Is(journal.HasInitial):
		return nil, fmt.Sprintf("initial, %s, is missing or not a whole number, and group %q is new", order.Initial, head.Group)
	case bounded && !head.Is(journal.HasMaximum):
		return nil, fmt.Sprintf("maximum, %s, is missing or not a whole number, and group %q is new", order.Maximum, head.Group)
	case bounded && head.Maximum < head.Initial:
		return nil, fmt.Sprintf("the maximum %d of group %q is below its initial %d", head.Maximum, head.Group, head.Initial)
	}
	g = &group{name: string(head.Group), next: head.Initial, bounded: bounded}
	if bounded {
		g.maximum = head.Maximum
	}
	s.addGroup(g)
	return g, ""
}

func (s *Stream) addGroup(g *group) {
	s.room.groups[g.name] = g
	s.room.idle.Push(g)
	s.groupBytes += int64(groupOverhead + len(g.name))
}

func (s *Stream) forgetGroup(g *group) {
	delete(s.room.groups, g.name)
	s.room.idle.Remove(g)
	s.groupBytes -= int64(groupOverhead + len(g.name))
}

func (r *room) touch(g *group) {
	if g.touched != r.clock {
		g.touched = r.clock
		r.idle.Remove(g)
		r.idle.Push(g)
	}
}

// pass moves the group beyond order.
func (g *group) pass(order int64) {
	if order == math.MaxInt64 || g.bounded && order >= g.maximum {
		g.next, g.closed = order, true
	} else {
		g.next = order + 1
	}
}

func (s *Stream) skip(g *group, order int64, r *rows, from state) {
	if s.definition.EnforceOrder.OnSkipped == stream.Drop {
		s.move(r, from, skipped)
		s.batches.review(r.batch, s.now.clock)
		return
	}
	message := fmt.Sprintf("order %d of group %q has already passed; expected %d", order, g.name, g.next)
	if g.closed {
		message = fmt.Sprintf("order %d of group %q has already passed; the group is complete", order, g.name)
	}
	s.reject(r, from, skipped, api.CodeSkipped, message)
}

func (s *Stream) seat(g *group, order int64, r *rows) {
	s.move(r, received, waiting)
	s.room.arrivals++
	u := &unit{rows: *r, group: g, order: order, arrival: s.room.arrivals, since: s.room.clock, wallMicros: s.now.wallMicros}
	// A copy, so that one waiting record does not keep its whole part in memory.
	u.records = bytes.Clone(r.records)
	s.room.enter(u)
	g.early.push(u)
}

func (r *room) enter(u *unit) {
	r.units.Push(u)
	r.bytes += int64(unitOverhead + len(u.records))
	u.group.waiting++
	u.group.records += u.count - u.uncounted
}

func (r *room) leave(u *unit) {
	r.units.Remove(u)
	r.bytes -= int64(unitOverhead + len(u.records))
	u.group.waiting--
	u.group.records -= u.count - u.uncounted
	u.group = nil
}

// drain lets go the units whose turn has come, and skips repeats of them.
func (s *Stream) drain(g *group) { s.releaseThrough(g, g.next) }

// releaseThrough is drain, but gives up every gap below last.
func (s *Stream) releaseThrough(g *group, last int64) {
	for {
		order, found := g.early.lowest()
		if !found || order > max(last, g.next) {
			break
		}
		u := g.early.pop()
		if u.group != nil {
			s.takeTurn(g, u)
		}
	}
	if g.closed {
		s.releaseHeld(g)
	}
}

func (s *Stream) takeTurn(g *group, u *unit) {
	if g.closed || u.order < g.next {
		s.room.leave(u)
		s.skip(g, u.order, &u.rows, waiting)
		return
	}
	if u.order > g.next {
		s.markOvertook(&u.rows)
	}
	g.pass(u.order)
	if s.definition.Outbound == stream.BatchOutput {
		g.held = append(g.held, u)
		return
	}
	s.room.leave(u)
	s.enqueue(u.rows, waiting)
}

func (s *Stream) releaseHeld(g *group) {
	for _, u := range g.held {
		if u.group != nil {
			s.room.leave(u)
			s.enqueue(u.rows, waiting)
		}
	}
	g.held = nil
	s.queue.endUnit()
}
