// Package cluster_test does what an admin does to a cluster, with real gateway processes and real Kudu.
// With -v it prints every command and its output.
package cluster_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/child"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/local/localgateway"
)

func TestMain(m *testing.M) { os.Exit(gatewaytest.Main(m)) }

type node = gatewaytest.Node

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// plan prepares nodes that share --peers, and runs none.
func plan(t *testing.T, size int, flags ...string) *gatewaytest.Cluster {
	t.Helper()
	return gatewaytest.New(t, gatewaytest.Options{KuduMasters: kudutest.Shared(t).MasterAddresses(), Nodes: size, Flags: flags})
}

func found(t *testing.T, size int) *gatewaytest.Cluster {
	t.Helper()
	c := plan(t, size)
	must(t, c.Start(t.Context()))
	return c
}

// newcomer prepares a node that will join through member.
func newcomer(t *testing.T, id string, member *node) *node {
	t.Helper()
	n := plan(t, 1, "--join", member.Advertise).Nodes()[0]
	n.ID = id
	return n
}

// start returns once the nodes answer, which they also do outside a cluster.
func start(t *testing.T, nodes ...*node) {
	t.Helper()
	for _, n := range nodes {
		must(t, n.Start(t.Context()))
	}
}

func startReady(t *testing.T, nodes ...*node) {
	t.Helper()
	start(t, nodes...)
	for _, n := range nodes {
		must(t, n.AwaitReady(t.Context()))
	}
}

func wipe(t *testing.T, nodes ...*node) {
	t.Helper()
	for _, n := range nodes {
		must(t, n.Kill())
		must(t, os.RemoveAll(n.DataDir))
	}
}

func without(nodes []*node, left ...*node) []*node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return slices.Contains(left, n) })
}

func closedPort(t *testing.T) string {
	t.Helper()
	port, err := child.ReservePort()
	must(t, err)
	t.Cleanup(port.Release)
	return port.Address()
}

// admin runs `gateway cluster` against a node, and returns all that it prints.
func admin(t *testing.T, at *node, words ...string) (string, error) {
	t.Helper()
	command := exec.CommandContext(t.Context(), at.Binary, append([]string{"cluster"}, words...)...)
	command.Env = append(localgateway.Environ(), gatewaytest.QuickExit, "GATEWAY_URL="+at.URL)
	output, err := command.CombinedOutput()
	t.Logf("%s$ gateway cluster %s\n%s", at.ID, strings.Join(words, " "), output)
	return string(output), err
}

func succeed(t *testing.T, at *node, words ...string) string {
	t.Helper()
	output, err := admin(t, at, words...)
	must(t, err)
	return output
}

func refused(t *testing.T, at *node, words ...string) string {
	t.Helper()
	output, err := admin(t, at, words...)
	if err == nil {
		t.Fatal("the command succeeded")
	}
	return output
}

// says ignores the width of columns.
func says(t *testing.T, output string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(strings.Fields(output), " "), phrase) {
			t.Errorf("%q is missing from:\n%s", phrase, output)
		}
	}
}

func status(t *testing.T, at *node) api.Cluster {
	t.Helper()
	seen, err := at.Client().Cluster(t.Context())
	must(t, err)
	return seen
}

func await(t *testing.T, at *node, what string, met func(api.Cluster) bool) (seen api.Cluster) {
	t.Helper()
	gatewaytest.Eventually(t, func() error {
		if seen = status(t, at); met(seen) {
			return nil
		}
		text, _ := json.Marshal(seen)
		return fmt.Errorf("waiting for %s: %s", what, text)
	})
	return seen
}

// whole waits until exactly these nodes are up, and hold as many replicas as they should.
func whole(t *testing.T, nodes ...*node) api.Cluster {
	t.Helper()
	return await(t, nodes[0], "a whole cluster", func(c api.Cluster) bool {
		voters := 0
		for _, n := range nodes {
			seen := member(c, n.ID)
			if seen.State != api.NodeUp {
				return false
			}
			if seen.Voter {
				voters++
			}
		}
		short := slices.ContainsFunc(c.Partitions, func(p api.Partition) bool { return len(p.Replicas) != min(3, len(nodes)) })
		return c.Quorum && len(c.Nodes) == len(nodes) && voters == min(5, len(nodes)) && !short
	})
}

// member is zero for a node that the cluster does not list.
func member(c api.Cluster, id string) api.Node {
	if i := slices.IndexFunc(c.Nodes, func(n api.Node) bool { return n.ID == id }); i >= 0 {
		return c.Nodes[i]
	}
	return api.Node{}
}

func giveBothRoles(t *testing.T, to *node) {
	t.Helper()
	for _, role := range []string{api.RolePrimary, api.RoleCoordinator} {
		must(t, to.Client().Transfer(t.Context(), api.Transfer{Role: role, To: to.ID}))
	}
}
