package ordering

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// The parts of a stream's snapshot that came with version 2 and later.

func (n *snapshot) marks() {
	c, q := n.c, &n.s.queue
	tablets := slices.Sorted(maps.Keys(q.reached.tablets))
	journal.Slice(c, &tablets, func(tablet *string) {
		c.Uint64(&q.reached.writer)
		c.String(tablet)
		last := q.reached.tablets[*tablet]
		c.Uint64(&last.number)
		if journal.Int(c, &last.clock); c.Reading() {
			set(&q.reached.tablets, *tablet, last)
		}
	})
	if q.open != nil {
		c.Bool(&q.open.marked)
		journal.Slice(c, &q.open.blind, c.String)
		if c.Has(5) {
			c.Bool(&q.open.sorted)
		}
	}
}

func (n *snapshot) history() {
	c, h := n.c, &n.s.history
	journal.Int(c, &h.lastDelete)
	list(c, &h.oldest, n.watch, func(w *watch) bool {
		if h.watched[w.id] != nil {
			return false
		}
		h.list(w)
		return true
	})
	places := slices.Sorted(maps.Keys(h.replayed))
	journal.Slice(c, &places, func(place *uint64) {
		c.Uint64(place)
		w := h.replayed[*place]
		if n.watch(&w); c.Reading() {
			set(&h.replayed, *place, w)
		}
	})
	ids := slices.SortedFunc(maps.Keys(h.claimed), func(a, b journal.LetterID) int {
		return cmp.Or(cmp.Compare(a.WallMicros, b.WallMicros), cmp.Compare(a.Serial, b.Serial))
	})
	journal.Slice(c, &ids, func(id *journal.LetterID) {
		id.Layout(c)
		gone := h.claimed[*id]
		if c.Bool(&gone); c.Reading() {
			set(&h.claimed, *id, gone)
		}
	})
	journal.Slice(c, &h.released, func(r *released) {
		r.id.Layout(c)
		journal.Int(c, &r.clock)
	})
}

func (n *snapshot) watch(pointer **watch) {
	c, h := n.c, &n.s.history
	if c.Reading() {
		*pointer = new(watch)
	}
	w := *pointer
	w.id.Layout(c)
	c.Uint64((*uint64)(&w.key))
	n.age(&w.age)
	journal.Int(c, &w.since)
	if c.Reading() {
		h.holdKey(w)
	}
	if w.key != noKey {
		n.age(&h.keys[w.key].written)
	}
}

func (n *snapshot) age(a *age) {
	n.c.Uint64(&a.place)
	n.c.Uint64(&a.serial)
}
