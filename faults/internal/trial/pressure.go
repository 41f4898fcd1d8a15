package trial

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kudugateway/kudu-gateway/faults/internal/rig"
	"github.com/kudugateway/kudu-gateway/faults/internal/workload"
	"github.com/kudugateway/kudu-gateway/internal/local/child"
	"github.com/kudugateway/kudu-gateway/internal/local/localgateway"
	"github.com/kudugateway/kudu-gateway/internal/local/proxy"
)

// Faults that press on memory, disk and processors.

const (
	refusalsOfAFullQueue = 50
	growthStep           = 16 << 20
	// The coordinator spreads the owners again a few seconds after a node has returned.
	restingTime = 5 * time.Second
)

// flood sends large batches to the nodes for as long as more says, given the bytes so far.
func (t *Trial) flood(ctx context.Context, nodes []*localgateway.Node, more func(sent int64) bool) error {
	var sent atomic.Int64
	var senders errgroup.Group
	for _, s := range workload.Bulk {
		senders.Go(func() (err error) {
			for err == nil && more(sent.Add(int64(s.BatchSize*s.Padding))) {
				err = t.load.Send(ctx, s, rig.Clients(nodes)...)
			}
			return err
		})
	}
	return senders.Wait()
}

// cutOffKudu lasts until the disks are tight and requests are refused.
func (t *Trial) cutOffKudu(ctx context.Context) error {
	eachProxy(t.Kudu.Servers(), (*proxy.Proxy).Cut)
	enough := t.load.Full.Load() + refusalsOfAFullQueue
	var ended atomic.Bool // or a flood that was never refused would go on for good
	filling := func(int64) bool { return t.load.Full.Load() < enough && !ended.Load() }
	flooded := make(chan error, 1)
	go func() { flooded <- t.flood(ctx, t.Gateway.Nodes(), filling) }()
	// Filling takes as long as the machine needs, so only a disk that has stopped growing counts as stuck.
	var err error
	for err == nil && filling(0) {
		before := t.Usage().Disk
		err = await(ctx, func() error {
			if now := t.Usage().Disk; filling(0) && now < before+growthStep {
				return fmt.Errorf("the backlog stays at %d MiB, and too few requests are refused for a full queue", now>>20)
			}
			return nil
		})
	}
	ended.Store(true)
	// A new owner has to take over the full queues.
	err = errors.Join(err, t.killNode(ctx))
	node := t.anyNode()
	damaged, damaging := t.damageBacklog(node)
	eachProxy(t.Kudu.Servers(), (*proxy.Proxy).Heal)
	return errors.Join(err, damaging, <-flooded, t.awaitBulk(ctx), t.flushAll(ctx, pick(t, t.Others(node))), damaged.awaitNoticed(ctx))
}

// floodWithANodeDown would make the others' logs grow, if they kept them for it.
func (t *Trial) floodWithANodeDown(ctx context.Context) error {
	node := t.anyNode()
	return errors.Join(
		kill(node),
		t.flood(ctx, t.Others(node), func(sent int64) bool { return sent <= int64(t.options.Flood) }),
		t.Gateway.Start(ctx))
}

// saturateCores counts the elections while producers send at full speed beside two busy loops for each core.
func (t *Trial) saturateCores(ctx context.Context) error {
	var before int
	for previous := -1; before != previous; {
		previous = before
		var err error
		if before, err = t.elections(ctx); err != nil {
			return err
		}
		if before != previous {
			time.Sleep(restingTime)
		}
	}
	for range 2 * runtime.NumCPU() {
		loop, err := child.Start(exec.Command("/bin/sh", "-c", "while :; do :; done"))
		if err != nil {
			return err
		}
		defer func() { _ = loop.Kill() }()
	}
	t.load.Hurry.Store(true)
	defer t.load.Hurry.Store(false)
	time.Sleep(t.options.Busy)
	after, err := t.elections(ctx)
	t.figures.busy += t.options.Busy
	t.figures.busyElections += after - before
	return err
}

var electionsWon = regexp.MustCompile(`(?m)^gateway_elections_total\{.*\} (\d+)$`)

func (t *Trial) elections(ctx context.Context) (count int, err error) {
	for _, node := range t.Gateway.Nodes() {
		page, err := node.Client().Get(ctx, "/metrics")
		if err != nil {
			return 0, err
		}
		for _, found := range electionsWon.FindAllSubmatch(page, -1) {
			won, _ := strconv.Atoi(string(found[1]))
			count += won
		}
	}
	if count == 0 {
		err = fmt.Errorf("no node's metrics match %s", electionsWon)
	}
	return count, err
}
