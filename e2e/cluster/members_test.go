package cluster_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
)

func TestFoundersWaitForEachOtherAndThenAnyNodeTakesAnyRequest(t *testing.T) {
	t.Parallel()
	nodes := plan(t, 3).Nodes()
	start(t, nodes[:2]...)
	says(t, diagnose(t, nodes[0], api.FindingUnreachable), nodes[2].Advertise, "gateway serve")
	says(t, succeed(t, nodes[0], "status"), "n1 joining", "gateway cluster doctor")
	if nodes[0].Client().Ready(t.Context()) == nil {
		t.Error("a node is ready before its cluster is founded")
	}

	startReady(t, nodes[2])
	seen := whole(t, nodes...)
	for _, n := range nodes {
		if own := whole(t, append([]*node{n}, without(nodes, n)...)...); own.ID != seen.ID {
			t.Errorf("%s is in cluster %s, and n1 in %s", n.ID, own.ID, seen.ID)
		}
	}
	says(t, succeed(t, nodes[1], "status"), "Node State Primary Coordinator Owns Lag", "n1,n2,n3")
	says(t, succeed(t, nodes[2], "doctor"), "healthy")

	l := newLedger(t, nodes[2])
	l.write(nodes...)
	l.check(nodes[1])
}

func TestClusterGrowsFromOneToSevenAndShrinksUnderLoad(t *testing.T) {
	t.Parallel()
	c := found(t, 1)
	first := c.Nodes()[0]
	l := newLedger(t, first)
	l.write(first)
	placed := l.partitions(first)

	l.during([]*node{first}, func() {
		for i := range 6 {
			_, err := c.Join(t.Context(), c.Nodes()[i])
			must(t, err)
		}
		whole(t, c.Nodes()...)
		await(t, first, "owners to spread", func(seen api.Cluster) bool {
			return seen.Quorum && !slices.ContainsFunc(seen.Nodes, func(n api.Node) bool { return len(n.Owns) > 2 })
		})
	})
	succeed(t, first, "status")
	nodes := c.Nodes()
	l.write(nodes...)

	stay := nodes[4:]
	l.during(stay, func() {
		for i, leaver := range nodes[:4] {
			asked := []*node{leaver, stay[0]}[i%2] // a node may be asked to remove itself
			says(t, succeed(t, asked, "remove", leaver.ID), "Removed "+leaver.ID)
			wantNoRestart(t, leaver)
			says(t, leaver.Log(), "has been removed", "--join")
		}
	})
	whole(t, stay...)
	if now := l.partitions(stay[0]); !maps.Equal(now, placed) {
		t.Errorf("keys have moved from %v to %v", placed, now)
	}
	l.check(stay[1])
}

func TestDeadNodeIsRemovedAndCannotComeBackOnItsOldData(t *testing.T) {
	t.Parallel()
	nodes := found(t, 4).Nodes()
	dead, stay := nodes[0], nodes[1:]
	l := newLedger(t, dead)
	l.during(stay, func() {
		must(t, dead.Kill())
		says(t, diagnose(t, stay[0], api.FindingUnreachable), "gateway cluster remove n1")
		says(t, refused(t, stay[0], "remove", "n9"), `"n9"`, "gateway cluster status")
		succeed(t, stay[0], "remove", dead.ID)
		whole(t, stay...)
	})
	if !slices.ContainsFunc(stay, func(n *node) bool { return raftMisses(dead.ID).MatchString(n.Log()) }) {
		t.Error("at the default level, no log has Raft's own warning about the dead node")
	}

	must(t, dead.Launch())
	await(t, stay[0], "the removed node to stop", func(api.Cluster) bool { return !dead.Running() })
	says(t, dead.Log(), "has been removed", "--join")
	wantNoRestart(t, dead)
	must(t, dead.Launch()) // this time its own data directory says so
	wantNoRestart(t, dead)

	// Only replicas that were really replaced can bear a second loss.
	l.during(stay[1:], func() { must(t, stay[0].Kill()) })
	l.write(stay[1:]...)
	l.check(stay[1])
}

func TestWipedNodesWithTheirOldFlagsReplaceThemselves(t *testing.T) {
	t.Parallel()
	for name, form := range map[string]func(*testing.T) []*node{
		"founded with peers": func(t *testing.T) []*node { return found(t, 3).Nodes() },
		"grown from one": func(t *testing.T) []*node {
			first := found(t, 1).Nodes()[0]
			nodes := []*node{first, newcomer(t, "n2", first), newcomer(t, "n3", first)}
			startReady(t, nodes[1:]...)
			return nodes
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nodes := form(t)
			before, l := whole(t, nodes...), newLedger(t, nodes[0])
			for _, n := range nodes {
				l.during(without(nodes, n), func() {
					wipe(t, n)
					startReady(t, n)
					whole(t, nodes...)
				})
				if id := status(t, n).ID; id != before.ID {
					t.Fatalf("%s came back in cluster %s, not %s", n.ID, id, before.ID)
				}
			}
			l.write(nodes...)
			l.check(nodes[0])
		})
	}
}

func TestAllNodesRestartOnNewAddresses(t *testing.T) {
	t.Parallel()
	old := found(t, 3).Nodes()
	before, l := whole(t, old...), newLedger(t, old[0])
	l.write(old...)

	moved := plan(t, 3).Nodes()
	for i, n := range old {
		must(t, n.Kill())
		moved[i].DataDir = n.DataDir
	}
	startReady(t, moved...)
	after := whole(t, moved...)
	for _, n := range moved {
		if seen := member(after, n.ID); after.ID != before.ID || seen.Address != n.Advertise || seen.URL != n.URL {
			t.Errorf("%s is at %s and %s in cluster %s", n.ID, seen.Address, seen.URL, after.ID)
		}
	}
	l.write(moved...)
	l.check(moved[0])
}
