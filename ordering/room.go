package ordering

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/ordering/internal/chain"
	"github.com/kudugateway/kudu-gateway/ordering/internal/index"
)

const (
	unitOverhead  = 144
	groupOverhead = 256
)

// room is the waiting room of enforce_order.
type room struct {
	// clock stands still while the stream is paused or full.
	clock    time.Duration
	groups   index.Table[group, *group]
	idle     chain.List[group, *group] // by last arrival
	units    unitPages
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

func (g *group) Name() string { return g.name }

// unit is the rows that share one order number. An invalid record leaves a unit
// without rows, which only uses up its number.
type unit struct {
	rows
	ticket
}

// ticket is a unit's place in its group and in time.
type ticket struct {
	group      *group // nil once it has left the room
	order      int64
	arrival    uint64
	since      time.Duration
	wallMicros int64
}

// failedSince marks a unit that timed out. Its group still points to it until its
// turn or the next prune, so its page must not be reused.
const failedSince = never

func (u *unit) timedOut() bool { return u.since == failedSince }

func (s *Stream) addGroup(g *group) {
	s.room.groups.Add(g)
	s.room.idle.Push(g)
	s.groupBytes += int64(groupOverhead + len(g.name))
}

func (s *Stream) forgetGroup(g *group) {
	s.room.groups.Remove(g)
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
	if r.count == 0 {
		return
	}
	if s.definition.EnforceOrder.OnSkipped == stream.Drop {
		s.move(r, from, skipped)
		s.batches.review(r.batch, s.now.clock)
		return
	}
	message := fmt.Sprintf("order %d of group %q has already passed; expected %d", order, g.name, g.next)
	if g.closed {
		message = fmt.Sprintf("order %d of group %q has already passed; the group is complete", order, g.name)
	}
	s.reject(r, from, skipped, verdict.CodeSkipped, message)
}

func (s *Stream) enterRoom(g *group, order int64, r *rows) {
	if r.count == 0 {
		r = &rows{} // no record keeps its batch unfinished, so the unit must not point to the batch
	} else {
		s.move(r, received, waiting)
	}
	s.room.arrivals++
	u := s.room.units.add(r)
	u.group, u.order, u.arrival, u.since, u.wallMicros = g, order, s.room.arrivals, s.room.clock, s.now.wallMicros
	s.room.enter(u)
	g.early.push(u, g.next, s.room.groups.Len())
}

func (r *room) enter(u *unit) {
	r.bytes += int64(unitOverhead + len(u.records))
	u.group.waiting++
	u.group.records += u.count - u.uncounted
}

func (r *room) leave(u *unit) {
	r.bytes -= int64(unitOverhead + len(u.records))
	u.group.waiting--
	u.group.records -= u.count - u.uncounted
	u.group, u.batch, u.table, u.records = nil, nil, nil, nil
}

// tidy gives back the memory of the units that have left.
func (r *room) tidy() {
	if r.units.trim(); r.units.wasteful(r.bytes) {
		r.units.repack()
		r.locate()
	}
}

// locate tells each group where its units lie.
func (r *room) locate() {
	for u := range r.units.all() {
		u.group.early, u.group.held = turns{}, nil
	}
	var holding []*group
	for u := range r.units.all() {
		g := u.group
		if u.order >= g.next {
			g.early.push(u, g.next, r.groups.Len())
		} else if g.held = append(g.held, u); len(g.held) == 1 {
			holding = append(holding, g)
		}
	}
	for _, g := range holding {
		slices.SortFunc(g.held, func(a, b *unit) int { return cmp.Compare(a.order, b.order) })
	}
}

// drain lets go the units whose turn has come, and skips repeats of them.
func (s *Stream) drain(g *group) { s.releaseThrough(g, g.next) }

// releaseThrough is drain, but gives up every gap below last.
func (s *Stream) releaseThrough(g *group, last int64) {
	for {
		u := g.early.popThrough(max(last, g.next))
		if u == nil {
			break
		}
		if u.group != nil {
			s.takeTurn(g, u)
		}
	}
	if g.closed {
		s.releaseHeld(g)
	}
	s.room.prune(g)
}

func (s *Stream) takeTurn(g *group, u *unit) {
	if g.closed || u.order < g.next {
		s.skip(g, u.order, &u.rows, waiting)
		s.room.leave(u)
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
	s.release(u)
}

func (s *Stream) release(u *unit) {
	s.enqueue(&u.rows, waiting)
	s.room.leave(u)
}

// releaseHeld queues what batch_output has kept, as one unit.
func (s *Stream) releaseHeld(g *group) {
	if s.definition.Outbound != stream.BatchOutput {
		return
	}
	for _, u := range g.held {
		if u.group != nil {
			s.release(u)
		}
	}
	g.held = nil
	s.room.prune(g)
	s.endUnit()
}

// prune drops the units that timed out, once they outnumber those that wait, and spare slots.
func (r *room) prune(g *group) {
	if g.early.size()+len(g.held) > 2*g.waiting || g.early.sparse(r.groups.Len()) {
		g.held = slices.Clone(slices.DeleteFunc(g.held, func(u *unit) bool { return u.group == nil }))
		g.early.compact(g.next, r.groups.Len())
	}
}
