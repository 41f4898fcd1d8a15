package kudu

import "sync/atomic"

// Observed lets a test play a tablet server whose clock is ahead.
func (c *Client) Observed() *atomic.Uint64 { return &c.observed }
