package kudu_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func span(lower, upper int64, hash ...kudu.HashRule) kudu.Range {
	return kudu.Range{Lower: [][]byte{kudu.Int64Cell(lower)}, Upper: [][]byte{kudu.Int64Cell(upper)}, Hash: hash}
}

// Kudu refuses a whole request with a row for another tablet, so a write that succeeds was routed as Kudu routes.
func (f *fixture) spreads(table *kudu.Table, rows []kudu.Row, tablets int) {
	f.t.Helper()
	batcher := table.NewBatcher()
	defer batcher.Release()
	for i, r := range rows {
		check(f.t, batcher.Add(f.ctx, r, i))
	}
	same(f.t, len(batcher.Batches()), tablets)
	for _, batch := range batcher.Batches() {
		rowErrors, err := batch.Send(f.ctx, kudu.SendOptions{})
		check(f.t, err)
		same(f.t, rowErrors, nil)
	}
	same(f.t, len(kudutest.Scan(f.t, f.cluster, table.Name())), len(rows))
}

func TestKeysOfEveryTypeFindTheirTablets(t *testing.T) {
	f := onShared(t)
	spec := kudu.TableSpec{
		Columns: []kudu.Column{
			{Name: "s", Type: kudu.String}, {Name: "i8", Type: kudu.Int8}, {Name: "i16", Type: kudu.Int16}, {Name: "i32", Type: kudu.Int32},
			{Name: "ts", Type: kudu.Timestamp}, {Name: "day", Type: kudu.Date}, {Name: "d9", Type: kudu.Decimal, Precision: 9},
			{Name: "d18", Type: kudu.Decimal, Precision: 18}, {Name: "d38", Type: kudu.Decimal, Precision: 38},
			{Name: "v", Type: kudu.Varchar, Length: 20}, {Name: "bin", Type: kudu.Binary},
		},
		Hash: []kudu.HashRule{
			{Columns: []string{"bin", "i8", "i16", "i32", "day"}, Buckets: 3},
			{Columns: []string{"d38", "ts", "d9", "d18", "v"}, Buckets: 2},
		},
		RangeColumns: []string{"s", "i8"},
		Ranges: []kudu.Range{
			{Upper: [][]byte{[]byte("a")}},
			{Lower: [][]byte{[]byte("a")}, Upper: [][]byte{[]byte("a\x00"), {0}}},
			{Lower: [][]byte{[]byte("a\x00"), {0}}},
		},
	}
	for i := range spec.Columns {
		spec.Columns[i].Key = true
	}
	table := f.create(spec)
	random := rand.New(rand.NewPCG(1, 2))
	text := func(longest int) string {
		letters := make([]byte, random.IntN(longest+1))
		for i := range letters {
			letters[i] = "a\x00\x01b"[random.IntN(4)]
		}
		return string(letters)
	}
	around := func(limit int) int { return random.IntN(2*limit) - limit }
	var rows []kudu.Row
	for range 1000 {
		rows = append(rows, row(table, kudu.Insert, text(2), around(128), around(1<<15), around(1<<31), around(1<<60), around(700_000),
			small(int64(around(1e8))), small(int64(around(1e17))), decimal{int64(around(1 << 40)), random.Uint64()}, text(20), text(20)))
	}
	f.spreads(table, rows, 18)
}

func TestRangesCanHaveHashRulesOfTheirOwn(t *testing.T) {
	f := onShared(t)
	byID := func(buckets int) kudu.HashRule { return kudu.HashRule{Columns: []string{"id"}, Buckets: buckets} }
	spec := notes(2)
	spec.RangeColumns = []string{"id"}
	spec.Ranges = []kudu.Range{
		{Upper: [][]byte{kudu.Int64Cell(0)}, Hash: []kudu.HashRule{byID(3)}},
		span(0, 100),
		span(100, 200, byID(5)),
	}
	table, err := f.tryCreate(spec)
	if !kudutest.Supported(t, f.cluster, "1.17.0", "hash rules", err) {
		return
	}
	check(t, f.client.AlterTable(f.ctx, table.Name(), kudu.AddRange(kudu.Range{Lower: [][]byte{kudu.Int64Cell(200)}, Hash: []kudu.HashRule{byID(4)}})))
	// Kudu stores the ranges' bounds as rows, whose bitmaps grow with the ninth column.
	for _, column := range everyType()[1:8] {
		check(t, f.client.AlterTable(f.ctx, table.Name(), kudu.AddColumn(column)))
	}
	rows, _ := inserts(table, -100, 300)
	f.spreads(table, rows, 3+2+5+4)
}

func TestAnOpenTableFollowsRangesAsTheyComeAndGo(t *testing.T) {
	f := onShared(t)
	spec := notes(1)
	spec.RangeColumns, spec.Ranges = []string{"id"}, []kudu.Range{span(0, 10), span(20, 30)}
	table := f.create(spec)
	keys := func(ids ...int) (rows []kudu.Row) {
		for _, id := range ids {
			rows = append(rows, row(table, kudu.Upsert, id))
		}
		return rows
	}
	same(t, f.write(table, keys(-1, 0, 9, 10, 19, 20, 30)...), []string{"0 no_tablet", "3 no_tablet", "4 no_tablet", "6 no_tablet"})

	check(t, f.client.AlterTable(f.ctx, table.Name(), kudu.AddRange(span(10, 20))))
	f.writeAll(table, keys(10)...)

	old, outdated := f.batch(table, keys(1)...), f.reopen(table)
	f.writeAll(outdated, keys(1)...)
	check(t, f.client.AlterTable(f.ctx, table.Name(), kudu.DropRange(span(0, 10)), kudu.AddRange(span(0, 5))))
	var err error
	f.await("the dropped tablet is deleted", func() bool {
		_, err = old.Send(f.ctx, kudu.SendOptions{})
		return err != nil
	})
	failsWith(t, err, kudu.ErrTabletGone)
	same(t, f.write(outdated, keys(1, 7, 20)...), []string{"1 no_tablet"})

	var want []string
	for _, id := range []int{1, 10, 20} {
		want = append(want, fmt.Sprintf("(int64 id=%d, string note=NULL)", id))
	}
	f.holds(table, want...)
}

func TestABatcherAsksTheMasterAboutGapsOnlyOnce(t *testing.T) {
	f := onShared(t)
	spec := notes(1)
	spec.RangeColumns, spec.Ranges = []string{"id"}, []kudu.Range{span(0, 10)}
	table := f.create(spec)
	batcher, outside := table.NewBatcher(), row(table, kudu.Insert, 15)
	failsWith(t, batcher.Add(f.ctx, outside, 0), kudu.ErrNoTablet)
	check(t, f.client.AlterTable(f.ctx, table.Name(), kudu.AddRange(span(10, 20))))
	failsWith(t, batcher.Add(f.ctx, outside, 0), kudu.ErrNoTablet)
	batcher.Release()
	check(t, batcher.Add(f.ctx, outside, 0))
}
