package ordering

import (
	"fmt"
	"slices"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// The settings' QueueBytes, which max_queue_bytes can lower, bounds receipts, groups and counters as well. A small queue is chosen to limit what is
// in flight, not to remember fewer of those, so their budget has a floor.
const minBookkeepingBytes = 16 << 20

// bookkeepingBytes is the budget of the receipts, and also that of the groups and counters.
func (s *Stream) bookkeepingBytes() int64 { return max(s.settings.QueueBytes, minBookkeepingBytes) }

// Admit says whether the owner may propose a part. It is called before the part is logged, since applying an entry
// refuses nothing for lack of room. pending is the bytes of the stream's parts that the owner has admitted to the
// same entry. A repeat is always admitted, and need not be proposed. Budgets are soft: they are checked before the
// part is added, so the last part let in may pass one.
func (s *Stream) Admit(part *journal.Part, pending int64) (repeat bool, err error) {
	if known, err := s.known(part); known || err != nil {
		return known, err
	}
	budget, bookkeeping := s.settings.QueueBytes, s.bookkeepingBytes()
	var used, limit int64
	switch {
	case s.queuedBytes()+pending >= s.queueLimit(): // Kudu empties the queue, so a refusal always ends
		return false, s.fullQueue()
	case part.Origin != nil && s.hasReadAhead(pending):
		return false, errReadAhead
	case s.receiptBytes() >= bookkeeping:
		used, limit, err = s.receiptBytes(), bookkeeping, full(receiptsName, bookkeeping)
	case s.groupBytes >= bookkeeping && s.StartsGroup(part):
		used, limit, err = s.groupBytes, bookkeeping, full(s.groupsName(), bookkeeping)
	}
	if s.definition.EnforceOrder == nil || part.Replay || err == nil && s.room.bytes+pending < budget {
		return false, err
	}
	// A waiting record takes room, and keeps its receipt and its group alive, until the record that it waits for
	// arrives. If a full budget refused that record too, the budget would stay full for good. So a part that leaves
	// nothing waiting may always enter the room. That is not enough: a shuffled producer's every part may hold some
	// early records. So a part that brings an awaited number may go on until twice a budget is used.
	drains, unblocks := s.effect(part)
	if err != nil && (!unblocks || used/2 >= limit) {
		return false, err
	}
	if waiting := s.room.bytes + pending; waiting >= budget && !drains && (!unblocks || waiting/2 >= budget) {
		return false, full(roomName, budget)
	}
	return false, nil
}

// What a stream's memory is used for, in the words of a refusal.
const (
	queueName    = "its queue"
	lettersName  = "its dead letters, which wait for their table,"
	roomName     = "the records that wait for their turn"
	receiptsName = "the receipts of its dedupe_window"
)

func (s *Stream) groupsName() string {
	if s.counters.Len() > 0 {
		return "its groups and counters, of which `gateway stream forget` drops the idle ones,"
	}
	return "its groups"
}

func (s *Stream) fullQueue() error {
	what := queueName
	if s.letters.bytes > s.queue.bytes {
		what = lettersName
	}
	if s.queueLimit() < int64(s.definition.MaxQueueBytes) {
		return fmt.Errorf("%w, which is all that --max-memory allows one stream until every node is upgraded", full(what, s.queueLimit()))
	}
	return full(what, s.queueLimit())
}

// Largest names what takes most of the stream's memory, and returns its size.
func (s *Stream) Largest() (what string, bytes int64) {
	for _, use := range []struct {
		what  string
		bytes int64
	}{
		{queueName, s.queue.bytes - s.queue.spilled.bytes}, {lettersName, s.letters.bytes - s.letters.spilled.bytes},
		{roomName, s.room.bytes}, {receiptsName, s.receiptBytes()},
		{s.groupsName(), s.groupBytes}, {"the keys of its dead letters", s.history.bytes()}, {"its offsets in Kafka", s.bookmarks.bytes},
	} {
		if use.bytes >= bytes {
			what, bytes = use.what, use.bytes
		}
	}
	return what, bytes
}

func full(what string, budget int64) error {
	return fmt.Errorf("%w: %s reached %s on a partition", journal.ErrFull, what, stream.Size(budget))
}

// StartsGroup reports whether the part has a record of a group that is not known.
func (s *Stream) StartsGroup(part *journal.Part) bool {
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
func (s *Stream) effect(part *journal.Part) (drains, unblocks bool) {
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
		unblocks = unblocks || a.group.waiting > 0 && slices.Contains(a.orders, a.group.next)
		drains = drains && s.wouldDrain(*a.group, a.orders)
	}
	return drains, unblocks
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
