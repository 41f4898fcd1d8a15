package kudu

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/kudugateway/kudu-gateway/kudu/internal/partition"
)

// NewSortingBatcher returns a Batcher whose batches hold their rows by primary key, and rows of one key in the order
// they were added. Kudu takes scattered keys more cheaply so, and the outcome is the same. A table with an
// auto-incrementing column would number its rows differently, so there they are not sorted.
func (t *Table) NewSortingBatcher() *Batcher {
	b := t.NewBatcher()
	if t.schema.autoIncrement < 0 {
		b.sortBy = t.schema.keyColumns()
	}
	return b
}

func (s *Schema) keyColumns() []partition.KeyColumn {
	columns := make([]partition.KeyColumn, s.keyCount)
	for col := range columns {
		columns[col] = partition.KeyColumn{Index: col, Width: s.layout[col].width}
	}
	return columns
}

// rowIndex has the keys of a block's rows.
type rowIndex struct {
	keys    []byte
	entries []indexEntry
	spare   []byte // the next sort's rows
}

// indexEntry is one row. A block is far smaller than 4 GiB, or else is never sent.
type indexEntry struct {
	head       uint64 // the key's first bytes, which decide most comparisons
	key, bytes extent // in keys, and in the block's rows
	position   int
}

type extent struct{ start, end uint32 }

func (e extent) of(data []byte) []byte { return data[e.start:e.end] }

// noteKey indexes the row that was added last.
func (k *rowBlock) noteKey(columns []partition.KeyColumn, cells [][]byte, rowStart, position int) {
	x, keyStart := &k.index, len(k.index.keys)
	x.keys = partition.AppendKey(x.keys, columns, cells)
	var head [8]byte
	copy(head[:], x.keys[keyStart:])
	x.entries = append(x.entries, indexEntry{
		head: binary.BigEndian.Uint64(head[:]), position: position,
		key: extent{uint32(keyStart), uint32(len(x.keys))}, bytes: extent{uint32(rowStart), uint32(len(k.rows))},
	})
}

func (x *rowIndex) compare(a, b indexEntry) int {
	if a.head != b.head {
		return cmp.Compare(a.head, b.head)
	}
	return cmp.Or(bytes.Compare(a.key.of(x.keys), b.key.of(x.keys)), cmp.Compare(a.bytes.start, b.bytes.start))
}

// sort puts the indexed rows in order. They name their text by its offset, so that stays where it is.
func (k *rowBlock) sort() {
	x := &k.index
	if len(k.rows) > MaxBatchSize || slices.IsSortedFunc(x.entries, x.compare) {
		return
	}
	slices.SortFunc(x.entries, x.compare)
	sorted := slices.Grow(x.spare[:0], len(k.rows))
	for i := range x.entries {
		entry, start := &x.entries[i], len(sorted)
		sorted = append(sorted, entry.bytes.of(k.rows)...)
		entry.bytes, k.positions[i] = extent{uint32(start), uint32(len(sorted))}, entry.position
	}
	k.rows, x.spare = sorted, k.rows
}
