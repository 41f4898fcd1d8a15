package ordering

import (
	"fmt"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

// A timer fires once more than its length has passed, as NiFi's do.
func firing(start time.Duration, length stream.Duration) time.Duration {
	return after(after(start, time.Duration(length)), 1)
}

func (s *Stream) nextWaitTimeout() time.Duration {
	order, oldest := s.definition.EnforceOrder, s.room.units.oldest()
	if oldest == nil || order.OnTimeout == stream.Hold {
		return never
	}
	return firing(oldest.since, order.WaitTimeout)
}

func (s *Stream) nextExpiry() time.Duration {
	order, idlest := s.definition.EnforceOrder, s.room.idle.First()
	if idlest == nil || order.InactiveTimeout == 0 || order.Group == "" {
		return never
	}
	return firing(idlest.touched, order.InactiveTimeout)
}

// nextTimer is on the room's clock.
func (s *Stream) nextTimer() time.Duration { return min(s.nextWaitTimeout(), s.nextExpiry()) }

func (s *Stream) fireTimers() {
	for due := s.nextWaitTimeout(); due != never && due <= s.room.clock; due = s.nextWaitTimeout() {
		s.timeOut(s.room.units.oldest())
		s.room.units.trim()
	}
	for due := s.nextExpiry(); due != never && due <= s.room.clock; due = s.nextExpiry() {
		if g := s.room.idle.First(); g.waiting == 0 {
			s.forgetGroup(g)
		} else {
			s.room.touch(g)
		}
	}
}

func (s *Stream) timeOut(u *unit) {
	g, order := u.group, s.definition.EnforceOrder
	if order.OnTimeout == stream.Overtake {
		// Lower numbers go first, so a record that has arrived is never skipped.
		s.releaseThrough(g, u.order)
		s.releaseHeld(g)
		return
	}
	s.reject(&u.rows, waiting, failed, verdict.CodeWaitTimeout,
		fmt.Sprintf("order %d of group %q waited more than %s for %d", u.order, g.name, order.WaitTimeout, g.next))
	s.room.leave(u)
	u.since = failedSince
	s.room.prune(g)
}
