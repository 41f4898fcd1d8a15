package kudu

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"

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
	w := &writer{table: t, rows: rows, batcher: t.NewBatcher()}
	for start := 0; start < len(rows); {
		positions := w.chunk(start)
		start += len(positions)
		if err := w.write(ctx, positions); err != nil {
			if w.touched {
				err = uncertainly(err)
			}
			return nil, err
		}
	}
	slices.SortFunc(w.rowErrors, func(a, b RowError) int { return a.Position - b.Position })
	return w.rowErrors, nil
}

// writer is one call of Table.Write.
type writer struct {
	table   *Table
	rows    []Row
	batcher *Batcher

	mu        sync.Mutex // while batches are being sent
	rowErrors []RowError
	touched   bool  // some row may have been applied
	homeless  []int // positions whose tablet is gone
}

// chunk returns the positions of as many rows as are sent together.
func (w *writer) chunk(start int) (positions []int) {
	expansion := w.table.schema.Expansion()
	for i, size := start, 0; i < len(w.rows) && size < writeChunkSize; i++ {
		size += len(w.rows[i]) + expansion
		positions = append(positions, i)
	}
	return positions
}

// write sends rows, and sends again those whose range partition had been dropped, since another may cover them.
func (w *writer) write(ctx context.Context, positions []int) error {
	ctx, cancel := w.table.client.limit(ctx)
	defer cancel()
	for tries := 0; ; tries++ {
		w.homeless = nil
		err := w.add(ctx, positions)
		if errors.Is(err, ErrTabletGone) {
			w.homeless, err = positions, nil
		} else if err == nil {
			err = w.send(ctx)
		}
		w.batcher.Release()
		if err != nil || len(w.homeless) == 0 {
			return err
		}
		if !pause(ctx, tries) {
			return (&failure{cause: ErrTabletGone}).exhausted(ctx)
		}
		positions = slices.Sorted(slices.Values(w.homeless))
	}
}

func (w *writer) add(ctx context.Context, positions []int) error {
	var refused []RowError
	for _, position := range positions {
		err := w.batcher.Add(ctx, w.rows[position], position)
		if err == nil {
			continue
		}
		if _, invalid := errors.AsType[*ColumnError](err); invalid {
			refused = append(refused, RowError{position, RowInvalid, err.Error()})
		} else if errors.Is(err, ErrNoTablet) {
			refused = append(refused, RowError{position, RowNoTablet, err.Error()})
		} else {
			return err
		}
	}
	w.rowErrors = append(w.rowErrors, refused...)
	return nil
}

// send lets every batch finish even if one fails, since cancelling a write only makes its outcome unknown.
func (w *writer) send(ctx context.Context) error {
	var group errgroup.Group
	group.SetLimit(writeConcurrency)
	for _, batch := range w.batcher.Batches() {
		group.Go(func() error { return w.sendBatch(ctx, batch) })
	}
	return group.Wait()
}

func (w *writer) sendBatch(ctx context.Context, batch *Batch) error {
	requests := w.table.client.requests
	id, firstIncomplete := requests.begin()
	rowErrors, err := batch.send(ctx, write{SendOptions: SendOptions{ID: id}, firstIncomplete: firstIncomplete, repeat: repeatable})
	requests.end(id)

	w.mu.Lock()
	defer w.mu.Unlock()
	w.rowErrors = append(w.rowErrors, rowErrors...)
	if err == nil || MayHaveWritten(err) {
		w.touched = true
	} else if errors.Is(err, ErrTabletGone) {
		w.homeless, err = append(w.homeless, batch.Positions()...), nil
	}
	return err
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
