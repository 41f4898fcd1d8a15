package kudu_test

import (
	"context"
	"errors"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func numbered(table *kudu.Table, sequence int64) kudu.SendOptions {
	return kudu.SendOptions{ID: kudu.RequestID{Client: table.ID(), Sequence: sequence}}
}

func (f *fixture) send(batch *kudu.Batch, options kudu.SendOptions) []string {
	f.t.Helper()
	rowErrors, err := batch.Send(f.ctx, options)
	check(f.t, err)
	return verdicts(rowErrors)
}

func (f *fixture) recalls(batch *kudu.Batch, options kudu.SendOptions, wantRemembered bool, want ...string) {
	f.t.Helper()
	rowErrors, remembered, err := batch.Recall(f.ctx, options)
	check(f.t, err)
	same(f.t, remembered, wantRemembered)
	same(f.t, verdicts(rowErrors), want)
}

// withDuplicate is a batch whose verdicts differ if it is applied twice.
func (f *fixture) withDuplicate(table *kudu.Table) *kudu.Batch {
	return f.batch(table, row(table, kudu.Insert, 1, "first"), row(table, kudu.Insert, 1, "second"))
}

const (
	duplicateVerdict = "1 already_present"
	firstRow         = `(int64 id=1, string note="first")`
)

func TestARepeatedIDGetsTheFirstResponse(t *testing.T) {
	f := onShared(t)
	table := f.create(notes(1))
	batch, id := f.withDuplicate(table), numbered(table, 0)
	f.recalls(batch, id, false)
	f.recalls(batch, id, false)
	f.holds(table)

	same(t, f.send(batch, id), []string{duplicateVerdict})
	same(t, f.send(batch, id), []string{duplicateVerdict})
	other := onShared(t)
	other.recalls(other.withDuplicate(other.reopen(table)), id, true, duplicateVerdict)
	same(t, f.send(batch, kudu.SendOptions{}), []string{"0 already_present", duplicateVerdict})
	f.holds(table, firstRow)
}

func TestAnIDBelowALaterOneIsStale(t *testing.T) {
	f := onShared(t)
	table := f.create(notes(1))
	batch := f.batch(table, row(table, kudu.Upsert, 1, "old"))
	f.send(batch, numbered(table, 1))
	f.send(f.batch(table, row(table, kudu.Upsert, 1, "new")), numbered(table, 2))

	_, err := batch.Send(f.ctx, numbered(table, 1))
	failsWith(t, err, kudu.ErrStaleRequest)
	same(t, kudu.MayHaveWritten(err), true)
	_, _, err = batch.Recall(f.ctx, numbered(table, 1))
	failsWith(t, err, kudu.ErrStaleRequest)
	f.holds(table, `(int64 id=1, string note="new")`)
}

func TestAnExpiredResponseIsStale(t *testing.T) {
	t.Parallel()
	flags := []string{"--remember_responses_ttl_ms=1", "--result_tracker_gc_interval_ms=5"}
	f := onOwn(t, kudutest.Options{TabletServerFlags: flags}, kudu.Config{})
	table := f.create(notes(1))
	batch := f.withDuplicate(table)
	f.send(batch, numbered(table, 1))
	var err error
	f.await("the response expires", func() bool {
		var remembered bool
		_, remembered, err = batch.Recall(f.ctx, numbered(table, 1))
		return !remembered
	})
	failsWith(t, err, kudu.ErrStaleRequest)
}

func TestRecallWorksAfterTheSchemaHasChanged(t *testing.T) {
	f := onShared(t)
	table := f.create(notes(1))
	batch := f.withDuplicate(table)
	f.send(batch, numbered(table, 1))
	check(t, f.client.AlterTable(f.ctx, table.Name(), kudu.DropColumn("note")))
	f.recalls(batch, numbered(table, 1), true, duplicateVerdict)
	f.recalls(batch, numbered(table, 2), false)
}

func TestBeforeAttemptCanStopAWrite(t *testing.T) {
	f := onShared(t)
	table := f.create(notes(1))
	deposed := errors.New("deposed")
	_, err := f.withDuplicate(table).Send(f.ctx, kudu.SendOptions{BeforeAttempt: func(context.Context) error { return deposed }})
	failsWith(t, err, deposed)
	same(t, kudu.MayHaveWritten(err), false)
	f.holds(table)
}

func TestMisuseOfABatchIsRefused(t *testing.T) {
	f := onShared(t)
	table := f.create(notes(1))
	f.send(f.withDuplicate(table), numbered(table, 1))
	batcher := table.NewBatcher()
	mentions(t, batcher.Add(f.ctx, kudu.Row{1, 2}, 0), "another schema")
	check(t, batcher.Add(f.ctx, row(table, kudu.Insert, 2), 0))
	batch := batcher.Batches()[0]

	_, err := batch.Send(f.ctx, numbered(table, 1))
	mentions(t, err, "used for other rows")
	_, err = batch.Send(f.ctx, numbered(table, -1))
	mentions(t, err, "not negative")
	_, _, err = batch.Recall(f.ctx, kudu.SendOptions{})
	mentions(t, err, "needs a request id")
	batcher.Release()
	_, err = batch.Send(f.ctx, kudu.SendOptions{})
	mentions(t, err, "released")
	f.holds(table, firstRow)
}
