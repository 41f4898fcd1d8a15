package cluster_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

// diagnose waits for a finding, and returns what the doctor command then prints.
func diagnose(t *testing.T, at *node, code string, about ...string) string {
	t.Helper()
	gatewaytest.Eventually(t, func() error {
		findings, err := at.Client().Doctor(t.Context())
		must(t, err)
		if !slices.ContainsFunc(findings, func(f api.Finding) bool { return f.Code == code && (about == nil || slices.Contains(about, f.Node)) }) {
			return fmt.Errorf("%s does not report %s, but %+v", at.ID, code, findings)
		}
		return nil
	})
	output, err := admin(t, at, "doctor")
	if grave := strings.Contains(output, "ERROR"); grave != (err != nil) {
		t.Errorf("the doctor exits with %v after:\n%s", err, output)
	}
	return output
}

func cured(t *testing.T, nodes ...*node) {
	t.Helper()
	whole(t, nodes...)
	gatewaytest.Eventually(t, func() error {
		if findings, err := nodes[0].Client().Doctor(t.Context()); err != nil || len(findings) > 0 {
			return fmt.Errorf("the doctor finds %+v (%w)", findings, err)
		}
		return nil
	})
}

// Each case spoils the third founder, asks every node, and then does as the doctor says.
func TestDoctorSaysWhyAClusterIsNotFounded(t *testing.T) {
	t.Parallel()
	for code, spoil := range map[string]func(*testing.T, *node) (remedy string, mend func()){
		api.FindingPeersDiffer: func(_ *testing.T, n *node) (string, func()) {
			right := n.Peers
			n.Peers = right[1:]
			return "such as `--peers " + strings.Join(slices.Sorted(slices.Values(right)), ","), func() { n.Peers = right }
		},
		api.FindingDuplicateNodeID: func(_ *testing.T, n *node) (string, func()) {
			n.ID = "n1"
			return "another `--node-id`", func() { n.ID = "n3" }
		},
		api.FindingUnreachable: func(t *testing.T, n *node) (string, func()) {
			n.Advertise = closedPort(t)
			return "--advertise HOST:PORT", func() { n.Advertise = n.ClusterAddress }
		},
		api.FindingForeignData: func(t *testing.T, n *node) (string, func()) {
			peers := n.Peers
			n.Peers = nil
			startReady(t, n)
			must(t, n.Stop(t.Context()))
			n.Peers = peers
			return "restart n3 with an empty --data-dir", func() { wipe(t, n) }
		},
	} {
		t.Run(code, func(t *testing.T) {
			t.Parallel()
			nodes := plan(t, 3).Nodes()
			odd := nodes[2]
			remedy, mend := spoil(t, odd)
			start(t, nodes...)
			for _, n := range nodes {
				says(t, diagnose(t, n, code, "n1", "n2", "n3"), "ERROR: "+code, remedy)
			}
			must(t, odd.Stop(t.Context()))
			mend()
			startReady(t, odd)
			cured(t, nodes...)
		})
	}
}

func TestDoctorSaysOnBothSidesWhyANodeIsNotLetIn(t *testing.T) {
	t.Parallel()
	first := found(t, 1).Nodes()[0]

	n := newcomer(t, first.ID, first)
	start(t, n)
	says(t, diagnose(t, n, api.FindingDuplicateNodeID), "ERROR", "Restart the one at "+n.Advertise+" with another `--node-id`")
	says(t, diagnose(t, first, api.FindingDuplicateNodeID), "WARNING", n.Advertise)
	must(t, n.Stop(t.Context()))

	n.ID, n.Advertise = "n2", closedPort(t)
	start(t, n)
	says(t, diagnose(t, n, api.FindingUnreachable), "ERROR", "advertises "+n.Advertise, "--advertise HOST:PORT")
	says(t, diagnose(t, first, api.FindingUnreachable), "WARNING", "advertises "+n.Advertise)
	must(t, n.Stop(t.Context()))

	n.Advertise = n.ClusterAddress
	startReady(t, n)
	cured(t, first, n)
}

func TestDoctorFindsAMemberOnAnotherClustersData(t *testing.T) {
	t.Parallel()
	nodes, stranger := found(t, 3).Nodes(), found(t, 1).Nodes()[0]
	odd, own := nodes[0], nodes[0].DataDir
	must(t, stranger.Stop(t.Context()))
	must(t, odd.Stop(t.Context()))
	odd.DataDir = stranger.DataDir
	start(t, odd)
	says(t, diagnose(t, odd, api.FindingForeignData), "ERROR", stranger.DataDir, "restart n1 with its own --data-dir")
	says(t, diagnose(t, nodes[1], api.FindingForeignData), "WARNING", "its own --data-dir")

	must(t, odd.Stop(t.Context()))
	odd.DataDir = own
	startReady(t, odd)
	cured(t, nodes...)
}

func TestDoctorNamesTheNodeThatCannotReachKudu(t *testing.T) {
	t.Parallel()
	c, nowhere := gatewaytest.New(t, gatewaytest.Options{Nodes: 2}), closedPort(t)
	nodes := c.Nodes()
	nodes[0].Flags = []string{"--kudu-masters", strings.Join(kudutest.Shared(t).MasterAddresses(), ",")}
	nodes[1].Flags = []string{"--kudu-masters", nowhere}
	must(t, c.Start(t.Context()))
	says(t, diagnose(t, nodes[0], api.FindingKuduUnreachable, "n2"), "kudu_unreachable on n2", nowhere, "--kudu-masters", "kudu cluster ksck")

	must(t, nodes[1].Stop(t.Context()))
	nodes[1].Flags = nodes[0].Flags
	startReady(t, nodes[1])
	cured(t, nodes...)
}
