package cluster_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

const keys = 24 // enough to reach every partition

// ledger is a stream of plain inserts, in which batch n has one record for each key. The gateway
// numbers each key's records, so a lost counter or a key in another partition shows in the table.
type ledger struct {
	t       *testing.T
	name    string
	batches int
}

func newLedger(t *testing.T, at *node) *ledger {
	t.Helper()
	return &ledger{t: t, name: gatewaytest.NewStream(t, at.Client(), `"sequence": {"column": "seq", "group": "${k}"}`,
		api.Column{Name: "k", Type: "INT64", Key: true}, api.Column{Name: "n", Type: "INT64", Key: true}, api.Column{Name: "seq", Type: "INT64"})}
}

func batch(number int) client.Batch {
	var body []byte
	for k := range keys {
		body = fmt.Appendf(body, `{"k": %d, "n": %d}`+"\n", k, number)
	}
	return client.Batch{Body: body, Key: strconv.Itoa(number), Wait: time.Minute}
}

// send makes one attempt, which must write every record.
func (l *ledger) send(through *node, number int) error {
	answer, err := through.Client().SendOnce(l.t.Context(), l.name, batch(number))
	if err != nil {
		return fmt.Errorf("batch %d through %s: %w", number, through.ID, err)
	}
	if answer.Status != http.StatusOK || answer.Written != keys {
		return fmt.Errorf("batch %d through %s got %+v", number, through.ID, answer)
	}
	return nil
}

// write sends one batch through each node.
func (l *ledger) write(through ...*node) {
	l.t.Helper()
	for _, n := range through {
		l.batches++
		must(l.t, l.send(n, l.batches))
	}
}

// during writes through the nodes in turn while act runs. No request may fail.
func (l *ledger) during(through []*node, act func()) {
	l.t.Helper()
	stop := make(chan struct{})
	var writing sync.WaitGroup
	writing.Go(func() {
		for {
			l.batches++
			if err := l.send(through[l.batches%len(through)], l.batches); err != nil {
				l.t.Error(err)
				return
			}
			select {
			case <-stop:
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
	})
	defer writing.Wait()
	defer close(stop)
	act()
}

// partitions says where each key's counter is.
func (l *ledger) partitions(at *node) map[string]int {
	l.t.Helper()
	reply := gatewaytest.Do(l.t, gatewaytest.Request{Method: http.MethodGet, URL: at.URL + "/v1/streams/" + l.name + "/groups"})
	groups, placed := gatewaytest.Parse[api.Groups](l.t, reply, http.StatusOK).Groups, map[string]int{}
	for _, group := range groups {
		placed[group.Group] = group.Partition
	}
	if used := slices.Compact(slices.Sorted(maps.Values(placed))); len(groups) != keys || len(used) != 4 {
		l.t.Fatalf("%d keys have %d counters, in the partitions %v", keys, len(groups), used)
	}
	return placed
}

// check repeats the first batch, which must have no effect, and reads the table with Kudu's own tool.
func (l *ledger) check(through *node) {
	l.t.Helper()
	must(l.t, l.send(through, 1))
	var want []string
	for n := 1; n <= l.batches; n++ {
		for k := range keys {
			want = append(want, fmt.Sprintf("(int64 k=%d, int64 n=%d, int64 seq=%[2]d)", k, n))
		}
	}
	slices.Sort(want)
	got := kudutest.Scan(l.t, kudutest.Shared(l.t), l.name)
	if len(got) != len(want) {
		l.t.Fatalf("the table has %d rows, want %d", len(got), len(want))
	}
	for i := range want {
		if got[i] != want[i] {
			l.t.Fatalf("the table has %s in place of %s", got[i], want[i])
		}
	}
}
