package cluster_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
)

func TestWithoutAMajorityStatusAndDoctorAnswerAndWritesAreRefused(t *testing.T) {
	t.Parallel()
	nodes := found(t, 3).Nodes()
	left, gone := nodes[0], nodes[1:]
	l := newLedger(t, left)
	l.write(nodes...)
	for _, n := range gone {
		must(t, n.Kill())
	}
	await(t, left, "the roles to lapse", func(c api.Cluster) bool { return c.Primary == "" && c.Coordinator == "" })
	says(t, succeed(t, left, "status"), "n1 up - -", "n2 unreachable", "n3 unreachable", "no quorum", "gateway cluster doctor")
	diagnosis := diagnose(t, left, api.FindingLostMajority)
	says(t, diagnosis, "without n2, n3", "gateway cluster recover --data-dir "+left.DataDir)
	if strings.Contains(diagnosis, "cluster remove") {
		t.Error("the doctor suggests a removal, which needs a majority")
	}
	if err := left.Client().Ready(t.Context()); client.StatusOf(err) != http.StatusServiceUnavailable {
		t.Errorf("/readyz gave %v", err)
	}

	unwritten := make(chan error, 1)
	go func() { unwritten <- l.send(left, l.batches+1) }()
	says(t, refused(t, left, "remove", "n2"), "gateway cluster doctor")
	err := <-unwritten
	if client.StatusOf(err) != http.StatusServiceUnavailable {
		t.Fatalf("a write gave %v", err)
	}
	t.Log(err)
	says(t, err.Error(), "without n2, n3", "gateway cluster doctor")

	startReady(t, gone[0])
	l.write(left) // with the key of the refused request
	l.check(gone[0])
}

func TestRecoverSaysWhatMayBeLostAndThenRebuildsTheCluster(t *testing.T) {
	t.Parallel()
	nodes := found(t, 3).Nodes()
	survivor, gone := nodes[1], without(nodes, nodes[1])
	l := newLedger(t, survivor)
	l.write(nodes...)
	// An owner holds all that its partition has acknowledged.
	for _, n := range gone {
		succeed(t, survivor, "drain", n.ID)
	}
	before := status(t, survivor)
	wipe(t, gone...)

	command := []string{"recover", "--data-dir", survivor.DataDir}
	says(t, refused(t, survivor, command...), "in use", "stop")
	must(t, survivor.Stop(t.Context()))
	says(t, refused(t, survivor, "recover", "--data-dir", gone[0].DataDir), "not a gateway's data directory")
	says(t, refused(t, survivor, command...), "Members dropped: n1, n3", "What may be lost", "nothing has been changed", "--yes")
	start(t, survivor)
	if seen := status(t, survivor); seen.ID != before.ID || seen.Quorum {
		t.Fatalf("without --yes the cluster became %+v", seen)
	}
	must(t, survivor.Stop(t.Context()))

	loss, steps, _ := strings.Cut(succeed(t, survivor, append(command, "--yes")...), "Recovered")
	says(t, loss, "What may be lost")
	says(t, steps, "Start n2 with its usual flags", "--join "+survivor.Advertise)
	startReady(t, survivor)
	l.write(survivor)
	l.during([]*node{survivor}, func() {
		gone[0].Peers, gone[0].Flags = nil, []string{"--join", survivor.Advertise}
		startReady(t, gone...) // the other keeps its --peers
		cured(t, nodes...)
	})
	l.write(nodes...)
	l.check(gone[0])
}

func TestRecoverTakesPartitionsThatTheSurvivorNeverHeldFromOthers(t *testing.T) {
	t.Parallel()
	c := found(t, 4)
	nodes := c.Nodes()
	l := newLedger(t, nodes[0])
	l.write(nodes...)
	for _, n := range nodes {
		must(t, n.Kill())
	}
	// Four nodes share twelve replicas, so each lacks one partition.
	command := []string{"recover", "--data-dir", nodes[0].DataDir}
	says(t, refused(t, nodes[0], command...), "is lost and starts empty", "--include")
	if output := succeed(t, nodes[0], append(command, "--include", nodes[1].DataDir, "--include", nodes[2].DataDir, "--yes")...); strings.Contains(output, "starts empty") {
		t.Error("a partition is lost although another survivor has it")
	}
	startReady(t, nodes[0])
	l.write(nodes[0])
	l.check(nodes[0])
}
