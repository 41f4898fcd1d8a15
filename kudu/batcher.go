package kudu

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/kudugateway/kudu-gateway/kudu/internal/partition"
)

const (
	// MaxBatchSize is the largest Batch.Size that can be sent. It leaves room for headers in Kudu's default
	// limit on a message, 50 MiB, past which a server drops the connection without a word.
	MaxBatchSize = 49 << 20

	// More than 300 cells of 64 KiB, the most that Kudu takes by default, and small enough to share a Batch.
	maxRowSize = 24 << 20
	// Larger buffers are not pooled, so that one burst does not hold memory.
	maxPooledSize = 16 << 20
)

var blockPool = sync.Pool{New: func() any { return new(rowBlock) }}

// Batcher sorts rows into one Batch for each tablet. It is not safe for concurrent use, but its batches
// may be sent concurrently.
type Batcher struct {
	table     *Table
	row       *RowBuilder
	key       partition.Key
	sortBy    []partition.KeyColumn // nil: rows stay as they were added
	startedAt time.Time
	located   *locations
	byTablet  []*Batch // by Tablet.Index
	batches   []*Batch
	support   [len(opNames)]opSupport
}

type opSupport struct {
	known   bool
	refusal error
}

// NewBatcher returns an empty Batcher.
func (t *Table) NewBatcher() *Batcher {
	return &Batcher{table: t, row: NewRowBuilder(t.schema), key: partition.Key{Cells: make([][]byte, t.schema.keyCount)}}
}

// Add copies a row, built under the table's schema, into its tablet's batch. The position is the caller's name
// for the row, and comes back in a RowError.
//
// Three errors concern the row alone, and leave the Batcher usable: a *ColumnError, ErrNoTablet (by the master's
// word since the first Add, never by an older cache) and errors.ErrUnsupported for its operation.
// After any other, Release the Batcher and start again.
func (b *Batcher) Add(ctx context.Context, row Row, position int) error {
	op := row.Op()
	if err := b.row.Load(row); err != nil {
		return err
	}
	if err := b.row.Check(op); err != nil {
		return err
	}
	if len(row) > maxRowSize {
		return b.refuseSize(len(row))
	}
	if support := &b.support[op]; !support.known || support.refusal != nil {
		if err := b.checkSupport(ctx, op); err != nil {
			return err
		}
	}
	tablet, err := b.findTablet(ctx)
	if err != nil {
		return err
	}
	batch := b.byTablet[tablet.Index]
	if batch == nil {
		batch = &Batch{table: b.table, tabletID: tablet.ID, block: blockPool.Get().(*rowBlock)}
		b.byTablet[tablet.Index] = batch
		b.batches = append(b.batches, batch)
	}
	block, start := batch.block, len(batch.block.rows)
	block.add(wireOps[op], b.row)
	block.positions = append(block.positions, position)
	if b.sortBy != nil {
		block.noteKey(b.sortBy, b.key.Cells, start, position)
	}
	return nil
}

func (b *Batcher) refuseSize(size int) error {
	largest := 0
	for col := range b.row.spans {
		if len(b.row.Cell(col)) > len(b.row.Cell(largest)) {
			largest = col
		}
	}
	return b.table.schema.columns[largest].refuse("its value brings the row to %d bytes, and the limit is %d", size, maxRowSize)
}

func (b *Batcher) checkSupport(ctx context.Context, op Op) error {
	if !b.support[op].known {
		err := b.table.client.Supports(ctx, op)
		if err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
		b.support[op] = opSupport{known: true, refusal: err}
	}
	return b.support[op].refusal
}

func (b *Batcher) findTablet(ctx context.Context) (*partition.Tablet, error) {
	if b.located == nil {
		b.startedAt = time.Now()
		if err := b.locate(ctx, time.Time{}); err != nil {
			return nil, err
		}
	}
	for col := range b.key.Cells {
		b.key.Cells[col] = b.row.Cell(col)
	}
	for {
		if tablet := b.located.Find(&b.key); tablet != nil {
			return tablet, nil
		}
		if b.located.askedAt.After(b.startedAt) {
			return nil, ErrNoTablet
		}
		if err := b.locate(ctx, b.startedAt); err != nil {
			return nil, err
		}
	}
}

func (b *Batcher) locate(ctx context.Context, after time.Time) error {
	located, err := b.table.locate(ctx, after)
	if err != nil {
		return err
	}
	byTablet := make([]*Batch, len(located.Tablets))
	for _, batch := range b.batches {
		tablet := located.Tablet(batch.tabletID)
		if tablet == nil {
			// Going on could put two rows of one key in different batches, and so out of order.
			return &failure{kind: ErrTabletGone, cause: fmt.Errorf("tablet %s was dropped while rows were being added", batch.tabletID)}
		}
		byTablet[tablet.Index] = batch
	}
	b.located, b.byTablet = located, byTablet
	return nil
}

// Hash is how Kudu hashes an encoded key under the default seed. Its remainder by the number of buckets is the key's bucket.
func Hash(encodedKey []byte) uint64 { return partition.Murmur2(encodedKey, 0) }

// Batches returns the batches so far, in the order of their first rows. A sorting Batcher sorts them now.
func (b *Batcher) Batches() []*Batch {
	for _, batch := range b.batches {
		batch.block.sort()
	}
	return b.batches
}

// Release empties the Batcher and recycles its memory. No Send may be in progress, and none can follow.
func (b *Batcher) Release() {
	for _, batch := range b.batches {
		if k := batch.block; cap(k.rows)+cap(k.indirect) <= maxPooledSize {
			k.rows, k.indirect, k.positions = k.rows[:0], k.indirect[:0], k.positions[:0]
			k.index.keys, k.index.entries = k.index.keys[:0], k.index.entries[:0]
			blockPool.Put(k)
		}
		batch.block = nil
	}
	b.located, b.byTablet, b.batches = nil, nil, nil
	clear(b.support[:])
}
