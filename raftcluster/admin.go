package raftcluster

import (
	"context"
	"fmt"
	"slices"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/layout"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/raftgroup"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/transport"
)

// Transfer moves a role and returns once it has moved. A node that holds no replica of the
// group is given one first.
func (n *Node) Transfer(ctx context.Context, transfer api.Transfer) error {
	if !n.isFounded() {
		return errNotFounded
	}
	s, err := n.slotOf(transfer)
	if err != nil {
		return err
	}
	to, err := n.pickTarget(ctx, s.number, transfer.To)
	if err != nil {
		return err
	}
	if _, err := n.askCoordinator(ctx, question{Action: actionMakeVoter, Group: s.number, Identity: to}); err != nil {
		return err
	}
	for {
		changed, v := n.changed.wait(), n.view()
		switch {
		case v.owners[s.number] == to:
			return nil
		case n.isGone(to):
			return fmt.Errorf("%w: node %s has gone down", ErrUnavailable, v.name(to))
		case !v.layout.Votes(s.number, to) || !v.layout.Member(to).MayOwn():
			return fmt.Errorf("%w: the cluster was changed meanwhile; see `gateway cluster status`", ErrConflict)
		}
		if err := n.askToHandOver(ctx, s, to); err != nil {
			n.logger.Debug("transfer put off", "error", err)
		}
		if !n.sleep(ctx, changed, retryPause/4) {
			return fmt.Errorf("%w: node %s has not become the %s in time; `gateway cluster status` shows its lag",
				ErrUnavailable, v.name(to), leaderTitle(s.number))
		}
	}
}

func (n *Node) slotOf(transfer api.Transfer) (*slot, error) {
	switch partition := transfer.Partition; {
	case transfer.Role != api.RolePrimary && transfer.Role != api.RoleCoordinator && transfer.Role != api.RolePartition:
		return nil, fmt.Errorf("%w: role %q is none of primary, coordinator and partition", ErrInvalid, transfer.Role)
	case transfer.Role != api.RolePartition && partition != nil:
		return nil, fmt.Errorf("%w: the role %s takes no partition number", ErrInvalid, transfer.Role)
	case transfer.Role == api.RoleCoordinator:
		return n.slots[layout.Control], nil
	case transfer.Role == api.RolePrimary:
		return n.slots[layout.Primary], nil
	case partition == nil || *partition < 0 || *partition >= n.Partitions():
		return nil, fmt.Errorf("%w: name a partition from 0 to %d", ErrInvalid, n.Partitions()-1)
	default:
		return n.slots[*partition+1], nil
	}
}

func (n *Node) pickTarget(ctx context.Context, number int, name string) (string, error) {
	n.refresh(ctx)
	if name != "" {
		to, err := n.identify(name)
		if err == nil && !n.view().willing(to) {
			err = fmt.Errorf("%w: node %s is down or stopping: start it, or name another node", ErrConflict, name)
		}
		return to, err
	}
	var v *view
	if err := n.await(ctx, "the "+leaderTitle(number), func(now *view) bool { v = now; return v.owners[number] != "" }); err != nil {
		return "", err
	}
	if to := v.successor(number); to != "" {
		return to, nil
	}
	for _, member := range v.layout.Members {
		if member.Identity != v.owners[number] && member.MayOwn() && v.willing(member.Identity) {
			return member.Identity, nil
		}
	}
	return "", fmt.Errorf("%w: no other node can take over from %s: start, undrain or add one first", ErrConflict, v.name(v.owners[number]))
}

func (n *Node) identify(name string) (string, error) {
	if !n.isFounded() {
		return "", errNotFounded
	}
	if member := n.layout().Named(name); member != nil {
		return member.Identity, nil
	}
	return "", fmt.Errorf("%w %q: `gateway cluster status` lists the nodes", ErrUnknownNode, name)
}

// askToHandOver makes one attempt, and waits briefly to hear from the new owner.
func (n *Node) askToHandOver(ctx context.Context, s *slot, to string) error {
	r := s.route.Load()
	if r.owner == to {
		return nil
	}
	_, err := n.attempt(ctx, s, r, transport.MethodHandOver, []byte(to))
	if r.ctx.Err() != nil {
		return nil // the news came before the reply
	}
	if err == nil {
		n.sleep(ctx, r.ctx.Done(), raftgroup.Timeout)
	}
	return err
}

func (n *Node) askAboutNode(ctx context.Context, action, name string) (identity string, err error) {
	if identity, err = n.identify(name); err == nil {
		_, err = n.askCoordinator(ctx, question{Action: action, Identity: identity})
	}
	return identity, err
}

// Drain moves both roles and all partitions off a node, and keeps them off until Undrain.
// The node keeps its replicas and goes on forwarding requests.
func (n *Node) Drain(ctx context.Context, id string) error {
	identity, err := n.askAboutNode(ctx, actionDrain, id)
	if err != nil {
		return err
	}
	return n.await(ctx, "node "+id+" to hand over", func(v *view) bool {
		return !slices.Contains(v.owners, identity) && !slices.Contains(v.owners, "")
	})
}

// Undrain lets a node be given roles and partitions again.
func (n *Node) Undrain(ctx context.Context, id string) error {
	_, err := n.askAboutNode(ctx, actionUndrain, id)
	return err
}

// Remove takes a node, up or down, out of the cluster for good, and returns once its replicas are
// on other nodes. If ctx ends after the coordinator has agreed, the removal goes on.
func (n *Node) Remove(ctx context.Context, id string) error {
	identity, err := n.askAboutNode(ctx, actionRemove, id)
	if err != nil {
		return err
	}
	return n.await(ctx, "the replicas of node "+id+" to move", func(v *view) bool { return v.layout.Member(identity) == nil })
}

// HandOver gives what this node leads to other nodes, where any can take it, and has the node
// decline all roles until it is closed. Calls are still forwarded.
func (n *Node) HandOver(ctx context.Context) error {
	n.stopping.Store(true)
	if !n.isFounded() || n.ctx.Err() != nil {
		return nil
	}
	n.announce()
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return n.await(ctx, "other nodes to take over", func(v *view) bool {
		return !slices.ContainsFunc(n.slots, func(s *slot) bool {
			return s.route.Load().owner == n.self.Identity && n.heir(v, s.number) != "" && v.hasMajority(s.number, "")
		})
	})
}
