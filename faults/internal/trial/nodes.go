package trial

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"github.com/kudugateway/kudu-gateway/faults/internal/rig"
	"github.com/kudugateway/kudu-gateway/faults/internal/workload"
	"github.com/kudugateway/kudu-gateway/internal/local/localgateway"
)

// Faults of the gateway's processes and disks.

func kill(nodes ...*localgateway.Node) (err error) {
	for _, node := range nodes { // all at one moment, as a power cut would
		err = errors.Join(err, node.Signal(syscall.SIGKILL))
	}
	for _, node := range nodes {
		err = errors.Join(err, node.Kill())
	}
	return err
}

func (t *Trial) killAndRestart(ctx context.Context, nodes ...*localgateway.Node) error {
	if err := kill(nodes...); err != nil {
		return err
	}
	t.linger(1500 * time.Millisecond)
	return t.Gateway.Start(ctx)
}

func (t *Trial) killNode(ctx context.Context) error { return t.killAndRestart(ctx, t.anyNode()) }

func (t *Trial) killMajority(ctx context.Context) error {
	return t.killAndRestart(ctx, t.Others(t.anyNode())...)
}

func (t *Trial) killAll(ctx context.Context) error {
	return t.killAndRestart(ctx, t.Gateway.Nodes()...)
}

func (t *Trial) killPrimary(ctx context.Context) error {
	primary, err := t.owner(ctx, 0)
	if err != nil {
		return err
	}
	if err := t.probe(ctx, primary); err != nil { // so that an earlier fault's delay is not counted
		return err
	}
	killed := time.Now()
	if err := kill(primary); err != nil {
		return err
	}
	if err := t.probe(ctx, pick(t, t.Others(primary))); err != nil {
		return err
	}
	t.figures.resumes = append(t.figures.resumes, time.Since(killed))
	return t.Gateway.Start(ctx)
}

// killPrimaryInAFile misses only if the whole file is loaded between two looks.
func (t *Trial) killPrimaryInAFile(ctx context.Context) error {
	primary, err := t.owner(ctx, 0)
	if err != nil {
		return err
	}
	loaded := func() (int, error) {
		s, err := primary.Client().Stream(ctx, workload.Source.Name)
		return s.Status.Totals.Received, err
	}
	before, err := loaded()
	if err = errors.Join(err, t.load.Send(ctx, workload.Source)); err != nil {
		return err
	}
	err = await(ctx, func() error {
		if now, err := loaded(); err != nil || now > before {
			return err
		}
		return errors.New("the primary loads no file")
	})
	return errors.Join(err, t.killAndRestart(ctx, primary))
}

// probe returns once a new record has gone through the node and the primary, and is in Kudu.
func (t *Trial) probe(ctx context.Context, via *localgateway.Node) error {
	return t.load.Send(ctx, workload.Probe, via.Client())
}

func (t *Trial) pauseOwner(ctx context.Context) error {
	owner, err := t.owner(ctx, t.random.IntN(rig.Partitions))
	if err != nil {
		return err
	}
	if err := owner.Pause(); err != nil {
		return err
	}
	return errors.Join(t.awaitTakeover(ctx, owner), owner.Resume())
}

// awaitTakeover waits until the others have written all that the absent node had accepted, and newer records.
func (t *Trial) awaitTakeover(ctx context.Context, absent *localgateway.Node) error {
	survivor := pick(t, t.Others(absent))
	if err := t.flushAll(ctx, survivor); err != nil {
		return err
	}
	return t.probe(ctx, survivor)
}

func (t *Trial) wipeDisk(ctx context.Context) error {
	node := t.anyNode()
	if err := errors.Join(kill(node), os.RemoveAll(node.DataDir)); err != nil {
		return err
	}
	return t.Gateway.Start(ctx)
}

// fillDisk makes the node's writes fail by a limit on the size of its files, which needs no root.
func (t *Trial) fillDisk(ctx context.Context) error {
	node := t.anyNode()
	limit := fmt.Sprintf("--fsize=%d", t.random.IntN(16<<10))
	if output, err := exec.CommandContext(ctx, "prlimit", "--pid", strconv.Itoa(node.PID()), limit).CombinedOutput(); err != nil {
		return fmt.Errorf("prlimit, of util-linux: %w: %s", err, output)
	}
	err := await(ctx, func() error {
		if node.Running() {
			return fmt.Errorf("node %s runs on without a disk", node.ID)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if exit, _ := errors.AsType[*exec.ExitError](node.Wait()); exit == nil || exit.ExitCode() != 1 {
		return fmt.Errorf("node %s should exit with status 1, not with %q", node.ID, fmt.Sprint(node.Wait()))
	}
	return t.Gateway.Start(ctx)
}
