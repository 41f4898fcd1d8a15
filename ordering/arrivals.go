package ordering

import (
	"fmt"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// appendRecordUnits lets each record arrive as a unit.
func (s *Stream) appendRecordUnits(b *batch, records []byte) {
	var record journal.Record
	unit := s.noRows(b)
	for start, end := 0, 0; end < len(records); {
		rowsEnd := end
		end += record.Read(records[end:])
		if record.Is(unwritable) {
			s.settleUnwritable(b, &record)
		} else {
			unit.include(&record)
			rowsEnd = end
			if record.Is(journal.Uncounted) && startsWithIndex(records[end:], record.Index) {
				continue // the delete of a changed key goes with its upsert
			}
		}
		unit.records = records[start:rowsEnd]
		s.arrive(&record, &unit)
		unit.count, unit.uncounted, start = 0, 0, end
	}
}

func startsWithIndex(records []byte, index int) bool {
	var first journal.Record
	return first.Read(records) > 0 && first.Index == index
}

// appendRequestUnits makes one unit of each group's records.
func (s *Stream) appendRequestUnits(b *batch, records []byte) {
	type gathered struct {
		head journal.Record
		rows
	}
	var units []*gathered
	byGroup := map[string]*gathered{}
	journal.Each(records, func(record *journal.Record, packed []byte) {
		if record.Is(unwritable) {
			if s.settleUnwritable(b, record); !record.Is(journal.HasOrder) {
				return
			}
		}
		gathering := byGroup[string(record.Group)]
		if gathering == nil {
			gathering = &gathered{rows: s.noRows(b)}
			byGroup[string(record.Group)], units = gathering, append(units, gathering)
		}
		if gathering.count == 0 {
			gathering.head = *record
		}
		if !record.Is(unwritable) {
			gathering.include(record)
			gathering.records = append(gathering.records, packed...)
		}
	})
	for _, gathering := range units {
		s.arrive(&gathering.head, &gathering.rows)
	}
}

func (s *Stream) arrive(head *journal.Record, r *rows) {
	g := s.room.groups.Get(head.Group)
	if g == nil || !head.Is(journal.HasOrder) {
		// A record that cannot start its group leaves no trace.
		if code, message := s.checkFirst(head); code != "" {
			s.reject(r, received, failed, code, message)
			return
		}
		g = s.newGroup(head)
		s.addGroup(g)
	}
	s.room.touch(g)
	switch {
	case g.bounded && head.Order > g.maximum:
		s.reject(r, received, failed, verdict.CodeAboveMaximum,
			fmt.Sprintf("order %d is above the maximum %d of group %q", head.Order, g.maximum, g.name))
	case g.closed || head.Order < g.next:
		s.skip(g, head.Order, r, received)
	case head.Order > g.next:
		s.enterRoom(g, head.Order, r)
	case s.definition.Outbound == stream.BatchOutput:
		s.enterRoom(g, head.Order, r)
		s.drain(g)
	default:
		s.enqueue(r, received)
		if g.pass(head.Order); g.waiting > 0 {
			s.drain(g)
		}
	}
}

// isLate reports whether records that come after this one, by their order, may have been queued before it.
func (s *Stream) isLate(record *journal.Record) bool {
	if s.definition.EnforceOrder == nil {
		return false
	}
	if !record.Is(journal.HasOrder) {
		return true
	}
	g := s.room.groups.Get(record.Group)
	return g != nil && (g.closed && record.Order <= g.next || record.Order < g.next)
}

// checkFirst says why a record cannot start a group, or returns no code.
func (s *Stream) checkFirst(head *journal.Record) (code, message string) {
	order := s.definition.EnforceOrder
	switch {
	case order.Group != "" && len(head.Group) == 0:
		return verdict.CodeInvalidGroup, fmt.Sprintf("the record's group, %s, is missing or empty", order.Group)
	case !head.Is(journal.HasOrder):
		message = fmt.Sprintf("the record's order number, %s, is missing or not a whole number", order.Order)
	case !head.Is(journal.HasInitial):
		message = fmt.Sprintf("initial, %s, is missing or not a whole number, and group %q is new", order.Initial, head.Group)
	case order.Maximum != "" && !head.Is(journal.HasMaximum):
		message = fmt.Sprintf("maximum, %s, is missing or not a whole number, and group %q is new", order.Maximum, head.Group)
	case order.Maximum != "" && head.Maximum < head.Initial:
		message = fmt.Sprintf("the maximum %d of group %q is below its initial %d", head.Maximum, head.Group, head.Initial)
	default:
		return "", ""
	}
	return verdict.CodeInvalidOrder, message
}

func (s *Stream) newGroup(head *journal.Record) *group {
	g := &group{name: string(head.Group), next: head.Initial, touched: s.room.clock}
	if s.definition.EnforceOrder.Maximum != "" {
		g.maximum, g.bounded = head.Maximum, true
	}
	return g
}
