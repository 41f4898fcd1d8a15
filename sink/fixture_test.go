package sink

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func TestMain(m *testing.M) { kudutest.Main(m) }

var (
	idColumn   = kudu.Column{Name: "id", Type: kudu.Int64, Key: true}
	nameColumn = kudu.Column{Name: "name", Type: kudu.String, Nullable: true}
	autoColumn = kudu.Column{Name: kudu.AutoIncrementName, Type: kudu.Int64, Key: true, AutoIncrement: true}
)

func tableOf(columns ...kudu.Column) kudu.TableSpec { return kudu.TableSpec{Columns: columns} }

func rangeOf(lower, upper uint64) kudu.Range {
	cell := func(v uint64) [][]byte { return [][]byte{binary.LittleEndian.AppendUint64(nil, v)} }
	return kudu.Range{Lower: cell(lower), Upper: cell(upper)}
}

func rangedTable(ranges ...kudu.Range) kudu.TableSpec {
	return kudu.TableSpec{Columns: []kudu.Column{idColumn, nameColumn}, RangeColumns: []string{"id"}, Ranges: ranges}
}

// fixture is one stream's table on a real Kudu, and a Writer for it.
type fixture struct {
	t       testing.TB
	cluster *kudutest.Cluster
	admin   *kudu.Client
	writer  *Writer
	name    string
	table   *kudu.Table
	next    FlushID
	// settings are what the next flush starts with.
	settings Settings
}

func newFixture(t testing.TB, cluster *kudutest.Cluster, spec kudu.TableSpec) *fixture {
	t.Helper()
	f := withoutTable(t, cluster)
	f.create(spec)
	return f
}

func withoutTable(t testing.TB, cluster *kudutest.Cluster) *fixture {
	f := &fixture{t: t, cluster: cluster, name: kudutest.TableName(t), next: FlushID{Writer: rand.Uint64(), Incarnation: 1}}
	f.admin, f.settings = f.newClient(), Settings{Operation: "insert"}
	f.takeOver()
	return f
}

func (f *fixture) newClient() *kudu.Client {
	client, err := kudu.NewClient(kudu.Config{Masters: f.cluster.MasterAddresses()})
	f.must(err)
	f.t.Cleanup(func() { client.Close() })
	return client
}

// takeOver replaces the Writer with one on another node: it shares no connection and no cache.
func (f *fixture) takeOver() {
	f.writer = NewWriter(Config{Client: f.newClient(), DeadLetterTable: f.name + "_dead"})
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) tryCreate(spec kudu.TableSpec) error {
	spec.Name = f.name
	err := f.admin.CreateTable(f.t.Context(), spec)
	if err == nil {
		f.reopen()
	}
	return err
}

func (f *fixture) create(spec kudu.TableSpec) { f.t.Helper(); f.must(f.tryCreate(spec)) }
func (f *fixture) drop()                      { f.t.Helper(); f.must(f.admin.DeleteTable(f.t.Context(), f.name)) }

func (f *fixture) reopen() {
	var err error
	f.table, err = f.admin.OpenTable(f.t.Context(), f.name)
	f.must(err)
}

func (f *fixture) alter(changes ...kudu.Change) {
	f.t.Helper()
	f.must(f.admin.AlterTable(f.t.Context(), f.name, changes...))
	f.reopen()
}

type null struct{}

// row takes a value for each leading column: an int, a string, null{}, or nil to leave it unset.
func (f *fixture) row(op kudu.Op, values ...any) Row {
	f.t.Helper()
	b := kudu.NewRowBuilder(f.table.Schema())
	for column, value := range values {
		switch v := value.(type) {
		case int:
			f.must(b.SetInt(column, int64(v)))
		case string:
			f.must(b.SetBytes(column, []byte(v)))
		case null:
			b.SetNull(column)
		}
	}
	return Row{Data: b.AppendRow(nil, op)}
}

func (f *fixture) insert(values ...any) Row { f.t.Helper(); return f.row(kudu.Insert, values...) }

func (f *fixture) nextID() FlushID {
	f.next.Number++
	return f.next
}

// cut makes the stream's next flush, under the table's present schema.
func (f *fixture) cut(rows ...Row) Flush {
	return Flush{ID: f.nextID(), Table: f.name, TableID: f.table.ID(), Schema: f.table.Schema(), Rows: rows, CutAt: time.Now(), Marked: true, Sorted: true}
}

func resent(flush Flush) Flush {
	flush.Resent = true
	return flush
}

// write expects the flush to end with these failures, each as "position code" or "position code column".
func (f *fixture) write(flush Flush, want ...string) *recorder {
	f.t.Helper()
	r := f.start(flush, nil)
	r.finish(want...)
	return r
}

func (f *fixture) start(flush Flush, verify func() error) *recorder {
	writer := f.writer
	f.settings.Table = flush.Table
	r := f.begin(verify, func(ctx context.Context, r *recorder) error { return writer.Write(ctx, flush, r) })
	r.flush = &flush
	return r
}

func (f *fixture) begin(verify func() error, work func(context.Context, *recorder) error) *recorder {
	ctx, cancel := context.WithCancel(f.t.Context())
	r := &recorder{t: f.t, verify: verify, cancel: cancel, done: make(chan error, 1), settings: f.settings}
	go func() { r.done <- work(ctx, r) }()
	return r
}

// holds compares with what Kudu's own tool reads, less the types: `id=1, name="a"`.
func (f *fixture) holds(want ...string) {
	f.t.Helper()
	var got []string
	for _, line := range kudutest.Scan(f.t, f.cluster, f.name) {
		cells := strings.Split(strings.Trim(line, "()"), ", ")
		for i, cell := range cells {
			_, cells[i], _ = strings.Cut(cell, " ")
		}
		got = append(got, strings.Join(cells, ", "))
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		f.t.Errorf("table (-want +got):\n%s", diff)
	}
}

func (f *fixture) count() int {
	n, err := f.table.Count(f.t.Context())
	f.must(err)
	return int(n)
}

const testDeadline = 90 * time.Second

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(testDeadline); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// recorder is an Owner that keeps what it is told.
type recorder struct {
	t      testing.TB
	flush  *Flush // nil for dead letters
	verify func() error
	cancel context.CancelFunc
	done   chan error

	mu       sync.Mutex
	verdicts []Verdicts
	stall    string
	verified int
	marks    []Mark
	settings Settings
}

func (r *recorder) Log(_ context.Context, mark *Mark) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if mark != nil {
		r.marks = append(r.marks, *mark)
	}
	return nil
}

// logged returns the flush as the next owner gets it.
func (r *recorder) logged() Flush {
	r.mu.Lock()
	defer r.mu.Unlock()
	flush := resent(*r.flush)
	flush.Reached = maps.Collect(maps.All(flush.Reached))
	for _, mark := range r.marks {
		if mark.Blind {
			flush.Blind = append(flush.Blind, mark.Tablet)
		} else {
			flush.Reached[mark.Tablet] = flush.ID.Number - 1
		}
	}
	return flush
}

func (r *recorder) Settings() Settings {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.settings
}

func (r *recorder) Origin(position int) string { return fmt.Sprint("record ", position) }

func (r *recorder) Verify(context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.verified++
	if r.verify == nil {
		return nil
	}
	return r.verify()
}

func (r *recorder) Settle(verdicts Verdicts) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.verdicts = append(r.verdicts, verdicts)
}

func (r *recorder) Stalled(reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stall = reason
}

func (r *recorder) awaitStall(part string) {
	r.t.Helper()
	seen := ""
	defer func() { r.t.Log("stall:", seen) }()
	eventually(r.t, "a stall that says "+part, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		seen = r.stall
		return strings.Contains(seen, part)
	})
}

func (r *recorder) settledAhead() []int {
	r.mu.Lock()
	defer r.mu.Unlock()
	var positions []int
	for _, verdicts := range r.verdicts {
		positions = append(positions, verdicts.Positions...)
	}
	slices.Sort(positions)
	return positions
}

func (r *recorder) wait() error {
	r.t.Helper()
	select {
	case err := <-r.done:
		return err
	case <-time.After(testDeadline):
		r.cancel()
		r.t.Fatalf("the write did not end; stall: %s", r.stall)
		return nil
	}
}

func (r *recorder) stop() error {
	r.cancel()
	return r.wait()
}

func (r *recorder) failures() []Failure {
	var all []Failure
	for _, verdicts := range r.verdicts {
		all = append(all, verdicts.Failures...)
	}
	slices.SortFunc(all, func(a, b Failure) int { return a.Position - b.Position })
	return all
}

func (r *recorder) finish(want ...string) {
	r.t.Helper()
	if err := r.wait(); err != nil {
		r.t.Fatal(err)
	}
	if r.stall != "" {
		r.t.Errorf("still stalled at the end: %s", r.stall)
	}
	r.checkEachRowSettledOnce()
	var got []string
	for _, failure := range r.failures() {
		got = append(got, strings.TrimSpace(fmt.Sprintf("%d %s %s", failure.Position, failure.Code, failure.Column)))
		if failure.Message == "" {
			r.t.Errorf("no message in %+v", failure)
		}
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		r.t.Errorf("failures (-want +got):\n%s\n%.2000s", diff, fmt.Sprint(r.failures()))
	}
}

func (r *recorder) checkEachRowSettledOnce() {
	r.t.Helper()
	if r.flush == nil {
		if len(r.verdicts) > 0 {
			r.t.Errorf("dead letters were settled: %+v", r.verdicts)
		}
		return
	}
	settledBy := map[int]int{}
	for i, verdicts := range r.verdicts {
		final := verdicts.Positions == nil
		if final != (i == len(r.verdicts)-1) {
			r.t.Errorf("call %d of %d: final is %t", i+1, len(r.verdicts), final)
		}
		for _, position := range verdicts.Positions {
			if _, again := settledBy[position]; again || r.flush.Rows[position].Settled {
				r.t.Errorf("row %d was settled twice", position)
			}
			settledBy[position] = i
		}
		for _, failure := range verdicts.Failures {
			if by, named := settledBy[failure.Position]; named == final || named && by != i {
				r.t.Errorf("call %d has a failure for row %d, which it does not settle", i+1, failure.Position)
			}
		}
	}
	if len(r.verdicts) == 0 {
		r.t.Error("the flush was never settled")
	}
}
