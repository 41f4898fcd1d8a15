// Package trial plays a seeded schedule of faults against a cluster under load.
package trial

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kudugateway/kudu-gateway/faults/internal/check"
	"github.com/kudugateway/kudu-gateway/faults/internal/rig"
	"github.com/kudugateway/kudu-gateway/faults/internal/workload"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/localgateway"
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

const (
	// patience bounds every wait. A cluster that needs longer to recover counts as stuck.
	patience     = 2 * time.Minute
	pollInterval = 25 * time.Millisecond
	// The steady load is paced to outlast the faults a little, since nudges and busy-cores add to it.
	timePerFault = 6 * time.Second
	// A fault strikes within this time of a nudge, so that it meets requests at every stage.
	strikeWithin = 120 * time.Millisecond
)

// Options describe a trial.
type Options struct {
	rig.Options
	Seed    uint64
	Faults  int
	Only    []string // kinds of fault; none: all
	Records int
	Flood   stream.Size   // sent while a node is down, and as a backlog
	Busy    time.Duration // how long the cores are saturated
	Log     io.Writer     // told of each fault
}

// Trial is one run.
type Trial struct {
	*rig.Rig
	options    Options
	schedule   []fault
	random     *rand.Rand
	load       *workload.Load
	evidence   check.Evidence
	figures    figures
	sampling   sync.Mutex // guards figures.peaks and current
	current    string     // the kind of fault under way
	background sync.WaitGroup
}

// Start runs Kudu and the nodes.
func Start(ctx context.Context, options Options) (*Trial, error) {
	t := &Trial{options: options, random: rand.New(rand.NewPCG(options.Seed, 0)), figures: newFigures()}
	var err error
	if t.schedule, err = drawSchedule(t.random, options.Faults, options.Only); err != nil {
		return nil, err
	}
	if options.Messages == 0 && slices.ContainsFunc(t.schedule, func(f fault) bool { return strings.HasSuffix(f.name, "-broker") }) {
		return nil, errors.New("faults of the broker need --messages; --only can leave them out")
	}
	t.Rig, err = rig.Start(ctx, options.Options)
	return t, err
}

// Play runs the schedule under load, and waits until every record has its verdict.
func (t *Trial) Play(ctx context.Context) (err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer t.background.Wait()
	defer fail(nil)
	t.load, err = workload.Start(ctx, workload.Config{
		Seed: t.options.Seed, Records: t.options.Records, Lasting: time.Duration(len(t.schedule)) * timePerFault,
		Messages: t.options.Messages, Broker: t.Broker, Kafka: t.Kafka,
		Cluster: t.Client, Nodes: rig.Clients(t.Gateway.Nodes()), SourceRoot: t.SourceRoot, Fail: fail,
	})
	if err != nil {
		return err
	}
	t.background.Go(func() { t.sample(ctx) })
	if err := t.recovered(ctx); err != nil {
		return err
	}
	for number, f := range t.schedule {
		began := time.Now()
		if err := t.inject(ctx, f); err != nil {
			return fmt.Errorf("fault %d, %s: %w", number+1, f.name, err)
		}
		_, _ = fmt.Fprintf(t.options.Log, "%s %4d %-20s %5.1fs\n", began.Format("15:04:05.000"), number+1, f.name, time.Since(began).Seconds())
	}
	stuck := time.AfterFunc(10*patience, func() { fail(fmt.Errorf("the producers have not finished after %s", 10*patience)) })
	defer stuck.Stop()
	t.evidence.Ledgers = t.load.Finish()
	return t.collect(ctx)
}

func (t *Trial) inject(ctx context.Context, f fault) error {
	ctx, cancel := context.WithTimeout(ctx, 3*patience+time.Duration(max(t.options.Flood, t.options.MaxDisk)>>20)*time.Second/2)
	defer cancel()
	t.setCurrent(f.name)
	t.figures.faults[f.name]++
	t.load.Nudge()
	t.linger(strikeWithin)
	if err := f.inject(t, ctx); err != nil {
		return err
	}
	if err := t.recovered(ctx); err != nil {
		return err
	}
	return t.caughtUp(ctx)
}

// recovered waits until all nodes are ready and every producer is served.
func (t *Trial) recovered(ctx context.Context) error {
	moved := t.load.Moved()
	for _, node := range t.Gateway.Nodes() {
		if !node.Running() {
			return fmt.Errorf("node %s has exited by itself; %s", node.ID, node.LogTail())
		}
		if err := node.AwaitReady(ctx); err != nil {
			return err
		}
	}
	t.load.Nudge()
	return await(ctx, moved)
}

// Check judges the promises by what Kudu holds now.
func (t *Trial) Check(ctx context.Context) (*check.Result, error) {
	if err := t.Crashed(); err != nil {
		return nil, err
	}
	t.evidence.Peak, t.evidence.Bound = t.figures.peak().Max(t.Usage()), t.Bound()
	return check.Run(ctx, t.Rig, t.evidence)
}

func (t *Trial) anyNode() *localgateway.Node { return pick(t, t.Gateway.Nodes()) }

func pick[T any](t *Trial, choices []T) T { return choices[t.random.IntN(len(choices))] }

// status waits until the node sees a leader for every group, and meets the condition if one is given.
func status(ctx context.Context, node *localgateway.Node, holds func(api.Cluster) bool) (seen api.Cluster, err error) {
	err = await(ctx, func() error {
		if seen, err = node.Client().Cluster(ctx); err == nil && (!seen.Quorum || holds != nil && !holds(seen)) {
			err = fmt.Errorf("node %s sees %+v", node.ID, seen)
		}
		return err
	})
	return seen, err
}

// owner returns the node that owns a partition.
func (t *Trial) owner(ctx context.Context, partition int) (*localgateway.Node, error) {
	seen, err := status(ctx, t.Gateway.Nodes()[0], nil)
	if err != nil {
		return nil, err
	}
	return t.Gateway.Node(seen.Partitions[partition].Owner), nil
}

// linger lets a fault last for a random part of longest.
func (t *Trial) linger(longest time.Duration) {
	time.Sleep(time.Duration(t.random.Int64N(int64(longest))))
}

// await waits until check returns nil.
func await(ctx context.Context, check func() error) error {
	deadline := time.Now().Add(patience)
	for {
		switch err := check(); {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err == nil:
			return nil
		case time.Now().After(deadline):
			return fmt.Errorf("still after %s: %w", patience, err)
		}
		time.Sleep(pollInterval)
	}
}
