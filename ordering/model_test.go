package ordering

import (
	"fmt"
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

// model is a stream written for plainness alone: lists that are searched from end to end.
type model struct {
	*stream.Definition
	clock    time.Duration
	groups   map[string]*modelGroup
	waiting  []*modelUnit // by arrival
	counters map[string]int64
	queue    []*modelRecord
	letters  []string
	halted   bool
}

type modelGroup struct {
	next    int64
	closed  bool
	touched time.Duration
	held    []*modelUnit
}

type modelUnit struct {
	group   string
	order   int64
	since   time.Duration
	records []*modelRecord
}

type modelRecord struct {
	name, batch, group string
	order              int64
	invalid            bool
	verdict.Result
}

func (m *model) settle(records []*modelRecord, status, code string) {
	for _, record := range records {
		if record.Status = status; code != "" {
			m.letters = append(m.letters, fmt.Sprint(record.name, ":", code))
		}
	}
}

func (m *model) enqueue(records []*modelRecord) {
	for _, record := range records {
		if record.Status = verdict.StatusQueued; m.Sequence != nil {
			record.Sequence = new(m.Sequence.Start + m.counters[record.group])
			m.counters[record.group]++
		}
		m.queue = append(m.queue, record)
	}
}

func (m *model) append(records []*modelRecord, wholeRequest bool) {
	var units []*modelUnit
	for _, record := range records {
		at := slices.IndexFunc(units, func(u *modelUnit) bool { return u.group == record.group })
		if at < 0 {
			at, units = len(units), append(units, &modelUnit{group: record.group, order: record.order, since: m.clock})
		}
		if record.invalid {
			m.settle([]*modelRecord{record}, verdict.StatusFailed, verdict.CodeInvalidValue)
		} else {
			units[at].records = append(units[at].records, record)
		}
		if !wholeRequest {
			m.arrive(units[0])
			units = nil
		}
	}
	for _, u := range units {
		m.arrive(u)
	}
}

func (m *model) beyondMaximum(order int64) bool {
	return m.EnforceOrder.Maximum != "" && order > modelMaximum
}

func (m *model) arrive(u *modelUnit) {
	if m.EnforceOrder == nil {
		m.enqueue(u.records)
		return
	}
	if m.groups[u.group] == nil {
		m.groups[u.group] = new(modelGroup)
	}
	m.groups[u.group].touched = m.clock
	if m.beyondMaximum(u.order) {
		m.settle(u.records, verdict.StatusFailed, verdict.CodeAboveMaximum)
		return
	}
	m.settle(u.records, verdict.StatusWaiting, "")
	m.waiting = append(m.waiting, u)
	m.release(u.group, 0)
}

func (m *model) remove(u *modelUnit) {
	same := func(other *modelUnit) bool { return other == u }
	m.waiting = slices.DeleteFunc(m.waiting, same)
	m.groups[u.group].held = slices.DeleteFunc(m.groups[u.group].held, same)
}

func (m *model) lowest(name string) (lowest *modelUnit) {
	for _, u := range m.waiting {
		if u.group == name && (lowest == nil || u.order < lowest.order) && !slices.Contains(m.groups[name].held, u) {
			lowest = u
		}
	}
	return lowest
}

// release lets go the units whose turn has come, and all up to through.
func (m *model) release(name string, through int64) {
	g := m.groups[name]
	for u := m.lowest(name); u != nil && u.order <= max(through, g.next); u = m.lowest(name) {
		switch {
		case u.order >= g.next:
			for _, record := range u.records {
				record.Overtook = u.order > g.next
			}
			g.next, g.held = u.order+1, append(g.held, u)
		case m.EnforceOrder.OnSkipped == stream.Drop:
			m.remove(u)
			m.settle(u.records, verdict.StatusSkipped, "")
		default:
			m.remove(u)
			m.settle(u.records, verdict.StatusSkipped, verdict.CodeSkipped)
		}
		if m.Outbound != stream.BatchOutput {
			m.releaseHeld(g)
		}
	}
	if g.closed = m.beyondMaximum(g.next); g.closed {
		m.releaseHeld(g)
	}
}

func (m *model) releaseHeld(g *modelGroup) {
	for _, u := range slices.Clone(g.held) {
		m.remove(u)
		m.enqueue(u.records)
	}
}

func (m *model) advance(name string, to int64) {
	g := m.groups[name]
	g.touched = m.clock
	m.release(name, to)
	if g.next = max(g.next, to); m.beyondMaximum(g.next) {
		g.next = modelMaximum + 1
	}
	m.release(name, 0)
}

func (m *model) reset(name string, to int64) (possible bool) {
	if u := m.lowest(name); u != nil && u.order < to || m.beyondMaximum(to) {
		return false
	}
	g := m.groups[name]
	m.releaseHeld(g)
	g.next, g.touched = to, m.clock
	m.release(name, 0)
	return true
}

func (m *model) pass(elapsed time.Duration) {
	m.clock += elapsed
	order := m.EnforceOrder
	for len(m.waiting) > 0 && order.OnTimeout != stream.Hold && m.clock-m.waiting[0].since > time.Duration(order.WaitTimeout) {
		if u := m.waiting[0]; order.OnTimeout == stream.Fail {
			m.remove(u)
			m.settle(u.records, verdict.StatusFailed, verdict.CodeWaitTimeout)
		} else {
			m.release(u.group, u.order)
			m.releaseHeld(m.groups[u.group])
		}
	}
	for name, g := range m.groups {
		waits := slices.ContainsFunc(m.waiting, func(u *modelUnit) bool { return u.group == name })
		if !waits && m.clock-g.touched > time.Duration(order.InactiveTimeout) {
			delete(m.groups, name)
		}
	}
}
