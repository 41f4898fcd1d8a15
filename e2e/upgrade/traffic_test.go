package upgrade_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
)

const (
	producers = 3
	groups    = 8 // for each producer; enough to reach every partition
)

// traffic is producers that never try a request twice. Batch n of each has one plain insert for each of its groups,
// and the gateway numbers each group's records. So a record's number must be n, unless one was lost or repeated.
type traffic struct {
	*site
	name string

	rotation  sync.RWMutex // read-held during a request
	inService []*gatewaytest.Node

	sent    [producers]atomic.Int64
	stopped atomic.Bool
	running sync.WaitGroup
}

func (s *site) startTraffic() *traffic {
	t := &traffic{site: s, name: s.newStream(`"sequence": {"column": "seq", "group": "${g}"}`), inService: s.cluster.Nodes()}
	for producer := range producers {
		t.running.Go(func() {
			for !t.stopped.Load() && !t.Failed() {
				t.send(producer, int(t.sent[producer].Load())+1)
				t.sent[producer].Add(1)
				time.Sleep(20 * time.Millisecond)
			}
		})
	}
	s.Cleanup(t.running.Wait)
	t.awaitMore()
	return t
}

func (t *traffic) send(producer, n int) {
	t.rotation.RLock()
	defer t.rotation.RUnlock()
	node := t.inService[(producer+n)%len(t.inService)]
	batch := client.Batch{Body: records(producer*groups, groups, n, n+1), Key: fmt.Sprint(producer, "-", n), Wait: time.Minute}
	answer, err := node.Client().SendOnce(t.Context(), t.name, batch)
	if t.Context().Err() == nil && (err != nil || answer.Status != http.StatusOK || answer.Written != groups) {
		t.Errorf("batch %s through %s got %+v, %v", batch.Key, node.ID, answer, err)
	}
}

func (t *traffic) setInService(node *gatewaytest.Node, serves bool) {
	t.rotation.Lock()
	defer t.rotation.Unlock()
	if t.inService = slices.DeleteFunc(t.inService, func(other *gatewaytest.Node) bool { return other == node }); serves {
		t.inService = append(t.inService, node)
	}
}

// awaitMore waits until each producer has been through every node in service.
func (t *traffic) awaitMore() {
	for producer := range producers {
		enough := t.sent[producer].Load() + 4
		gatewaytest.Eventually(t, func() error {
			if t.Failed() {
				t.FailNow()
			}
			if sent := t.sent[producer].Load(); sent < enough {
				return fmt.Errorf("producer %d is at batch %d", producer, sent)
			}
			return nil
		})
	}
}

func (t *traffic) finish() {
	t.stopped.Store(true)
	t.running.Wait()
	var want []string
	for producer := range producers {
		t.send(producer, 1) // the old program's receipt answers this
		want = append(want, rows(producer*groups, groups, 1, int(t.sent[producer].Load())+1, true)...)
	}
	t.wantRows(t.name, want)
	t.Logf("%d records were written during the upgrade", len(want))
}
