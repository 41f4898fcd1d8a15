package raftcluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/layout"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/transport"
)

const (
	examineTimeout   = 5 * time.Second
	electionPatience = 2 * time.Second
)

// Doctor asks every node what is wrong, errors first. It needs no quorum, and also works on a
// node that never managed to found or join a cluster. A healthy cluster has no findings.
func (n *Node) Doctor(ctx context.Context) []api.Finding {
	if !n.isFounded() {
		n.mu.Lock()
		findings := slices.Clone(n.obstacles)
		n.mu.Unlock()
		if len(findings) == 0 {
			findings = append(findings, stillStarting(n.self.Name))
		}
		return tidy(append(findings, n.check(ctx)...))
	}
	reports := make([][]api.Finding, 0, len(n.layout().Members))
	var mu sync.Mutex
	var asking sync.WaitGroup
	n.refresh(ctx)
	v := n.viewAfterElections(ctx)
	for identity := range v.health {
		if identity != n.self.Identity && v.up(identity) {
			asking.Go(func() {
				findings := n.askToExamine(ctx, identity)
				mu.Lock()
				defer mu.Unlock()
				reports = append(reports, findings)
			})
		}
	}
	own := n.examine(ctx)
	asking.Wait()
	return tidy(slices.Concat(n.leaderFindings(v), v.versionFindings(), own, slices.Concat(reports...)))
}

// viewAfterElections keeps the doctor from raising an alarm over an ordinary hand-over or failover.
func (n *Node) viewAfterElections(ctx context.Context) (v *view) {
	ctx, cancel := context.WithTimeout(ctx, electionPatience)
	defer cancel()
	_ = n.await(ctx, "leaders", func(now *view) bool { // one that is still missing becomes a finding
		v = now
		return !slices.Contains(v.owners, "") || !v.hasEveryMajority()
	})
	return v
}

func (n *Node) askToExamine(ctx context.Context, identity string) []api.Finding {
	ctx, cancel := context.WithTimeout(ctx, examineTimeout+probeTimeout)
	defer cancel()
	var findings []api.Finding
	// A node that stops answering now is named by the next examination.
	if link := n.link(identity); link != nil {
		if body, err := link.Call(ctx, transport.Requests, transport.MethodExamine, 0); err == nil {
			_ = json.Unmarshal(body, &findings)
		}
	}
	return findings
}

// tidy keeps one of the findings that several nodes made about the same node.
func tidy(findings []api.Finding) []api.Finding {
	kept := []api.Finding{}
	for _, finding := range findings {
		if !slices.ContainsFunc(kept, func(other api.Finding) bool {
			return other == finding || (other.Node != "" && other.Code == finding.Code && other.Node == finding.Node)
		}) {
			kept = append(kept, finding)
		}
	}
	slices.SortStableFunc(kept, func(a, b api.Finding) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Node, b.Node))
	})
	return kept
}

func (n *Node) check(ctx context.Context) []api.Finding {
	if n.config.Check == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, examineTimeout)
	defer cancel()
	findings := slices.Clone(n.config.Check(ctx))
	for i := range findings {
		findings[i].Node = cmp.Or(findings[i].Node, n.self.Name)
	}
	return findings
}

// examine returns what only this node can tell: whom it cannot reach, and whom it turned away.
func (n *Node) examine(ctx context.Context) []api.Finding {
	checked := make(chan []api.Finding, 1)
	go func() { checked <- n.check(ctx) }()
	v := n.view()
	findings := n.seedFindings(ctx, v)
	for _, member := range v.layout.Members {
		if h := v.health[member.Identity]; h.err != nil {
			findings = append(findings, absentMember(n.self.Name, member, v.contacts[member.Identity].Address, h.err, v.hasEveryMajority()))
		}
	}
	if finding := n.checkAdvertised(ctx, n.self); finding != nil {
		finding.Severity = api.SeverityWarning
		findings = append(findings, *finding)
	}
	if own := n.ownShortage(); own.Level != DiskRoomy {
		findings = append(findings, lowDisk(own))
	}
	n.mu.Lock()
	for _, r := range n.refusals {
		if time.Since(r.at) < refusalMemory {
			r.finding.Severity = api.SeverityWarning // the cluster itself is well
			findings = append(findings, r.finding)
		}
	}
	n.mu.Unlock()
	return append(findings, <-checked...)
}

// seedFindings notices a node that was told to be with others, but has a cluster of its own.
func (n *Node) seedFindings(ctx context.Context, v *view) []api.Finding {
	own, seeds := n.hello(), n.greet(ctx, n.config.seeds())
	fellows := 0
	for _, seed := range seeds {
		if seed.Cluster == own.Cluster {
			fellows++
		}
	}
	outnumbered := fellows <= len(seeds)/2
	var findings []api.Finding
	for _, seed := range seeds {
		switch {
		case seed.err != nil || seed.Cluster == own.Cluster:
		case outnumbered && (seed.Cluster != "" || !slices.Equal(own.Founders, own.Peers)):
			findings = append(findings, foreignSelf(own, n.config.DataDir, seed))
		case seed.Cluster != "" && v.layout.Named(seed.Name) == nil:
			findings = append(findings, foreignMember(seed.Hello))
		}
	}
	return findings
}

// checkAdvertised returns nil if the node can be reached at the address that it gives to others.
func (n *Node) checkAdvertised(ctx context.Context, node transport.Contact) *api.Finding {
	return checkGreeting(node, n.greet(ctx, []string{node.Address})[0])
}

func checkGreeting(node transport.Contact, answer greeting) *api.Finding {
	if answer.err == nil && answer.Identity == node.Identity {
		return nil
	}
	if answer.err == nil {
		answer.err = &transport.StrangerError{Hello: answer.Hello}
	}
	finding := badAdvertise(node, answer.err)
	return &finding
}

// leaderFindings explains the groups that have no leader.
func (n *Node) leaderFindings(v *view) []api.Finding {
	var lost, electing []string
	for number, owner := range v.owners {
		switch {
		case !v.hasMajority(number, ""):
			lost = append(lost, layout.GroupName(number))
		case owner == "":
			electing = append(electing, layout.GroupName(number))
		}
	}
	emptied := slices.ContainsFunc(v.layout.Members, func(member layout.Member) bool {
		stranger, is := errors.AsType[*transport.StrangerError](v.health[member.Identity].err)
		return is && stranger.Hello.Identity != member.Identity
	})
	var findings []api.Finding
	if len(lost) > 0 {
		findings = append(findings, lostMajority(lost, v.absent(), n.self.Name, n.config.DataDir))
	}
	if len(lost) > 0 && emptied {
		findings = append(findings, perhapsLeftOver(n.self.Name, v.charter.Cluster, n.config.DataDir))
	}
	if unsure := v.unsure(); len(electing) > 0 && len(unsure) > 0 && len(v.absent()) > 0 {
		findings = append(findings, unsureReplicas(unsure, v.absent(), n.self.Name, n.config.DataDir))
	} else if len(electing) > 0 {
		findings = append(findings, noLeader(electing))
	}
	return findings
}
