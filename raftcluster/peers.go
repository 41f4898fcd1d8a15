package raftcluster

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/layout"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/raftgroup"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/transport"
)

const (
	probeInterval = 500 * time.Millisecond
	probeTimeout  = 2 * time.Second
	// After this long a silence, connections are made afresh instead of waiting for TCP to notice.
	redialAfter = 5 * time.Second
)

// report is what nodes tell each other twice a second, and at once when it changes. It needs
// no quorum, so it carries what must work without one: addresses, owners and the layout.
type report struct {
	Self     transport.Contact            `json:"self"`
	Serial   uint64                       `json:"serial"`
	Knows    int                          `json:"knows"` // the highest format version; absent means 1
	CaughtUp bool                         `json:"caught_up"`
	Stopping bool                         `json:"stopping"`
	Layout   *layout.Layout               `json:"layout"`
	Contacts map[string]transport.Contact `json:"contacts"`
	Disk     api.Disk                     `json:"disk"`
	Groups   map[int]raftgroup.State      `json:"groups"`
}

// peer is another member.
type peer struct {
	link   *transport.Peer
	prompt chan struct{} // probe now
	stop   context.CancelFunc
	health health // guarded by Node.mu
}

type health struct {
	report *report
	up     bool      // the last probe was answered
	since  time.Time // when up last changed
	err    error     // of the last probe
}

// gone reports a failure that is no mere silence: a busy or paused node still accepts connections.
func (h health) gone() bool { return h.err != nil && !errors.Is(h.err, context.DeadlineExceeded) }

func (n *Node) link(identity string) *transport.Peer {
	n.mu.Lock()
	defer n.mu.Unlock()
	if p := n.peers[identity]; p != nil {
		return p.link
	}
	return nil
}

func (n *Node) matchPeers() {
	for identity, p := range n.peers {
		if n.record.Layout.Member(identity) == nil {
			p.stop()
			delete(n.peers, identity)
		}
	}
	for _, member := range n.record.Layout.Members {
		contact, known := n.record.Contacts[member.Identity]
		switch p := n.peers[member.Identity]; {
		case !known || member.Identity == n.self.Identity:
		case p != nil:
			p.link.Move(contact)
		default:
			ctx, stop := context.WithCancel(n.ctx)
			p = &peer{link: transport.NewPeer(n.dialer, contact), prompt: make(chan struct{}, 1), stop: stop, health: health{since: time.Now()}}
			n.peers[member.Identity] = p
			n.running.Go(func() { n.watch(ctx, p) })
		}
	}
}

// announce tells this node's waiters, and every peer, that something has changed.
func (n *Node) announce() {
	n.changed.raise()
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, p := range n.peers {
		p.probeSoon()
	}
}

func (p *peer) probeSoon() {
	select {
	case p.prompt <- struct{}{}:
	default:
	}
}

func (n *Node) makeReport() *report {
	r := &report{Self: n.self, Serial: n.reports.Add(1), Knows: n.config.knows, CaughtUp: n.caughtUp.Load(), Stopping: n.stopping.Load(), Disk: n.Disk(), Groups: map[int]raftgroup.State{}}
	for _, s := range n.slots {
		if replica := s.replica.Load(); replica != nil {
			r.Groups[s.number] = replica.State()
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	r.Layout, r.Contacts = n.record.Layout, n.record.Contacts
	return r
}

func (n *Node) takeReport(body []byte) error {
	r := new(report)
	if err := json.Unmarshal(body, r); err != nil {
		return err
	}
	if r.Layout == nil || len(r.Layout.Voters) != len(n.slots) {
		return errors.New("the report does not fit this cluster")
	}
	n.adoptLayout(r.Layout, append(slices.Collect(maps.Values(r.Contacts)), r.Self)...)
	if link := n.keepReport(r); link != nil {
		// The handshake checks this too, but the version may have risen since.
		if err := transport.CheckKnows(r.Knows, n.Version()); err != nil {
			link.Reset()
			return err
		}
		for _, s := range n.slots {
			if state := r.Groups[s.number]; state.Owns {
				n.noteOwner(s, r.Self.Identity, link, state.Term)
			}
		}
	}
	n.changed.raise()
	return nil
}

func (n *Node) keepReport(r *report) *transport.Peer {
	n.mu.Lock()
	defer n.mu.Unlock()
	p := n.peers[r.Self.Identity]
	if p == nil {
		return nil
	}
	if old := p.health.report; old == nil || old.Self.Started != r.Self.Started || old.Serial < r.Serial {
		p.health.report = r
	}
	p.link.Heard()
	return p.link
}

// watch calls often on a peer that is down, so that a wiped one learns at once where it belongs.
func (n *Node) watch(ctx context.Context, p *peer) {
	defer p.link.Close()
	for pause := time.Duration(0); n.sleep(ctx, p.prompt, pause); {
		if pause = retryPause; n.probe(ctx, p, probeTimeout) {
			pause = probeInterval
		}
	}
}

func (n *Node) probe(ctx context.Context, p *peer, timeout time.Duration) bool {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	body, err := json.Marshal(n.makeReport())
	if err == nil {
		body, err = p.link.Call(limited, transport.Urgent, transport.MethodReport, 0, body)
	}
	if err == nil {
		err = n.takeReport(body)
	}
	if ctx.Err() == nil {
		n.noteHealth(p, err)
	}
	return err == nil
}

func (n *Node) noteHealth(p *peer, err error) {
	n.mu.Lock()
	old := p.health
	p.health.err, p.health.up = err, err == nil
	if old.up != p.health.up {
		p.health.since = time.Now()
	}
	now := p.health
	n.mu.Unlock()
	switch {
	case now.up && !old.up && now.report != nil:
		n.logger.Info("node is up", "peer", now.report.Self.Name)
	case !now.up && old.up && now.report != nil:
		n.logger.Warn("node is unreachable", "peer", now.report.Self.Name, "error", err)
	case !now.up && !now.gone() && time.Since(now.since) > redialAfter:
		p.link.Reset()
	}
	if old.up != now.up || old.gone() != now.gone() {
		n.changed.raise()
	}
}

// refresh probes every peer now.
func (n *Node) refresh(ctx context.Context) {
	n.mu.Lock()
	peers := slices.Collect(maps.Values(n.peers))
	n.mu.Unlock()
	var probes sync.WaitGroup
	for _, p := range peers {
		probes.Go(func() { n.probe(ctx, p, raftgroup.Timeout) })
	}
	probes.Wait()
}

// searchSeeds finds members that have moved, such as when all restart on new addresses.
func (n *Node) searchSeeds() {
	for pause := time.Duration(0); n.sleep(n.ctx, nil, pause); pause = probeInterval {
		v := n.view()
		if !slices.ContainsFunc(v.layout.Identities(), func(id string) bool { return !v.up(id) }) {
			continue
		}
		for _, seed := range n.greet(n.ctx, n.config.seeds()) {
			if seed.err == nil && seed.Cluster == v.charter.Cluster {
				n.adoptLayout(v.layout, seed.Contact)
			}
		}
	}
}
