package kudu

import (
	"strings"

	"github.com/kudugateway/kudu-gateway/kudu/internal/pb"
)

// Each tablet server stamps writes by its own clock. A request carries the latest stamp that the client has seen,
// so that no snapshot holds a later write without an earlier one.

func (c *Client) observe(timestamp uint64) {
	for {
		seen := c.observed.Load()
		if timestamp <= seen || c.observed.CompareAndSwap(seen, timestamp) {
			return
		}
	}
}

// propagated returns the timestamp for a request, or nil before the first write.
func (c *Client) propagated() *uint64 {
	if observed := c.observed.Load(); observed != 0 {
		return &observed
	}
	return nil
}

// refusesTimestamp reports whether a server would not move its clock as far as the request's timestamp.
func refusesTimestamp(e *pb.TabletError) bool {
	return e.GetStatus().GetCode() == pb.Status_INVALID_ARGUMENT && strings.Contains(strings.ToLower(e.GetStatus().GetMessage()), "update clock")
}
