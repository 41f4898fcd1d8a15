package ordering

import (
	"iter"
	"math/bits"
)

const (
	minWindow = 4
	// windowReach is how many slots the window may span for each unit held.
	windowReach = 8
	// turnsSlack is how many slots for each unit make turns give memory back.
	turnsSlack = 32
	// spareSlots are shared among a stream's groups, beyond those limits, so that
	// a few busy groups keep their windows while they are nearly empty.
	spareSlots = 1 << 15
)

// turns holds a group's early units, to give them back lowest number first and,
// for equal numbers, first come first. Numbers that lie close together sit in a
// ring, at a cost that does not grow with their count. Repeats and numbers far
// ahead go to a heap. Units that timed out stay until prune or their turn.
type turns struct {
	// window has a power of two of slots, for the numbers from base on.
	window   []*unit
	base     int64
	inWindow int
	others   heap
}

func (t *turns) size() int { return t.inWindow + len(t.others) }

func (t *turns) slot(order int64) **unit { return &t.window[uint64(order)&uint64(len(t.window)-1)] }

// push adds a unit to a group that expects next, and is one of that many.
func (t *turns) push(u *unit, next int64, groups int) {
	if t.inWindow == 0 {
		t.base = next
	}
	ahead := uint64(u.order - t.base)
	if u.order >= t.base && ahead >= uint64(len(t.window)) && ahead < uint64(windowReach*(t.size()+1)+spareSlots/2/groups) {
		t.resize(max(minWindow, 1<<bits.Len64(ahead)))
	}
	t.place(turn{u.order, u})
}

func (t *turns) place(added turn) {
	if added.order >= t.base && uint64(added.order-t.base) < uint64(len(t.window)) && *t.slot(added.order) == nil {
		*t.slot(added.order) = added.unit
		t.inWindow++
	} else {
		t.others.push(added)
	}
}

func (t *turns) resize(slots int) {
	old := *t
	*t = turns{window: make([]*unit, slots), base: old.base}
	for entry := range old.all() {
		t.place(entry)
	}
}

// all yields every unit, in no order.
func (t *turns) all() iter.Seq[turn] {
	return func(yield func(turn) bool) {
		for ahead := range int64(len(t.window)) {
			if u := *t.slot(t.base + ahead); u != nil && !yield(turn{t.base + ahead, u}) {
				return
			}
		}
		for _, entry := range t.others {
			if !yield(entry) {
				return
			}
		}
	}
}

// popThrough removes the lowest unit, or returns nil if none is at or below last.
func (t *turns) popThrough(last int64) *unit {
	fromHeap := len(t.others) > 0 && t.others[0].order <= last
	if fromHeap {
		last = t.others[0].order
	}
	if t.inWindow > 0 && t.base <= last {
		for t.base < last && *t.slot(t.base) == nil {
			t.base++
		}
		if slot := t.slot(t.base); *slot != nil && (!fromHeap || (turn{t.base, *slot}).before(t.others[0])) {
			lowest := *slot
			*slot = nil
			t.inWindow--
			return lowest
		}
	}
	if fromHeap {
		return t.others.pop()
	}
	return nil
}

func (t *turns) sparse(groups int) bool {
	return (len(t.window)+cap(t.others)-turnsSlack*(t.size()+1))*groups > spareSlots
}

// compact drops the units that have left the room, and the slots that are not needed.
func (t *turns) compact(next int64, groups int) {
	old := *t
	*t = turns{}
	for entry := range old.all() {
		if entry.unit.group != nil {
			t.push(entry.unit, next, groups)
		}
	}
}

// fanOut of four halves a binary heap's depth, and one node's children share a cache line.
const fanOut = 4

// turn keeps the order number beside the unit, so that sifting reads no unit.
type turn struct {
	order int64
	unit  *unit
}

func (t turn) before(other turn) bool {
	return t.order < other.order || t.order == other.order && t.unit.arrival < other.unit.arrival
}

// heap has its lowest turn first. container/heap would allocate for each push.
type heap []turn

func (h *heap) push(added turn) {
	all := append(*h, added) //nolint:gocritic // stored below, once sifted
	at := len(all) - 1
	for at > 0 && added.before(all[(at-1)/fanOut]) {
		all[at], at = all[(at-1)/fanOut], (at-1)/fanOut
	}
	all[at], *h = added, all
}

func (h *heap) pop() *unit {
	all := *h
	lowest, last := all[0].unit, all[len(all)-1]
	all[len(all)-1] = turn{}
	all = all[:len(all)-1]
	at := 0
	for first := 1; first < len(all); first = at*fanOut + 1 {
		least := first
		for child := first + 1; child < min(first+fanOut, len(all)); child++ {
			if all[child].before(all[least]) {
				least = child
			}
		}
		if !all[least].before(last) {
			break
		}
		all[at], at = all[least], least
	}
	if len(all) > 0 {
		all[at] = last
	}
	*h = all
	return lowest
}
