package ordering

import (
	"time"

	"github.com/kudugateway/kudu-gateway/ordering/internal/chain"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

const (
	batchOverhead  = 256
	errorOverhead  = 72
	resultOverhead = 48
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
	stageBytes [stageCount]int64

	filed, filedSpare pageRun // those of the stages kept and spare that have left memory
	holds             []hold
}

func (b *batch) layout(c *journal.Codec) {
	c.String(&b.id)
	c.String(&b.digest)
	b.Layout(c)
	c.Bool(&b.detailed)
	c.Bool(&b.answered)
	journal.Int(c, &b.since)
	journal.Int(c, &b.bytes)
}

func (m *batches) open(part *journal.Part) *batch {
	b := &batch{id: part.Batch, digest: part.Digest, detailed: part.Detailed, answered: part.FromSource()}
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
	m.stageBytes[b.stage] += int64(bytes)
}

// remember takes in a batch that was read.
func (m *batches) remember(b *batch, at stage, since time.Duration) {
	m.byID[b.id], m.bytes, m.stageBytes[accepting] = b, m.bytes+b.bytes, m.stageBytes[accepting]+b.bytes
	m.setStage(b, at, since)
}

func (m *batches) forget(b *batch) {
	m.leaveStage(b)
	m.bytes -= b.bytes
	delete(m.byID, b.id)
}

func (m *batches) setStage(b *batch, to stage, now time.Duration) {
	m.leaveStage(b)
	if to == kept && b.answered {
		to = spare
	}
	m.stageBytes[to] += b.bytes
	b.stage, b.since = to, now
	m.stages[to].Push(b)
}

func (m *batches) leaveStage(b *batch) {
	m.stageBytes[b.stage] -= b.bytes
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
