package ordering

import (
	"fmt"
	"slices"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// minLedgerBytes keeps a small queue from also meaning few receipts and groups.
const minLedgerBytes = 16 << 20

// ledgerBytes is the budget of the receipts, and that of the groups and counters.
func (s *Stream) ledgerBytes() int64 { return max(s.settings.QueueBytes, minLedgerBytes) }

// Admit says whether the owner may propose a part, given the bytes of the
// stream's parts that it has admitted but not yet applied. A repeat is always
// admitted, and need not be proposed. The last part let in may pass a budget.
func (s *Stream) Admit(part *journal.Part, pending int64) (repeat bool, err error) {
	if known, err := s.known(part); known || err != nil {
		return known, err
	}
	budget, ledger := s.settings.QueueBytes, s.ledgerBytes()
	var used, limit int64
	switch {
	case s.queuedBytes()+pending >= budget:
		return false, full("its queue", budget)
	case s.batches.bytes >= ledger:
		used, limit, err = s.batches.bytes, ledger, full("the receipts of its dedupe_window", ledger)
	case s.groupBytes >= ledger && s.startsGroup(part):
		used, limit, err = s.groupBytes, ledger, full("its groups and counters", ledger)
	}
	if s.definition.EnforceOrder == nil || part.Replay || err == nil && s.room.bytes+pending < budget {
		return false, err
	}
	// Without the awaited record, the waiting ones would keep these budgets full for good.
	// A part that brings one may use twice as much, since a shuffled producer may never
	// send a part that drains at once.
	drains, moves := s.effect(part)
	if err != nil && (!moves || used/2 >= limit) {
		return false, err
	}
	if waiting := s.room.bytes + pending; waiting >= budget && !drains && (!moves || waiting/2 >= budget) {
		return false, full("the records that wait for their turn", budget)
	}
	return false, nil
}

func full(what string, budget int64) error {
	return fmt.Errorf("%w: %s reached %s on a partition", journal.ErrFull, what, stream.Size(budget))
}

func (s *Stream) startsGroup(part *journal.Part) bool {
	starts := false
	journal.Each(part.Records, func(record *journal.Record, _ []byte) {
		if record.Is(journal.HasGroup) && s.room.groups.Get(record.Group) == nil && s.counters.Get(record.Group) == nil {
			starts = true
		}
	})
	return starts
}

// effect reports whether a part would leave none of its records waiting, and
// whether it brings a number that other records wait for.
func (s *Stream) effect(part *journal.Part) (drains, moves bool) {
	type arrival struct {
		group  *group
		orders []int64
	}
	arrivals := map[string]*arrival{}
	journal.Each(part.Records, func(record *journal.Record, _ []byte) {
		if !record.Is(journal.HasOrder) {
			return
		}
		a := arrivals[string(record.Group)]
		if a == nil {
			a = &arrival{group: s.room.groups.Get(record.Group)}
			if a.group == nil {
				a.group = s.newGroup(record)
			}
			arrivals[string(record.Group)] = a
		}
		// Any other number gets its verdict on arrival.
		if g := a.group; !g.closed && record.Order >= g.next && (!g.bounded || record.Order <= g.maximum) {
			a.orders = append(a.orders, record.Order)
		}
	})
	drains = true
	for _, a := range arrivals {
		moves = moves || a.group.waiting > 0 && slices.Contains(a.orders, a.group.next)
		drains = drains && s.wouldDrain(*a.group, a.orders)
	}
	return drains, moves
}

// wouldDrain plays the orders on a copy of their group.
func (s *Stream) wouldDrain(g group, orders []int64) bool {
	if !slices.Contains(orders, g.next) {
		return len(orders) == 0
	}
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
