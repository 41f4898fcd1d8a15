// Package budget bounds the memory of the requests that a node is working on.
package budget

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

const (
	patience = 2 * time.Second
	// smallRequest is as much as a request may hold while it waits for more.
	// Larger ones could all wait for each other, so all but one give up at once.
	smallRequest = 1 << 20
)

// Budget is a number of bytes.
type Budget struct {
	size int64
	free *semaphore.Weighted
	// favoured is the one large claim that may wait. Without it, a crowd of large
	// requests would each take a part of what they need, and none would finish.
	favoured atomic.Pointer[Claim]
}

// New returns a budget of size bytes.
func New(size int64) *Budget { return &Budget{size: size, free: semaphore.NewWeighted(size)} }

// Claim is one request's share. It is not safe for concurrent use.
type Claim struct {
	budget *Budget
	held   int64
}

// Claim starts an empty share.
func (b *Budget) Claim() *Claim { return &Claim{budget: b} }

// Grow adds to the share. Its error is a 503 or, if waiting could not help, a 413.
func (c *Claim) Grow(bytes int64) error {
	if c.held+bytes > c.budget.size {
		return api.Problemf(http.StatusRequestEntityTooLarge,
			"the request needs more than the %s that --max-memory leaves for requests; send smaller batches", stream.Size(c.budget.size))
	}
	if !c.budget.free.TryAcquire(bytes) && (!c.mayWait(bytes) || !c.await(bytes)) {
		return api.NewProblem(http.StatusServiceUnavailable, "the node is busy with other requests, which fill its share of --max-memory; try again")
	}
	c.held += bytes
	return nil
}

func (c *Claim) mayWait(bytes int64) bool {
	return c.held+bytes <= smallRequest || c.budget.favoured.Load() == c || c.budget.favoured.CompareAndSwap(nil, c)
}

func (c *Claim) await(bytes int64) bool {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return c.budget.free.Acquire(ctx, bytes) == nil
}

// Held returns the size of the share.
func (c *Claim) Held() int64 { return c.held }

// Shrink gives back all but keep bytes.
func (c *Claim) Shrink(keep int64) {
	c.budget.free.Release(c.held - keep)
	c.held = keep
}

// Release gives back the whole share.
func (c *Claim) Release() {
	c.budget.favoured.CompareAndSwap(c, nil)
	c.Shrink(0)
}
