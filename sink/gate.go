package sink

import (
	"slices"
	"sync"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// Gates decides when the partitions that one node owns may flush: by each
// stream's flush mode, concurrency and concurrent_tasks. A gate is held for one
// flush and never while waiting for order, so no mix of them can deadlock. The
// zero value is ready for use.
type Gates struct {
	mu    sync.Mutex
	gates map[string]*gate
}

type gate struct {
	seats   []*Seat
	line    []*Seat // waiting for a slot, first come first served
	holders int
}

// Seat is one partition's place at a stream's gate.
type Seat struct {
	gates  *Gates
	gate   *gate
	stream string
	wake   func()

	// Guarded by gates.mu.
	backlog journal.Backlog
	holding bool
	// roundEnd is the last queue place of this partition's share of the round.
	roundEnd uint64
}

// Join seats a partition. wake must not block; it is called when Next may have a new answer.
func (g *Gates) Join(streamName string, wake func()) *Seat {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.gates == nil {
		g.gates = map[string]*gate{}
	}
	if g.gates[streamName] == nil {
		g.gates[streamName] = &gate{}
	}
	seat := &Seat{gates: g, gate: g.gates[streamName], stream: streamName, wake: wake}
	seat.gate.seats = append(seat.gate.seats, seat)
	return seat
}

// Next returns the cut to propose now, and holds the gate until Release.
// Otherwise dueIn, unless 0, is when to ask again. It is for a partition with
// no flush under way; arriving counts the rows proposed along with the cut.
func (s *Seat) Next(def *stream.Definition, backlog journal.Backlog, arriving int, clock time.Duration) (cut *journal.Cut, dueIn time.Duration) {
	s.gates.mu.Lock()
	defer s.gates.mu.Unlock()
	s.report(backlog)
	if def.Concurrency == stream.SingleBatchPerNode {
		cut, dueIn = s.planRound(def, clock)
	} else {
		s.leaveRound()
		cut, dueIn = planCut(def, backlog, arriving, clock)
	}
	if cut == nil {
		s.leaveLine()
		return nil, dueIn
	}
	if !s.enter(def) {
		return nil, 0
	}
	return cut, 0
}

// Resume holds the gate for a flush that an earlier owner left open, if it is free.
func (s *Seat) Resume(def *stream.Definition, backlog journal.Backlog) bool {
	s.gates.mu.Lock()
	defer s.gates.mu.Unlock()
	s.report(backlog)
	return s.holding || s.enter(def)
}

// Report tells the gate of a partition's queue while it cannot cut.
func (s *Seat) Report(backlog journal.Backlog) {
	s.gates.mu.Lock()
	defer s.gates.mu.Unlock()
	s.report(backlog)
	s.leaveLine()
}

// Release gives up the gate, if it is held.
func (s *Seat) Release() {
	s.gates.mu.Lock()
	defer s.gates.mu.Unlock()
	s.release()
}

// Close gives up the seat.
func (s *Seat) Close() {
	s.gates.mu.Lock()
	defer s.gates.mu.Unlock()
	s.release()
	s.leaveLine()
	s.gate.seats = slices.DeleteFunc(s.gate.seats, s.is)
	if len(s.gate.seats) == 0 {
		delete(s.gates.gates, s.stream)
	}
	wakeAll(s.gate.seats)
}

func (s *Seat) is(other *Seat) bool { return s == other }

func wakeAll(seats []*Seat) {
	for _, seat := range seats {
		seat.wake()
	}
}

func (s *Seat) enter(def *stream.Definition) bool {
	g, slots := s.gate, def.ConcurrentTasks
	if def.Concurrency == stream.SingleRequestPerNode {
		slots = 1
	}
	if !slices.Contains(g.line, s) {
		g.line = append(g.line, s)
	}
	if slots > 0 && g.holders+slices.Index(g.line, s) >= slots {
		return false
	}
	s.holding = true
	g.holders++
	s.leaveLine()
	return true
}

func (s *Seat) leaveLine() {
	if slices.Contains(s.gate.line, s) {
		s.gate.line = slices.DeleteFunc(s.gate.line, s.is)
		wakeAll(s.gate.line)
	}
}

func (s *Seat) release() {
	if s.holding {
		s.holding = false
		s.gate.holders--
		wakeAll(s.gate.line)
	}
}

func (s *Seat) inRound() bool { return s.backlog.Finished < s.roundEnd }

// leaveRound is for a partition whose definition has no rounds, while another's may still have.
func (s *Seat) leaveRound() {
	if s.inRound() {
		wakeAll(s.gate.seats)
	}
	s.roundEnd = 0
}

func (s *Seat) report(backlog journal.Backlog) {
	wasInRound := s.inRound()
	s.backlog = backlog
	if backlog.Stopped {
		// A paused partition must not keep the others from their next round.
		s.roundEnd = min(s.roundEnd, backlog.Taken)
	}
	if wasInRound && !s.inRound() {
		wakeAll(s.gate.seats)
	}
}

// planRound is planCut for single_batch_per_node: once a flush is due anywhere
// on the node, all that is queued there goes, and nothing later until it has.
func (s *Seat) planRound(def *stream.Definition, clock time.Duration) (*journal.Cut, time.Duration) {
	if !slices.ContainsFunc(s.gate.seats, (*Seat).inRound) {
		if cut, dueIn := planCut(def, s.backlog, 0, clock); cut == nil {
			return nil, dueIn
		}
		for _, seat := range s.gate.seats {
			if seat.roundEnd = seat.backlog.Enqueued; seat.backlog.Stopped {
				seat.roundEnd = seat.backlog.Taken
			}
		}
		wakeAll(s.gate.seats)
	}
	if s.backlog.Taken >= s.roundEnd {
		return nil, 0
	}
	share := int(s.roundEnd - s.backlog.Taken)
	return &journal.Cut{MaxRows: min(def.Flush.BatchSize, share), WholeUnits: def.Outbound == stream.BatchOutput}, 0
}
