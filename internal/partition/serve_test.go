package partition

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kudugateway/kudu-gateway/raftcluster"
)

func TestADeposedOwnerDeniesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newTestNode(t, 1<<30)
		n.define("s")
		n.send("s", 0, Wait{}, testRow{request: 1})
		n.settle()
		n.deposed.Store(true)

		if receipt, err := n.client.Receipt(t.Context(), 0, "s", "1", Wait{}); err != nil || receipt.Counts.Written != 1 {
			t.Errorf("a receipt that it has: %+v, %v", receipt, err)
		}
		s := n.catalog.stream("s")
		_, receiptErr := n.client.Receipt(t.Context(), 0, "s", "2", Wait{})
		_, repeatErr := n.client.Repeat(t.Context(), 0, "s", "2", "")
		_, flushErr := n.client.Flush(t.Context(), s, time.Now())
		_, groupsErr := n.client.Groups(t.Context(), s, GroupQuery{Limit: 1})
		for what, err := range map[string]error{"a receipt": receiptErr, "a repeat": repeatErr, "a flush": flushErr, "groups": groupsErr} {
			if !errors.Is(err, raftcluster.ErrNotOwner) {
				t.Errorf("asked for %s, it answers with the error %v", what, err)
			}
		}
		if _, unreachable := n.client.Stats(t.Context(), s); len(unreachable) != testPartitions {
			t.Errorf("only the partitions %v give no totals", unreachable)
		}
	})
}

func TestEntriesKeepToTheClustersVersion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newTestNode(t, 1<<30)
		n.old.Store(true)
		n.define("s")
		// A node can hear of the higher version late, and must not take the log back to the lower.
		for request, step := range []struct {
			old     bool
			version int
		}{{true, 1}, {false, 5}, {true, 5}} {
			n.old.Store(step.old)
			n.elect(0)
			n.send("s", 0, Wait{}, testRow{request: request})
			if n.settle(); n.replicas[0].machine.Version() != step.version || n.stats("s").Totals.Written != request+1 {
				t.Errorf("step %d leaves version %d and %+v", request, n.replicas[0].machine.Version(), n.stats("s").Totals)
			}
		}
	})
}
