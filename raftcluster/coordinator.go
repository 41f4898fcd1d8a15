package raftcluster

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kudugateway/kudu-gateway/raftcluster/internal/layout"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/raftgroup"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/transport"
)

const (
	// A node gets partitions back only when it has stayed up this long.
	settleTime = 3 * time.Second
	// An admin's choice of owner stands this long before owners are spread again.
	holdTime = 10 * time.Minute
)

// coordinator is the control group's machine.
type coordinator struct {
	*store
	node    *Node
	current atomic.Pointer[coordination]
}

// coordination is one term of this node as the coordinator.
type coordination struct {
	*Node
	ctx      context.Context
	log      *raftgroup.Ownership
	deciding sync.Mutex // held from reading the state until the change to it is applied
}

func (c *coordinator) Quiesce(context.Context) {}

func (c *coordinator) Own(ctx context.Context, log *raftgroup.Ownership) {
	t := &coordination{Node: c.node, ctx: ctx, log: log}
	c.current.Store(t)
	defer c.current.Store(nil)
	log.Announce()
	for t.sleep(ctx, t.changed.wait(), probeInterval) {
		t.finishRemovals()
		t.raiseVersion()
		t.spreadOwners()
	}
}

func (c *coordinator) Serve(ctx context.Context, request []byte) ([]byte, error) {
	t := c.current.Load()
	if t == nil {
		return nil, ErrNotOwner
	}
	var q question
	if err := json.Unmarshal(request, &q); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	// Also what is refused, or needs no change, must be judged on the latest state.
	if err := t.log.Verify(ctx); err != nil {
		return nil, err
	}
	a, err := t.carryOut(ctx, q)
	if err != nil {
		return nil, err
	}
	a.Layout = t.layout()
	return json.Marshal(a)
}

func (t *coordination) carryOut(ctx context.Context, q question) (answer, error) {
	switch {
	case q.Action == actionSync:
		return answer{Revision: t.store.currentRevision()}, nil
	case q.Action == actionWrite && q.Write != nil:
		return t.commitWrite(q.Write, q.IfRevision)
	case q.Action == actionAdmit && q.Applicant != nil:
		refusal, err := t.admit(ctx, *q.Applicant)
		return answer{Refusal: refusal}, err
	case q.Action == actionMakeVoter && q.Group >= 0 && q.Group < len(t.slots):
		return answer{}, t.makeVoter(q.Group, q.Identity)
	case q.Action == actionDrain || q.Action == actionUndrain:
		return answer{}, t.setDrained(q.Identity, q.Action == actionDrain)
	case q.Action == actionRemove:
		t.refresh(ctx)
		return answer{}, t.startRemoval(q.Identity)
	default:
		return answer{}, fmt.Errorf("%w: the coordinator does not know the action %q", ErrInvalid, q.Action)
	}
}

// commit ignores the caller's patience, since a proposal that is given up ends the term.
func (t *coordination) commit(entry controlEntry) error {
	entry.Version = controlVersion
	command, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	if err := t.log.Propose(t.ctx, command); err != nil {
		return err
	}
	t.log.Announce()
	return nil
}

func (t *coordination) commitWrite(w *write, ifRevision uint64) (answer, error) {
	t.deciding.Lock()
	defer t.deciding.Unlock()
	if revision, repeated := t.store.revisionOf(w.Token); repeated {
		return answer{Revision: revision}, nil
	}
	revision := t.store.currentRevision()
	if item, _ := t.Get(string(w.Key)); item.Revision != ifRevision {
		return answer{Revision: revision, Conflict: true}, nil
	}
	return answer{Revision: revision + 1}, t.commit(controlEntry{Write: w})
}

// revise commits the next layout, if change reports that it has changed it.
func (t *coordination) revise(change func(v *view, next *layout.Layout) (bool, error), contacts ...transport.Contact) error {
	t.deciding.Lock()
	defer t.deciding.Unlock()
	v := t.view()
	next := v.layout.Next()
	if changed, err := change(v, next); err != nil || !changed {
		return err
	}
	return t.commit(controlEntry{Layout: next, Contacts: contacts})
}

func (t *coordination) makeVoter(number int, identity string) error {
	return t.revise(func(v *view, next *layout.Layout) (bool, error) {
		switch member := next.Member(identity); {
		case member == nil || member.Leaving:
			return false, fmt.Errorf("%w: that node is being removed", ErrConflict)
		case member.Drained:
			return false, fmt.Errorf("%w: node %s is drained: run `gateway cluster undrain %[2]s` first", ErrConflict, member.Name)
		case number > layout.Primary:
			next.Held[number] = time.Now().Add(holdTime).Unix()
		case next.Votes(number, identity):
			return false, nil
		}
		next.MakeVoter(number, identity, v.facts(v.up))
		return true, nil
	})
}

func (t *coordination) setDrained(identity string, drained bool) error {
	return t.revise(func(v *view, next *layout.Layout) (bool, error) {
		member := next.Member(identity)
		if member == nil {
			return false, fmt.Errorf("%w: it has just been removed", ErrUnknownNode)
		}
		if member.Drained == drained {
			return false, nil
		}
		member.Drained = drained
		if drained && !anyMayOwn(v, next) {
			return false, fmt.Errorf("%w: no other node can take over from %s: start, undrain or add one first", ErrConflict, member.Name)
		}
		next.Repair(v.facts(v.up))
		return true, nil
	})
}

func anyMayOwn(v *view, next *layout.Layout) bool {
	return slices.ContainsFunc(next.Members, func(m layout.Member) bool { return m.MayOwn() && v.up(m.Identity) })
}

func (t *coordination) startRemoval(identity string) error {
	return t.revise(func(v *view, next *layout.Layout) (bool, error) {
		member := next.Member(identity)
		if member == nil || member.Leaving {
			return false, nil
		}
		member.Leaving = true
		if !anyMayOwn(v, next) {
			return false, fmt.Errorf("%w: no other node can take over from %s: start, undrain or add one first", ErrConflict, member.Name)
		}
		next.Repair(v.facts(v.up))
		for number, voters := range next.Voters {
			// A group changes its members only while it has a majority, before and after.
			present := len(slices.DeleteFunc(slices.Clone(voters), func(id string) bool { return !v.up(id) }))
			if v.layout.Votes(number, identity) && (!v.hasMajority(number, "") || present <= len(voters)/2) {
				return false, fmt.Errorf("%w: %s has no majority without %s while %s cannot be reached: start or remove what is down first",
					ErrConflict, layout.GroupName(number), member.Name, strings.Join(v.absent(), ", "))
			}
		}
		return true, nil
	})
}

// finishRemovals drops the leaving members on which no group counts any more.
func (t *coordination) finishRemovals() {
	for _, member := range t.layout().Members {
		if !member.Leaving {
			continue
		}
		// An error ends the term, and the next coordinator carries on.
		_ = t.revise(func(v *view, next *layout.Layout) (bool, error) {
			for number := range v.owners {
				state := v.best(number)
				if slices.Contains(state.Voters, member.Identity) || (v.owners[number] != "" && !state.Settled) {
					return false, nil
				}
			}
			t.logger.Info("node removed", "peer", member.Name)
			next.Drop(member.Identity)
			return true, nil
		})
	}
}

func (t *coordination) spreadOwners() {
	v := t.view()
	if slices.Contains(v.owners, "") {
		return
	}
	number, to := v.layout.NextMove(v.facts(func(id string) bool {
		return v.willing(id) && v.health[id].report.CaughtUp && time.Since(v.health[id].since) > settleTime
	}))
	if to == "" || !slices.Contains(v.best(number).Voters, to) {
		return
	}
	ctx, cancel := context.WithTimeout(t.ctx, stepTimeout)
	defer cancel()
	if err := t.askToHandOver(ctx, t.slots[number], to); err != nil {
		t.logger.Debug("owner not moved", "group", layout.GroupName(number), "error", err)
		t.sleep(ctx, nil, settleTime)
	}
}
