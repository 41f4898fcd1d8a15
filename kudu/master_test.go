package kudu_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func TestASilentConnectionIsReplacedThoughEveryCallerGivesUpEarly(t *testing.T) {
	t.Parallel()
	f := onOwn(t, kudutest.Options{Proxied: true}, kudu.Config{AttemptTimeout: 2 * time.Second})
	table := f.create(notes(1))
	link := f.cluster.Masters()[0].Proxy()
	link.HoldReplies()
	link.AdmitNew()
	var callers sync.WaitGroup
	defer callers.Wait()
	var answered atomic.Bool
	f.await("a master answers", func() bool {
		callers.Go(func() { // each begins before the last has given up
			ctx, cancel := context.WithTimeout(f.ctx, time.Second)
			defer cancel()
			if _, err := table.Reopen(ctx); err == nil {
				answered.Store(true)
			}
		})
		return answered.Load()
	})
}
