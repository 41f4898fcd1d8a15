//go:build system

package console_test

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
)

// The records go in at n1 and spread over all partitions, and n3's page must count every one.
func testCharts(t *testing.T, cluster *gatewaytest.Cluster) {
	gateway := cluster.Node("n1").Client()
	putStream(t, gateway, "charted", `, "flush": {"mode": "MANUAL_FLUSH"}`)
	id := must(gateway.Stream(t.Context(), "charted")).Status.ID
	b := openStream(t, cluster, "charted")
	b.see(card("Queue depth")+" .reading", "0 records")
	send(t, gateway, "charted", records(0, 750, ""))
	b.see(card("Queue depth")+" .reading", "750 records")
	b.press("Flush charted")
	b.see(".figures div", "Written", "750")

	const points = `(await import("./console/live.js")).history.points(id)`
	area := evaluate[float64](b, `async (id) => `+points+`.reduce((sum, point, at, all) =>
		sum + (at && point.written * (point.time - all[at - 1].time) / 1000), 0)`, id)
	if math.Round(area) != 750 {
		t.Errorf("the area under the throughput line is %v records, want 750", area)
	}
	// An election blanks the latency, and one may still follow the drain before.
	next := 750
	gatewaytest.Eventually(t, func() error {
		send(t, gateway, "charted", records(next, 1, ""))
		must(gateway.Flush(t.Context(), "charted", gatewaytest.Patience))
		next++
		return b.check(`(card) => document.querySelector(card + " path.line").getAttribute("d")`, card("Latency"))
	})
}

func TestRatesLeaveGapsWhereTotalsCannotBeCompared(t *testing.T) {
	b := openConsole(t, gatewaytest.Shared(t), "")
	got := evaluate[[]string](b, `async () => {
		const history = new (await import("./console/history.js")).History();
		const note = (second, term, id, written, flushes, seconds, silent) => {
			const records = { written, failed: 0, skipped: 0, unconfirmed: 0, queued: 7, waiting: 0 };
			history.noteCluster({ partitions: [{ owner: "n1", term }] }, second * 1000);
			history.noteStreams([{ status: { id, records, flushes, flush_seconds: seconds, unreachable_partitions: silent } }], second * 1000);
		};
		note(0, 1, "a", 100, 10, 1);
		note(2, 1, "a", 300, 14, 2);
		note(3, 1, "a", 300, 14, 2);
		note(4, 2, "a", 350, 15, 9);
		note(5, 2, "a", 10, 1, 1, [0]);
		note(6, 2, "a", 500, 20, 10);
		note(7, 2, "b", 5, 1, 0.5);
		note(20, 2, "b", 9, 2, 1);
		return history.points().map((point) => [point.written, point.latencyMs, point.queued].map(String).join(" "));
	}`)
	want := []string{
		"null null 7",    // nothing to compare with
		"100 250 7",      // 200 records in 2 s, and 4 flushes in 1 s
		"0 null 7",       // no flushes
		"50 null 7",      // an election
		"null null null", // a partition is silent
		"null null 7",    // and its return is no burst
		"5 500 7",        // the stream was made again
		"null null null", // nothing was measured for 13 s
		"null null 7",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
