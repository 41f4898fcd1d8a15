package ordering

import (
	"time"

	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// LongestWait is how long the oldest record has waited for its turn, by the clock that wait_timeout goes by.
func (s *Stream) LongestWait(clock time.Duration) time.Duration {
	oldest := s.room.units.oldest()
	if oldest == nil {
		return 0
	}
	return s.roomClock(moment{clock: clock}, journal.Pressure{}) - oldest.since
}
