package kudu_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func (f *fixture) sortedBatch(table *kudu.Table, rows ...kudu.Row) *kudu.Batch {
	batcher := table.NewSortingBatcher()
	f.t.Cleanup(batcher.Release)
	for position, row := range rows {
		check(f.t, batcher.Add(f.t.Context(), row, position))
	}
	return batcher.Batches()[0]
}

var twoKeys = kudu.TableSpec{Columns: []kudu.Column{
	{Name: "name", Type: kudu.String, Key: true}, {Name: "id", Type: kudu.Int32, Key: true}, {Name: "note", Type: kudu.String, Nullable: true},
}}

// Kudu names a failed row by its place, so a program that repeats a request after an upgrade needs the same order.
func TestASortingBatchersOrderIsFrozen(t *testing.T) {
	t.Parallel()
	f := onShared(t)
	table := f.create(twoKeys)
	batch := f.sortedBatch(table,
		row(table, kudu.Upsert, "long prefix b", 1), row(table, kudu.Insert, "long prefix a", 2), row(table, kudu.Delete, "long prefix b", 1),
		row(table, kudu.Insert, "long prefix a", -2), row(table, kudu.Insert, "", 7), row(table, kudu.Insert, "long prefix b", 1))
	same(t, batch.Positions(), []int{4, 3, 1, 0, 2, 5})
}

func TestSortedRowsHaveTheOutcomeOfUnsortedOnes(t *testing.T) {
	t.Parallel()
	f, random := onShared(t), rand.New(rand.NewPCG(1, 2))
	plain, sorted := f.create(twoKeys), f.create(twoKeys)
	var rows []kudu.Row
	for i := range 2000 {
		values := []any{[]string{"a", "a\x00", "long prefix 1", "long prefix 2"}[random.IntN(4)], random.IntN(40) - 20, fmt.Sprint("note ", i)}
		op := []kudu.Op{kudu.Insert, kudu.Upsert, kudu.Update, kudu.Delete}[random.IntN(4)]
		if op == kudu.Delete {
			values = values[:2]
		}
		rows = append(rows, row(plain, op, values...))
	}
	want, err := f.batch(plain, rows...).Send(t.Context(), kudu.SendOptions{})
	check(t, err)
	got, err := f.sortedBatch(sorted, rows...).Send(t.Context(), kudu.SendOptions{})
	check(t, err)
	slices.SortFunc(got, func(a, b kudu.RowError) int { return a.Position - b.Position })
	same(t, len(want) > 100, true)
	same(t, verdicts(got), verdicts(want))
	same(t, kudutest.Scan(t, f.cluster, sorted.Name()), kudutest.Scan(t, f.cluster, plain.Name()))
}

func TestRowsThatKuduNumbersAreNotSorted(t *testing.T) {
	t.Parallel()
	f := onShared(t)
	table, err := f.tryCreate(autoIncrementing())
	if !kudutest.Supported(t, f.cluster, "1.17.0", "auto-incrementing", err) {
		return
	}
	same(t, f.sortedBatch(table, row(table, kudu.Insert, 2), row(table, kudu.Insert, 1)).Positions(), []int{0, 1})
}
