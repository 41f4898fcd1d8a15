package partition

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
	"github.com/kudugateway/kudu-gateway/raftcluster"
)

const (
	manual     = `"flush": {"mode": "MANUAL_FLUSH"}`
	background = `"flush": {"mode": "AUTO_FLUSH_BACKGROUND", "interval": "3s"}`
)

var forVerdicts = Wait{Limit: time.Second, Final: true}

func onNode(t *testing.T, test func(n *testNode)) {
	synctest.Test(t, func(t *testing.T) { test(newTestNode(t, 1<<30)) })
}

func (n *testNode) wantTotals(name string, want verdict.Counts) {
	n.Helper()
	if got := n.stats(name).Totals; got != want {
		n.Fatalf("stream %s has %+v, want %+v", name, got, want)
	}
}

func TestAPartIsAnsweredOnlyOnceItIsLogged(t *testing.T) {
	onNode(t, func(n *testNode) {
		n.define("s")
		lost := n.send("s", 0, Wait{}, testRow{})
		if lost.answered() {
			n.Fatalf("before the commit, the answer is %+v, %v", lost.receipt, lost.err)
		}
		if n.elect(0); !lost.answered() || !errors.Is(lost.err, raftcluster.ErrNotOwner) {
			n.Fatalf("a deposed owner answers %+v, %v", lost.receipt, lost.err)
		}
		retried := n.send("s", 0, forVerdicts, testRow{})
		if n.settle("verdicts"); retried.answered() {
			n.Fatalf("before Kudu's verdicts, the answer is %+v, %v", retried.receipt, retried.err)
		}
		if n.settle(); !retried.answered() || retried.err != nil || retried.receipt.Counts != (verdict.Counts{Received: 1, Written: 1}) {
			n.Fatalf("the retry got %+v, %v", retried.receipt, retried.err)
		}
	})
}

func TestAnOwnerDoesNotTakeALaterOwnersOutcomesForItsOwn(t *testing.T) {
	onNode(t, func(n *testNode) {
		n.define("s", manual)
		overtaken := n.send("s", 0, Wait{}, testRow{})
		n.take("commit 0")
		later := journal.Entry{Clock: time.Hour, Commands: []journal.Command{{Stream: "gone", Force: true}}}
		must(0, n.replicas[0].Apply(later.Encode()))
		if n.take("answer 0"); !overtaken.answered() || !errors.Is(overtaken.err, raftcluster.ErrNotOwner) {
			n.Errorf("got %+v, %v", overtaken.receipt, overtaken.err)
		}
	})
}

func TestANewOwnerSendsTheOpenFlushUnderItsFirstID(t *testing.T) {
	onNode(t, func(n *testNode) {
		n.define("s")
		n.send("s", 0, Wait{}, testRow{}, testRow{order: 1})
		n.settle("verdicts")
		n.elect(0)
		n.settle()
		n.wantTotals("s", verdict.Counts{Received: 2, Written: 2})
		if len(n.kudu.seen) != 1 || len(n.kudu.written) != 2 {
			n.Errorf("Kudu saw the flushes %v, and has %v", n.kudu.seen, n.kudu.written)
		}
	})
}

func TestAnOwnerClosesNoStreamBeforeItsCatalogHasCaughtUp(t *testing.T) {
	onNode(t, func(n *testNode) {
		n.define("s", manual)
		n.send("s", 0, Wait{}, testRow{})
		n.settle()
		catchUp := n.catalog.lag()
		n.elect(0)
		n.settle()
		catchUp()
		n.settle()
		n.wantTotals("s", verdict.Counts{Received: 1, Queued: 1})
	})
}

func TestDeletingAStreamEndsItsFlush(t *testing.T) {
	onNode(t, func(n *testNode) {
		n.define("s")
		waiting := n.send("s", 0, forVerdicts, testRow{})
		n.settle("write")
		n.catalog.change(func() { delete(n.catalog.latest, "s") })
		n.settle("write")
		if len(n.steps.names()) > 0 || !waiting.answered() || waiting.receipt != nil || len(n.host.gates.byStream) > 0 {
			n.Errorf("the steps %q and the gates %v are left", n.steps.names(), n.host.gates.byStream)
		}
	})
}

func TestAStalledStreamHoldsUpNoOther(t *testing.T) {
	onNode(t, func(n *testNode) {
		n.define("stalled")
		n.define("healthy")
		n.send("stalled", 0, Wait{}, testRow{})
		n.send("healthy", 0, Wait{}, testRow{})
		n.settle("write stalled")
		n.wantTotals("healthy", verdict.Counts{Received: 1, Written: 1})
	})
}

func TestTimersFireWhenDueAndNothingIsLoggedBefore(t *testing.T) {
	onNode(t, func(n *testNode) {
		n.define("timed", background)
		n.define("ordered", `"enforce_order": {"order": "n", "wait_timeout": "5s", "on_timeout": "fail"}`)
		n.send("timed", 0, Wait{}, testRow{})
		n.send("ordered", 0, Wait{}, testRow{order: 1})
		n.settle()
		time.Sleep(3*time.Second - time.Millisecond)
		if commits := n.settle(); commits > 0 {
			n.Errorf("%d entries were logged with nothing due", commits)
		}
		time.Sleep(time.Millisecond)
		n.settle()
		n.wantTotals("timed", verdict.Counts{Received: 1, Written: 1})
		n.wantTotals("ordered", verdict.Counts{Received: 1, Waiting: 1})
		time.Sleep(2*time.Second + time.Millisecond)
		n.settle()
		n.wantTotals("ordered", verdict.Counts{Received: 1, Failed: 1})
	})
}

func TestManyPartsBehindAFlushShareTheEntryThatEndsIt(t *testing.T) {
	onNode(t, func(n *testNode) {
		n.define("s")
		for request := range busyFrom {
			n.send("s", 0, forVerdicts, testRow{request: request})
		}
		n.settle("write")
		late := n.send("s", 0, Wait{}, testRow{request: busyFrom})
		if commits := n.settle("write"); commits > 0 || late.answered() {
			n.Fatalf("a part during the flush took %d commits", commits)
		}
		n.take("write s 0")
		if commits := n.settle("write"); commits != 1 || !late.answered() {
			n.Fatalf("the verdicts, the parts and the next cut took %d commits", commits)
		}
	})
}

func TestAHandOverWaitsForTheOpenFlushAndCutsNoOther(t *testing.T) {
	onNode(t, func(n *testNode) {
		n.define("s", `"flush": {"batch_size": 1}`)
		n.send("s", 0, Wait{}, testRow{}, testRow{order: 1})
		n.settle("write")
		quiet := make(chan struct{}, 1)
		go func() {
			n.replicas[0].Quiesce(n.Context())
			quiet <- struct{}{}
		}()
		if n.settle("write"); len(quiet) > 0 {
			n.Fatal("the owner is quiet with a flush in flight")
		}
		if n.settle(); len(quiet) == 0 {
			n.Fatal("the owner is not quiet after its flush")
		}
		n.wantTotals("s", verdict.Counts{Received: 2, Written: 1, Queued: 1})
		time.Sleep(quietPeriod) // the hand-over has failed
		n.settle()
		n.wantTotals("s", verdict.Counts{Received: 2, Written: 2})
	})
}

func TestAFinishedPartIsRememberedWhileItsBatchIsUnfinishedElsewhere(t *testing.T) {
	onNode(t, func(n *testNode) {
		n.define("s", `"dedupe_window": "4s"`)
		n.send("s", 0, Wait{}, testRow{})
		n.send("s", 1, Wait{}, testRow{group: 1})
		remembered := func(stalled ...string) bool {
			for range 40 {
				n.settle(stalled...)
				time.Sleep(time.Second / 2)
			}
			return must(n.client.Receipt(n.Context(), 0, "s", "0", Wait{})) != nil
		}
		if !remembered("write s 1") {
			n.Error("the receipt has expired, so a retry would write its row again")
		}
		if remembered() {
			n.Error("the receipt never expires")
		}
	})
}

func TestManualStreamsThatFillThePartitionTogetherAreFlushed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newTestNode(t, testPartitions*(64<<10))
		names := []string{"a", "b", "c"}
		for _, name := range names {
			n.define(name, manual)
		}
		for request := 0; len(n.kudu.written) == 0; request++ {
			c := n.send(names[request%len(names)], 0, Wait{}, slices.Repeat([]testRow{{request: request}}, 10)...)
			if n.settle(); errors.Is(c.err, journal.ErrFull) && len(n.kudu.written) == 0 {
				t.Fatalf("nothing was flushed before: %v", c.err)
			}
		}
	})
}
