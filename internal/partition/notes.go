package partition

import (
	"time"

	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

// LongestWaits says, for the partitions that this node owns, how long each stream's oldest record has waited for its turn.
func (c *Client) LongestWaits() map[string]time.Duration {
	waits := map[string]time.Duration{}
	for _, o := range c.host.allOwners() {
		o.mu.Lock()
		for name, s := range o.machine.Streams() {
			if waited := s.LongestWait(o.clock()); waited > waits[name] {
				waits[name] = waited
			}
		}
		o.mu.Unlock()
	}
	return waits
}

// noteFailure tells the stream's health of a missing range, which fails every row from one moment on.
func (s *ownedStream) noteFailure(code string) {
	if code == verdict.CodeNoTablet {
		s.owner.host.Metrics.Recent.Uncovered(s.name)
	}
}
