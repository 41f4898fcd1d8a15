package order

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/localgateway/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/localkudu/kudutest"
)

// With 64 MiB, a partition has 8 MiB, refuses from 6 MiB on, and gives each stream's queue 4 MiB.
// Three streams of 3 MiB reach neither their batch_size nor their own budget.
func TestManualStreamsThatFillAPartitionTogetherAreFlushed(t *testing.T) {
	const perRequest, roundsThatFit, rounds = 256, 7, 12
	t.Parallel()
	servers := kudutest.Shared(t)
	s := site{gatewaytest.Start(t, servers, 1, "--max-memory", "64MiB").Client(), servers}
	var streams [3]*fixture
	for i := range streams {
		streams[i] = s.stream(t, `"flush": {"mode": "MANUAL_FLUSH"}`, `"routing": {"strategy": "single_node"}`)
	}
	kibibyte := fmt.Sprintf(`{"g": %q}`+"\n", strings.Repeat("g", 1000))
	send := func(rounds int) {
		for range rounds {
			for _, f := range streams {
				f.post(client.Batch{Body: []byte(strings.Repeat(kibibyte, perRequest))}, http.StatusAccepted)
			}
		}
	}

	send(roundsThatFit)
	for _, f := range streams {
		equal(t, f.status().Totals, api.Counts{Received: roundsThatFit * perRequest, Queued: roundsThatFit * perRequest})
	}
	send(rounds - roundsThatFit)
	for _, f := range streams {
		eventually(t, true, func() bool { return f.status().Totals.Written >= roundsThatFit*perRequest })
		must(f.gateway.Flush(t.Context(), f.name, 0))(t)
		equal(t, len(f.rows()), rounds*perRequest)
	}
}
