package journal

import (
	"cmp"
	"encoding/binary"
	"errors"
	"iter"
)

// All of this file is since version 4. ordering/bookmarks.go says how it is used.

// ErrFenced refuses a reader of Kafka whose turn is over.
var ErrFenced = errors.New("another reader has taken the Kafka partition over")

// TopicPartition names one of Kafka's partitions.
type TopicPartition struct {
	Topic     string
	Partition int
}

// Compare orders by topic, then by number.
func (t TopicPartition) Compare(other TopicPartition) int {
	return cmp.Or(cmp.Compare(t.Topic, other.Topic), cmp.Compare(t.Partition, other.Partition))
}

// Position lies just before an offset.
type Position struct {
	Offset int64
	// LeaderEpoch is that of the offset before, or -1. With it a broker can tell that its log has been rewritten.
	LeaderEpoch int
}

// Progress says that all before a position has been accepted, on whichever partitions.
type Progress struct {
	// Seek is the turn in which the reader was last given an offset to start from. 0: never.
	Seek    uint64
	TopicID string // in hex; empty if the broker has no ids
	Position
	// Stop is why nothing may be read until the next seek.
	Stop string
}

// After reports whether p is newer than other.
func (p *Progress) After(other *Progress) bool {
	return cmp.Or(cmp.Compare(p.Seek, other.Seek), cmp.Compare(p.Offset, other.Offset), cmp.Compare(p.Stop, other.Stop)) > 0
}

// Turn is one reader's right to a Kafka partition, for a stream. The children of a stream use its turns.
type Turn struct {
	Stream      string
	Incarnation uint64
	TopicPartition
	Number uint64
}

// Move changes a bookmark. Without Progress it takes the turn, which must be higher than any before.
type Move struct {
	Turn
	Progress *Progress
}

// Origin says which of Kafka's messages a part comes from.
type Origin struct {
	Turn
	From Progress // where its batch begins
	To   Position // and ends
	// Slots has one Slot for each record of the part.
	Slots []byte
}

// Bookmark is what one partition knows of a Kafka partition.
type Bookmark struct {
	Turn     uint64
	Progress Progress
	// Ahead has the parts that this partition has taken from beyond Progress.
	Ahead []Taken
}

// Taken is what is kept of a part's origin.
type Taken struct {
	Turn   uint64
	Stream string // that took it
	To     Position
	Slots  []byte
}

// Slot names a record by its place in Kafka, which no setting changes.
type Slot struct {
	Offset int64
	// Number tells the records of one message apart. It is 0 for most.
	Number int
}

// Append packs a slot that follows one of the offset before. The first follows 0. Most take one byte.
func (s Slot) Append(packed []byte, before int64) []byte {
	step := uint64(s.Offset-before) << 1
	if s.Number == 0 {
		return binary.AppendUvarint(packed, step)
	}
	return binary.AppendVarint(binary.AppendUvarint(packed, step|1), int64(s.Number))
}

// Slots yields packed slots, up to the first that is cut short.
func Slots(packed []byte) iter.Seq[Slot] {
	return func(yield func(Slot) bool) {
		var slot Slot
		for at := 0; at < len(packed); {
			var step, number uint64
			if step, at = uvarint(packed, at); step&1 != 0 {
				number, at = uvarint(packed, at)
			}
			slot.Offset, slot.Number = slot.Offset+int64(step>>1), int(signed(number))
			if at > len(packed) || !yield(slot) {
				return
			}
		}
	}
}

// Layout describes the name to c.
func (t *TopicPartition) Layout(c *Codec) {
	c.String(&t.Topic)
	Int(c, &t.Partition)
}

func (p *Position) layout(c *Codec) {
	Int(c, &p.Offset)
	Int(c, &p.LeaderEpoch)
}

func (p *Progress) layout(c *Codec) {
	c.Uint64(&p.Seek)
	c.String(&p.TopicID)
	p.Position.layout(c)
	c.String(&p.Stop)
}

func (t *Turn) layout(c *Codec) {
	c.String(&t.Stream)
	c.Uint64(&t.Incarnation)
	t.Layout(c)
	c.Uint64(&t.Number)
}

func (m *Move) layout(c *Codec) {
	m.Turn.layout(c)
	Optional(c, &m.Progress, func(progress *Progress) { progress.layout(c) })
}

func (o *Origin) layout(c *Codec) {
	o.Turn.layout(c)
	o.From.layout(c)
	o.To.layout(c)
	c.Bytes(&o.Slots)
}

// Layout describes the bookmark to c.
func (b *Bookmark) Layout(c *Codec) {
	c.Uint64(&b.Turn)
	b.Progress.layout(c)
	Slice(c, &b.Ahead, func(taken *Taken) {
		c.Uint64(&taken.Turn)
		c.String(&taken.Stream)
		taken.To.layout(c)
		c.Bytes(&taken.Slots)
	})
}
