package ordering

import (
	"fmt"
	"slices"

	"github.com/kudugateway/kudu-gateway/internal/journal"
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

// minLedgerBytes keeps a small queue from also meaning few receipts and groups.
const minLedgerBytes = 16 << 20

// Admit says whether the owner may propose a part, given the bytes of the
// stream's parts that it has admitted but not yet applied. A repeat is always
// admitted, and need not be proposed. The last part let in may pass a budget.
func (s *Stream) Admit(part *journal.Part, pending int64) (repeat bool, err error) {
	if known, err := s.known(part); known || err != nil {
		return known, err
	}
	budget := s.settings.QueueBytes
	ledger := max(budget, minLedgerBytes)
	switch {
	case s.queuedBytes()+pending >= budget:
		err = full("its queue", budget)
	case s.batches.bytes >= ledger:
		err = full("the receipts of its dedupe_window", ledger)
	case s.groupBytes >= ledger && s.startsGroup(part):
		err = full("its groups and counters", ledger)
	case s.room.bytes+pending >= budget && s.definition.EnforceOrder != nil && !part.Replay && !s.relievesRoom(part, pending):
		err = full("the records that wait for their turn", budget)
	}
	return false, err
}

func full(what string, budget int64) error {
	return fmt.Errorf("%w: %s reached %s on a partition", journal.ErrFull, what, stream.Size(budget))
}

func (s *Stream) startsGroup(part *journal.Part) bool {
	starts := false
	journal.Each(part.Records, func(record *journal.Record, _ []byte) {
		if record.Is(journal.HasGroup) && s.room.groups[string(record.Group)] == nil && s.counters[string(record.Group)] == nil {
			starts = true
		}
	})
	return starts
}

// relievesRoom decides on a part when the waiting room is full. One that drains
// at once is always let in. One that moves any waiting group is let in up to
// twice the budget, since a shuffled producer may never send the other kind.
func (s *Stream) relievesRoom(part *journal.Part, pending int64) bool {
	type arrival struct {
		group  group
		orders []int64
	}
	arrivals := map[string]*arrival{}
	journal.Each(part.Records, func(record *journal.Record, _ []byte) {
		if !record.Is(journal.HasOrder) {
			return
		}
		a := arrivals[string(record.Group)]
		if a == nil {
			a = &arrival{group: group{next: record.Initial, maximum: record.Maximum, bounded: record.Is(journal.HasMaximum)}}
			if g := s.room.groups[string(record.Group)]; g != nil {
				a.group = *g
			}
			arrivals[string(record.Group)] = a
		}
		a.orders = append(a.orders, record.Order)
	})
	drains, moves := true, false
	for _, a := range arrivals {
		moves = moves || a.group.waiting > 0 && slices.Contains(a.orders, a.group.next)
		drains = drains && s.wouldDrain(a.group, a.orders)
	}
	return drains || moves && s.room.bytes+pending < 2*s.settings.QueueBytes
}

// wouldDrain plays the orders on a copy of their group.
func (s *Stream) wouldDrain(g group, orders []int64) bool {
	highest := slices.Max(orders)
	for u := range g.units() {
		orders = append(orders, u.order)
	}
	slices.Sort(orders)
	for _, order := range orders {
		if order == g.next && !g.closed {
			g.pass(order)
		}
	}
	return g.closed || highest < g.next && s.definition.Outbound != stream.BatchOutput
}
