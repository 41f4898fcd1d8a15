package main

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// timeCalls makes the calls in order, each worker taking the next as soon as its last is answered.
func timeCalls(ctx context.Context, calls, workers int, call func(ctx context.Context, worker, i int) error) (timing, error) {
	latencies := make([]time.Duration, calls)
	var taken atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	started := time.Now()
	for worker := range workers {
		group.Go(func() error {
			for i := int(taken.Add(1) - 1); i < calls && ctx.Err() == nil; i = int(taken.Add(1) - 1) {
				sent := time.Now()
				if err := call(ctx, worker, i); err != nil {
					return err
				}
				latencies[i] = time.Since(sent)
			}
			return ctx.Err()
		})
	}
	err := group.Wait()
	return timing{elapsed: time.Since(started), latencies: latencies}, err
}
