package sink

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func hashed(spec kudu.TableSpec, buckets int) kudu.TableSpec {
	spec.Hash = []kudu.HashRule{{Columns: []string{"id"}, Buckets: buckets}}
	return spec
}

func numbered(row Row, sequence int64) Row {
	row.Numbered, row.Sequence = true, sequence
	return row
}

func TestEveryBadRowGetsItsOwnVerdictAndTheRestAreWritten(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kudutest.Shared(t), hashed(tableOf(idColumn,
		kudu.Column{Name: "full", Type: kudu.String, Nullable: true}, kudu.Column{Name: "full name", Type: kudu.String}), 4))
	flush := f.cut(
		f.insert(1, nil, "a"),
		f.insert(1, nil, "again"),
		f.insert(2, nil, null{}),
		f.insert(3),
		f.insert(nil, nil, "no key"),
		f.insert(4, nil, strings.Repeat("x", 65537)),
		f.insert(5, strings.Repeat("x", 60<<20), "over Kudu's frame"),
		f.row(kudu.Update, 6, nil, "absent"),
		f.row(kudu.Update, 1, nil, null{}),
		f.row(kudu.Update, 1),
		f.row(kudu.Delete, 7),
		Row{Data: kudu.Row{byte(kudu.Insert), 0xff}},
		f.row(kudu.InsertIgnore, 1, nil, "ignored"),
		f.row(kudu.Update, 1, nil, "b"),
		f.insert(8, nil, "c"),
	)
	want := []string{
		"1 already_present", "2 missing_column full name", "3 missing_column full name", "4 missing_column id",
		"5 invalid_value full name", "6 invalid_value full", "7 not_found", "8 missing_column full name",
		"9 missing_column", "10 not_found", "11 invalid_record",
	}
	f.write(flush, want...)
	f.takeOver()
	f.write(resent(flush), want...)
	f.holds(`id=1, full=NULL, full name="b"`, `id=8, full=NULL, full name="c"`)
}

func TestTooLongAKeyNamesItsColumn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kudutest.Shared(t), tableOf(idColumn, kudu.Column{Name: "path", Type: kudu.String, Key: true}))
	f.write(f.cut(f.insert(1, strings.Repeat("x", 20000)), f.insert(1, "a")), "0 invalid_value path")
	f.holds(`id=1, path="a"`)
}

func TestChangeToAnImmutableColumnNamesIt(t *testing.T) {
	t.Parallel()
	f := withoutTable(t, kudutest.Shared(t))
	err := f.tryCreate(tableOf(idColumn, kudu.Column{Name: "born", Type: kudu.Int32, Nullable: true, Immutable: true}))
	if !kudutest.Supported(t, f.cluster, "1.17.0", "immutable", err) {
		f.create(tableOf(idColumn, nameColumn))
		f.write(f.cut(f.row(kudu.UpsertIgnore, 1, "unknown to this Kudu"), f.insert(2)), "0 invalid_operation")
		return
	}
	changes := func() Flush { return f.cut(f.row(kudu.Update, 1, 2), f.row(kudu.Upsert, 1, 3)) }
	f.write(f.cut(f.insert(1, 1)))
	f.write(changes(), "0 immutable_column born", "1 immutable_column born")
	// An upsert that was forgotten may have made the row that it now fails on.
	f.next.Writer++
	f.write(resent(changes()), "0 immutable_column born", "1 unconfirmed born")
}

func TestMisusedAutoIncrementingColumnFailsOnlyItsRow(t *testing.T) {
	t.Parallel()
	f := withoutTable(t, kudutest.Shared(t))
	if !kudutest.Supported(t, f.cluster, "1.17.0", "auto-increment", f.tryCreate(tableOf(idColumn, autoColumn))) {
		return
	}
	f.write(f.cut(f.insert(1, 5), f.row(kudu.Upsert, 1), f.row(kudu.Upsert, 1, -1), f.row(kudu.Upsert, 1, math.MaxInt64), f.insert(2)),
		"0 invalid_value auto_incrementing_id", "1 missing_column auto_incrementing_id",
		"2 invalid_value auto_incrementing_id", "3 invalid_value auto_incrementing_id")
	f.holds("id=2, auto_incrementing_id=1")
}

func TestNoCapDropsAFailure(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kudutest.Shared(t), hashed(tableOf(idColumn), 4))
	var rows []Row
	var want []string
	for i := range 1500 {
		rows = append(rows, f.insert(i), f.insert(i))
		want = append(want, fmt.Sprint(2*i+1, " already_present"))
	}
	r := f.write(f.cut(rows...), want...)
	if f.count() != 1500 || r.verified < 4 {
		t.Errorf("%d rows after %d checks of ownership, want 1500 after one for each of 4 tablets", f.count(), r.verified)
	}
}

func TestFlushTooWideForOneRequestIsSplitTheSameByEveryOwner(t *testing.T) {
	t.Parallel()
	columns, values := []kudu.Column{idColumn}, []any{0}
	for i := range 250 {
		columns, values = append(columns, kudu.Column{Name: fmt.Sprint("c", i), Type: kudu.String}), append(values, "")
	}
	f := newFixture(t, kudutest.Shared(t), tableOf(columns...))
	// 4 MB in the log and 53 MB on the wire. Updates of one row keep the tablet small.
	rows := []Row{f.insert(values...)}
	update := f.row(kudu.Update, values...)
	for range 13200 {
		rows = append(rows, update)
	}
	values[0] = 1
	flush := f.cut(append(rows, rows[0], f.insert(values...))...)
	f.write(flush, "13201 already_present")
	f.takeOver()
	f.write(resent(flush), "13201 already_present")
	if f.count() != 2 {
		t.Errorf("%d rows, want 2", f.count())
	}
}

func TestSequenceNumbersAreStampedWhereTheyFit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kudutest.Shared(t), tableOf(idColumn, kudu.Column{Name: "seq", Type: kudu.Int8}))
	flush := f.cut(numbered(f.insert(1), 126), numbered(f.insert(2), 127), numbered(f.insert(3), 128),
		numbered(f.row(kudu.Delete, 1), 129), f.insert(4, 9))
	flush.SequenceColumn = "seq"
	logged := bytes.Clone(flush.Rows[0].Data)
	f.write(flush, "2 invalid_value seq")
	f.holds("id=2, seq=127", "id=4, seq=9")
	if !bytes.Equal(logged, flush.Rows[0].Data) {
		t.Error("stamping changed the logged row")
	}

	flush = f.cut(numbered(f.insert(5), 1))
	flush.SequenceColumn = "absent"
	f.write(flush, "0 missing_column absent")
}

func TestSequenceColumnMayBeAKeyAndBeRenamedMeanwhile(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kudutest.Shared(t), hashed(tableOf(idColumn, nameColumn), 2))
	flush := f.cut(numbered(f.insert(nil, "a"), 1), numbered(f.insert(nil, "b"), 2), numbered(f.row(kudu.Delete), 1))
	flush.SequenceColumn = "id"
	f.alter(kudu.RenameColumn("id", "number"))
	f.write(flush)
	f.holds(`number=2, name="b"`)
}

func TestRowOutsideEveryRangeFails(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kudutest.Shared(t), rangedTable(rangeOf(0, 10)))
	f.write(f.cut(f.insert(10), f.insert(1), f.insert(11)), "0 no_tablet", "2 no_tablet")
	f.alter(kudu.AddRange(rangeOf(10, 20)))
	f.write(f.cut(f.insert(10)))
	f.holds("id=1, name=NULL", "id=10, name=NULL")

	f.alter(kudu.DropRange(rangeOf(0, 10)))
	f.write(f.cut(f.row(kudu.Upsert, 2)), "0 no_tablet")
}

func TestRowsWaitForTheirRangeWhileTheOthersAreSettled(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kudutest.Shared(t), rangedTable(rangeOf(0, 10)))
	flush := f.cut(f.insert(10, "a"), f.insert(1), f.insert(1), f.row(kudu.Update, 10, "b"))
	f.settings.WaitForTablet = true
	r := f.start(flush, nil)
	r.awaitStall(`covers record 0, with the key {"id":10};`)
	if got := fmt.Sprint(r.settledAhead()); got != "[1 2]" {
		t.Errorf("settled ahead: %s, want [1 2]", got)
	}
	f.alter(kudu.AddRange(rangeOf(10, 20)))
	r.finish("2 already_present")
	f.holds("id=1, name=NULL", `id=10, name="b"`)
}

func TestRangeAddedWhileRowsAreSortedRestartsTheRound(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kudutest.Shared(t), rangedTable(rangeOf(0, 10)))
	flush := f.cut(f.insert(10))
	rows := newProjection(&flush, f.table)
	f.must(confirmNoTablet(t.Context(), f.table, rows, []int{0}))
	f.must(f.admin.AlterTable(t.Context(), f.name, kudu.AddRange(rangeOf(10, 20))))
	if confirmNoTablet(t.Context(), f.table, rows, []int{0}) == nil {
		t.Error("a row was confirmed to have no tablet after its range was added")
	}
}

func TestSettledRowsAreLeftOut(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kudutest.Shared(t), rangedTable(rangeOf(0, 10), rangeOf(10, 20)))
	flush := resent(f.cut(f.insert(1), f.insert(10)))
	flush.Rows[0].Settled = true
	f.write(flush)
	f.holds("id=10, name=NULL")
	f.write(f.cut())
}

func TestNothingIsSentWithoutOwnership(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kudutest.Shared(t), tableOf(idColumn))
	r := f.start(f.cut(f.insert(1)), func() error { return errors.New("no quorum") })
	r.awaitStall("still owns the partition: no quorum")
	if err := r.stop(); !errors.Is(err, context.Canceled) || len(r.verdicts) > 0 {
		t.Errorf("got %v and verdicts %v, want a cancelled write without verdicts", err, r.verdicts)
	}
	f.holds()
}
