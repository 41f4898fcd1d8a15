package kudu_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func TestMain(m *testing.M) { os.Exit(kudutest.Main(m)) }

// fixture is a client of a real cluster.
type fixture struct {
	t       testing.TB
	ctx     context.Context
	cluster *kudutest.Cluster
	client  *kudu.Client
}

func onShared(t testing.TB) *fixture { return connect(t, kudutest.Shared(t), kudu.Config{}) }

func onOwn(t testing.TB, options kudutest.Options, config kudu.Config) *fixture {
	options.Fast = true
	return connect(t, kudutest.Start(t, options), config)
}

func connect(t testing.TB, cluster *kudutest.Cluster, config kudu.Config) *fixture {
	t.Helper()
	config.Masters = cluster.MasterAddresses()
	client, err := kudu.NewClient(config)
	check(t, err)
	t.Cleanup(func() { _ = client.Close() })
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return &fixture{t, ctx, cluster, client}
}

// notes is the spec of a table with a key, id, and a nullable text, note.
func notes(buckets int) kudu.TableSpec {
	spec := kudu.TableSpec{Columns: []kudu.Column{
		{Name: "id", Type: kudu.Int64, Key: true},
		{Name: "note", Type: kudu.String, Nullable: true},
	}}
	if buckets > 1 {
		spec.Hash = []kudu.HashRule{{Columns: []string{"id"}, Buckets: buckets}}
	}
	return spec
}

func (f *fixture) tryCreate(spec kudu.TableSpec) (*kudu.Table, error) {
	spec.Name = kudutest.TableName(f.t)
	if err := f.client.CreateTable(f.ctx, spec); err != nil {
		return nil, err
	}
	return f.client.OpenTable(f.ctx, spec.Name)
}

func (f *fixture) create(spec kudu.TableSpec) *kudu.Table {
	f.t.Helper()
	table, err := f.tryCreate(spec)
	check(f.t, err)
	return table
}

func (f *fixture) reopen(table *kudu.Table) *kudu.Table {
	f.t.Helper()
	table, err := f.client.OpenTable(f.ctx, table.Name())
	check(f.t, err)
	return table
}

// write returns the row errors as "position code".
func (f *fixture) write(table *kudu.Table, rows ...kudu.Row) []string {
	f.t.Helper()
	rowErrors, err := table.Write(f.ctx, rows)
	check(f.t, err)
	return verdicts(rowErrors)
}

func (f *fixture) writeAll(table *kudu.Table, rows ...kudu.Row) {
	f.t.Helper()
	same(f.t, f.write(table, rows...), nil)
}

// batch returns the one batch that the rows make.
func (f *fixture) batch(table *kudu.Table, rows ...kudu.Row) *kudu.Batch {
	f.t.Helper()
	batcher := table.NewBatcher()
	for i, row := range rows {
		check(f.t, batcher.Add(f.ctx, row, i))
	}
	same(f.t, len(batcher.Batches()), 1)
	return batcher.Batches()[0]
}

// holds compares a table with the lines that Kudu's own tool prints for it.
func (f *fixture) holds(table *kudu.Table, want ...string) {
	f.t.Helper()
	slices.Sort(want)
	same(f.t, kudutest.Scan(f.t, f.cluster, table.Name()), want)
}

func verdicts(rowErrors []kudu.RowError) (lines []string) {
	for _, e := range rowErrors {
		lines = append(lines, fmt.Sprint(e.Position, " ", e.Code))
	}
	return lines
}

type unset struct{}

// row builds a row from values for the leading columns. Nil is NULL, and bytes are a cell.
func row(table interface{ Schema() *kudu.Schema }, op kudu.Op, values ...any) kudu.Row {
	b := kudu.NewRowBuilder(table.Schema())
	for col, value := range values {
		var err error
		switch v := value.(type) {
		case unset:
		case nil:
			b.SetNull(col)
		case bool:
			err = b.SetBool(col, v)
		case int:
			err = b.SetInt(col, int64(v))
		case float64:
			err = b.SetFloat(col, v)
		case string:
			err = b.SetBytes(col, []byte(v))
		case []byte:
			err = b.SetCell(col, v)
		case decimal:
			err = b.SetDecimal(col, v.hi, v.lo)
		default:
			err = fmt.Errorf("no setter for %T", v)
		}
		if err != nil {
			panic(err)
		}
	}
	return b.AppendRow(nil, op)
}

type decimal struct {
	hi int64
	lo uint64
}

func small(v int64) decimal { return decimal{v >> 63, uint64(v)} }

// inserts returns rows for a notes table, and the lines that Kudu prints for them.
func inserts(table *kudu.Table, from, to int) (rows []kudu.Row, lines []string) {
	for id := from; id < to; id++ {
		rows = append(rows, row(table, kudu.Insert, id, fmt.Sprint("n", id)))
		lines = append(lines, fmt.Sprintf(`(int64 id=%d, string note="n%d")`, id, id))
	}
	return rows, lines
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("(-want +got):\n%.3000s", cmp.Diff(want, got))
	}
}

func failsWith(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func mentions(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

func (f *fixture) await(what string, condition func() bool) {
	f.t.Helper()
	for !condition() {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-f.ctx.Done():
			f.t.Fatalf("gave up waiting until %s", what)
		}
	}
}
