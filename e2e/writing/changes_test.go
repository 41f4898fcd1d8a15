package writing_test

import (
	"encoding/binary"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func TestAWriteWhoseStreamIsDeletedIsNotCalledWritten(t *testing.T) {
	s := shared(t).stream(manual)
	replies := make(chan answer, 1)
	go func() {
		defer close(replies)
		replies <- s.write(people(0, 1))
	}()
	s.await(func(status api.StreamStatus) bool { return status.Totals.Queued == 1 })
	s.call(http.MethodDelete, s.path+"?force=true", "").is(http.StatusNoContent)
	reply, answered := <-replies
	switch {
	case !answered:
	case reply.Status == http.StatusAccepted: // the owner had given a first receipt by then
		reply.queued(1)
	default:
		reply.refused(http.StatusServiceUnavailable, "was deleted")
	}
	s.holds()
}

func TestARetryThatSplitsAnotherWayGetsNoReceipt(t *testing.T) {
	const settings = `"operation": "upsert", "unknown_fields": "ignore", "columns": {"id": %q}`
	s := shared(t).stream(fmt.Sprintf(settings, "same"))
	var body strings.Builder
	for n := range 40 {
		fmt.Fprintf(&body, `{"same": 1, "own": %d, "name": "p"}`+"\n", n)
	}
	s.write(body.String(), keyHeader, "k").written(40)
	s.put(fmt.Sprintf(settings, "same") + `, "ignore_nulls": true`).is(http.StatusOK)
	s.write(body.String(), keyHeader, "k").written(40)
	s.put(fmt.Sprintf(settings, "own")).is(http.StatusOK)
	s.write(body.String(), keyHeader, "k").refused(http.StatusConflict, "other keys")
}

func TestRowsForARangeThatWasMadeAgainReachItsNewTablets(t *testing.T) {
	t.Parallel()
	cluster := kudutest.Start(t, kudutest.Options{Fast: true, TabletServerFlags: []string{"--delete_tablet_inject_latency_ms=300"}})
	hundred := kudu.Range{Upper: [][]byte{binary.LittleEndian.AppendUint64(nil, 100)}}
	s := newSite(t, gatewaytest.Start(t, cluster, 1).Nodes()[0], cluster).streamOn(kudu.TableSpec{
		Name: kudutest.TableName(t), Columns: []kudu.Column{idColumn, nameColumn, ageColumn},
		Hash: []kudu.HashRule{{Columns: []string{"id"}, Buckets: 8}}, RangeColumns: []string{"id"}, Ranges: []kudu.Range{hundred},
	}, "")
	s.write(people(0, 50)).written(50)
	s.alter(kudu.DropRange(hundred), kudu.AddRange(hundred))
	s.write(people(50, 100)).written(50)
	s.holds(peopleRows(50, 100)...)
	s.alter(kudu.DropRange(hundred))
	s.write(people(0, 2)).failed(0, "0 no_tablet", "1 no_tablet")
}
