package kudu

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

const (
	writeChunkSize   = 7 << 20
	writeConcurrency = 16
)

// Write applies rows that were built under the table's schema, in order for each key. It takes any number,
// and retries under request ids of its own, so that a failover applies no row twice.
//
// With a nil error, every row without a RowError was applied. A RowError's position is its index in rows, and
// they come sorted. After an error, MayHaveWritten tells whether some rows may have been applied.
func (t *Table) Write(ctx context.Context, rows []Row) ([]RowError, error) {
	var rowErrors []RowError
	batcher := t.NewBatcher()
	defer batcher.Release()
	for start := 0; start < len(rows); {
		end := t.chunkEnd(rows, start)
		refused, err := batcher.addAll(ctx, rows, start, end)
		var failed []RowError
		if err == nil {
			failed, err = t.sendAll(ctx, batcher.Batches())
		}
		if err != nil && start > 0 {
			err = uncertainly(err)
		}
		if err != nil {
			return nil, err
		}
		rowErrors = append(append(rowErrors, refused...), failed...)
		batcher.Release()
		start = end
	}
	slices.SortFunc(rowErrors, func(a, b RowError) int { return a.Position - b.Position })
	return rowErrors, nil
}

func (t *Table) chunkEnd(rows []Row, start int) int {
	expansion := t.schema.Expansion()
	end := start
	for size := 0; end < len(rows) && size < writeChunkSize; end++ {
		size += len(rows[end]) + expansion
	}
	return end
}

func (b *Batcher) addAll(ctx context.Context, rows []Row, start, end int) (refused []RowError, err error) {
	for position := start; position < end; position++ {
		err := b.Add(ctx, rows[position], position)
		if err == nil {
			continue
		}
		if _, invalid := errors.AsType[*ColumnError](err); invalid {
			refused = append(refused, RowError{position, RowInvalid, err.Error()})
		} else if errors.Is(err, ErrNoTablet) {
			refused = append(refused, RowError{position, RowNoTablet, err.Error()})
		} else {
			return nil, err
		}
	}
	return refused, nil
}

// sendAll lets every batch finish even if one fails, since cancelling a write only makes its outcome unknown.
func (t *Table) sendAll(ctx context.Context, batches []*Batch) ([]RowError, error) {
	ctx, cancel := t.client.limit(ctx)
	defer cancel()
	rowErrors := make([][]RowError, len(batches))
	var touched atomic.Bool
	var group errgroup.Group
	group.SetLimit(writeConcurrency)
	for i, batch := range batches {
		group.Go(func() (err error) {
			id, firstIncomplete := t.client.requests.begin()
			defer t.client.requests.end(id)
			rowErrors[i], err = batch.send(ctx, write{SendOptions: SendOptions{ID: id}, firstIncomplete: firstIncomplete, repeat: repeatable})
			if err == nil || MayHaveWritten(err) {
				touched.Store(true)
			}
			return err
		})
	}
	err := group.Wait()
	if err != nil && touched.Load() {
		err = uncertainly(err)
	}
	return slices.Concat(rowErrors...), err
}

// requestTracker numbers a client's own writes, and knows below which number Kudu may forget them.
type requestTracker struct {
	client string

	mu   sync.Mutex
	next int64
	open []int64 // ascending
}

func newRequestTracker() *requestTracker { return &requestTracker{client: rand.Text()} }

func (r *requestTracker) begin() (id RequestID, firstIncomplete int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.next++
	r.open = append(r.open, r.next)
	return RequestID{Client: r.client, Sequence: r.next}, r.open[0]
}

func (r *requestTracker) end(id RequestID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i, _ := slices.BinarySearch(r.open, id.Sequence)
	r.open = slices.Delete(r.open, i, i+1)
}
