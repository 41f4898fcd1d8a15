package trial

import (
	"context"
	"errors"
	"time"

	"github.com/kudugateway/kudu-gateway/faults/internal/rig"
	"github.com/kudugateway/kudu-gateway/faults/internal/workload"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/localgateway"
)

// Planned changes, during which no request should fail.

// counted tallies the requests that start during change.
func (t *Trial) counted(ctx context.Context, change func() error) error {
	if t.figures.planned[t.current] == nil {
		t.figures.planned[t.current] = new(workload.Tally)
	}
	t.load.Count(t.figures.planned[t.current])
	defer t.load.Count(nil)
	if err := change(); err != nil {
		return err
	}
	return t.recovered(ctx)
}

func (t *Trial) transferInALoop(ctx context.Context) error {
	return t.counted(ctx, func() error {
		for range 3 {
			partition := 1 + t.random.IntN(rig.Partitions-1)
			err := errors.Join(
				t.timeTransferOfPrimary(ctx),
				t.anyNode().Client().Transfer(ctx, api.Transfer{Role: api.RoleCoordinator}),
				t.anyNode().Client().Transfer(ctx, api.Transfer{Role: api.RolePartition, Partition: &partition, To: t.anyNode().ID}))
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// timeTransferOfPrimary notes the longest of the writes that follow one another through a transfer.
func (t *Trial) timeTransferOfPrimary(ctx context.Context) error {
	via, admin := t.anyNode(), t.anyNode()
	var usual time.Duration
	for range 2 { // the first waits behind what came before
		began := time.Now()
		if err := t.probe(ctx, via); err != nil {
			return err
		}
		usual = time.Since(began)
	}
	t.figures.usual = append(t.figures.usual, usual)
	transferred := make(chan error, 1)
	go func() { transferred <- admin.Client().Transfer(ctx, api.Transfer{Role: api.RolePrimary}) }()
	var longest time.Duration
	for last := false; !last; {
		last = len(transferred) > 0
		began := time.Now()
		if err := t.probe(ctx, via); err != nil {
			return err
		}
		longest = max(longest, time.Since(began))
	}
	t.figures.stalls = append(t.figures.stalls, longest)
	return <-transferred
}

func (t *Trial) drain(ctx context.Context) error {
	node := t.anyNode()
	return t.counted(ctx, func() error {
		if err := t.anyNode().Client().Drain(ctx, node.ID); err != nil {
			return err
		}
		t.linger(500 * time.Millisecond)
		return t.anyNode().Client().Undrain(ctx, node.ID)
	})
}

func (t *Trial) restartInTurn(ctx context.Context) error {
	return t.counted(ctx, func() error {
		for _, node := range t.Gateway.Nodes() {
			if err := t.restart(ctx, node); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *Trial) restart(ctx context.Context, node *localgateway.Node) error {
	if err := node.Stop(ctx); err != nil {
		return err
	}
	return t.Gateway.Start(ctx)
}
