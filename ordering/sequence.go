package ordering

import (
	"time"

	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

const counterOverhead = 64

// counter holds a group's next sequence number.
type counter struct {
	name string
	next int64
	used time.Duration
}

func (c *counter) Name() string { return c.name }

func (s *Stream) counter(name []byte) *counter {
	c := s.counters.Get(name)
	if c == nil {
		c = &counter{name: string(name), next: s.definition.Sequence.Start}
		s.counters.Add(c)
		s.groupBytes += int64(counterOverhead + len(name))
	}
	c.used = s.now.clock
	return c
}

// forgetCounters returns how many it forgot. A forgotten group is numbered from the start again.
func (s *Stream) forgetCounters(forget *journal.Forget) int {
	var chosen []*counter
	if forget.Idle != nil {
		for c := range s.counters.All() {
			if s.now.clock-c.used >= *forget.Idle {
				chosen = append(chosen, c)
			}
		}
	} else if c := s.counters.Get([]byte(forget.Group)); c != nil {
		chosen = append(chosen, c)
	}
	for _, c := range chosen {
		s.counters.Remove(c)
		s.groupBytes -= int64(counterOverhead + len(c.name))
	}
	return len(chosen)
}

// number gives each row its sequence number.
func (s *Stream) number(seg *segment) {
	seg.numbers = make([]int64, seg.count)
	var record journal.Record
	var last *counter
	for offset, at := 0, 0; offset < seg.count; offset++ {
		at += record.Read(seg.records[at:])
		switch {
		case record.Is(journal.HasSequence):
			seg.numbers[offset] = record.Sequence
		case !record.Is(journal.Uncounted):
			if last == nil || last.name != string(record.Group) {
				last = s.counter(record.Group)
			}
			seg.numbers[offset] = last.next
			last.next++
		}
	}
	if seg.detailed() {
		seg.each(func(b *batch, record *journal.Record, offset int) {
			if result := b.result(record); result != nil {
				result.Sequence = new(seg.numbers[offset])
			}
		})
	}
}
