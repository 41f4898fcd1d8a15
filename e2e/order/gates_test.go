package order

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

const oneRequest = `"concurrency": "single_request_per_node"`

// heldSite holds back Kudu's replies. No flush then ends, and a table shows exactly the flushes in flight.
type heldSite struct {
	*fixture                    // a stream without a gate
	groupOn  [partitions]string // a group on each partition
	marks    int
}

// newHeldSite leaves every owner with a connection to the tablet server, and introduced to the tablets of both
// streams. Neither could be done later.
func newHeldSite(t *testing.T, s site, gated *fixture) *heldSite {
	gated.earlier = gated.final(gated.leave("AA1 BB1 CC1 DD1 EE1 FF1 GG1 HH1 II1 JJ1 KK1 LL1 MM1 NN1 OO1 PP1")).Written
	h := &heldSite{fixture: s.stream(t, counted, background)}
	h.final(h.leave("A1 B1 C1 D1 E1 F1 G1 H1 I1 J1 K1 L1 M1 N1 O1 P1"))
	for _, group := range h.groups(client.GroupFilter{}).Groups {
		h.groupOn[group.Partition] = group.Group
	}
	h.marks = len(h.rows())
	h.servers.TabletServers()[0].Proxy().HoldReplies()
	t.Cleanup(h.heal)
	return h
}

func (h *heldSite) heal() { h.servers.TabletServers()[0].Proxy().Heal() }

// awaitOwners returns once a later flush from each partition has reached Kudu, by when any that could start has.
func (h *heldSite) awaitOwners() {
	h.leave(strings.Join(h.groupOn[:], "1 ") + "1")
	eventually(h.t, h.marks+partitions, func() int { return len(h.rows()) })
}

// checkRequestsAtOnce sends two requests of one record to each partition.
func checkRequestsAtOnce(t *testing.T, s site, want int, settings ...string) {
	f := s.stream(t, append(settings, counted, `"flush": {"mode": "AUTO_FLUSH_BACKGROUND", "batch_size": 1}`)...)
	h := newHeldSite(t, s, f)
	for request := range 2 * partitions {
		f.leave(fmt.Sprint(h.groupOn[request%partitions], request))
	}
	eventually(t, true, func() bool { return len(f.rows()) >= want })
	h.awaitOwners()
	equal(t, len(f.rows()), want)
	h.heal()
	eventually(t, f.earlier+2*partitions, func() int { return f.status().Totals.Written })
	equal(t, len(f.rows()), 2*partitions)
}

func TestGates(t *testing.T) {
	servers := kudutest.Start(t, kudutest.Options{Fast: true, Proxied: true})
	t.Run("one node", func(t *testing.T) {
		s := site{gatewaytest.Start(t, servers, 1).Client(), servers}
		t.Run("unbounded", func(t *testing.T) { checkRequestsAtOnce(t, s, partitions) })
		t.Run("concurrent_tasks", func(t *testing.T) { checkRequestsAtOnce(t, s, 2, `"concurrent_tasks": 2`) })
		t.Run("single_request_per_node", func(t *testing.T) { checkRequestsAtOnce(t, s, 1, oneRequest) })
		t.Run("single_batch_per_node", func(t *testing.T) { checkRounds(t, s) })
	})
	t.Run("three nodes", func(t *testing.T) {
		s := site{gatewaytest.Start(t, servers, 3).Client(), servers}
		eventually(t, 3, func() int {
			owning := 0
			for _, node := range must(s.gateway.Cluster(t.Context()))(t).Nodes {
				owning += min(1, len(node.Owns))
			}
			return owning
		})
		t.Run("single_request_per_node", func(t *testing.T) { checkRequestsAtOnce(t, s, 3, oneRequest) })
		t.Run("with single_node", func(t *testing.T) { checkRequestsAtOnce(t, s, 1, oneRequest, `"routing": {"strategy": "single_node"}`) })
	})
}

func checkRounds(t *testing.T, s site) {
	f := s.stream(t, counted, `"concurrency": "single_batch_per_node"`, `"flush": {"mode": "AUTO_FLUSH_BACKGROUND", "batch_size": 1}`)
	h := newHeldSite(t, s, f)
	first, second := h.groupOn[0], h.groupOn[1]
	f.leave(fmt.Sprintf("%[1]s1 %[1]s2 %[1]s3", first))
	eventually(t, first+"1#1", f.applied)
	later := f.leave(second + "1")
	h.awaitOwners()
	equal(t, f.applied(), first+"1#1")
	h.heal()
	f.final(later)
	equal(t, spell(f.rows()), fmt.Sprintf("%[1]s1#1 %[1]s2#2 %[1]s3#3 %[2]s1#1", first, second))
}
