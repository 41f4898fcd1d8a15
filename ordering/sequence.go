package ordering

import "github.com/kudugateway/kudu-gateway/ordering/journal"

const counterOverhead = 64

// counter holds a group's next sequence number.
type counter struct {
	name string
	next int64
}

func (c *counter) Name() string { return c.name }

func (s *Stream) counter(name []byte) *counter {
	c := s.counters.Get(name)
	if c == nil {
		c = &counter{name: string(name), next: s.definition.Sequence.Start}
		s.counters.Add(c)
		s.groupBytes += int64(counterOverhead + len(name))
	}
	return c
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
