package partition

import (
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

const (
	oneRequestGate = `"concurrency": "single_request_per_node"`
	oneBatchGate   = `"concurrency": "single_batch_per_node"`
)

// contender is a partition at a gate.
type contender struct {
	*gateMember
	t          *testing.T
	definition *stream.Definition
	queue      journal.Backlog
	woken      bool
}

// contenders joins a partition for each count of queued rows.
func contenders(t *testing.T, node *gates, name, settings string, queued ...uint64) (all []*contender) {
	for _, rows := range queued {
		s := &contender{t: t, definition: definitionWith(t, settings), queue: journal.Backlog{Enqueued: rows}}
		s.gateMember = node.join(name, func() { s.woken = true })
		s.standAside(s.queue)
		all = append(all, s)
	}
	return all
}

// cuts asks for a cut, which must take that many rows; 0 means that there is none.
func (s *contender) cuts(want uint64) {
	s.t.Helper()
	var rows uint64
	if cut, _ := s.nextCut(s.definition, s.queue, 0, 0); cut != nil {
		rows = min(uint64(cut.MaxRows), s.queue.Enqueued-s.queue.Taken)
	}
	if rows != want {
		s.t.Fatalf("cut %d rows, want %d", rows, want)
	}
	s.queue.Taken += rows
	s.woken = false
}

func (s *contender) finishes() {
	s.release()
	s.queue.Finished = s.queue.Taken
	s.standAside(s.queue)
}

func (s *contender) wakesAndCuts(want uint64) {
	s.t.Helper()
	if !s.woken {
		s.t.Fatal("the partition was left asleep")
	}
	s.cuts(want)
}

func TestAnUnboundedGateLetsAllThrough(t *testing.T) {
	for _, s := range contenders(t, new(gates), "s", `"concurrency": "unbounded"`, 1, 1, 1) {
		s.cuts(1)
	}
}

func TestConcurrentTasksAreServedInOrderOfAsking(t *testing.T) {
	p := contenders(t, new(gates), "s", `"concurrent_tasks": 2, "flush": {"batch_size": 1}`, 9, 9, 9, 9)
	p[0].cuts(1)
	p[1].cuts(1)
	p[2].cuts(0)
	p[3].cuts(0)
	p[0].finishes()
	p[0].cuts(0)
	p[3].cuts(0)
	p[2].wakesAndCuts(1)
	p[1].finishes()
	p[1].release() // a second release frees no second slot
	p[3].wakesAndCuts(1)
	p[0].cuts(0)
}

func TestSingleRequestOverridesConcurrentTasksForItsStreamOnly(t *testing.T) {
	node := new(gates)
	p := contenders(t, node, "s", oneRequestGate+`, "concurrent_tasks": 5`, 1, 1)
	p[0].cuts(1)
	p[1].cuts(0)
	contenders(t, node, "other", oneRequestGate, 1)[0].cuts(1)
}

func TestAPartitionThatStepsAsideBlocksNobody(t *testing.T) {
	for name, stepAside := range map[string]func(*contender){
		"paused":      func(s *contender) { s.queue.Stopped = true; s.cuts(0) },
		"handed over": func(s *contender) { s.quit() },
	} {
		for _, gate := range []string{oneRequestGate, oneBatchGate + `, "concurrent_tasks": 1`} {
			t.Run(name, func(t *testing.T) {
				p := contenders(t, new(gates), "s", gate, 1, 1)
				p[0].cuts(1)
				p[1].cuts(0)
				p[0].finishes()
				p[0].queue.Enqueued++
				p[0].cuts(0)
				stepAside(p[1])
				p[0].wakesAndCuts(1)
			})
		}
	}
}

func TestAnInheritedFlushWaitsForTheGate(t *testing.T) {
	node := new(gates)
	p := contenders(t, node, "s", oneRequestGate, 1, 1)
	p[0].cuts(1)
	if !p[0].mayWrite(p[0].definition, p[0].queue) || p[1].mayWrite(p[1].definition, p[1].queue) {
		t.Fatal("only the gate's holder may write")
	}
	if p[0].quit(); !p[1].woken || !p[1].mayWrite(p[1].definition, p[1].queue) {
		t.Fatal("the gate stayed with a partition that has left")
	}
	if p[1].quit(); len(node.byStream) > 0 {
		t.Error("a gate outlives its last member")
	}
}

func TestNothingLaterStartsUntilARoundIsWritten(t *testing.T) {
	p := contenders(t, new(gates), "s", oneBatchGate+`, "flush": {"batch_size": 4}`, 6, 1, 0)
	p[0].cuts(4)
	for _, s := range p {
		s.queue.Enqueued += 3
	}
	p[1].wakesAndCuts(1)
	p[2].cuts(0)
	p[1].finishes()
	p[1].cuts(0)
	p[0].finishes()
	p[0].cuts(2)
	p[2].cuts(0)
	p[0].finishes()
	p[2].wakesAndCuts(3)
	p[1].wakesAndCuts(3)
	p[0].wakesAndCuts(3)
}

func TestAFlushDueOnOnePartitionStartsTheRoundOfAll(t *testing.T) {
	p := contenders(t, new(gates), "s", oneBatchGate+`, "flush": {"mode": "MANUAL_FLUSH", "batch_size": 4}`, 1, 4)
	p[0].cuts(0)
	p[1].cuts(4)
	p[0].wakesAndCuts(1)
}

// Partitions hear of a new definition one by one.
func TestAPartitionWithAnotherDefinitionDoesNotHoldUpARound(t *testing.T) {
	p := contenders(t, new(gates), "s", oneBatchGate, 1, 1)
	p[1].definition = definitionWith(t)
	p[0].cuts(1)
	p[0].finishes()
	p[0].queue.Enqueued++
	p[0].cuts(0)
	p[1].cuts(1)
	p[0].wakesAndCuts(1)
}
