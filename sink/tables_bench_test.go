package sink

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// BenchmarkLookup takes turns between flushes that ask the master and flushes that do not, so that both meet the
// same machine. It reports the ratio of their times, and how far lookups are shared.
func BenchmarkLookup(b *testing.B) {
	const flushesInATurn = 10
	for _, rows := range []int{1, 1000, 10_000} {
		for _, streams := range []int{1, 8} {
			b.Run(fmt.Sprintf("rows=%d/streams=%d", rows, streams), func(b *testing.B) {
				f := newFixture(b, kudutest.Shared(b), hashed(tableOf(idColumn, nameColumn), 4))
				flush := f.cut()
				for i := range rows {
					flush.Rows = append(flush.Rows, f.row(kudu.Upsert, i, "a short name"))
				}
				var asked atomic.Int64
				asking, trusting := f.writer, NewWriter(Config{Client: f.admin})
				ask := asking.tables.ask
				asking.tables.ask = func(ctx context.Context, name string, last *kudu.Table) (*kudu.Table, error) {
					asked.Add(1)
					return ask(ctx, name, last)
				}
				trusting.tables.ask = func(context.Context, string, *kudu.Table) (*kudu.Table, error) { return f.table, nil }
				turn := func(writer *Writer) time.Duration {
					var group errgroup.Group
					start := time.Now()
					for stream := range streams {
						own := flush
						own.ID.Partition, own.ID.Number = stream, f.next.Number
						group.Go(func() (err error) {
							for i := 0; i < flushesInATurn && err == nil; i++ {
								own.ID.Number++
								err = writer.Write(b.Context(), own, &recorder{})
							}
							return err
						})
					}
					f.must(group.Wait())
					f.next.Number += flushesInATurn
					return time.Since(start)
				}
				turn(asking) // connects, and makes the rows
				turn(trusting)
				asked.Store(0)
				var with, without time.Duration
				for b.Loop() {
					with += turn(asking)
					without += turn(trusting)
					without += turn(trusting) // updates pile up and slow the later turn, so each goes first once
					with += turn(asking)
				}
				flushes := float64(2 * b.N * flushesInATurn)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(with)/float64(without), "with/without")
				b.ReportMetric((with-without).Seconds()*1000/flushes, "added-ms/flush")
				b.ReportMetric(float64(asked.Load())/flushes/float64(streams), "lookups/flush")
			})
		}
	}
}
