package raftcluster

import (
	"errors"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
)

func (m *member) restartKnowing(version int) *member {
	m.kill()
	m.config.knows = version
	return m.start()
}

func (m *member) wantOldMembers(names string) {
	m.t.Helper()
	eventually(m.t, func() error {
		err := m.RequireVersion(patient(m.t), 2)
		if err == nil {
			m.t.Fatal("the version rose")
		}
		return unless(errors.Is(err, ErrOldMembers) && strings.HasSuffix(err.Error(), "upgrade "+names), "got %v", err)
	})
}

func TestANewClusterStartsAtTheVersionThatItsFoundersKnow(t *testing.T) {
	t.Parallel()
	if got := plan(t, 2).start()[1].Version(); got != LatestVersion {
		t.Errorf("new founders gave version %d", got)
	}
	mixed := plan(t, 2)
	mixed[1].config.knows = 1
	mixed.start()[0].wantOldMembers("n2")
}

func TestTheVersionRisesOnlyWhenEveryMemberAnswersWithIt(t *testing.T) {
	t.Parallel()
	c := plan(t, 3)
	for _, m := range c {
		m.config.knows = 1
	}
	c.start()
	c[0].restartKnowing(2).wantOldMembers("n2, n3")
	c.ready()[0].kill()
	c[1].restartKnowing(2)
	c[2].restartKnowing(2)
	c[1:].ready()[0].wantOldMembers("n1 (not answering)")

	// A member that is gone for good holds the cluster back only until it is removed.
	must(t, c[1].Remove(patient(t), "n1"))
	for _, m := range c[1:] {
		must(t, m.RequireVersion(patient(t), 2))
	}
	c[1].kill()
	c[2].kill()
	if got := c[1].start().Version(); got != 2 {
		t.Errorf("without a quorum, a restarted node has version %d", got)
	}
	c[1].kill()
	if _, err := Recover(c[1].config.DataDir); err != nil || c[1].start().Version() != 2 {
		t.Errorf("a recovery gave version %d, %v", c[1].Version(), err)
	}
}

func TestANodeThatLacksTheVersionIsKeptOut(t *testing.T) {
	t.Parallel()
	c := plan(t, 3).start()
	c[2].restartKnowing(1)
	if finding := c[0].finding(api.FindingIncompatible, "n3"); !strings.Contains(finding.Problem, "knows only format version 1") {
		t.Errorf("got %+v", finding)
	}
	joiner := newMember(t, "n4")
	joiner.config.Join, joiner.config.knows = c[0].address(), 1
	if finding := joiner.start().finding(api.FindingIncompatible, ""); !strings.Contains(finding.Problem, "uses format version 2") {
		t.Errorf("got %+v", finding)
	}
	if nodes := c[0].status().Nodes; len(nodes) != 3 {
		t.Errorf("the members are %+v", nodes)
	}
}
