package raftgroup

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/raft"

	"github.com/kudugateway/kudu-gateway/raftcluster/internal/transport"
)

const (
	quiesceTimeout = 100 * time.Millisecond
	catchUpTimeout = 2 * time.Second
)

// Quiesce lets the machine finish what it has in flight, if this replica is the owner.
func (g *Group) Quiesce(ctx context.Context) {
	if g.ownership.Load() != nil {
		ctx, cancel := context.WithTimeout(ctx, quiesceTimeout)
		defer cancel()
		g.config.Machine.Quiesce(ctx)
	}
}

// ErrNotReady means that the successor has no vote yet, or does not answer.
var ErrNotReady = errors.New("the new owner is not ready")

// HandOver makes another voter the leader.
func (g *Group) HandOver(ctx context.Context, to string) error {
	o := g.ownership.Load()
	if o == nil {
		return transport.ErrNotOwner
	}
	if to == g.config.Identity {
		return nil
	}
	ctx, cancel := o.bind(ctx)
	defer cancel()
	if !g.awaitSuccessor(ctx, to, o.term) {
		return ErrNotReady
	}
	g.Quiesce(ctx)
	// Proposals wait instead of failing, so the ownership survives a hand-over that does not happen.
	if err := o.takeTurn(ctx); err != nil {
		return err
	}
	defer func() { <-g.turn }()
	err := await(o.ctx, g.raft.LeadershipTransferToServer(raft.ServerID(to), raft.ServerAddress(to)))
	if !g.leadsIn(o.term) {
		o.end()
		return nil
	}
	// A second try while replication to it is stuck would make Raft refuse writes for as long.
	g.transport.forget(to)
	return err
}

// awaitSuccessor lets the successor catch up while writes go on, since they stop for the rest.
func (g *Group) awaitSuccessor(ctx context.Context, to string, term uint64) bool {
	if suffrage, member := g.suffrages()[to]; !member || suffrage != raft.Voter {
		return false
	}
	if theirs, err := g.transport.termOf(ctx, raft.ServerID(to)); err != nil || theirs > term {
		return false
	}
	for deadline := time.Now().Add(catchUpTimeout); !g.within(to, piecesInFlight) && time.Now().Before(deadline); {
		if !pause(ctx, ownAgainPause) {
			return false
		}
	}
	return g.within(to, promotionLag)
}
