package raftcluster

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/raftcluster/internal/group"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/layout"
)

const (
	restPause       = 2 * time.Second
	stepTimeout     = 5 * time.Second
	candidateSpread = 75 * time.Millisecond
)

// tender looks after this node's replica of one group.
type tender struct {
	*Node
	slot    *slot
	hurried bool // the first election has been brought forward
}

func (n *Node) tend(s *slot) {
	t := &tender{Node: n, slot: s}
	for {
		changed := n.changed.wait()
		pause, err := t.step()
		if err != nil {
			n.fail(err)
		}
		if !n.sleep(n.ctx, changed, pause) {
			break
		}
	}
	if err := t.close(); err != nil {
		n.report(err)
	}
}

// step does what is due, and says how long the next step may wait if nothing changes.
func (t *tender) step() (time.Duration, error) {
	number, replica := t.slot.number, t.slot.replica.Load()
	wanted := number == layout.Control || t.layout().Votes(number, t.self.Identity)
	if replica == nil {
		if wanted || t.dir.HasGroup(number) {
			return 0, t.open()
		}
		return restPause, nil
	}
	state := replica.State()
	switch {
	case state.Owns:
		t.hurried = true
		return t.lead(replica), nil
	case !wanted && t.dismissed():
		t.logger.Info("replica moved to another node", "group", layout.GroupName(number))
		return 0, errors.Join(t.close(), t.dir.RemoveGroup(number))
	default:
		return t.follow(replica, state), nil
	}
}

func (t *tender) open() error {
	s, name := t.slot, layout.GroupName(t.slot.number)
	config := group.Config{
		Number: uint16(s.number), Dir: t.dir.Group(s.number), Identity: t.self.Identity,
		SnapshotBytes: t.config.snapshotBytes, Logger: t.logger.With("group", name), Peer: t.link, OnFailure: t.fail,
		OnChange: func(replica *group.Group) {
			if state := replica.State(); state.Owns {
				t.noteOwner(s, t.self.Identity, nil, state.Term)
			}
			t.announce()
		},
		OnElection: func() {
			t.logger.Info("elected " + leaderTitle(s.number))
			if t.config.OnElection != nil {
				t.config.OnElection(name)
			}
		},
	}
	if s.number == layout.Control {
		config.Machine, config.SnapshotBytes = &coordinator{store: t.store, node: t.Node}, config.SnapshotBytes/8
	} else {
		config.Machine = partitionMachine{t.config.NewMachine(s.number - 1)}
	}
	replica, err := group.Open(config)
	if err != nil {
		return err
	}
	err = t.dir.SyncGroup(s.number)
	s.replica.Store(replica)
	t.announce()
	return err
}

type partitionMachine struct{ Machine }

func (m partitionMachine) Own(ctx context.Context, log *group.Ownership) { m.Machine.Own(ctx, log) }

func (t *tender) close() error {
	if replica := t.slot.replica.Swap(nil); replica != nil {
		return replica.Close()
	}
	return nil
}

// dismissed reports whether the group has for certain moved on without this node.
func (t *tender) dismissed() bool {
	v, number := t.view(), t.slot.number
	state := v.state(v.owners[number], number)
	return state.Settled && !state.Has(t.self.Identity) && v.health[v.owners[number]].report.Layout.Revision == v.layout.Revision
}

// follow brings an election forward where waiting would gain nothing.
func (t *tender) follow(replica *group.Group, state group.State) time.Duration {
	leader, heard := replica.Leader()
	if leader == "" {
		if !t.hurried && len(state.Voters) > 0 && state.Voters[0] == t.self.Identity && t.allPresent(state.Voters) {
			t.hurried = true
			replica.Hurry()
		}
		return restPause
	}
	t.hurried = true
	if !t.isGone(leader) {
		return restPause
	}
	if wait := time.Until(heard.Add(group.Timeout + t.candidateDelay(state))); wait > 0 {
		return min(wait, retryPause)
	}
	replica.Hurry()
	return retryPause
}

func (t *tender) allPresent(voters []string) bool {
	v := t.view()
	return !slices.ContainsFunc(voters, func(id string) bool { return v.state(id, t.slot.number).Last == 0 })
}

func (n *Node) isGone(identity string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	p := n.peers[identity]
	return p != nil && p.health.gone()
}

// candidateDelay has the survivors stand one after another, the longest log last. A follower
// votes only once it has given up on the leader itself, so the last to stand wins, in one round.
func (t *tender) candidateDelay(own group.State) time.Duration {
	v, delay := t.view(), time.Duration(0)
	for _, identity := range own.Voters {
		last := v.state(identity, t.slot.number).Last
		// Among equals the order differs from group to group, so that one survivor does not win all.
		before := (identity < t.self.Identity) == (t.slot.number%2 == 0)
		if identity != t.self.Identity && v.up(identity) && (last < own.Last || (last == own.Last && before)) {
			delay += candidateSpread
		}
	}
	return delay
}

// lead moves the group's members towards the layout, and hands over if this node should not own it.
func (t *tender) lead(replica *group.Group) time.Duration {
	step := t.nextStep(replica)
	self := t.layout().Member(t.self.Identity)
	unwilling := self == nil || !self.MayOwn() || t.stopping.Load()
	if step.Action == group.Done && !unwilling {
		return restPause
	}
	ctx, cancel := context.WithTimeout(t.ctx, stepTimeout)
	defer cancel()
	if (unwilling || step.Action == group.Resign) && t.resign(ctx, replica) {
		return 0
	}
	if step.Action == group.Done || step.Action == group.Wait || step.Action == group.Resign {
		return retryPause / 2
	}
	// An owner with an old layout would undo what its predecessor did.
	if _, err := t.order(ctx, order{Action: actionSync}); err != nil || t.nextStep(replica) != step {
		return retryPause
	}
	if err := replica.Take(ctx, step); err != nil {
		t.logger.Debug("change of replicas put off", "group", layout.GroupName(t.slot.number), "error", err)
		return retryPause
	}
	return 0
}

func (t *tender) nextStep(replica *group.Group) group.Step {
	current, number := t.layout(), t.slot.number
	return replica.NextStep(group.Goal{Voters: current.Voters[number], Learners: current.Learners(number), Known: current.Identities()})
}

func (t *tender) resign(ctx context.Context, replica *group.Group) bool {
	to := t.heir(t.view(), t.slot.number)
	return to != "" && replica.HandOver(ctx, to) == nil
}

// heir picks who gets a group from this node. A node that is stopping settles for a drained one.
func (n *Node) heir(v *view, number int) string {
	if to := v.successor(number); to != "" || !n.stopping.Load() {
		return to
	}
	for _, identity := range v.best(number).Voters {
		if v.willing(identity) {
			return identity
		}
	}
	return ""
}
