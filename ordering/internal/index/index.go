// Package index finds items by the name that they hold. With 500,000 groups, a Go map in its place costs the
// whole gateway about a tenth more CPU: see the cases ordered-many and numbered-many in docs/performance.md.
package index

import (
	"hash/maphash"
	"iter"
)

const minSlots = 8

// The seed decides only where items lie, so replicas need not share it.
var seed = maphash.MakeSeed()

// Item is a pointer to a struct whose name never changes.
type Item[T any] interface {
	*T
	Name() string
}

// Table is a hash table with linear probing. It is empty when zero.
type Table[T any, P Item[T]] struct {
	slots []slot[T] // a power of two of them, or none
	count int
}

type slot[T any] struct {
	hash uint64
	item *T
}

// Len returns the number of items.
func (t *Table[T, P]) Len() int { return t.count }

func (t *Table[T, P]) mask() uint64 { return uint64(len(t.slots) - 1) }

// Get returns the item of that name, or nil.
func (t *Table[T, P]) Get(name []byte) *T {
	if t.count == 0 {
		return nil
	}
	hash, mask := maphash.Bytes(seed, name), t.mask()
	for at := hash; ; at++ {
		if s := &t.slots[at&mask]; s.item == nil || s.hash == hash && P(s.item).Name() == string(name) {
			return s.item
		}
	}
}

// Add takes an item whose name is not in the table.
func (t *Table[T, P]) Add(item *T) {
	if t.count++; 4*t.count > 3*len(t.slots) {
		t.resize(max(minSlots, 2*len(t.slots)))
	}
	t.place(slot[T]{maphash.String(seed, P(item).Name()), item})
}

func (t *Table[T, P]) place(added slot[T]) {
	at, mask := added.hash, t.mask()
	for t.slots[at&mask].item != nil {
		at++
	}
	t.slots[at&mask] = added
}

func (t *Table[T, P]) resize(slots int) {
	old := t.slots
	t.slots = make([]slot[T], slots)
	for _, s := range old {
		if s.item != nil {
			t.place(s)
		}
	}
}

// Remove takes out an item that is in the table.
func (t *Table[T, P]) Remove(item *T) {
	hole, mask := maphash.String(seed, P(item).Name()), t.mask()
	for t.slots[hole&mask].item != item {
		hole++
	}
	// An item that probed past the hole moves into it, or Get would stop short of it.
	for at := hole + 1; t.slots[at&mask].item != nil; at++ {
		if s := t.slots[at&mask]; (at-s.hash)&mask >= at-hole {
			t.slots[hole&mask], hole = s, at
		}
	}
	t.slots[hole&mask] = slot[T]{}
	if t.count--; len(t.slots) > minSlots && 8*t.count < len(t.slots) {
		t.resize(len(t.slots) / 2)
	}
}

// All yields the items, in no order.
func (t *Table[T, P]) All() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for _, s := range t.slots {
			if s.item != nil && !yield(s.item) {
				return
			}
		}
	}
}
