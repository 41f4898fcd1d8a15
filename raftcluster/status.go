package raftcluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/layout"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/transport"
)

// Under load a healthy follower is always a few entries behind.
const caughtUpLag = 16

// Ready returns nil if every group has a leader and this node has caught up since it started.
// Otherwise the error says what is missing.
func (n *Node) Ready() error {
	switch failure := n.failure.Load(); {
	case failure != nil:
		return fmt.Errorf("%w: %w", ErrUnavailable, *failure)
	case !n.isFounded():
		return errNotFounded
	case n.stopping.Load():
		return fmt.Errorf("%w: this node is stopping", ErrUnavailable)
	}
	v := n.view()
	for number, owner := range v.owners {
		// Between two owners of a hand-over nobody claims the group, and requests merely wait.
		if owner == "" && !n.handingOver(v, number) {
			return fmt.Errorf("%w: there is no %s", ErrUnavailable, leaderTitle(number))
		}
	}
	if !n.caughtUp.Load() {
		return fmt.Errorf("%w: this node is catching up", ErrUnavailable)
	}
	return nil
}

func (n *Node) handingOver(v *view, number int) bool {
	last := n.slots[number].route.Load()
	return v.state(last.owner, number).Term > last.term && v.hasMajority(number, "")
}

// catchUp notes when this node first has the store, and its vote and the log in each of its groups.
func (n *Node) catchUp() {
	if n.Sync(n.ctx) != nil {
		return
	}
	err := n.await(n.ctx, "the replicas", func(v *view) bool {
		for number, owner := range v.owners {
			own, leader := v.state(n.self.Identity, number), v.best(number)
			inPlace := slices.Contains(leader.Voters, n.self.Identity) && own.Last > 0 && own.Last+caughtUpLag >= leader.Commit
			if owner == "" || (v.layout.Votes(number, n.self.Identity) && !inPlace) {
				return false
			}
		}
		return true
	})
	n.caughtUp.Store(err == nil)
	n.announce()
}

// Status asks every node for its state, and takes about a second if one is silent. It needs no quorum.
func (n *Node) Status(ctx context.Context) api.Cluster {
	status := api.Cluster{Node: n.self.Name, Version: n.Version(), Partitions: []api.Partition{}}
	if !n.isFounded() {
		status.Nodes = []api.Node{{ID: n.self.Name, Address: n.self.Address, URL: n.self.URL, State: api.NodeJoining, Reachable: true, Owns: []int{}, Version: n.config.knows}}
		return status
	}
	n.refresh(ctx)
	v := n.view()
	status.ID, status.Version, status.Quorum = v.charter.Cluster, v.layout.FormatVersion(), !slices.Contains(v.owners, "")
	status.Coordinator, status.Primary = v.name(v.owners[layout.Control]), v.name(v.owners[layout.Primary])
	for _, member := range v.layout.Members {
		status.Nodes = append(status.Nodes, v.describeNode(member))
	}
	slices.SortFunc(status.Nodes, func(a, b api.Node) int { return strings.Compare(a.ID, b.ID) })
	for number := layout.Primary; number < len(v.owners); number++ {
		status.Partitions = append(status.Partitions, v.describePartition(number))
	}
	return status
}

func (v *view) describeNode(member layout.Member) api.Node {
	identity, contact := member.Identity, v.contacts[member.Identity]
	if v.up(identity) {
		contact = v.health[identity].report.Self
	}
	node := api.Node{
		ID: member.Name, Address: contact.Address, URL: contact.URL, State: v.nodeState(member), Owns: []int{},
		Coordinator: v.owners[layout.Control] == identity, Primary: v.owners[layout.Primary] == identity,
		Voter: slices.Contains(v.best(layout.Control).Voters, identity), Version: v.knows(identity),
		Reachable: v.up(identity), Drained: member.Drained,
	}
	if v.up(identity) {
		node.Disk = v.health[identity].report.Disk
	}
	for number, owner := range v.owners {
		if owner == identity && number != layout.Control {
			node.Owns = append(node.Owns, number-1)
		}
		if v.up(identity) && v.best(number).Has(identity) {
			node.Lag = max(node.Lag, v.lag(identity, number))
		}
	}
	return node
}

func (v *view) nodeState(member layout.Member) string {
	identity, stranger := member.Identity, new(transport.StrangerError)
	switch {
	case member.Leaving:
		return api.NodeLeaving
	case errors.As(v.health[identity].err, &stranger) && stranger.Hello.Identity == identity && stranger.Hello.Cluster == "":
		return api.NodeJoining
	case !v.up(identity):
		return api.NodeUnreachable
	case member.Drained && slices.Contains(v.owners, identity):
		return api.NodeDraining
	case member.Drained:
		return api.NodeDrained
	case !v.health[identity].report.CaughtUp && !slices.Contains(v.owners, ""):
		return api.NodeJoining
	default:
		return api.NodeUp
	}
}

func (v *view) lag(identity string, number int) uint64 {
	commit := v.best(number).Commit
	return commit - min(commit, v.state(identity, number).Last)
}

func (v *view) describePartition(number int) api.Partition {
	best := v.best(number)
	partition := api.Partition{ID: number - 1, Owner: v.name(v.owners[number]), Term: best.Term, Replicas: []string{}, Lag: map[string]uint64{}}
	for _, member := range v.layout.Members {
		if !slices.Contains(best.Voters, member.Identity) {
			continue
		}
		partition.Replicas = append(partition.Replicas, member.Name)
		if v.up(member.Identity) {
			partition.Lag[member.Name] = v.lag(member.Identity, number)
		}
	}
	slices.Sort(partition.Replicas)
	return partition
}
