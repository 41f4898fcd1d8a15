package main

import (
	"context"
	"fmt"
	"os"

	"github.com/kudugateway/kudu-gateway/kudu"
)

// directWriter sends Kudu calls that were encoded beforehand: no HTTP, no parsing and no log.
type directWriter struct{ rowsPerCall, inFlight int }

func (w directWriter) write(ctx context.Context, r *rig, t trial) (sample, error) {
	batches, err := w.encode(ctx, t)
	if err != nil {
		return sample{}, err
	}
	r.quiesce()
	return r.meter(t.rows, subjects{client: []int{os.Getpid()}}, func() (timing, error) {
		return timeCalls(ctx, len(batches), w.inFlight, func(ctx context.Context, _, i int) error {
			refused, err := batches[i].Send(ctx, kudu.SendOptions{})
			if len(refused) > 0 {
				return fmt.Errorf("row %d was refused: %s", refused[0].Position, refused[0].Message)
			}
			return err
		})
	})
}

func (w directWriter) encode(ctx context.Context, t trial) (batches []*kudu.Batch, err error) {
	// A batcher spreads its rows over the tablets, and makes a call for each.
	perBatcher := w.rowsPerCall * tablets
	switch {
	case w.rowsPerCall == 1:
		perBatcher = 1
	case t.wide:
		perBatcher /= 10 // as many bytes in a call as with narrow rows
	}
	builder := kudu.NewRowBuilder(t.table.Schema())
	var row kudu.Row
	for first := 0; first < t.rows; first += perBatcher {
		batcher := t.table.NewBatcher()
		for i := first; i < min(first+perBatcher, t.rows); i++ {
			if err := buildRow(builder, i, t.shape); err != nil {
				return nil, err
			}
			row = builder.AppendRow(row[:0], kudu.Insert)
			if err := batcher.Add(ctx, row, i); err != nil {
				return nil, err
			}
		}
		batches = append(batches, batcher.Batches()...)
	}
	return batches, nil
}
