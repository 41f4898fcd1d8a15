package check

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/kudugateway/kudu-gateway/faults/internal/rig"
	"github.com/kudugateway/kudu-gateway/faults/internal/workload"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// history is what Kudu has applied so far under one key.
type history struct {
	key        int64
	ranks      map[int]int64 // the last, by producer
	latestSent time.Time
}

// readRows goes by primary key, which under one key is the order in which Kudu applied the rows.
func (a *audit) readRows(ctx context.Context, cluster *rig.Rig, name string) error {
	table, err := cluster.Direct.OpenTable(ctx, name)
	if err != nil {
		return err
	}
	rows, past := 0, &history{key: -1}
	err = table.Scan(ctx, kudu.ScanSpec{Columns: []string{"k", "id", "value", "seq"}, Ordered: true}, func(builder *kudu.RowBuilder) error {
		rows++
		row := cells{builder}
		r, sent := a.Find(row.int("id"))
		if !sent || row.int("k") != r.Key || row.int("value") != r.Value || a.TableOf(r.Key) != name {
			a.result.violate(TrueVerdicts, "table %s has a row that nobody sent to it, with id %d", name, r.ID)
			return nil
		}
		if a.copies[r.ID]++; a.copies[r.ID] > 1 || !a.AutoIncrements() {
			return nil
		}
		if past.key != r.Key {
			past = &history{key: r.Key, ranks: map[int]int64{}}
		}
		a.judgeOrder(r, past)
		if a.Kind == workload.Numbered {
			a.judgeNumber(r, row.int("seq"))
		}
		return nil
	})
	if err != nil {
		return err
	}
	a.result.Rows += rows
	// A second opinion, since our scanner comes from the same client as the writes.
	printed, err := cluster.Kudu.CLI(ctx, "table", "scan", cluster.Kudu.DirectMasters(), name,
		"--columns=id", "--show_values=false", "--replica_selection=LEADER")
	if err == nil && !strings.Contains(printed, fmt.Sprintf("Total count %d ", rows)) {
		err = fmt.Errorf("our scanner finds %d rows, but Kudu's own says:\n%s", rows, printed)
	}
	return err
}

func (a *audit) judgeOrder(r workload.Record, past *history) {
	batch := a.Batches[r.Producer][r.Batch]
	// Kafka keeps no order between partitions, and enforce_order has its own.
	inOrderOfTime := a.Kind != workload.Ordered && a.Kind != workload.Messages
	if last, seen := past.ranks[r.Producer]; seen && r.Rank <= last {
		a.violate(InOrder, r, "was applied after a later one of its producer and key")
	} else if inOrderOfTime && batch.Acknowledged.Before(past.latestSent) {
		a.violate(InOrder, r, "was applied after one of its key that was sent when it had been acknowledged")
	}
	past.ranks[r.Producer] = r.Rank
	if batch.Sent.After(past.latestSent) {
		past.latestSent = batch.Sent
	}
}

func (a *audit) judgeNumber(r workload.Record, number int64) {
	seen := a.numbers[r.Key]
	if len(seen) > 0 && number <= seen[len(seen)-1] {
		a.violate(InOrder, r, "has the number %d, and was applied after %d", number, seen[len(seen)-1])
	}
	a.numbers[r.Key] = append(seen, number)
}
