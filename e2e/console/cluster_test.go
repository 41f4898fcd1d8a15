//go:build system

package console_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

// The steps share one cluster, and the last one ends it.
func TestThreeNodes(t *testing.T) {
	sourceRoot := t.TempDir()
	cluster := gatewaytest.Start(t, kudutest.Shared(t), 3, "--source-root", sourceRoot)
	for _, step := range []struct {
		name string
		run  func(*testing.T, *gatewaytest.Cluster)
	}{
		{"no streams yet", testEmptyState},
		{"transfer", testTransfer},
		{"drain", testDrain},
		{"charts", testCharts},
		{"stall", testStall},
		{"stuck group", testStuckGroup},
		{"dead letters", testDeadLetters},
		{"test record", testTestRecord},
		{"source", func(t *testing.T, cluster *gatewaytest.Cluster) { testSource(t, cluster, sourceRoot) }},
		{"markup", testMarkup},
		{"narrow and dark", testNarrowAndDark},
		{"no quorum", testNoQuorum},
	} {
		t.Run(step.name, func(t *testing.T) { step.run(t, cluster) })
	}
}

// seeNode waits for a text in a node's row, under the column with that title.
func (b *tab) seeNode(node, column, text string) {
	b.t.Helper()
	b.until(`(card, node, column, text) => {
		const [titles, ...rows] = [...document.querySelectorAll(card + " tr")].map((row) => [...row.cells].map((cell) => cell.innerText));
		return rows.find(([name]) => name.startsWith(node))?.[titles.indexOf(column)] === text;
	}`, card("Nodes"), node, column, text)
}

func testTransfer(t *testing.T, cluster *gatewaytest.Cluster) {
	b, gateway := openConsole(t, cluster.Node("n1"), ""), cluster.Client()
	b.see(card("Doctor"), "The cluster is healthy")
	for _, each := range []struct {
		what, column string
		holder       func(api.Cluster) string
	}{
		{"primary", "Primary", func(c api.Cluster) string { return c.Primary }},
		{"coordinator", "Coordinator", func(c api.Cluster) string { return c.Coordinator }},
		{"partition 2", "", func(c api.Cluster) string { return c.Partitions[2].Owner }},
	} {
		to := map[string]string{"n1": "n2", "n2": "n3", "n3": "n1"}[each.holder(must(gateway.Cluster(t.Context())))]
		b.press("Transfer " + each.what)
		b.enter("to", to)
		b.picture("transfer")
		b.do(chromedp.KeyEvent(kb.Tab + kb.Tab + kb.Enter))
		b.see("#toasts", "Transferred "+each.what+" to "+to)
		if now := each.holder(must(gateway.Cluster(t.Context()))); now != to {
			t.Errorf("%s is on %s, want %s", each.what, now, to)
		}
		if each.column != "" {
			b.seeNode(to, each.column, each.column)
		} else {
			b.see(card("Partitions")+" tr:nth-child(3) strong", to)
		}
		b.seeNode(to, "Lag, entries", "0")
		b.until(`(name) => document.activeElement.ariaLabel === name`, "Transfer "+each.what)
	}
}

func testDrain(t *testing.T, cluster *gatewaytest.Cluster) {
	b, gateway := openConsole(t, cluster.Node("n1"), ""), cluster.Client()
	primary := must(gateway.Cluster(t.Context())).Primary
	described := func() api.Node {
		nodes := must(gateway.Cluster(t.Context())).Nodes
		return nodes[slices.IndexFunc(nodes, func(node api.Node) bool { return node.ID == primary })]
	}
	b.press("Drain " + primary)
	b.do(chromedp.KeyEvent(kb.Escape))
	b.until(`() => !document.querySelector("dialog")`)
	if node := described(); node.State != api.NodeUp {
		t.Fatalf("escaping from the question left %+v", node)
	}

	b.press("Drain " + primary)
	b.press("Drain")
	b.see("#toasts", "Drained "+primary)
	b.seeNode(primary, "State", "drained")
	if node := described(); node.Primary || node.Coordinator || len(node.Owns) > 0 {
		t.Errorf("the drained node is %+v", node)
	}
	b.press("Undrain " + primary)
	b.seeNode(primary, "State", "up")
}

func testNoQuorum(t *testing.T, cluster *gatewaytest.Cluster) {
	putStream(t, cluster.Node("n1").Client(), "survivor", "")
	kill := func(id string) {
		if err := cluster.Node(id).Kill(); err != nil {
			t.Fatal(err)
		}
	}
	kill("n2")
	kill("n3")
	b := openConsole(t, cluster.Node("n1"), "", "status of 503", "net::ERR_")
	b.see("[role=alert]", "No quorum")
	b.seeNode("n2", "State", "unreachable")
	b.see(card("Partitions"), "no owner")
	gatewaytest.Eventually(t, func() error {
		findings := must(cluster.Node("n1").Client().Doctor(t.Context()))
		if !slices.ContainsFunc(findings, func(f api.Finding) bool { return f.Code == api.FindingLostMajority }) {
			return fmt.Errorf("the doctor finds %+v", findings)
		}
		return nil
	})
	b.see(card("Doctor"), "majority", "gateway cluster")
	b.picture("no-quorum")

	b.press("Transfer primary")
	b.press("Transfer primary")
	b.see("dialog [role=alert]", "That did not work", "doctor")
	b.press("Close")
	b.press("Streams")
	b.see("tr", "survivor", "partly unknown", "≥ 0")
	b.see(card("Throughput")+" .reading", "–")

	kill("n1")
	b.see("[role=alert]", "does not answer")
	b.see("tr", "survivor")
	b.picture("no-answer")
}
