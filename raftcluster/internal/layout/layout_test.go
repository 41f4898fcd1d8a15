package layout

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func found(nodes, partitions int) (*Layout, Facts) {
	var members []Member
	for i := range nodes {
		members = append(members, Member{Identity: fmt.Sprint("n", i)})
	}
	l := Found(members, partitions)
	facts := Facts{Up: func(string) bool { return true }}
	for _, voters := range l.Voters {
		facts.Owners = append(facts.Owners, voters[0])
	}
	return l, facts
}

func checkGroups(t *testing.T, l *Layout) {
	t.Helper()
	for group, voters := range l.Voters {
		distinct := len(slices.Compact(slices.Sorted(slices.Values(voters))))
		if distinct != len(voters) || distinct != min(wantedVoters(group), len(l.Members)) ||
			slices.ContainsFunc(voters, func(id string) bool { return l.Member(id) == nil }) ||
			!slices.ContainsFunc(voters, func(id string) bool { return l.Member(id).MayOwn() }) {
			t.Fatalf("group %d of %+v", group, l)
		}
	}
}

func spread(l *Layout, count func(string) int) int {
	var counts []int
	for _, id := range l.Identities() {
		counts = append(counts, count(id))
	}
	return slices.Max(counts) - slices.Min(counts)
}

func TestFoundingSpreadsReplicasAndOwnersEvenly(t *testing.T) {
	for nodes := 1; nodes <= 7; nodes++ {
		for _, partitions := range []int{1, 2, 4, 7, 64} {
			l, facts := found(nodes, partitions)
			checkGroups(t, l)
			if spread(l, l.replicas) > 1 || spread(l, facts.owned) > 1 {
				t.Errorf("%d nodes, %d partitions: %v", nodes, partitions, l.Voters)
			}
		}
	}
}

func TestAnyRunOfChangesKeepsEveryGroupWhole(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		l, facts := found(1+random.IntN(7), 1+random.IntN(8))
		for step := range 30 {
			l = l.Next()
			changeAtRandom(t, random, l, facts, fmt.Sprint("new", step))
			checkGroups(t, l)
			for group, owner := range facts.Owners {
				if !l.Votes(group, owner) || !l.Member(owner).MayOwn() {
					facts.Owners[group] = l.Successor(group, facts)
				}
			}
		}
	}
}

func changeAtRandom(t *testing.T, random *rand.Rand, l *Layout, facts Facts, newcomer string) {
	chosen := &l.Members[random.IntN(len(l.Members))]
	spare := slices.ContainsFunc(l.Members, func(m Member) bool { return m.MayOwn() && m != *chosen })
	switch action := random.IntN(4); {
	case action == 0 && spare:
		chosen.Leaving = true
		l.Repair(facts)
		l.Drop(chosen.Identity)
		return
	case action == 1 && spare:
		chosen.Drained = !chosen.Drained
		l.Repair(facts)
	case action == 2 && chosen.MayOwn():
		l.MakeVoter(random.IntN(len(l.Voters)), chosen.Identity, facts)
	case action == 3 && len(l.Members) < 7:
		l.Members = append(l.Members, Member{Identity: newcomer})
		l.Repair(facts)
		l.Spread(facts)
	}
	for group, owner := range facts.Owners {
		if !l.Votes(group, owner) {
			t.Fatalf("group %d was taken from its owner %s: %+v", group, owner, l)
		}
	}
}

func TestSpreadingOwnersLeavesThePrimaryAndHeldPartitions(t *testing.T) {
	l, facts := found(3, 6)
	facts.Owners, facts.Now = slices.Repeat([]string{"n0"}, 7), 100
	l.Held = map[int]int64{2: 101, 3: 100}
	for group, to := l.NextMove(facts); to != ""; group, to = l.NextMove(facts) {
		facts.Owners[group] = to
	}
	if !slices.Equal(facts.Owners[:3], []string{"n0", "n0", "n0"}) || spread(l, facts.owned) != 0 {
		t.Errorf("owners: %v", facts.Owners)
	}
}
