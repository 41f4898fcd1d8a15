package order

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

const singleNode = `"routing": {"strategy": "single_node"}`

var kibibyte = fmt.Sprintf(`{"g": %q}`+"\n", strings.Repeat("g", 1000))

// With 64 MiB, a partition has 8 MiB, refuses from 6 MiB on, and gives each stream's queue 4 MiB.
// Three streams of 3 MiB reach neither their batch_size nor their own budget.
func TestManualStreamsThatFillAPartitionTogetherAreFlushed(t *testing.T) {
	const perRequest, roundsThatFit, rounds = 256, 7, 12
	t.Parallel()
	servers := kudutest.Shared(t)
	s := site{gatewaytest.Start(t, servers, 1, "--max-memory", "64MiB").Client(), servers}
	var streams [3]*fixture
	for i := range streams {
		streams[i] = s.stream(t, `"flush": {"mode": "MANUAL_FLUSH"}`, singleNode)
	}
	send := func(rounds int) {
		for range rounds {
			for _, f := range streams {
				f.post(client.Batch{Body: []byte(strings.Repeat(kibibyte, perRequest))}, http.StatusAccepted)
			}
		}
	}

	send(roundsThatFit)
	for _, f := range streams {
		equal(t, f.status().Totals, verdict.Counts{Received: roundsThatFit * perRequest, Queued: roundsThatFit * perRequest})
	}
	send(rounds - roundsThatFit)
	for _, f := range streams {
		eventually(t, true, func() bool { return f.status().Totals.Written >= roundsThatFit*perRequest })
		must(f.gateway.Flush(t.Context(), f.name, 0))(t)
		equal(t, len(f.rows()), rounds*perRequest)
	}
}

func TestNothingTimesOutWhileOtherStreamsKeepTheAwaitedRecordOut(t *testing.T) {
	t.Parallel()
	servers := kudutest.Shared(t)
	s := site{gatewaytest.Start(t, servers, 1, "--max-memory", "64MiB").Client(), servers}
	table := uniqueTable
	table.RangeColumns, table.Ranges = []string{"n"}, []kudu.Range{span(10, 20)}
	f := s.streamOn(t, table, ordered(briefWait), background, singleNode, `"on_no_tablet": "wait"`)
	must(f.gateway.Pause(t.Context(), f.name))(t)
	f.leave("A1 A3")
	for range 2 {
		filler := s.stream(t, background, singleNode)
		must(f.gateway.Pause(t.Context(), filler.name))(t)
		filler.post(client.Batch{Body: []byte(strings.Repeat(kibibyte, 3300))}, http.StatusAccepted)
	}
	must(f.gateway.Resume(t.Context(), f.name))(t)
	f.awaitStall("waiting for a range partition")
	_, err := f.gateway.SendOnce(t.Context(), f.name, records("A2"))
	refused(t, err, http.StatusServiceUnavailable, "--max-memory")

	// A stream without a queue is let in, and shows that the time is up.
	running := s.stream(t, ordered(briefWait), background, singleNode)
	equal(t, running.final(running.leave("A3")).Overtook, 1)
	equal(t, f.status().Totals, verdict.Counts{Received: 2, Queued: 1, Waiting: 1})
}
