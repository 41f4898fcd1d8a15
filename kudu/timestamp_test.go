package kudu_test

import (
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func TestAWriteIsStampedAfterEarlierOnesOnOtherServers(t *testing.T) {
	t.Parallel()
	f := onOwn(t, kudutest.Options{}, kudu.Config{})
	table := f.create(notes(1))
	const logicalBits = 12
	aheadBy := func(d time.Duration) uint64 { return uint64(time.Now().Add(d).UnixMicro()) << logicalBits }

	// Kudu refuses to move its clock by more than 10 s. That must not stop writes.
	f.client.Observed().Store(aheadBy(time.Hour))
	batch, options := f.batch(table, row(table, kudu.Insert, 1)), kudu.SendOptions{ID: kudu.RequestID{Client: "c", Sequence: 1}}
	_, remembered, err := batch.Recall(f.ctx, options)
	check(t, err)
	same(t, remembered, false)
	rowErrors, err := batch.Send(f.ctx, options)
	check(t, err)
	same(t, len(rowErrors), 0)
	f.holds(table, "(int64 id=1, string note=NULL)")

	earlier := aheadBy(9 * time.Second)
	f.client.Observed().Store(earlier)
	f.writeAll(table, row(table, kudu.Insert, 2))
	if stamp := f.client.Observed().Load(); stamp <= earlier {
		t.Errorf("the write was not stamped after %d", earlier)
	}
}
