package cluster_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
)

func TestRolesFailOverAndDoNotMoveBack(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]struct {
		begin func(*node) error
		end   func(*node) error
	}{
		"killed": {(*node).Kill, (*node).Launch},
		"paused": {(*node).Pause, (*node).Resume},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nodes := found(t, 3).Nodes()
			old, survivors := nodes[0], nodes[1:]
			l := newLedger(t, old)
			l.write(nodes...)
			giveBothRoles(t, old)

			must(t, fault.begin(old))
			l.write(survivors...) // the first is sent before any election, and is held through it
			await(t, survivors[0], "new leaders", func(c api.Cluster) bool { return c.Quorum })
			says(t, succeed(t, survivors[0], "status"), "n1 unreachable - -")

			l.during(survivors, func() {
				must(t, fault.end(old))
				back := await(t, survivors[0], "n1 to get a partition", func(c api.Cluster) bool { return c.Quorum && len(member(c, old.ID).Owns) > 0 })
				if back.Primary == old.ID || back.Coordinator == old.ID {
					t.Errorf("the primary is %s and the coordinator %s", back.Primary, back.Coordinator)
				}
			})
			l.write(old)
			l.check(old)
		})
	}
}

func TestTransferMovesEachRoleUnderLoad(t *testing.T) {
	t.Parallel()
	nodes := found(t, 3).Nodes()
	l := newLedger(t, nodes[0])
	l.during(nodes, func() {
		for _, role := range []struct {
			words  []string
			holder func(api.Cluster) string
		}{
			{[]string{"transfer", "primary"}, func(c api.Cluster) string { return c.Primary }},
			{[]string{"transfer", "coordinator"}, func(c api.Cluster) string { return c.Coordinator }},
			{[]string{"transfer", "partition", "2"}, func(c api.Cluster) string { return c.Partitions[2].Owner }},
		} {
			for _, to := range []string{"n2", "n3", "n3"} {
				says(t, succeed(t, nodes[0], append(role.words, "--to", to)...), "to "+to)
				if holder := role.holder(status(t, nodes[0])); holder != to {
					t.Errorf("%v --to %s left it with %q", role.words, to, holder)
				}
			}
			succeed(t, nodes[1], role.words...)
			if holder := role.holder(status(t, nodes[1])); holder == "n3" || holder == "" {
				t.Errorf("%v left it with %q", role.words, holder)
			}
		}
	})
	l.check(nodes[2])
}

func TestDrainedNodeLeadsNothingAndStillTakesRequests(t *testing.T) {
	t.Parallel()
	nodes := found(t, 3).Nodes()
	drained, asked := nodes[0], nodes[1]
	giveBothRoles(t, drained)
	l := newLedger(t, drained)
	l.during(nodes, func() {
		says(t, succeed(t, asked, "drain", "n1"), "n1 drained - - -")
		says(t, refused(t, asked, "transfer", "primary", "--to", "n1"), "gateway cluster undrain n1")
		says(t, succeed(t, asked, "drain", "n2"), "n3 up yes yes 0,1,2,3")
		says(t, refused(t, asked, "drain", "n3"), "no other node can take over")
		succeed(t, asked, "undrain", "n2")
	})
	l.during(nodes[1:], func() {
		must(t, drained.Stop(t.Context()))
		startReady(t, drained)
		await(t, asked, "the drain to outlast a restart", func(c api.Cluster) bool { return member(c, "n1").State == api.NodeDrained })
	})
	l.during(nodes, func() {
		says(t, succeed(t, drained, "undrain", "n1"), "n1 up")
		await(t, asked, "n1 to get a partition", func(c api.Cluster) bool { return len(member(c, "n1").Owns) > 0 })
	})
	l.check(drained)
}

func TestRollingRestartHandsOverBeforeEachExit(t *testing.T) {
	t.Parallel()
	nodes := found(t, 3).Nodes()
	l := newLedger(t, nodes[0])
	for _, n := range nodes {
		others := without(nodes, n)
		l.during(others, func() {
			giveBothRoles(t, n)
			must(t, n.Stop(t.Context()))
			// An election after the exit would take a second of silence first.
			if seen := status(t, others[0]); slices.Contains([]string{"", n.ID}, seen.Primary) || slices.Contains([]string{"", n.ID}, seen.Coordinator) {
				t.Errorf("when %s had exited, the primary was %q and the coordinator %q", n.ID, seen.Primary, seen.Coordinator)
			}
			startReady(t, n)
		})
	}
	l.check(nodes[0])
}

func TestRoutesAnswerWithTheClusterOrTheReason(t *testing.T) {
	t.Parallel()
	nodes := found(t, 3).Nodes()
	call := func(method, path, body string) gatewaytest.Reply {
		return gatewaytest.Do(t, gatewaytest.Request{
			Method: method, URL: nodes[0].URL + "/v1/cluster/" + path, Body: []byte(body), Header: map[string]string{"Content-Type": "application/json"},
		})
	}
	moved := gatewaytest.Parse[api.Cluster](t, call(http.MethodPost, "transfer", `{"role": "primary", "to": "n2"}`), http.StatusOK)
	if moved.Primary != "n2" || !member(moved, "n2").Primary {
		t.Errorf("the answer names %q as the primary", moved.Primary)
	}
	must(t, nodes[2].Stop(t.Context()))
	for _, c := range []struct {
		method, path, body string
		status             int
		detail             string
	}{
		{http.MethodPost, "transfer", `{"role": "leader"}`, http.StatusBadRequest, `"leader"`},
		{http.MethodPost, "transfer", `{"role": "primary", "node": "n1"}`, http.StatusBadRequest, "node"},
		{http.MethodPost, "transfer", `{"role": "partition", "partition": 4}`, http.StatusBadRequest, "from 0 to 3"},
		{http.MethodPost, "transfer", `{"role": "primary", "to": "n9"}`, http.StatusNotFound, `"n9"`},
		{http.MethodPost, "transfer", `{"role": "primary", "to": "n3"}`, http.StatusConflict, "n3 is down"},
		{http.MethodPost, "nodes/n9/drain", "", http.StatusNotFound, `"n9"`},
		{http.MethodDelete, "nodes/n2", "", http.StatusConflict, "while n3 cannot be reached"},
	} {
		problem := gatewaytest.Parse[api.Problem](t, call(c.method, c.path, c.body), c.status)
		t.Log(problem.Detail)
		says(t, problem.Detail, c.detail)
	}
}
