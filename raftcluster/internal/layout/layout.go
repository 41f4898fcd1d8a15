// Package layout decides which nodes hold which groups. It is pure: no clock, no I/O.
package layout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// The control group is number 0, and partition p is group p+1.
const (
	Control = 0
	Primary = 1

	controlVoters     = 5
	partitionReplicas = 3
)

// GroupName names a group in logs, metrics and the data directory.
func GroupName(group int) string {
	if group == Control {
		return "control"
	}
	return fmt.Sprintf("partition-%d", group-1)
}

// Member is a node of the cluster.
type Member struct {
	Identity string `json:"identity"`
	Name     string `json:"name"`
	Drained  bool   `json:"drained,omitempty"`
	Leaving  bool   `json:"leaving,omitempty"`
}

// MayOwn reports whether the member should be given a role.
func (m Member) MayOwn() bool { return !m.Drained && !m.Leaving }

// Layout is the coordinator's plan, towards which each group's leader moves its group.
// Only committed layouts are passed around, so the one with the highest revision is the truth.
// One that has been shared is never changed: change what Next returns.
type Layout struct {
	Revision uint64        `json:"revision"`
	Members  []Member      `json:"members"`
	Voters   [][]string    `json:"voters"`         // identities, by group
	Held     map[int]int64 `json:"held,omitempty"` // by group: the Unix time until which an admin's choice of owner stands
	// Version is the cluster's format version. Every member knows it, and it never falls. A layout of version 1 has
	// none stored, so read it with FormatVersion.
	Version int `json:"version,omitempty"`
}

// LatestVersion is the highest format version that this build knows.
const LatestVersion = 2

// FormatVersion returns the cluster's format version. Without a layout it is 1.
func (l *Layout) FormatVersion() int {
	if l == nil {
		return 1
	}
	return max(1, l.Version)
}

// Supersedes reports whether l is a later layout than other. Two of one revision can differ in version,
// since a build of version 1 drops that field from its copy.
func (l *Layout) Supersedes(other *Layout) bool {
	return cmp.Or(cmp.Compare(l.Revision, other.Revision), cmp.Compare(l.Version, other.Version)) > 0
}

// Found lays out a new cluster. The first voter of each group should be its first owner.
func Found(members []Member, partitions int) *Layout {
	l := &Layout{Revision: 1, Members: members, Voters: make([][]string, partitions+1)}
	for group := range l.Voters {
		first := max(0, group-1)
		for i := range min(wantedVoters(group), len(members)) {
			l.Voters[group] = append(l.Voters[group], members[(first+i)%len(members)].Identity)
		}
	}
	// Rotation alone leaves the last nodes short of replicas when partitions are few.
	for l.spreadOnce(func(group int, identity string) bool { return l.Voters[group][0] != identity }, func(string) bool { return true }) {
	}
	return l
}

func wantedVoters(group int) int {
	if group == Control {
		return controlVoters
	}
	return partitionReplicas
}

// Next returns a copy with the next revision.
func (l *Layout) Next() *Layout {
	next := &Layout{Revision: l.Revision + 1, Members: slices.Clone(l.Members), Held: map[int]int64{}, Version: l.Version}
	maps.Copy(next.Held, l.Held)
	for _, voters := range l.Voters {
		next.Voters = append(next.Voters, slices.Clone(voters))
	}
	return next
}

// Member returns nil for an identity that is not a member's.
func (l *Layout) Member(identity string) *Member {
	return l.find(func(m Member) bool { return m.Identity == identity })
}

// Named returns nil for a name that is not a member's.
func (l *Layout) Named(name string) *Member {
	return l.find(func(m Member) bool { return m.Name == name })
}

func (l *Layout) find(match func(Member) bool) *Member {
	if i := slices.IndexFunc(l.Members, match); i >= 0 {
		return &l.Members[i]
	}
	return nil
}

// Identities lists the members.
func (l *Layout) Identities() []string {
	identities := make([]string, len(l.Members))
	for i, m := range l.Members {
		identities[i] = m.Identity
	}
	return identities
}

// Learners lists who copies a group without a vote: every other node needs the control group.
func (l *Layout) Learners(group int) []string {
	var learners []string
	for _, m := range l.Members {
		if group == Control && !l.Votes(Control, m.Identity) {
			learners = append(learners, m.Identity)
		}
	}
	return learners
}

// Votes reports whether the identity should vote in the group.
func (l *Layout) Votes(group int, identity string) bool {
	return slices.Contains(l.Voters[group], identity)
}

// Replace gives a member's name and places to a new identity.
func (l *Layout) Replace(old, identity string) {
	l.Member(old).Identity = identity
	for group := range l.Voters {
		l.swap(group, old, identity)
	}
}

// Drop forgets a member that holds nothing any more.
func (l *Layout) Drop(identity string) {
	l.Members = slices.DeleteFunc(l.Members, func(m Member) bool { return m.Identity == identity })
}

func (l *Layout) swap(group int, old, identity string) {
	if i := slices.Index(l.Voters[group], old); i >= 0 {
		l.Voters[group][i] = identity
	}
}
