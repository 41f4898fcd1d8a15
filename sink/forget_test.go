package sink

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/local/localkudu"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// forgetEarly has Kudu, at its default memory, lose all that it knows of the table's writes. Its last column must be text.
func (f *fixture) forgetEarly() {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), testDeadline)
	defer cancel()
	f.must(f.cluster.CollectLogs(ctx, func() (err error) {
		schema, noise := f.table.Schema(), make([]byte, 60<<10)
		row := kudu.NewRowBuilder(schema)
		for written := 0; written < 2*localkudu.SegmentBytes && err == nil; written += len(noise) {
			for column := range schema.KeyCount() {
				f.must(row.SetInt(column, 1000))
			}
			_, _ = rand.Read(noise)
			f.must(row.SetCell(len(schema.Columns())-1, noise))
			_, err = f.table.Write(ctx, []kudu.Row{row.AppendRow(nil, kudu.Update)})
		}
		return err
	}, f.name))
	server := f.cluster.TabletServers()[0]
	f.must(server.Kill())
	f.must(server.Start(ctx))
}

var noiseColumn = kudu.Column{Name: "noise", Type: kudu.Binary, Nullable: true}

func autoIncrementing(t *testing.T, cluster *kudutest.Cluster) (f *fixture, supported bool) {
	f = withoutTable(t, cluster)
	return f, kudutest.Supported(t, cluster, "1.17.0", "auto-increment", f.tryCreate(tableOf(idColumn, autoColumn, noiseColumn)))
}

// after makes the flush that follows one which has been written.
func (f *fixture) after(r *recorder, rows ...Row) Flush {
	flush := f.cut(rows...)
	flush.Reached = map[string]uint64{}
	for _, tablet := range r.verdicts[len(r.verdicts)-1].Reached {
		flush.Reached[tablet] = r.flush.ID.Number
	}
	return flush
}

func TestRowsThatKuduForgotEarlyAreUnconfirmedWhereTheyMayBeDoubled(t *testing.T) {
	t.Parallel()
	f, supported := autoIncrementing(t, kudutest.Start(t, kudutest.Options{Fast: true}))
	if !supported {
		return
	}
	first := f.write(f.after(f.write(f.cut(f.insert(1))), f.insert(2), f.row(kudu.Update, 1, 1, "a")))
	f.forgetEarly()
	f.takeOver()
	second := f.write(first.logged(), "0 unconfirmed")
	if message := second.failures()[0].Message; !strings.Contains(message, "perhaps twice") || f.count() != 3 {
		t.Errorf("the table has %d rows, and the message is: %s", f.count(), message)
	}
	// Kudu now remembers the repeat, and only the log says that it was one.
	f.takeOver()
	f.write(second.logged(), "0 unconfirmed")
}

func TestARowThatMetItselfAfterKuduForgotEarlyIsUnconfirmedUnderEveryOwner(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kudutest.Start(t, kudutest.Options{Fast: true}), tableOf(idColumn, noiseColumn))
	f.write(f.cut(f.insert(1)))
	r := f.write(f.cut(f.insert(2), f.row(kudu.Upsert, 3)))
	f.forgetEarly()
	// A question must not make Kudu look as if it knew the writer.
	r = f.start(r.logged(), func() func() error {
		asked := false
		return func() error {
			if asked {
				return context.Canceled
			}
			asked = true
			return nil
		}
	}())
	r.awaitStall("cannot confirm")
	_ = r.stop()
	flush := *r.flush
	for range 2 {
		f.takeOver()
		flush = f.write(flush, "0 unconfirmed").logged()
	}
}

func TestAFlushThatNeverArrivedKeepsItsVerdictsCertain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kudutest.Shared(t), tableOf(idColumn))
	f.write(f.cut(f.insert(1)))
	f.takeOver()
	f.write(resent(f.cut(f.insert(1), f.insert(2))), "0 already_present")
	// Kudu knows no write of this writer's, so it may have forgotten this one.
	f.next.Writer++
	f.write(resent(f.cut(f.insert(1), f.insert(3))), "0 unconfirmed")
}

// Kudu's memory of an older write proves nothing: the replica may have been elsewhere since.
func TestOnlyTheWriteBeforeVouchesForAFlush(t *testing.T) {
	t.Parallel()
	f, supported := autoIncrementing(t, kudutest.Shared(t))
	if !supported {
		return
	}
	r := f.write(f.cut(f.insert(1)))
	r.flush.ID = f.nextID() // as if the next had been written on another server
	f.write(resent(f.after(r, f.insert(2))), "0 unconfirmed")
}

func TestAnOrdinaryFailoverLeavesAutoIncrementingRowsWritten(t *testing.T) {
	t.Parallel()
	f, supported := autoIncrementing(t, kudutest.Shared(t))
	if !supported {
		return
	}
	// The owner dies before its first write, between its introduction and its rows, after them, and before a later flush.
	f.write(resent(f.cut(f.insert(1))))
	f.next.Writer++
	attempts := 0
	r := f.start(f.cut(f.insert(2)), func() error {
		if attempts++; attempts > 1 {
			return context.Canceled
		}
		return nil
	})
	r.awaitStall("cannot confirm")
	if _ = r.stop(); len(r.marks) != 1 || f.count() != 1 {
		t.Fatalf("the marks are %+v, with %d rows written", r.marks, f.count())
	}
	r = f.write(f.write(r.logged()).logged())
	f.nextID() // a flush without rows for this tablet
	late := resent(f.after(r, f.insert(3)))
	late.CutAt = time.Now().Add(-2 * time.Hour)
	if f.write(late); f.count() != 3 {
		t.Errorf("%d rows, want 3", f.count())
	}
}

func TestAFlushOfVersion1IsInDoubtPastKudusMemory(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kudutest.Shared(t), tableOf(idColumn))
	flush := f.cut(f.insert(1), f.insert(1))
	flush.Marked = false
	f.write(flush, "1 already_present")
	f.write(resent(flush), "1 already_present")
	flush.CutAt = time.Now().Add(-2 * time.Hour)
	f.write(resent(flush), "1 unconfirmed")
}
