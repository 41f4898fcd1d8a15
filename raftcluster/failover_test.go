package raftcluster

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/proxy"
)

func TestSurvivorTakesOverAndOnlyOrdinaryPartitionsMoveBack(t *testing.T) {
	t.Parallel()
	c, w := plan(t, 3).start(), newWriter(t)
	for _, m := range c {
		w.writeAll(m)
	}
	old := c.primary()
	must(t, old.Transfer(patient(t), api.Transfer{Role: api.RoleCoordinator, To: old.name()}))
	survivors := c.without(old)
	w.during(survivors[0], func() {
		old.kill()
		survivors.settled()
	})
	if state := survivors[0].node(old.name()).State; state != api.NodeUnreachable {
		t.Errorf("the dead node is %s", state)
	}
	survivors[0].finding(api.FindingUnreachable, old.name())

	cluster{old}.start()
	eventually(t, func() error {
		node := old.node(old.name())
		return unless(len(node.Owns) > 0, "no partition has moved back: %+v", node)
	})
	if node := old.node(old.name()); node.Primary || node.Coordinator {
		t.Errorf("a role moved back by itself: %+v", node)
	}
	w.verify(old)
}

func TestCallStuckOnASilentOwnerMovesToTheNewOne(t *testing.T) {
	t.Parallel()
	c, w := plan(t, 3), newWriter(t)
	proxies := map[string]*proxy.Proxy{}
	for _, m := range c {
		p, err := proxy.Start(m.config.Listen)
		must(t, err)
		t.Cleanup(func() { _ = p.Close() })
		proxies[m.config.NodeID], m.config.Advertise = p, p.Address()
	}
	old := c.start().primary()
	caller := c.without(old)[0]
	w.writeAll(caller)
	proxies[old.name()].HoldRequests()
	stuck := make(chan error)
	go func() { stuck <- w.write(caller.Node, 0, noise(8<<20)) }()
	eventually(t, func() error {
		return unless(proxies[old.name()].HeldRequests() > 0, "nothing is held for %s", old.name())
	})
	old.kill() // the proxy keeps its callers waiting
	must(t, <-stuck)
	w.verify(caller)
}

func TestOwnerWithoutAMajorityNeitherVerifiesNorAcknowledges(t *testing.T) {
	t.Parallel()
	c := plan(t, 3).start()
	last := c.primary()
	for _, m := range c.without(last) {
		m.kill()
	}
	for _, request := range []string{"?", "a write"} {
		ctx, cancel := context.WithTimeout(t.Context(), 700*time.Millisecond)
		if _, err := last.Call(ctx, 0, []byte(request)); !errors.Is(err, ErrUnavailable) {
			t.Errorf("%q gave %v", request, err)
		}
		cancel()
	}
	last.kill()
	last.start()
	last.finding(api.FindingLostMajority, "")
	if status := last.status(); status.Quorum || status.Primary != "" || len(status.Nodes) != 3 || len(status.Partitions[0].Replicas) != 3 {
		t.Errorf("status without a quorum: %+v", status)
	}
	if err := last.Ready(); !errors.Is(err, ErrUnavailable) {
		t.Errorf("Ready gave %v", err)
	}
}

func TestTransfersUnderLoadFailNoRequest(t *testing.T) {
	t.Parallel()
	c, w, two := plan(t, 3).start(), newWriter(t), 2
	w.during(c[0], func() {
		for i := range 6 {
			admin, to := c[i%3], c[(i/2)%3].name()
			must(t, admin.Transfer(patient(t), api.Transfer{Role: api.RolePrimary, To: to}))
			must(t, admin.Transfer(patient(t), api.Transfer{Role: api.RoleCoordinator, To: to}))
			must(t, admin.Transfer(patient(t), api.Transfer{Role: api.RolePartition, Partition: &two, To: to}))
			if status := admin.status(); status.Primary != to || status.Coordinator != to || status.Partitions[2].Owner != to {
				t.Errorf("after transfers to %s: %+v", to, status)
			}
		}
		before := c.primary()
		must(t, c[1].Transfer(patient(t), api.Transfer{Role: api.RolePrimary}))
		if c.primary() == before {
			t.Error("a transfer to any node left the primary where it was")
		}
	})
	w.verify(c[1])
}

func TestAdminsChoiceOfOwnerStandsWhileOthersAreSpread(t *testing.T) {
	t.Parallel()
	c := plan(t, 3).start()
	busy := c.primary()
	for _, partition := range []int{1, 2} {
		must(t, busy.Transfer(patient(t), api.Transfer{Role: api.RolePartition, Partition: &partition, To: busy.name()}))
	}
	time.Sleep(settleTime + 2*probeInterval)
	eventually(t, func() error {
		owns := busy.node(busy.name()).Owns
		return unless(slices.Equal(owns, []int{0, 1, 2}), "it owns %v", owns)
	})
}

func TestDrainedNodeOwnsNothingUntilItIsUndrained(t *testing.T) {
	t.Parallel()
	c, w := plan(t, 3).start(), newWriter(t)
	w.during(c[0], func() {
		must(t, c[0].Drain(patient(t), "n1"))
		must(t, c[0].Drain(patient(t), "n2"))
	})
	if node := c[0].node("n3"); !node.Primary || !node.Coordinator || len(node.Owns) != 4 || c[1].node("n1").State != api.NodeDrained {
		t.Errorf("status: %+v", c[0].status())
	}
	for _, err := range []error{c[0].Drain(patient(t), "n3"), c[0].Transfer(patient(t), api.Transfer{Role: api.RolePrimary, To: "n1"})} {
		if !errors.Is(err, ErrConflict) {
			t.Errorf("want a conflict, got %v", err)
		}
	}
	must(t, c[1].Undrain(patient(t), "n1"))
	eventually(t, func() error {
		owns := c[0].node("n1").Owns
		return unless(len(owns) == 2, "n1 owns %v", owns)
	})
	w.verify(c[1])
}

func TestRollingRestartHandsOverFirstAndFailsNoRequest(t *testing.T) {
	t.Parallel()
	c, w := plan(t, 3).start(), newWriter(t)
	for i, m := range c {
		w.during(c[(i+1)%3], func() {
			must(t, m.HandOver(patient(t)))
			if node := m.node(m.name()); node.Primary || node.Coordinator || len(node.Owns) > 0 {
				t.Errorf("after the hand-over: %+v", node)
			}
			must(t, m.Close(patient(t)))
			cluster{m}.start()
		})
	}
	w.verify(c[0])
}

func TestRandomFaultsLoseNoAcknowledgedWrite(t *testing.T) {
	t.Parallel()
	c, w, random := plan(t, 4), newWriter(t), rand.New(rand.NewPCG(4, 2))
	for _, m := range c {
		m.config.snapshotBytes = 4 << 10
	}
	c.start()
	for round := range 12 {
		victim := c[random.IntN(len(c))]
		witness := c.without(victim)[random.IntN(len(c)-1)]
		must(t, w.write(victim.Node, round%4, noise(random.IntN(3<<20))))
		w.during(witness, func() {
			switch partition := random.IntN(4); round % 4 {
			case 0:
				victim.kill()
				cluster{witness}.settled()
				victim.start()
			case 1:
				victim.wipe()
				victim.start()
			case 2:
				must(t, witness.Transfer(patient(t), api.Transfer{Role: api.RolePartition, Partition: &partition, To: victim.name()}))
			default:
				must(t, victim.Close(patient(t)))
				victim.start()
			}
			c.ready().awaitReplicas(3)
		})
	}
	w.verify(c[0])
}

func TestAllNodesRestartOnNewAddresses(t *testing.T) {
	t.Parallel()
	founders, w := plan(t, 3).start(), newWriter(t)
	late := founders.grow("n4")
	w.writeAll(late)
	c := append(slices.Clone(founders), late)
	var peers []string
	for _, m := range c {
		m.kill()
		m.config.Listen = reserveAddress(t)
		peers = append(peers, m.config.Listen)
	}
	for _, m := range founders {
		m.config.Peers = peers[:3]
	}
	late.config.Join = peers[1]
	w.verify(c.start()[0])
	for i, node := range late.status().Nodes {
		if node.Address != peers[i] {
			t.Errorf("%s is shown at %s, not %s", node.ID, node.Address, peers[i])
		}
	}
}
