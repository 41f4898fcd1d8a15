package workload

import (
	"slices"
	"sync"
)

// Tally counts requests as a producer without retries would see them.
type Tally struct {
	mu       sync.Mutex
	requests int
	failures []error
}

func (t *Tally) add(err error) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.requests++
	if err != nil {
		t.failures = append(t.failures, err)
	}
}

// Result returns how many requests there were, and why some failed.
func (t *Tally) Result() (requests int, failures []error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.requests, slices.Clone(t.failures)
}
