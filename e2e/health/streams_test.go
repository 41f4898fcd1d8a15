package health_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

func TestAGapIsHeld(t *testing.T) {
	i := onShared(t).start(`"enforce_order": {"group": "${job}", "order": "n", "on_timeout": "hold", "wait_timeout": "500ms"}`, api.Table{})
	i.send(`[{"job": "j", "n": 0, "id": 1}, {"job": "j", "n": 2, "id": 2}]`)
	found := i.shows(api.StreamStalled, api.SeverityError, api.FindingGap, "1 record is waiting", "hold")
	must(t, lacks("the groups", i.follow(found, "stream groups"), "\nj "))
	i.follow(found, "stream advance", "GROUP", "j")
	i.recovers(2)
}

func TestASourcesDirectoryIsGone(t *testing.T) {
	i := onShared(t)
	directory := filepath.Join(shared.sourceRoot, i.name)
	must(t, os.Mkdir(directory, 0o700))
	i.start(fmt.Sprintf(`"source": {"directory": %q, "every": "50ms", "min_age": 0}`, directory), api.Table{})
	must(t, os.Rename(directory, directory+".away"))
	i.shows(api.StreamStalled, api.SeverityError, api.FindingSourceHeld, directory)
	must(t, os.WriteFile(filepath.Join(directory+".away", "a.json"), []byte(`{"id": 1}`), 0o600))
	must(t, os.Rename(directory+".away", directory))
	i.recovers(1)
}

func TestOnlyAnAdminsPauseLeavesTheDoctorContent(t *testing.T) {
	i := onShared(t).start(`"on_error": "pause", "max_queue_bytes": "1KiB", "routing": {"strategy": "single_node"}`, api.Table{})
	i.send(`[{"id": 0}, {"id": 0}]`)
	i.follow(i.shows(api.StreamStalled, api.SeverityError, api.FindingHalted, "already_present"), "resume")
	i.recovers(1)

	i.run("gateway stream pause " + i.name)
	i.shows(api.StreamPaused, api.SeverityNote, api.FindingPaused)
	sent := 1 + i.fill(1)
	i.follow(i.shows(api.StreamRefusing, api.SeverityWarning, api.FindingQueueFull), "resume")
	i.recovers(sent)
}

// sendUntilFull sends the bodies that next makes until one is refused for that cause.
func (i *incident) sendUntilFull(cause string, next func(request int) string) {
	i.Helper()
	for request := range 500 {
		switch err := i.try(next(request)); {
		case err != nil && strings.Contains(err.Error(), cause):
			return
		case client.StatusOf(err) != http.StatusServiceUnavailable:
			must(i, err)
		}
	}
	i.Fatalf("nothing is refused at %+v", i.status())
}

// These take many bytes, so each has one node of its own.
func alone(t *testing.T, flags ...string) *incident {
	t.Parallel()
	return on(t, gatewaytest.Start(t, kudutest.Shared(t), 1, append(flags, "--partitions", "1")...))
}

func TestTheCountersAreFull(t *testing.T) {
	i := alone(t).start(`"sequence": {"column": "seq", "group": "${job}"}, "max_queue_bytes": "16MiB"`, api.Table{Columns: []api.Column{{Name: "seq", Type: "INT64"}}})
	const each = 2000
	requests := 0
	i.sendUntilFull("counters", func(request int) string {
		var body strings.Builder
		for id := request * each; id < (request+1)*each; id++ {
			fmt.Fprintf(&body, `{"id": %d, "job": "%0250d"}`, id, id)
		}
		requests = request
		return body.String()
	})
	i.follow(i.shows(api.StreamRefusing, api.SeverityError, api.FindingGroupsFull, "16MiB"), "forget", "24h", "0s")
	i.recovers(requests * each)
}

// A receipt stays in memory, with all its errors, while one of its records waits.
func TestTheReceiptsAreFull(t *testing.T) {
	i := alone(t).start(`"enforce_order": {"order": "n"}, "max_queue_bytes": "16MiB"`, api.Table{})
	i.sendUntilFull("receipts", func(request int) string {
		var body strings.Builder
		for record := range 2000 {
			fmt.Fprintf(&body, `{"n": "%0100d-"}`, record)
		}
		return body.String() + fmt.Sprintf(`{"n": %d, "id": %[1]d}`, request+1)
	})
	i.shows(api.StreamRefusing, api.SeverityError, api.FindingReceiptsFull, "16MiB")
}

func TestTheDiskIsTight(t *testing.T) {
	i := alone(t, "--max-disk", "64MiB").start(`"on_no_tablet": "wait"`, api.Table{
		Columns: []api.Column{{Name: "note", Type: "STRING"}}, RangeColumn: "id", Ranges: firstTen.Ranges,
	})
	// The state flickers at the limit, as the log is cut, so the producer keeps trying.
	note, id := strings.Repeat("x", 16<<10), 10
	gatewaytest.Eventually(t, func() error {
		i.sendUntilFull("--max-disk", func(int) string {
			var body strings.Builder
			for range 32 {
				id++
				fmt.Fprintf(&body, `{"id": %d, "note": %q}`, id, note)
			}
			return body.String()
		})
		doctor, _ := i.shell("gateway cluster doctor")
		if strings.Count(doctor, "low_disk") > 1 {
			t.Fatalf("the doctor repeats itself:\n%s", doctor)
		}
		return lacks("the doctor and the list", doctor+i.run("gateway stream list"), "ERROR: low_disk on n1", "refusing: low_disk, missing_range")
	})
}

func TestRejectedWritesAreCountedOnAllNodes(t *testing.T) {
	i := onShared(t).start("", api.Table{})
	post := func(node *gatewaytest.Node, stream, query string, want int) {
		reply := gatewaytest.Do(t, gatewaytest.Request{Method: http.MethodPost, URL: node.URL + "/v1/streams/" + stream + "/records" + query, Body: []byte(`{"id": `)})
		gatewaytest.Parse[api.Problem](t, reply, want)
	}
	nodes := i.cluster.Nodes()
	post(nodes[0], i.name, "?dry_run=true&wait=never", http.StatusBadRequest)
	post(nodes[0], i.name, "?wait=never", http.StatusBadRequest)
	i.recovers(0) // once is no pattern
	post(nodes[1], i.name, "?wait=never", http.StatusBadRequest)
	post(nodes[2], i.name, "?wait=last", http.StatusBadRequest)
	i.shows(api.StreamRefusing, api.SeverityError, api.FindingWritesRejected, "All writes", "400", `"last"`)
	must(t, lacks("show", i.run("gateway stream show "+i.name), "# Refused: 3 writes with a 4xx, 0 with a 503"))
	if got := strings.Count(i.metrics(), fmt.Sprintf(`gateway_refused_writes_total{status="4xx",stream=%q} 1`, i.name)); got != len(nodes) {
		t.Errorf("%d nodes count one refusal", got)
	}
	i.send(`{"id": 1}`)
	i.shows(api.StreamWarning, api.SeverityWarning, api.FindingWritesRejected, "Some writes")

	i.run("gateway stream delete " + i.name)
	for _, node := range nodes {
		post(node, i.name, "", http.StatusNotFound)
	}
	must(t, lacks("the doctor", i.run("gateway cluster doctor"), "WARNING: unknown_stream", i.name))
	must(t, lacks("the metrics", i.metrics(), `gateway_refused_writes_total{status="404",stream=""} 1`))
	i.put(i.name, "")
	if health := i.status().Health; health.Refused != (api.Refusals{}) || health.State != api.StreamRunning {
		t.Errorf("a new stream of the name has %+v", health)
	}
}
