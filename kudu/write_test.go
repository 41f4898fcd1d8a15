package kudu_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func everyType() []kudu.Column {
	columns := []kudu.Column{
		{Name: "id", Type: kudu.Int32, Key: true},
		{Name: "b", Type: kudu.Bool}, {Name: "i8", Type: kudu.Int8}, {Name: "i16", Type: kudu.Int16}, {Name: "i64", Type: kudu.Int64},
		{Name: "f", Type: kudu.Float}, {Name: "d", Type: kudu.Double}, {Name: "s", Type: kudu.String}, {Name: "bin", Type: kudu.Binary},
		{Name: "ts", Type: kudu.Timestamp}, {Name: "day", Type: kudu.Date}, {Name: "v", Type: kudu.Varchar, Length: 3},
		{Name: "d9", Type: kudu.Decimal, Precision: 9, Scale: 2}, {Name: "d18", Type: kudu.Decimal, Precision: 18, Scale: 2},
		{Name: "d38", Type: kudu.Decimal, Precision: 38, Scale: 2},
	}
	for i := range columns[1:] {
		columns[i+1].Nullable = true
	}
	return columns
}

func TestEveryTypeIsStoredAndReadBack(t *testing.T) {
	f := onShared(t)
	table := f.create(kudu.TableSpec{Columns: everyType()})
	rows := []kudu.Row{
		row(table, kudu.Insert, -1, true, -128, -32768, math.MinInt64, 1.5, -2.25, "text", "\x00\xff", 1_700_000_000_123_456, -719162, "abc",
			small(-999_999_999), small(123_456_789_012_345_678), decimal{0x4b3b4ca85a86c47a, 0x098a223fffffffff}),
		row(table, kudu.Insert, 2, nil, nil, nil, nil, nil, nil, "", nil, nil, nil, nil, nil, nil, small(-1)),
	}
	f.writeAll(table, rows...)
	f.holds(table,
		`(int32 id=-1, bool b=true, int8 i8=-128, int16 i16=-32768, int64 i64=-9223372036854775808, float f=1.5, double d=-2.25, `+
			`string s="text", binary bin="\x00\xff", unixtime_micros ts=2023-11-14T22:13:20.123456Z, date day=1-01-01, varchar v="abc", `+
			`decimal d9=-999999999_D32, decimal d18=123456789012345678_D64, decimal d38=99999999999999999999999999999999999999_D128)`,
		`(int32 id=2, bool b=NULL, int8 i8=NULL, int16 i16=NULL, int64 i64=NULL, float f=NULL, double d=NULL, `+
			`string s="", binary bin=NULL, unixtime_micros ts=NULL, date day=NULL, varchar v=NULL, `+
			`decimal d9=NULL, decimal d18=NULL, decimal d38=-1_D128)`)
	same(t, f.scan(table, kudu.ScanSpec{Ordered: true}), rows)
}

func TestEachOperationHasItsEffectAndItsRowError(t *testing.T) {
	f := onShared(t)
	table := f.create(notes(3))
	existing, _ := inserts(table, 1, 7)
	f.writeAll(table, existing...)
	same(t, f.write(table,
		row(table, kudu.Insert, 1, "again"),
		row(table, kudu.InsertIgnore, 1, "again"),
		row(table, kudu.InsertIgnore, 10, "new"),
		row(table, kudu.Upsert, 2, "upserted"),
		row(table, kudu.Upsert, 11),
		row(table, kudu.Update, 3, nil),
		row(table, kudu.Update, 90, "absent"),
		row(table, kudu.UpdateIgnore, 4, "updated"),
		row(table, kudu.UpdateIgnore, 90, "absent"),
		row(table, kudu.Delete, 5, "left out"),
		row(table, kudu.Delete, 90),
		row(table, kudu.DeleteIgnore, 6),
		row(table, kudu.DeleteIgnore, 90),
		row(table, kudu.Update, 1),
	), []string{"0 already_present", "6 not_found", "10 not_found", "13 invalid"})
	f.holds(table, `(int64 id=1, string note="n1")`, `(int64 id=2, string note="upserted")`, `(int64 id=3, string note=NULL)`,
		`(int64 id=4, string note="updated")`, `(int64 id=10, string note="new")`, `(int64 id=11, string note=NULL)`)
}

func TestABadRowFailsAlone(t *testing.T) {
	f := onShared(t)
	table := f.create(kudu.TableSpec{Columns: []kudu.Column{
		{Name: "k", Type: kudu.String, Key: true},
		{Name: "required", Type: kudu.String},
		{Name: "n", Type: kudu.Int64, Default: kudu.Int64Cell(7)},
	}})
	same(t, f.write(table,
		row(table, kudu.Insert, "first", "x"),
		row(table, kudu.Insert, "null", nil),
		row(table, kudu.Insert, "unset"),
		row(table, kudu.Insert, unset{}, "no key"),
		row(table, kudu.Update, "first", "y", nil),
		row(table, kudu.Insert, "long cell", strings.Repeat("x", 65537)),
		row(table, kudu.Insert, strings.Repeat("k", 16385), "x"),
		row(table, kudu.Insert, "beyond any frame", strings.Repeat("x", 51<<20)),
		row(table, kudu.Insert, "last", "", 8),
	), []string{"1 invalid", "2 invalid", "3 invalid", "4 invalid", "5 invalid", "6 invalid", "7 invalid"})
	f.holds(table, `(string k="first", string required="x", int64 n=7)`, `(string k="last", string required="", int64 n=8)`)
}

func TestEveryFailureOfManyIsReported(t *testing.T) {
	f := onShared(t)
	table := f.create(notes(4))
	rows, _ := inserts(table, 0, 1500)
	f.writeAll(table, rows...)
	var want []string
	for i := range rows {
		want = append(want, fmt.Sprint(i, " already_present"))
	}
	same(t, f.write(table, rows...), want)
}

func TestWriteSplitsWhatOneRequestCannotHoldAndKeepsOrder(t *testing.T) {
	f := onShared(t)
	table := f.create(notes(1))
	rows := []kudu.Row{row(table, kudu.Insert, 1)}
	large := row(table, kudu.Update, 1, strings.Repeat("x", 65536))
	for range 820 {
		rows = append(rows, large)
	}
	rows = append(rows, row(table, kudu.Update, 1, "last"), row(table, kudu.Insert, 1))

	_, err := f.batch(table, rows...).Send(f.ctx, kudu.SendOptions{})
	failsWith(t, err, kudu.ErrBatchTooLarge)
	same(t, kudu.MayHaveWritten(err), false)

	same(t, f.write(table, rows...), []string{"822 already_present"})
	f.holds(table, `(int64 id=1, string note="last")`)
}

func TestConcurrentWritersShareAClient(t *testing.T) {
	f := onShared(t)
	table := f.create(notes(3))
	rows, lines := inserts(table, 0, 800)
	var writers sync.WaitGroup
	for start := 0; start < len(rows); start += 50 {
		writers.Go(func() {
			for i := start; i < start+50; i += 5 {
				if rowErrors, err := table.Write(f.ctx, rows[i:i+5]); err != nil || rowErrors != nil {
					t.Errorf("rows from %d: %v, %v", i, rowErrors, err)
				}
			}
		})
	}
	writers.Wait()
	f.holds(table, lines...)
}

func TestImmutableColumnsKeepTheirFirstValue(t *testing.T) {
	f := onShared(t)
	spec := notes(1)
	spec.Columns = append(spec.Columns, kudu.Column{Name: "born", Type: kudu.Int32, Immutable: true})
	table, err := f.tryCreate(spec)
	if !kudutest.Supported(t, f.cluster, "1.17.0", "immutable", err) {
		return
	}
	same(t, table.Schema().Columns()[2].Immutable, true)
	same(t, f.write(table,
		row(table, kudu.Insert, 1, "a", 1),
		row(table, kudu.Update, 1, "b", 2),
		row(table, kudu.Upsert, 1, "c", 3),
		row(table, kudu.UpsertIgnore, 1, "d", 4),
	), []string{"1 immutable", "2 immutable"})
	f.holds(table, `(int64 id=1, string note="d", int32 born=1)`)
}

func autoIncrementing() kudu.TableSpec {
	return kudu.TableSpec{Columns: []kudu.Column{
		{Name: "id", Type: kudu.Int64, Key: true},
		{Name: kudu.AutoIncrementName, Type: kudu.Int64, Key: true, AutoIncrement: true},
		{Name: "note", Type: kudu.String, Nullable: true},
	}}
}

func TestAutoIncrementingColumnsNumberInsertsAndMisuseFailsAlone(t *testing.T) {
	f := onShared(t)
	table, err := f.tryCreate(autoIncrementing())
	if !kudutest.Supported(t, f.cluster, "1.17.0", "auto-incrementing", err) {
		return
	}
	same(t, f.write(table,
		row(table, kudu.Insert, 1, unset{}, "a"),
		row(table, kudu.Insert, 1, 9, "set"),
		row(table, kudu.Upsert, 1, unset{}, "unset"),
		row(table, kudu.Upsert, 1, -1, "negative"),
		row(table, kudu.Upsert, 1, math.MaxInt64, "exhausting"),
		row(table, kudu.Insert, 1, unset{}, "b"),
		row(table, kudu.Upsert, 1, 1, "c"),
	), []string{"1 invalid", "2 invalid", "3 invalid", "4 invalid"})
	f.holds(table, `(int64 id=1, int64 auto_incrementing_id=1, string note="c")`, `(int64 id=1, int64 auto_incrementing_id=2, string note="b")`)
}

func TestMissingFeaturesAreRefusedByName(t *testing.T) {
	t.Parallel()
	options := kudutest.Options{MasterFlags: []string{"--master_support_ignore_operations=false"}}
	if kudutest.Shared(t).AtLeast("1.17.0") {
		options.MasterFlags = append(options.MasterFlags, "--master_support_upsert_ignore_operations=false",
			"--master_support_immutable_column_attribute=false", "--master_support_auto_incrementing_column=false",
			"--enable_per_range_hash_schemas=false")
	}
	f := onOwn(t, options, kudu.Config{})
	refused := func(feature string, err error) {
		t.Helper()
		failsWith(t, err, errors.ErrUnsupported)
		mentions(t, err, feature)
		same(t, kudu.MayHaveWritten(err), false)
	}
	spec := notes(1)
	spec.RangeColumns, spec.Ranges = []string{"id"}, []kudu.Range{span(0, 10)}
	table := f.create(spec)
	for _, op := range []kudu.Op{kudu.InsertIgnore, kudu.UpsertIgnore, kudu.UpdateIgnore, kudu.DeleteIgnore} {
		_, err := table.Write(f.ctx, []kudu.Row{row(table, kudu.Insert, 1), row(table, op, 2, "x")})
		refused(op.String(), err)
	}
	f.holds(table)

	_, err := f.tryCreate(autoIncrementing())
	refused("auto-incrementing", err)
	immutable := kudu.Column{Name: "born", Type: kudu.Int32, Nullable: true, Immutable: true}
	refused("immutable", f.client.AlterTable(f.ctx, table.Name(), kudu.AddColumn(immutable)))
	hashed := span(10, 20, notes(2).Hash...)
	refused("hash rules", f.client.AlterTable(f.ctx, table.Name(), kudu.AddRange(hashed)))
	spec.Ranges = []kudu.Range{hashed}
	_, err = f.tryCreate(spec)
	refused("hash rules", err)
}
