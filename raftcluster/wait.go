package raftcluster

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// signal wakes all who wait for the next change.
type signal struct {
	mu   sync.Mutex
	next chan struct{}
}

func (s *signal) wait() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

func (s *signal) raise() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

// sleep waits for wake, which may be nil, or for the duration. It reports whether to go on.
func (n *Node) sleep(ctx context.Context, wake <-chan struct{}, duration time.Duration) bool {
	timer := time.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-wake:
	case <-timer.C:
	case <-ctx.Done():
	case <-n.ctx.Done():
	}
	return ctx.Err() == nil && n.ctx.Err() == nil
}

// await waits until the cluster, as this node sees it, meets a condition.
func (n *Node) await(ctx context.Context, what string, met func(*view) bool) error {
	for {
		changed := n.changed.wait()
		if met(n.view()) {
			return nil
		}
		// The change that is awaited may itself end ctx, as this node's own removal does.
		if !n.sleep(ctx, changed, retryPause) && !met(n.view()) {
			return fmt.Errorf("%w: gave up waiting for %s; run `gateway cluster doctor`", ErrUnavailable, what)
		}
	}
}
