package partition

import (
	"bytes"
	"sort"
	"sync/atomic"
)

// Map is a table's tablets at one moment.
type Map struct {
	Tablets []*Tablet

	byID         map[string]*Tablet
	rangeColumns []KeyColumn
	ranges       []*keyRange // sorted, and disjoint
}

// keyRange is a range partition, split further by its hash rules.
type keyRange struct {
	lower, upper []byte // empty when unbounded
	rules        []hashRule
	tablets      []*Tablet // sorted by bucket, the first rule's being most significant
}

type hashRule struct {
	columns       []KeyColumn
	buckets, seed uint64
}

// Tablet is a tablet and the servers that hold it.
type Tablet struct {
	ID       string
	Index    int // in Map.Tablets
	Replicas []string

	buckets []int32
	leader  atomic.Int32 // a guess; an index into Replicas
}

// Leader returns the address of the replica most likely to lead.
func (t *Tablet) Leader() string { return t.Replicas[t.leader.Load()] }

// Pass moves the guess on from a replica that failed, unless another caller already has.
func (t *Tablet) Pass(address string) {
	if i := t.leader.Load(); t.Replicas[i] == address {
		t.leader.CompareAndSwap(i, (i+1)%int32(len(t.Replicas)))
	}
}

// Tablet returns the tablet with this id, or nil.
func (m *Map) Tablet(id string) *Tablet { return m.byID[id] }

// Key holds a row's key cells, and room to encode them without allocating.
type Key struct {
	Cells   [][]byte
	scratch []byte
}

// Find returns the key's tablet, or nil if no range covers it.
func (m *Map) Find(key *Key) *Tablet {
	r := m.findRange(key)
	if r == nil {
		return nil
	}
	var index uint64
	for i := range r.rules {
		rule := &r.rules[i]
		key.scratch = AppendKey(key.scratch[:0], rule.columns, key.Cells)
		index = index*rule.buckets + Murmur2(key.scratch, rule.seed)%rule.buckets
	}
	return r.tablets[index]
}

func (m *Map) findRange(key *Key) *keyRange {
	if len(m.ranges) == 1 && len(m.ranges[0].lower)+len(m.ranges[0].upper) == 0 {
		return m.ranges[0]
	}
	key.scratch = AppendKey(key.scratch[:0], m.rangeColumns, key.Cells)
	after := sort.Search(len(m.ranges), func(i int) bool { return bytes.Compare(m.ranges[i].lower, key.scratch) > 0 })
	if after == 0 {
		return nil
	}
	if r := m.ranges[after-1]; len(r.upper) == 0 || bytes.Compare(key.scratch, r.upper) < 0 {
		return r
	}
	return nil
}
