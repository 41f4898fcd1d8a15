package ordering

import "slices"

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

// turns is a heap of a group's early units, lowest number first. container/heap
// would allocate for each push. Units that timed out stay until prune or their turn.
type turns []turn

func (t turns) lowest() (order int64, found bool) {
	if len(t) == 0 {
		return 0, false
	}
	return t[0].order, true
}

func (t *turns) push(u *unit) {
	added := turn{u.order, u}
	heap := append(*t, added)
	at := len(heap) - 1
	for at > 0 && added.before(heap[(at-1)/fanOut]) {
		heap[at], at = heap[(at-1)/fanOut], (at-1)/fanOut
	}
	heap[at], *t = added, heap
}

func (t *turns) pop() *unit {
	heap := *t
	lowest, last := heap[0].unit, heap[len(heap)-1]
	heap[len(heap)-1] = turn{}
	heap = heap[:len(heap)-1]
	at := 0
	for first := 1; first < len(heap); first = at*fanOut + 1 {
		least := first
		for child := first + 1; child < min(first+fanOut, len(heap)); child++ {
			if heap[child].before(heap[least]) {
				least = child
			}
		}
		if !heap[least].before(last) {
			break
		}
		heap[at], at = heap[least], least
	}
	if len(heap) > 0 {
		heap[at] = last
	} else if cap(heap) > fanOut*fanOut {
		heap = nil
	}
	*t = heap
	return lowest
}

// prune drops the units that have left, once they outnumber those that wait.
func (g *group) prune() {
	if len(g.early)+len(g.held) <= 2*g.waiting {
		return
	}
	g.held = slices.DeleteFunc(g.held, func(u *unit) bool { return u.group == nil })
	all := g.early
	g.early = nil
	for _, entry := range all {
		if entry.unit.group != nil {
			g.early.push(entry.unit)
		}
	}
}
