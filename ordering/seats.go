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

	// maxPagedBytes is far below the size from which a snapshot lends a unit's rows.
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

// seats keeps the room's units in order of arrival, which is also the order in
// which they time out. A unit that leaves keeps its seat until trim or repack.
type seats struct {
	pages []*page
	head  int // the oldest unit of the first page
	// abandoned counts the trimmed pages that a group may still point into.
	abandoned int
}

// add returns the seat of a new unit, which holds a copy of the rows.
func (t *seats) add(r *rows) *unit {
	size := len(r.records)
	if size > maxPagedBytes {
		size = 0
	}
	last := len(t.pages) - 1
	if last < 0 || t.pages[last].used == pageUnits || t.pages[last].filled+size > pageRowBytes {
		t.pages, last = append(t.pages, sparePages.Get().(*page)), last+1
	}
	p := t.pages[last]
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
func (t *seats) oldest() *unit {
	if len(t.pages) == 0 {
		return nil
	}
	return &t.pages[0].units[t.head]
}

// trim frees the seats before the oldest unit's.
func (t *seats) trim() {
	for ; len(t.pages) > 0; t.pages, t.head = t.pages[1:], 0 {
		p := t.pages[0]
		for ; t.head < p.used; t.head++ {
			if p.units[t.head].group != nil {
				return
			}
		}
		if t.pages[0] = nil; p.pointedInto() {
			t.abandoned++
		} else {
			p.used, p.filled = 0, 0
			sparePages.Put(p)
		}
	}
	*t = seats{}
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
func (t *seats) all() iter.Seq[*unit] {
	return func(yield func(*unit) bool) {
		for _, p := range t.pages {
			for i := range p.used {
				if p.units[i].group != nil && !yield(&p.units[i]) {
					return
				}
			}
		}
	}
}

// wasteful reports whether a few units that wait long keep many pages in memory.
func (t *seats) wasteful(waitingBytes int64) bool {
	return int64(len(t.pages)+t.abandoned)*pageBytes > waitingBytes*5/2+sparePageBytes
}

// repack moves every unit to a new seat.
func (t *seats) repack() {
	old := *t
	*t = seats{}
	for u := range old.all() {
		t.addUnit(u)
	}
}

func (t *seats) addUnit(u *unit) {
	seat := t.add(&u.rows)
	seat.ticket = u.ticket
}
