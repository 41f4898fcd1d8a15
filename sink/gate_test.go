package sink

import (
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

const (
	oneRequestGate = `"concurrency": "single_request_per_node"`
	oneBatchGate   = `"concurrency": "single_batch_per_node"`
)

// sitter is a partition at a gate.
type sitter struct {
	*Seat
	t          *testing.T
	definition *stream.Definition
	queue      journal.Backlog
	woken      bool
}

// sitters seats a partition for each count of queued rows.
func sitters(t *testing.T, gates *Gates, name, settings string, queued ...uint64) (all []*sitter) {
	for _, rows := range queued {
		s := &sitter{t: t, definition: definitionWith(t, settings), queue: journal.Backlog{Enqueued: rows}}
		s.Seat = gates.Join(name, func() { s.woken = true })
		s.Report(s.queue)
		all = append(all, s)
	}
	return all
}

// cuts asks for a cut, which must take that many rows; 0 means that there is none.
func (s *sitter) cuts(want uint64) {
	s.t.Helper()
	var rows uint64
	if cut, _ := s.Next(s.definition, s.queue, 0, 0); cut != nil {
		rows = min(uint64(cut.MaxRows), s.queue.Enqueued-s.queue.Taken)
	}
	if rows != want {
		s.t.Fatalf("cut %d rows, want %d", rows, want)
	}
	s.queue.Taken += rows
	s.woken = false
}

func (s *sitter) finishes() {
	s.Release()
	s.queue.Finished = s.queue.Taken
	s.Report(s.queue)
}

func (s *sitter) wakesAndCuts(want uint64) {
	s.t.Helper()
	if !s.woken {
		s.t.Fatal("the partition was left asleep")
	}
	s.cuts(want)
}

func TestAnUnboundedGateLetsAllThrough(t *testing.T) {
	for _, s := range sitters(t, new(Gates), "s", `"concurrency": "unbounded"`, 1, 1, 1) {
		s.cuts(1)
	}
}

func TestConcurrentTasksAreServedInOrderOfAsking(t *testing.T) {
	p := sitters(t, new(Gates), "s", `"concurrent_tasks": 2, "flush": {"batch_size": 1}`, 9, 9, 9, 9)
	p[0].cuts(1)
	p[1].cuts(1)
	p[2].cuts(0)
	p[3].cuts(0)
	p[0].finishes()
	p[0].cuts(0)
	p[3].cuts(0)
	p[2].wakesAndCuts(1)
	p[1].finishes()
	p[1].Release() // a second release frees no second slot
	p[3].wakesAndCuts(1)
	p[0].cuts(0)
}

func TestSingleRequestOverridesConcurrentTasksForItsStreamOnly(t *testing.T) {
	gates := new(Gates)
	p := sitters(t, gates, "s", oneRequestGate+`, "concurrent_tasks": 5`, 1, 1)
	p[0].cuts(1)
	p[1].cuts(0)
	sitters(t, gates, "other", oneRequestGate, 1)[0].cuts(1)
}

func TestAPartitionThatStepsAsideBlocksNobody(t *testing.T) {
	for name, stepAside := range map[string]func(*sitter){
		"paused":      func(s *sitter) { s.queue.Stopped = true; s.cuts(0) },
		"handed over": func(s *sitter) { s.Close() },
	} {
		for _, gate := range []string{oneRequestGate, oneBatchGate + `, "concurrent_tasks": 1`} {
			t.Run(name, func(t *testing.T) {
				p := sitters(t, new(Gates), "s", gate, 1, 1)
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
	gates := new(Gates)
	p := sitters(t, gates, "s", oneRequestGate, 1, 1)
	p[0].cuts(1)
	if !p[0].Resume(p[0].definition, p[0].queue) || p[1].Resume(p[1].definition, p[1].queue) {
		t.Fatal("only the gate's holder may write")
	}
	if p[0].Close(); !p[1].woken || !p[1].Resume(p[1].definition, p[1].queue) {
		t.Fatal("the gate stayed with a partition that has left")
	}
	if p[1].Close(); len(gates.gates) > 0 {
		t.Error("a gate outlives its last seat")
	}
}

func TestNothingLaterStartsUntilARoundIsWritten(t *testing.T) {
	p := sitters(t, new(Gates), "s", oneBatchGate+`, "flush": {"batch_size": 4}`, 6, 1, 0)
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
	p := sitters(t, new(Gates), "s", oneBatchGate+`, "flush": {"mode": "MANUAL_FLUSH", "batch_size": 4}`, 1, 4)
	p[0].cuts(0)
	p[1].cuts(4)
	p[0].wakesAndCuts(1)
}

// Partitions hear of a new definition one by one.
func TestAPartitionWithAnotherDefinitionDoesNotHoldUpARound(t *testing.T) {
	p := sitters(t, new(Gates), "s", oneBatchGate, 1, 1)
	p[1].definition = definitionWith(t)
	p[0].cuts(1)
	p[0].finishes()
	p[0].queue.Enqueued++
	p[0].cuts(0)
	p[1].cuts(1)
	p[0].wakesAndCuts(1)
}
