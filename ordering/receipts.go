package ordering

import (
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// How long a finished batch's receipt is kept, in memory or on disk, and how it is found.

const (
	// Receipts that no retry needs go early once they fill spareBytes, but not
	// before spareAge, by when no forwarded copy of their part is under way.
	spareBytes = 2 << 20
	spareAge   = 15 * time.Second

	// expirySlack lets receipts expire in bulk, not with a log entry each.
	expirySlack = 5 * time.Second
)

// hold keeps every receipt that was final at from or later. Another partition has more unfinished batches than it can
// name, and any of these receipts may be a part of one.
type hold struct{ from, until time.Duration }

// hold keeps the holds ascending in both of their clocks.
func (m *batches) hold(from, until time.Duration) {
	m.holds = append(slices.DeleteFunc(m.holds, func(h hold) bool { return h.from >= from }), hold{from, until})
}

// expiry returns the clock after which a receipt may go that was final at since.
func (m *batches) expiry(since, keep time.Duration) time.Duration {
	if len(m.holds) > 0 && since >= m.holds[0].from {
		return never
	}
	return after(since, keep)
}

func (m *batches) overflowing() bool { return m.stageBytes[spare] > spareBytes }

// next returns the oldest batch of a stage, and when it expires.
func (m *batches) next(from stage, keep time.Duration) (*batch, time.Duration) {
	b := m.stages[from].First()
	switch {
	case b == nil:
		return nil, never
	case from == spare && m.overflowing():
		return b, after(b.since, min(keep, spareAge))
	}
	return b, m.expiry(b.since, keep)
}

// nextPages returns when the oldest page of each kind expires.
func (m *batches) nextPages(keep time.Duration) (filed, filedSpare time.Duration) {
	filed, filedSpare = never, never
	if len(m.filed.pages) > 0 {
		filed = m.expiry(m.filed.pages[0].clock, keep)
	}
	if len(m.filedSpare.pages) > 0 {
		filedSpare = after(m.filedSpare.pages[0].clock, min(keep, spareAge))
	}
	return filed, filedSpare
}

func (m *batches) expire(f *files, now, keep time.Duration) {
	m.holds = slices.DeleteFunc(m.holds, func(h hold) bool { return h.until < now })
	for from := kept; from <= spare; from++ {
		for b, expiry := m.next(from, keep); expiry < now; b, expiry = m.next(from, keep) {
			m.forget(b)
		}
	}
	for {
		switch filed, filedSpare := m.nextPages(keep); {
		case filed < now:
			m.filed.drop(f)
		case filedSpare < now:
			m.filedSpare.drop(f)
		default:
			return
		}
	}
}

// nextExpiry returns the clock after which expire has something to do.
func (m *batches) nextExpiry(keep time.Duration) time.Duration {
	_, keptExpiry := m.next(kept, keep)
	_, spareExpiry := m.next(spare, keep)
	filed, filedSpare := m.nextPages(keep)
	next := min(keptExpiry, spareExpiry, filed, filedSpare)
	if len(m.holds) > 0 {
		return min(next, m.holds[0].until)
	}
	return next
}

// file moves the finished receipts to disk. The spare ones stay while they are few, since on disk they go early.
func (m *batches) file(f *files) {
	if m.overflowing() {
		m.fileStage(f, spare, &m.filedSpare)
	}
	m.fileStage(f, kept, &m.filed)
}

func (m *batches) fileStage(f *files, from stage, to *pageRun) {
	for list := &m.stages[from]; list.First() != nil; {
		var receipts []*batch
		for size := int64(0); list.First() != nil && size < spillPageBytes && len(receipts) < pageReceipts; {
			b := list.First()
			m.forget(b)
			receipts, size = append(receipts, b), size+b.bytes
		}
		to.write(f, filePage{clock: receipts[len(receipts)-1].since}, receipts, nil)
	}
}

// findFiled returns a copy of a finished batch's receipt that is on disk and has not expired, or nil.
func (s *Stream) findFiled(id string) *batch {
	if b := s.batches.filed.find(s.files, id); b != nil && s.batches.expiry(b.since, s.keepReceipts()) >= s.now.clock {
		return b
	}
	return s.batches.filedSpare.find(s.files, id)
}

// find returns the receipt of a batch, or nil. One that is on disk comes as a copy.
func (s *Stream) find(id string) *batch {
	if b := s.batches.byID[id]; b != nil {
		return b
	}
	if b := s.queue.spilled.find(s.files, id); b != nil {
		return b
	}
	return s.findFiled(id)
}

// renew starts the dedupe window of finished batches again. age, unless 0, asks for a hold too.
func (s *Stream) renew(ids []string, age time.Duration) {
	m, now, keep := &s.batches, s.now.clock, s.keepReceipts()
	for _, id := range ids {
		if m.byID[id] != nil || s.queue.spilled.find(s.files, id) != nil {
			continue
		}
		if b := s.findFiled(id); b != nil {
			m.remember(b, kept, now)
		}
	}
	if m.renew(ids, now); age > 0 {
		// A retry may have brought the other partition its part as late as this one still knew the batch.
		m.hold(now-min(now, after(age, keep)), after(now, keep))
	}
}

// Receipt returns a copy of what this partition knows of a batch.
func (s *Stream) Receipt(id string) (journal.Receipt, bool) {
	b := s.find(id)
	if b == nil {
		return journal.Receipt{}, false
	}
	receipt := b.Receipt
	receipt.Errors, receipt.Results = slices.Clip(b.Errors), slices.Clone(b.Results)
	return receipt, true
}

// Knows reports whether this partition has a batch.
func (s *Stream) Knows(id string) bool { return s.find(id) != nil }

// Settled reports whether a batch is judged or, if final is set, has all its verdicts. An unknown batch has nothing to
// wait for. Waiters ask after every entry, so it reads no file, and may rarely keep one waiting for nothing.
func (s *Stream) Settled(id string, final bool) bool {
	if b := s.batches.byID[id]; b != nil {
		return b.Final() || !final && b.Judged()
	}
	return !s.queue.spilled.mayHave(id)
}

// Unfinished lists the batches in memory that lack a verdict.
func (s *Stream) Unfinished() []string {
	var ids []string
	for b := range s.batches.stages[unfinished].All() {
		ids = append(ids, b.id)
	}
	return ids
}
