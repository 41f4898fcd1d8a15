package raftgroup

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/raft"

	"github.com/kudugateway/kudu-gateway/raftcluster/internal/transport"
)

const (
	piecesInFlight = 4
	ownAgainPause  = 10 * time.Millisecond
)

// Ownership is the right to propose. It lasts within one term, and ends at the first error.
type Ownership struct {
	group *Group
	term  uint64
	ctx   context.Context
	end   context.CancelFunc
}

func (g *Group) followLeadership() {
	stop := func() {}
	defer func() { stop() }()
	for {
		select {
		case leads := <-g.raft.LeaderCh():
			stop()
			if leads {
				g.config.OnElection()
				stop = g.startOwning()
			}
		case <-g.ctx.Done():
			return
		}
	}
}

func (g *Group) startOwning() (stop func()) {
	ctx, cancel := context.WithCancel(g.ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for g.own(ctx); pause(ctx, ownAgainPause); {
			g.own(ctx)
		}
	}()
	return func() {
		cancel()
		<-done
	}
}

func (g *Group) own(ctx context.Context) {
	o := &Ownership{group: g, term: g.raft.CurrentTerm()}
	o.ctx, o.end = context.WithCancel(ctx)
	defer o.end()
	if o.takeTurn(ctx) != nil {
		return
	}
	err := await(ctx, g.raft.Barrier(0))
	<-g.turn
	if err != nil || !g.leadsIn(o.term) {
		return
	}
	g.ownership.Store(o)
	g.config.OnChange(g)
	g.config.Machine.Own(o.ctx, o)
	g.ownership.Store(nil)
	g.config.OnChange(g)
}

func (g *Group) leadsIn(term uint64) bool {
	return g.raft.State() == raft.Leader && g.raft.CurrentTerm() == term
}

// Serve passes a request to the machine if this replica is the owner.
func (g *Group) Serve(ctx context.Context, request []byte) ([]byte, error) {
	o := g.ownership.Load()
	if o == nil {
		return nil, transport.ErrNotOwner
	}
	ctx, cancel := o.bind(ctx)
	defer cancel()
	reply, err := g.config.Machine.Serve(ctx, request)
	if err != nil && o.ctx.Err() != nil {
		return nil, transport.ErrNotOwner
	}
	return reply, err
}

// bind returns a context that also ends with the ownership.
func (o *Ownership) bind(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(o.ctx, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

func (o *Ownership) takeTurn(ctx context.Context) error {
	select {
	case o.group.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := o.ctx.Err(); err != nil {
		<-o.group.turn
		return err
	}
	return nil
}

func (o *Ownership) lose(cause error) error {
	o.end()
	return fmt.Errorf("%w: %w", transport.ErrNotOwner, cause)
}

// Propose returns nil once the command has been applied here. After an error it may still be.
func (o *Ownership) Propose(ctx context.Context, command []byte) error {
	ctx, cancel := o.bind(ctx)
	defer cancel()
	if err := o.takeTurn(ctx); err != nil {
		return o.lose(err)
	}
	defer func() { <-o.group.turn }()
	if err := o.replicate(ctx, command); err != nil {
		return o.lose(err)
	}
	return nil
}

func (o *Ownership) replicate(ctx context.Context, command []byte) error {
	g := o.group
	g.serial++
	g.fsm.proposed.Store(&proposal{term: o.term, serial: g.serial, command: command})
	defer g.fsm.proposed.Store(nil)
	// Compressing costs more CPU than it saves the disk, so only entries that cross the network are compressed.
	compress := len(g.servers()) > 1
	var flying []raft.ApplyFuture
	for index, count := 0, pieceCount(command); index < count || len(flying) > 0; {
		if index < count && len(flying) < piecesInFlight {
			flying = append(flying, g.raft.Apply(encodePiece(o.term, g.serial, command, index, compress), 0))
			index++
			continue
		}
		if err := await(ctx, flying[0]); err != nil {
			return err
		}
		if err, failed := flying[0].Response().(error); failed {
			return err
		}
		flying[0], flying = nil, flying[1:]
	}
	return nil
}

// Announce makes followers apply what is committed now, instead of with the next entry.
func (o *Ownership) Announce() { o.group.raft.Barrier(0) }

// Verify asks the voters for their terms. Raft's own check is too weak for a fence: it counts
// replicas without a vote, and answers to heartbeats that were sent before the question.
func (o *Ownership) Verify(ctx context.Context) error {
	ctx, cancel := o.bind(ctx)
	defer cancel()
	for o.ctx.Err() == nil && o.group.leadsIn(o.term) {
		if o.confirmed(ctx) {
			return nil
		}
		// If the majority is really gone, the leader's lease soon runs out.
		if !pause(ctx, resendPause) && o.ctx.Err() == nil {
			return ctx.Err()
		}
	}
	return o.lose(raft.ErrLeadershipLost)
}

func (o *Ownership) confirmed(ctx context.Context) bool {
	g := o.group
	voters := g.voters()
	answers := make(chan bool, len(voters))
	for _, voter := range voters {
		if voter == g.config.Identity {
			answers <- true
			continue
		}
		go func() {
			term, err := g.transport.termOf(g.ctx, raft.ServerID(voter))
			answers <- err == nil && term <= o.term
		}()
	}
	agreed := 0
	for range voters {
		select {
		case agrees := <-answers:
			if agrees {
				agreed++
			}
		case <-ctx.Done():
			return false
		}
		if agreed > len(voters)/2 {
			return true
		}
	}
	return false
}
