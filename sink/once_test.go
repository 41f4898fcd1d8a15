package sink

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func proxied(t *testing.T, tabletServerFlags ...string) *kudutest.Cluster {
	return kudutest.Start(t, kudutest.Options{Fast: true, Proxied: true, TabletServerFlags: tabletServerFlags})
}

// forgetful returns the flags of a tablet server with a short memory. Kudu wants clients to outlive responses.
func forgetful(responses, clients time.Duration) []string {
	return []string{
		fmt.Sprint("--remember_responses_ttl_ms=", responses.Milliseconds()),
		fmt.Sprint("--remember_clients_ttl_ms=", clients.Milliseconds()),
		"--result_tracker_gc_interval_ms=20",
	}
}

// atAttempt returns a Verify that runs fault when the first attempt has its connection.
func atAttempt(fault func()) func() error {
	done := false
	return func() error {
		if !done {
			done = true
			fault()
		}
		return nil
	}
}

// mixed is a flush whose second application would give other verdicts than its first.
func (f *fixture) mixed() Flush {
	f.write(f.cut(f.insert(9)))
	return f.cut(f.insert(1, "a"), f.insert(1, "b"), f.row(kudu.Delete, 9), f.row(kudu.Upsert, 2, "c"), f.insert(nil))
}

var (
	mixedFailures = []string{"1 already_present", "4 missing_column id"}
	mixedRows     = []string{`id=1, name="a"`, `id=2, name="c"`}
)

func TestLostAnswerIsRecalled(t *testing.T) {
	t.Parallel()
	f := newFixture(t, proxied(t), tableOf(idColumn, nameColumn))
	link := f.cluster.TabletServers()[0].Proxy()
	r := f.start(f.mixed(), atAttempt(link.DropReplies))
	eventually(t, "the answer to be lost", func() bool { return link.DroppedReplies() > 0 })
	link.Heal()
	r.finish(mixedFailures...)
	if r.verified < 2 {
		t.Errorf("%d checks of ownership, want one for each attempt", r.verified)
	}
	f.holds(mixedRows...)
}

func TestRepeatGetsTheFirstVerdictsAfterKuduRestarts(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kudutest.Start(t, kudutest.Options{Fast: true}), tableOf(idColumn, nameColumn))
	flush := f.mixed()
	f.write(flush, mixedFailures...)
	f.holds(mixedRows...)
	server := f.cluster.TabletServers()[0]
	f.must(server.Kill())
	f.must(server.Start(t.Context()))
	f.takeOver()
	f.write(resent(flush), mixedFailures...)
	f.holds(mixedRows...)
}

func TestARepeatFindsItsFailedRowInEitherOrder(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kudutest.Shared(t), tableOf(idColumn, nameColumn))
	f.write(f.cut(f.insert(5)))
	for _, sorted := range []bool{false, true} {
		flush := f.cut(f.insert(5), f.row(kudu.Upsert, 2), f.row(kudu.Upsert, 1))
		flush.Sorted = sorted
		f.write(flush, "0 already_present")
		f.takeOver()
		f.write(resent(flush), "0 already_present")
	}
	// An older node's request, built without the sink, is answered from memory.
	flush := f.cut(f.insert(5), f.row(kudu.Upsert, 2), f.row(kudu.Upsert, 1))
	flush.Sorted = false
	batcher := f.table.NewBatcher()
	defer batcher.Release()
	for position, row := range flush.Rows {
		f.must(batcher.Add(t.Context(), row.Data, position))
	}
	batch := batcher.Batches()[0]
	_, err := batch.Send(t.Context(), kudu.SendOptions{ID: requestID(flush.ID, rowIDs, 0, batch.TabletID())})
	f.must(err)
	f.write(resent(flush), "0 already_present")
}

func TestOldOwnersLateWriteChangesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, proxied(t), tableOf(idColumn, nameColumn))
	link := f.cluster.TabletServers()[0].Proxy()
	flush := f.cut(f.row(kudu.Upsert, 1, "old"))
	old := f.start(flush, atAttempt(link.HoldRequests))
	eventually(t, "the write to be held", func() bool { return link.HeldRequests() > 0 })
	link.AdmitNew()

	f.takeOver()
	f.write(resent(flush))
	f.next.Writer++
	f.write(f.cut(f.row(kudu.Upsert, 1, "new")))
	link.Heal()
	old.finish()
	f.holds(`id=1, name="new"`)
}

func TestStreamMadeAgainAndOtherPartitionsShareNoIDs(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kudutest.Shared(t), hashed(tableOf(idColumn), 2))
	w := f.next.Writer
	for i, id := range []FlushID{{w, 1, 1, 0}, {w, 2, 1, 0}, {w, 1, 1, 1}, {w + 1, 1, 1, 0}, {w, 1, 2, 0}} {
		flush := f.cut()
		flush.ID = id
		for key := range 20 {
			flush.Rows = append(flush.Rows, f.insert(100*i+key))
		}
		f.write(flush)
	}
	if f.count() != 100 {
		t.Errorf("%d rows, want 100", f.count())
	}
}

func TestRowsOfADiscardedAnswerAreUnconfirmed(t *testing.T) {
	t.Parallel()
	cluster := kudutest.Start(t, kudutest.Options{Fast: true, TabletServerFlags: forgetful(100*time.Millisecond, time.Hour)})
	f := newFixture(t, cluster, tableOf(idColumn, nameColumn))
	flush := f.mixed()
	f.write(flush, mixedFailures...)
	f.repeatUntilForgotten(flush).finish("0 unconfirmed", "1 unconfirmed", "2 unconfirmed", "3 unconfirmed", "4 missing_column id")
	f.holds(mixedRows...)
}

// repeatUntilForgotten returns the first repeat with an unconfirmed row. Each repeat renews Kudu's memory, so the
// pauses grow until one outlasts it.
func (f *fixture) repeatUntilForgotten(flush Flush) *recorder {
	for pause := 500 * time.Millisecond; pause < testDeadline; pause *= 2 {
		time.Sleep(pause)
		r := f.start(resent(flush), nil)
		f.must(r.wait())
		if slices.ContainsFunc(r.failures(), func(failure Failure) bool { return failure.Code == "unconfirmed" }) {
			r.done <- nil
			return r
		}
	}
	f.t.Fatal("Kudu never forgot the flush")
	return nil
}

func TestForgottenFlushKeepsItsSuccessesAndDoubtsItsConflicts(t *testing.T) {
	t.Parallel()
	cluster := kudutest.Start(t, kudutest.Options{Fast: true, TabletServerFlags: forgetful(100*time.Millisecond, 101*time.Millisecond)})
	f := newFixture(t, cluster, tableOf(idColumn, nameColumn))
	flush := f.mixed()
	f.write(flush, mixedFailures...)
	f.repeatUntilForgotten(flush).finish("0 unconfirmed", "1 unconfirmed", "2 unconfirmed", "4 missing_column id")
	f.holds(mixedRows...)
}

func TestKuduDownStallsWithTheReasonAndLeavesVerdictsCertain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kudutest.Start(t, kudutest.Options{Fast: true}), tableOf(idColumn, nameColumn))
	flush := f.mixed()
	for _, server := range f.cluster.Servers() {
		f.must(server.Kill())
	}
	f.takeOver()
	r := f.start(flush, nil)
	r.awaitStall("connection refused")
	f.must(f.cluster.Masters()[0].Start(t.Context()))
	if settled := r.settledAhead(); slices.Contains(settled, 0) {
		t.Errorf("rows %v were settled without a tablet server", settled)
	}
	f.must(f.cluster.TabletServers()[0].Start(t.Context()))
	r.finish(mixedFailures...)
	f.holds(mixedRows...)
}

func TestHealthyTabletsAreSettledWhileOneHangs(t *testing.T) {
	t.Parallel()
	spec := hashed(tableOf(idColumn), 8)
	spec.Replicas = 1
	f := newFixture(t, kudutest.Start(t, kudutest.Options{Fast: true, TabletServers: 2}), spec)
	var rows []Row
	var want []string
	for i := range 100 {
		rows = append(rows, f.insert(i), f.insert(i))
		want = append(want, fmt.Sprint(2*i+1, " already_present"))
	}
	hung := f.cluster.TabletServers()[0]
	f.must(hung.Pause())
	r := f.start(f.cut(rows...), nil)
	r.awaitStall("no answer")
	eventually(t, "verdicts from the healthy server", func() bool { return len(r.settledAhead()) > 0 })
	if len(r.settledAhead()) == len(rows) {
		t.Error("rows of the paused server were settled")
	}
	f.must(hung.Resume())
	r.finish(want...)
	if f.count() != 100 {
		t.Errorf("%d rows, want 100", f.count())
	}
}

func TestNoRowIsRepeatedOrMisjudgedWhileTabletServersDie(t *testing.T) {
	t.Parallel()
	cluster := kudutest.Start(t, kudutest.Options{Fast: true, TabletServers: 3})
	spec := hashed(tableOf(idColumn), 3)
	spec.Replicas = 3
	f := newFixture(t, cluster, spec)
	written := 0
	for _, server := range cluster.TabletServers() {
		var rows []Row
		for range 3000 {
			rows, written = append(rows, f.insert(written)), written+1
		}
		flush := f.cut(rows...)
		r := f.start(flush, nil)
		eventually(t, "requests to leave", func() bool {
			r.mu.Lock()
			defer r.mu.Unlock()
			return r.verified > 0
		})
		f.must(server.Kill())
		r.finish()
		f.takeOver()
		f.write(resent(flush))
		f.must(server.Start(t.Context()))
	}
	if f.count() != written {
		t.Errorf("%d rows, want %d", f.count(), written)
	}
}

func TestFlushMovesOnFromAPausedLeader(t *testing.T) {
	t.Parallel()
	cluster := kudutest.Start(t, kudutest.Options{Fast: true, TabletServers: 3})
	spec := hashed(tableOf(idColumn), 9)
	spec.Replicas = 3
	f := newFixture(t, cluster, spec)
	rows := func(from int) (list []Row) {
		for id := from; id < from+100; id++ {
			list = append(list, f.insert(id))
		}
		return list
	}
	f.write(f.cut(rows(0)...))
	paused := cluster.TabletServers()[0]
	f.must(paused.Pause())
	connected := f.start(f.cut(rows(100)...), nil)
	f.takeOver()
	f.next.Partition++
	f.write(f.cut(rows(200)...))
	connected.finish()
	f.must(paused.Resume())
	if f.count() != 300 {
		t.Errorf("%d rows, want 300", f.count())
	}
}
