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
		{"group that lacks its end", testIncompleteGroups},
		{"last page of groups", testLastPageOfGroups},
		{"dead letters", testDeadLetters},
		{"causes", testCauses},
		{"editor", testEditor},
		{"Kafka and many tables", testKafkaAndManyTables},
		{"test record", testTestRecord},
		{"source", func(t *testing.T, cluster *gatewaytest.Cluster) { testSource(t, cluster, sourceRoot) }},
		{"markup", testMarkup},
		{"narrow and dark", testNarrowAndDark},
		{"hung node", testHungNode},
		{"drained node that is down", testDrainedAndDown},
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
			b.see(".role", each.column, to)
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
	b.until(`() => !document.querySelector("dialog[open]")`)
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

func testHungNode(t *testing.T, cluster *gatewaytest.Cluster) {
	node := cluster.Node("n2")
	b := openConsole(t, node, "", "net::ERR_")
	b.see(card("Nodes")+" tr", "n2", "free on its volume")
	must(0, node.Pause())
	b.see("#bar", "No answer")
	b.see(card("Doctor"), "The doctor cannot be asked")
	b.lacks(card("Doctor"), "healthy")
	b.picture("hung")
	must(0, node.Resume())
	b.see("#bar", "Quorum")
}

func testDrainedAndDown(t *testing.T, cluster *gatewaytest.Cluster) {
	node := cluster.Node("n3")
	gatewaytest.Eventually(t, func() error { return cluster.Client().Drain(t.Context(), node.ID) })
	must(0, node.Kill())
	b := openConsole(t, cluster.Node("n1"), "")
	b.see(card("Nodes")+" tr", "n3", "unreachable", "drained")
	b.see(".heading", "2 of 3 nodes reachable")
	b.see(card("Doctor")+" .notice", "Node n")
	b.press("Undrain n3")
	b.seeNode("n3", "State", "unreachable")
	must(0, cluster.Start(t.Context()))
}

func TestAnElectionIsNoLossOfQuorum(t *testing.T) {
	got := evaluate[string](openConsole(t, gatewaytest.Shared(t), ""), `async () => {
		const quorum = new (await import("./console/quorum.js")).Quorum();
		return [[0, true, 3], [1, false, 2], [20, false, 2], [21, true, 2], [22, false, 1]].map(([second, held, up]) => {
			const nodes = [0, 1, 2].map((id) => ({ id, voter: true, reachable: id < up }));
			quorum.note({ quorum: held, nodes, partitions: [{ replicas: [0, 1, 2] }] }, second * 1000);
			return quorum.state;
		}).join();
	}`)
	if got != "held,electing,lost,held,lost" {
		t.Errorf("got %s", got)
	}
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
	b.press("Transfer")
	b.see("dialog [role=alert]", "That did not work", "doctor")
	b.press("Close")
	b.press("Streams")
	b.see("tr", "survivor", "unknown", "≥ 0")
	b.see(card("Throughput")+" .reading", "–")

	kill("n1")
	b.see("[role=alert]", "does not answer")
	b.see("tr", "survivor")
	b.picture("no-answer")
}
