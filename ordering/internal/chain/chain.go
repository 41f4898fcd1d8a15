// Package chain is a doubly linked list whose links live inside its items. The
// state machine keeps its timers in such lists: all timers of a kind have the
// same length, so the order of insertion is the order of expiry.
package chain

import "iter"

// Link is embedded in an item. An item is in one list at most.
type Link[T any] struct {
	previous, next *T
}

// Links returns the link itself, for the item that embeds it.
func (l *Link[T]) Links() *Link[T] { return l }

// Item is a pointer to a struct that embeds Link.
type Item[T any] interface {
	*T
	Links() *Link[T]
}

// List is empty when zero.
type List[T any, P Item[T]] struct {
	first, last *T
}

// First returns the oldest item, or nil.
func (l *List[T, P]) First() *T { return l.first }

// Push adds an item at the end.
func (l *List[T, P]) Push(item *T) {
	*P(item).Links() = Link[T]{previous: l.last}
	if l.last == nil {
		l.first = item
	} else {
		P(l.last).Links().next = item
	}
	l.last = item
}

// Remove takes out an item that is in the list.
func (l *List[T, P]) Remove(item *T) {
	link := P(item).Links()
	if link.previous == nil {
		l.first = link.next
	} else {
		P(link.previous).Links().next = link.next
	}
	if link.next == nil {
		l.last = link.previous
	} else {
		P(link.next).Links().previous = link.previous
	}
	*link = Link[T]{}
}

// All yields the items, oldest first.
func (l *List[T, P]) All() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for item := l.first; item != nil && yield(item); {
			item = P(item).Links().next
		}
	}
}
