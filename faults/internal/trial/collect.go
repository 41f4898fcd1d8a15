package trial

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kudugateway/kudu-gateway/faults/internal/workload"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/localgateway"
)

// flushAll returns once all that the streams have queued by now has its verdict.
func (t *Trial) flushAll(ctx context.Context, via *localgateway.Node) error {
	var flushes errgroup.Group
	for _, s := range t.load.Streams() {
		flushes.Go(func() error {
			return await(ctx, func() error {
				flushed, err := via.Client().Flush(ctx, s.Name, 30*time.Second)
				if err == nil && flushed.Queued > 0 {
					status, _ := via.Client().Stream(ctx, s.Name)
					err = fmt.Errorf("stream %s does not flush: %+v", s.Name, status.Status)
				}
				return err
			})
		})
	}
	return flushes.Wait()
}

// streams returns every stream's status, with no partition left out.
func (t *Trial) streams(ctx context.Context) (map[string]api.StreamStatus, error) {
	statuses := map[string]api.StreamStatus{}
	return statuses, await(ctx, func() error {
		streams, err := t.Client.Streams(ctx)
		for _, s := range streams {
			if statuses[s.Name] = s.Status; len(s.Status.Unreachable) > 0 {
				err = fmt.Errorf("partitions %v do not answer", s.Status.Unreachable)
			}
		}
		return err
	})
}

// collect waits until the streams are idle, and completes the ledgers with their totals and final receipts.
func (t *Trial) collect(ctx context.Context) error {
	for _, ledger := range t.evidence.Ledgers {
		err := await(ctx, func() error {
			_, _ = t.Client.Flush(ctx, ledger.Name, time.Second) // the status shows whether it worked
			streams, err := t.streams(ctx)
			status := streams[ledger.Name]
			ledger.Totals = status.Totals
			if unread := ledger.HasSource() && status.Totals.Received < ledger.Records(); unread || status.Unfinished() > 0 {
				return fmt.Errorf("stream %s has not finished its %d records: %+v, source %+v", ledger.Name, ledger.Records(), status.Stats, status.Source)
			}
			return err
		})
		if err == nil {
			err = t.collectReceipts(ctx, ledger)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Trial) collectReceipts(ctx context.Context, ledger *workload.Ledger) error {
	fetches, ctx := errgroup.WithContext(ctx)
	fetches.SetLimit(8)
	for producer, batches := range ledger.Batches {
		for number := range batches {
			if batch := &batches[number]; len(batch.Receipts) > 0 {
				fetches.Go(func() error {
					final, err := t.Client.Receipt(ctx, ledger.Name, workload.BatchKey(producer, number), client.ReceiptOptions{})
					batch.Receipts = append(batch.Receipts, final)
					return err
				})
			}
		}
	}
	return fetches.Wait()
}
