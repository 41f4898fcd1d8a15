package ordering

import (
	"bytes"
	"iter"
	"sync"
)

const (
	pageUnits    = 64
	pageRowBytes = 7 << 10
	pageBytes    = 13568 // what Go allocates for a page

	// Pages are reused, and a snapshot refers to large slices instead of copying them. So only rows far below
	// that size may live in a page.
	maxPagedBytes = 512

	sparePageBytes = 256 << 10
)

// page holds units and their rows, so that a waiting record costs no allocation.
type page struct {
	units        [pageUnits]unit
	used, filled int
	rows         [pageRowBytes]byte
}

var sparePages = sync.Pool{New: func() any { return new(page) }}

// unitPages keeps the room's units in order of arrival, which is also the order in
// which they time out. A unit that leaves keeps its slot until trim or repack.
type unitPages struct {
	pages []*page
	head  int // the oldest unit of the first page
	// abandoned counts the trimmed pages that a group may still point into.
	abandoned int
}

// add returns a new unit, which holds a copy of the rows.
func (list *unitPages) add(r *rows) *unit {
	size := len(r.records)
	if size > maxPagedBytes {
		size = 0
	}
	last := len(list.pages) - 1
	if last < 0 || list.pages[last].used == pageUnits || list.pages[last].filled+size > pageRowBytes {
		list.pages, last = append(list.pages, sparePages.Get().(*page)), last+1
	}
	p := list.pages[last]
	u := &p.units[p.used]
	p.used++
	if u.rows = *r; size == 0 {
		u.records = bytes.Clone(r.records)
		return u
	}
	u.records = p.rows[p.filled : p.filled+size : p.filled+size]
	p.filled += copy(u.records, r.records)
	return u
}

// oldest returns nil if the room is empty. It needs a trim after the last unit that left.
func (list *unitPages) oldest() *unit {
	if len(list.pages) == 0 {
		return nil
	}
	return &list.pages[0].units[list.head]
}

// trim frees the slots before the oldest unit's.
func (list *unitPages) trim() {
	for ; len(list.pages) > 0; list.pages, list.head = list.pages[1:], 0 {
		p := list.pages[0]
		for ; list.head < p.used; list.head++ {
			if p.units[list.head].group != nil {
				return
			}
		}
		if list.pages[0] = nil; p.pointedInto() {
			list.abandoned++
		} else {
			p.used, p.filled = 0, 0
			sparePages.Put(p)
		}
	}
	*list = unitPages{}
}

func (p *page) pointedInto() bool {
	for i := range p.used {
		if p.units[i].timedOut() {
			return true
		}
	}
	return false
}

// all yields the units that are in the room, oldest first.
func (list *unitPages) all() iter.Seq[*unit] {
	return func(yield func(*unit) bool) {
		for _, p := range list.pages {
			for i := range p.used {
				if p.units[i].group != nil && !yield(&p.units[i]) {
					return
				}
			}
		}
	}
}

// wasteful reports whether a few units that wait long keep many pages in memory.
func (list *unitPages) wasteful(waitingBytes int64) bool {
	return int64(len(list.pages)+list.abandoned)*pageBytes > waitingBytes*5/2+sparePageBytes
}

// repack moves every unit to new pages.
func (list *unitPages) repack() {
	old := *list
	*list = unitPages{}
	for u := range old.all() {
		list.addUnit(u)
	}
}

func (list *unitPages) addUnit(u *unit) {
	copied := list.add(&u.rows)
	copied.ticket = u.ticket
}
