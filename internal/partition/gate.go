package partition

import (
	"slices"
	"sync"

	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// gates let the partitions that one node owns take turns at flushing a stream, which is how concurrency and
// concurrent_tasks are kept. They only count and wake: flush_policy.go decides. A gate is held for one flush and
// never while waiting for an order number, so no mix of settings can deadlock. The zero value is ready for use.
type gates struct {
	mu       sync.Mutex
	byStream map[string]*gate
}

type gate struct {
	members []*gateMember
	line    []*gateMember // waiting to enter, first come first served
	holders int
}

// gateMember is one partition's part in a stream's gate.
type gateMember struct {
	gates  *gates
	gate   *gate
	stream string
	wake   func()

	// Guarded by gates.mu.
	backlog journal.Backlog
	holding bool
	// roundEnd is the place in this partition's queue where the round of single_batch_per_node ends.
	roundEnd uint64
}

// join adds a partition. wake must not block; it is called when nextCut may have a new answer.
func (g *gates) join(streamName string, wake func()) *gateMember {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.byStream == nil {
		g.byStream = map[string]*gate{}
	}
	if g.byStream[streamName] == nil {
		g.byStream[streamName] = &gate{}
	}
	m := &gateMember{gates: g, gate: g.byStream[streamName], stream: streamName, wake: wake}
	m.gate.members = append(m.gate.members, m)
	return m
}

// standAside tells the gate of a partition's queue while it cannot cut.
func (m *gateMember) standAside(backlog journal.Backlog) {
	m.gates.mu.Lock()
	defer m.gates.mu.Unlock()
	m.noteBacklog(backlog)
	m.leaveLine()
}

// release gives up the gate, if it is held.
func (m *gateMember) release() {
	m.gates.mu.Lock()
	defer m.gates.mu.Unlock()
	m.exit()
}

// quit takes the partition off the gate for good.
func (m *gateMember) quit() {
	m.gates.mu.Lock()
	defer m.gates.mu.Unlock()
	m.exit()
	m.leaveLine()
	m.gate.members = slices.DeleteFunc(m.gate.members, m.is)
	if len(m.gate.members) == 0 {
		delete(m.gates.byStream, m.stream)
	}
	wakeAll(m.gate.members)
}

// The rest of this file needs gates.mu held.

func (m *gateMember) is(other *gateMember) bool { return m == other }

func wakeAll(members []*gateMember) {
	for _, m := range members {
		m.wake()
	}
}

// enter takes the gate, or else a place in the line. width is how many may hold it at once; 0 has no limit.
func (m *gateMember) enter(width int) bool {
	g := m.gate
	if !slices.Contains(g.line, m) {
		g.line = append(g.line, m)
	}
	if width > 0 && g.holders+slices.Index(g.line, m) >= width {
		return false
	}
	m.holding = true
	g.holders++
	m.leaveLine()
	return true
}

func (m *gateMember) exit() {
	if m.holding {
		m.holding = false
		m.gate.holders--
		wakeAll(m.gate.line)
	}
}

func (m *gateMember) leaveLine() {
	if slices.Contains(m.gate.line, m) {
		m.gate.line = slices.DeleteFunc(m.gate.line, m.is)
		wakeAll(m.gate.line)
	}
}

func (m *gateMember) inRound() bool { return m.backlog.Finished < m.roundEnd }

// startRound takes in all that the node's partitions have queued.
func (g *gate) startRound() {
	for _, m := range g.members {
		if m.roundEnd = m.backlog.Enqueued; m.backlog.Stopped {
			m.roundEnd = m.backlog.Taken
		}
	}
	wakeAll(g.members)
}

// leaveRound is for a partition whose definition has no rounds. Partitions hear of a new definition one by one,
// so another may still be waiting for this one to finish a round.
func (m *gateMember) leaveRound() {
	if m.inRound() {
		wakeAll(m.gate.members)
	}
	m.roundEnd = 0
}

func (m *gateMember) noteBacklog(backlog journal.Backlog) {
	wasInRound := m.inRound()
	m.backlog = backlog
	if backlog.Stopped {
		// A paused partition cuts nothing, so its rows would keep the others from their next round.
		m.roundEnd = min(m.roundEnd, backlog.Taken)
	}
	if wasInRound && !m.inRound() {
		wakeAll(m.gate.members)
	}
}
