package layout

import (
	"cmp"
	"slices"
)

// Facts is what placement needs to know of the running cluster.
type Facts struct {
	Up     func(identity string) bool
	Owners []string // by group; empty where there is none
	Now    int64    // Unix time
}

// Repair takes leaving members out of their groups, fills the groups up, and sees that each
// has a voter that may own it.
func (l *Layout) Repair(facts Facts) {
	for group := range l.Voters {
		l.Voters[group] = slices.DeleteFunc(l.Voters[group], func(id string) bool { return l.Member(id).Leaving })
	}
	for group := range l.Voters {
		for len(l.Voters[group]) < wantedVoters(group) {
			recruit := l.recruit(group, facts, func(m Member) bool { return !m.Leaving })
			if recruit == "" {
				break
			}
			l.Voters[group] = append(l.Voters[group], recruit)
		}
		if !slices.ContainsFunc(l.Voters[group], func(id string) bool { return l.Member(id).MayOwn() }) {
			if recruit := l.recruit(group, facts, Member.MayOwn); recruit != "" {
				l.MakeVoter(group, recruit, facts)
			}
		}
	}
}

// recruit picks a member from outside the group: one that is up, and has the fewest replicas.
func (l *Layout) recruit(group int, facts Facts, suits func(Member) bool) string {
	var candidates []string
	for _, m := range l.Members {
		if suits(m) && !l.Votes(group, m.Identity) {
			candidates = append(candidates, m.Identity)
		}
	}
	if len(candidates) == 0 {
		return ""
	}
	return slices.MinFunc(candidates, l.byFitness(facts))
}

func (l *Layout) byFitness(facts Facts) func(a, b string) int {
	down := func(id string) int {
		if facts.Up(id) {
			return 0
		}
		return 1
	}
	return func(a, b string) int { return cmp.Or(down(a)-down(b), l.replicas(a)-l.replicas(b)) }
}

func (l *Layout) replicas(identity string) int {
	count := 0
	for group := Primary; group < len(l.Voters); group++ {
		if l.Votes(group, identity) {
			count++
		}
	}
	return count
}

// MakeVoter makes a member a voter of the group, in place of the least fit one that is not its owner.
func (l *Layout) MakeVoter(group int, identity string, facts Facts) {
	if l.Votes(group, identity) {
		return
	}
	others := slices.DeleteFunc(slices.Clone(l.Voters[group]), func(id string) bool { return id == facts.Owners[group] })
	if len(l.Voters[group]) < wantedVoters(group) {
		l.Voters[group] = append(l.Voters[group], identity)
		return
	}
	l.swap(group, slices.MaxFunc(others, l.byFitness(facts)), identity)
}

// Spread evens out the replicas after a node has joined. It never takes one from its owner.
func (l *Layout) Spread(facts Facts) {
	movable := func(group int, identity string) bool {
		// Moving a replica while another is down would leave the group a single failure from a halt.
		healthy := !slices.ContainsFunc(l.Voters[group], func(id string) bool { return !facts.Up(id) })
		return healthy && facts.Owners[group] != "" && facts.Owners[group] != identity
	}
	for l.spreadOnce(movable, facts.Up) {
	}
}

func (l *Layout) spreadOnce(movable func(group int, identity string) bool, up func(string) bool) bool {
	for _, to := range l.Members {
		if !to.MayOwn() || !up(to.Identity) {
			continue
		}
		// From the last group, so that the primary's is touched least.
		for group := len(l.Voters) - 1; group >= Primary; group-- {
			for _, from := range l.Voters[group] {
				if !l.Votes(group, to.Identity) && movable(group, from) && l.replicas(from) > l.replicas(to.Identity)+1 {
					l.swap(group, from, to.Identity)
					return true
				}
			}
		}
	}
	return false
}

// Successor picks the voter that should take a group from its owner, or returns "".
func (l *Layout) Successor(group int, facts Facts) string {
	best := ""
	for _, id := range l.Voters[group] {
		if id != facts.Owners[group] && l.Member(id).MayOwn() && facts.Up(id) && (best == "" || facts.owned(id) < facts.owned(best)) {
			best = id
		}
	}
	return best
}

func (f Facts) owned(identity string) int {
	count := 0
	for _, owner := range f.Owners[Primary:] {
		if owner == identity {
			count++
		}
	}
	return count
}

// NextMove names one change of owner that evens out the load, or returns "". It leaves alone
// the coordinator, the primary, and what an admin has lately placed.
func (l *Layout) NextMove(facts Facts) (group int, to string) {
	for group = Primary + 1; group < len(l.Voters); group++ {
		owner := facts.Owners[group]
		if owner == "" || l.Held[group] > facts.Now {
			continue
		}
		if to = l.Successor(group, facts); to != "" && facts.owned(owner) > facts.owned(to)+1 {
			return group, to
		}
	}
	return 0, ""
}
