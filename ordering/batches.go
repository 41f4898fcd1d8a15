package ordering

import (
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/ordering/internal/chain"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

const (
	batchOverhead  = 256
	errorOverhead  = 72
	resultOverhead = 48

	// Receipts that no retry needs go early once they fill spareBytes, but not
	// before spareAge, by when no forwarded copy of their part is under way.
	spareBytes = 2 << 20
	spareAge   = 15 * time.Second

	// expirySlack lets receipts expire in bulk, not with a log entry each.
	expirySlack = 5 * time.Second
)

// stage is how far a batch has come. Each stage has a list, oldest first.
type stage int

const (
	accepting  stage = iota // in no list: its part is being applied
	unfinished              // some records lack their verdict
	kept                    // for the dedupe window, since a producer may retry it
	spare                   // no producer will retry it, so it is kept only to be looked up
	stageCount
)

// batch is a partition's memory of one request.
type batch struct {
	chain.Link[batch]
	journal.Receipt
	id, digest string
	detailed   bool
	// answered means that no producer will send it again.
	answered bool
	stage    stage
	since    time.Duration // when it reached its stage
	bytes    int64
}

// batches remembers requests, to answer a repeat with the first receipt.
type batches struct {
	byID       map[string]*batch
	stages     [stageCount]chain.List[batch, *batch]
	bytes      int64
	spareBytes int64
}

func (m *batches) open(part *journal.Part) *batch {
	b := &batch{id: part.Batch, digest: part.Digest, detailed: part.Detailed, answered: part.Cursor != 0}
	b.Total = part.Total
	m.byID[b.id] = b
	m.grow(b, batchOverhead+len(b.id))
	if b.detailed {
		m.grow(b, resultOverhead*b.listResults(part.Records))
	}
	return b
}

func (m *batches) grow(b *batch, bytes int) {
	b.bytes += int64(bytes)
	m.bytes += int64(bytes)
}

func (m *batches) setStage(b *batch, to stage, now time.Duration) {
	m.leaveStage(b)
	if to == kept && b.answered {
		to = spare
	}
	if to == spare {
		m.spareBytes += b.bytes
	}
	b.stage, b.since = to, now
	m.stages[to].Push(b)
}

func (m *batches) leaveStage(b *batch) {
	if b.stage == spare {
		m.spareBytes -= b.bytes
	}
	if b.stage != accepting {
		m.stages[b.stage].Remove(b)
	}
}

func (m *batches) accepted(b *batch, now time.Duration) {
	m.setStage(b, unfinished, now)
	m.review(b, now)
}

// review starts a batch's dedupe window if its last verdict has come.
func (m *batches) review(b *batch, now time.Duration) {
	if b.stage == unfinished && b.Final() {
		m.setStage(b, kept, now)
	}
}

func (m *batches) answered(ids []string, now time.Duration) {
	for _, id := range ids {
		if b := m.byID[id]; b != nil {
			b.answered = true
		}
	}
	m.renew(ids, now)
}

func (m *batches) renew(ids []string, now time.Duration) {
	for _, id := range ids {
		if b := m.byID[id]; b != nil && b.stage >= kept {
			m.setStage(b, kept, now)
		}
	}
}

// next returns the oldest batch of a stage, and when it expires.
func (m *batches) next(from stage, keep time.Duration) (*batch, time.Duration) {
	b := m.stages[from].First()
	if b == nil {
		return nil, never
	}
	if from == spare && m.spareBytes > spareBytes {
		keep = min(keep, spareAge)
	}
	return b, after(b.since, keep)
}

func (m *batches) expire(now, keep time.Duration) {
	for from := kept; from <= spare; from++ {
		for b, expiry := m.next(from, keep); expiry < now; b, expiry = m.next(from, keep) {
			m.leaveStage(b)
			m.bytes -= b.bytes
			delete(m.byID, b.id)
		}
	}
}

func (m *batches) deadline(keep time.Duration) time.Duration {
	_, keptExpiry := m.next(kept, keep)
	_, spareExpiry := m.next(spare, keep)
	return after(min(keptExpiry, spareExpiry), min(expirySlack, keep))
}

// Receipt returns a copy of what this partition knows of a batch.
func (s *Stream) Receipt(id string) (journal.Receipt, bool) {
	b := s.batches.byID[id]
	if b == nil {
		return journal.Receipt{}, false
	}
	receipt := b.Receipt
	receipt.Errors, receipt.Results = slices.Clip(b.Errors), slices.Clone(b.Results)
	return receipt, true
}

// Settled reports whether a batch is judged or, if final is set, has all its
// verdicts. An unknown batch has nothing to wait for.
func (s *Stream) Settled(id string, final bool) bool {
	b := s.batches.byID[id]
	return b == nil || b.Final() || !final && b.Judged()
}

// Unfinished lists the batches that lack a verdict, oldest first.
func (s *Stream) Unfinished() []string {
	var ids []string
	for b := range s.batches.stages[unfinished].All() {
		ids = append(ids, b.id)
	}
	return ids
}
