package main_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

func (u *user) awaitCluster(what string, holds func(api.Cluster) bool) (status api.Cluster) {
	u.Helper()
	u.eventually(what, func() bool {
		status = parse[api.Cluster](u, u.ok("cluster", "status", "--json"))
		return holds(status)
	})
	return status
}

func stateOf(cluster api.Cluster, id string) string {
	if i := slices.IndexFunc(cluster.Nodes, func(n api.Node) bool { return n.ID == id }); i >= 0 {
		return cluster.Nodes[i].State
	}
	return "absent"
}

func TestRolesAreTransferredAndNodesDrainedAndRemoved(t *testing.T) {
	u := gateway(t, gatewaytest.Start(t, kudutest.Shared(t), 3).URLs()...)
	before := u.awaitCluster("there is a quorum", func(c api.Cluster) bool { return c.Quorum })
	u.sees(u.ok("cluster", "status"), "Node State Primary Coordinator Owns Lag", before.Primary+" up yes ", "Partition Owner Replicas Lag")
	u.sees(u.ok("cluster", "doctor"), "healthy")

	if after := parse[api.Cluster](u, u.ok("cluster", "transfer", "primary", "--json")); after.Primary == before.Primary {
		t.Errorf("%s is still the primary", after.Primary)
	}
	printed := u.ok("cluster", "transfer", "coordinator")
	u.sees(printed, "Transferred coordinator to "+parse[api.Cluster](u, u.ok("cluster", "status", "--json")).Coordinator+".")
	u.ok("cluster", "transfer", "primary", "--to", "n3")
	u.ok("cluster", "transfer", "coordinator", "--to", "n3")
	u.sees(u.ok("cluster", "transfer", "partition", "2", "--to", "n3"), "Transferred partition 2 to n3.", "n3 up yes yes", "\n2 n3 ")
	u.fails("n9", "cluster", "transfer", "primary", "--to", "n9")

	u.sees(u.ok("cluster", "drain", "n3"), "n3 drained - - - ")
	u.sees(u.ok("cluster", "undrain", "n3"), "n3 up ")
	u.sees(u.ok("cluster", "remove", "n3"), "Removed n3.")
	u.awaitCluster("n3 is gone", func(c api.Cluster) bool { return c.Quorum && stateOf(c, "n3") == "absent" })
}

func TestTheDoctorAndRecoverBringBackALostMajority(t *testing.T) {
	nodes := gatewaytest.Start(t, kudutest.Shared(t), 3)
	survivor := nodes.Node("n1")
	u := gateway(t, survivor.URL)
	u.setUp("flush: {mode: MANUAL_FLUSH}\nrouting: {strategy: single_node}", "id:INT64")
	u.ok("cluster", "transfer", "primary", "--to", "n1")
	u.ok("load", u.name, u.file("a.csv", "id\n1\n2\n"), "--wait", "0")
	for _, node := range nodes.Nodes()[1:] {
		if err := node.Kill(); err != nil {
			t.Fatal(err)
		}
	}
	u.awaitCluster("the quorum is lost", func(c api.Cluster) bool { return !c.Quorum && stateOf(c, "n2") == api.NodeUnreachable })
	u.sees(u.ok("cluster", "status"), "n2 unreachable", "sees no quorum")
	u.sees(u.fails("needs attention", "cluster", "doctor"), "ERROR: lost_majority", "cluster recover")

	command := []string{"cluster", "recover", "--data-dir", survivor.DataDir}
	u.fails("in use", command...)
	if err := survivor.Stop(t.Context()); err != nil {
		t.Fatal(err)
	}
	u.sees(u.fails("nothing has been changed", command...), "Members dropped: n2, n3", "What may be lost:")
	if printed := u.ok(append(command, "--yes")...); strings.Index(printed, "Recovered.") < strings.Index(printed, "What may be lost:") {
		t.Errorf("the warning does not come first:\n%s", printed)
	}
	if err := survivor.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	u.awaitCluster("n1 stands alone", func(c api.Cluster) bool { return c.Quorum && len(c.Nodes) == 1 })
	u.ok("stream", "flush", u.name)
	u.kuduHas("(int64 id=1)", "(int64 id=2)")
}
