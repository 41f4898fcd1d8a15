package workload

import (
	"fmt"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

// Ledger is all that one stream's producers had acknowledged.
type Ledger struct {
	*Stream
	Seed    uint64
	Batches [][]Batch      // by producer, in the order sent
	Totals  verdict.Counts // the stream's own, at the end
}

// Batch is one acknowledged request, one file, or some Kafka messages.
type Batch struct {
	Sent, Acknowledged time.Time
	// Receipts are the acknowledgement, any repeat of it and, last, the final receipt. A source gives none.
	Receipts []api.Receipt
}

// BatchKey returns the idempotency key of a batch, which is also its id.
func BatchKey(producer, batch int) string { return fmt.Sprintf("p%d-%08d", producer, batch) }

// Records counts the records acknowledged.
func (l *Ledger) Records() (count int) {
	for _, batches := range l.Batches {
		count += len(batches) * l.BatchSize
	}
	return count
}

// Find returns the record with that id, if it was sent.
func (l *Ledger) Find(id int64) (Record, bool) {
	r := l.Record(l.Seed, id)
	return r, id >= 0 && r.Producer < len(l.Batches) && r.Batch < len(l.Batches[r.Producer])
}
