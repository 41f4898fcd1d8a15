package order

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/flowmix"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

// shuffled returns requests that hold the orders from 0 of each group, shuffled within windows.
func shuffled(groups, orders, window, perRequest int) (batches []client.Batch) {
	random, positions := rand.New(rand.NewPCG(1, 2)), make([]int, groups*orders)
	for i := range positions {
		positions[i] = i
	}
	for part := range slices.Chunk(positions, window) {
		random.Shuffle(len(part), func(i, j int) { part[i], part[j] = part[j], part[i] })
	}
	for request := range slices.Chunk(positions, perRequest) {
		batch := client.Batch{Key: fmt.Sprint("request-", len(batches))}
		for _, position := range request {
			batch.Body = fmt.Appendf(batch.Body, `{"g": "g%d", "n": %d}`+"\n", position%groups, position/groups)
		}
		batches = append(batches, batch)
	}
	return batches
}

// produce sends the batches from one goroutine for each client, and calls sent after each with the count so far.
func (f *fixture) produce(clients []*client.Client, batches []client.Batch, sent func(count int)) {
	ctx, cancel := context.WithTimeout(f.t.Context(), 2*gatewaytest.Patience)
	defer cancel()
	var producers sync.WaitGroup
	var taken, answered atomic.Int64
	for _, producer := range clients {
		producers.Go(func() {
			for at := int(taken.Add(1)) - 1; at < len(batches); at = int(taken.Add(1)) - 1 {
				if answer, err := producer.Send(ctx, f.name, batches[at]); err != nil || answer.Status == http.StatusMultiStatus {
					f.t.Errorf("request %d: %+v, %v", at, answer, err)
					return
				}
				sent(int(answered.Add(1)))
			}
		})
	}
	if producers.Wait(); f.t.Failed() {
		f.t.FailNow()
	}
}

// checkGroups wants each record once and, where the stream asks for it, in order and numbered without a gap.
func (f *fixture) checkGroups(groups, orders int, inOrder, numbered bool) {
	f.t.Helper()
	eventually(f.t, verdict.Counts{Received: groups * orders, Written: groups * orders}, func() verdict.Counts { return f.status().Totals })
	applied := map[string][]int64{}
	for _, r := range f.rows() {
		if applied[r.group] = append(applied[r.group], r.order); numbered && r.seq != int64(len(applied[r.group])) {
			f.t.Fatalf("row %d of group %s has number %d", len(applied[r.group]), r.group, r.seq)
		}
	}
	equal(f.t, len(applied), groups)
	for group, got := range applied {
		if !inOrder {
			slices.Sort(got)
		}
		equal(f.t, len(got), orders)
		for i, order := range got {
			if order != int64(i) {
				f.t.Fatalf("row %d of group %s has order %d", i, group, order)
			}
		}
	}
}

func TestASampleOfTheMixesRunsToTheEnd(t *testing.T) {
	const groups, orders, sample = 8, 12, 24
	mixes := flowmix.All(orders - 1)
	for _, at := range rand.New(rand.NewPCG(5, 0)).Perm(len(mixes))[:sample] {
		t.Run(fmt.Sprint("mix ", at), func(t *testing.T) {
			mix := mixes[at]
			t.Log(mix)
			f := shared(t).stream(t, mix)
			f.produce(slices.Repeat([]*client.Client{f.gateway}, 3), shuffled(groups, orders, groups*orders, 9), func(int) {})
			if strings.Contains(mix, "MANUAL_FLUSH") {
				must(f.gateway.Flush(t.Context(), f.name, 0))(t)
			}
			f.checkGroups(groups, orders, strings.Contains(mix, "enforce_order"), strings.Contains(mix, "sequence"))
		})
	}
}

// clientsOf returns a client for each node, which tries the others when its own is down.
func clientsOf(t *testing.T, cluster *gatewaytest.Cluster) (clients []*client.Client) {
	urls := cluster.URLs()
	for i := range urls {
		clients = append(clients, must(client.New(client.Config{URLs: slices.Concat(urls[i:], urls[:i])}))(t))
	}
	return clients
}

func TestOrderAndCountersSurviveTheDeathOfThePrimary(t *testing.T) {
	const groups, orders = 100, 1000
	servers := kudutest.Shared(t)
	cluster := gatewaytest.Start(t, servers, 3)
	s := site{cluster.Client(), servers}
	f := s.stream(t, ordered(`"initial": 0`), counted, `"flush": {"batch_size": 500}`)
	streamWide, gap := s.stream(t, `"sequence": {"column": "seq"}`), s.stream(t, ordered(), `"routing": {"strategy": "single_node"}`)
	retried := numbered("retried", "A1 B1")
	streamWide.post(retried, http.StatusOK)
	early := gap.leave("A1 A3")

	primary := cluster.Node(must(s.gateway.Cluster(t.Context()))(t).Primary)
	batches := shuffled(groups, orders, 10_000, 500)
	f.produce(slices.Repeat(clientsOf(t, cluster), 2), batches, func(count int) {
		// In the middle of a window: rows are waiting, queued and in flight.
		if count == len(batches)/2-3 {
			if err := primary.Kill(); err != nil {
				t.Error(err)
			}
		}
	})
	equal(t, primary.Running(), false)
	f.checkGroups(groups, orders, true, true)
	equal(t, len(kudutest.Scan(t, servers, f.name)), groups*orders)

	streamWide.write("C1")
	equal(t, numbersOf(streamWide.post(retried, http.StatusOK)), []int64{1, 2})
	equal(t, streamWide.applied(), "A1#1 B1#2 C1#3")
	gap.write("A2")
	gap.final(early)
	equal(t, gap.applied(), "A1 A2 A3")
}
