// Package raftgroup runs one replica of one Raft group: its log, its snapshots and its machine.
package raftgroup

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/kudugateway/kudu-gateway/raftcluster/internal/transport"
)

const (
	// Timeout is how long a leader may be silent. Shorter ones cause elections on a busy machine.
	Timeout = time.Second

	cachedEntries   = 4
	minTrailingLogs = 16
)

// Machine is the replicated state. raftcluster.Machine describes the methods.
type Machine interface {
	Apply(command []byte) error
	Snapshot() io.WriterTo
	Restore(io.Reader) error
	Own(context.Context, *Ownership)
	Serve(ctx context.Context, request []byte) ([]byte, error)
	Quiesce(context.Context)
}

// Config describes a replica.
type Config struct {
	Number        uint16
	Dir, Identity string
	Machine       Machine
	SnapshotBytes int64 // of log between snapshots, unless the last snapshot was larger
	Logger        *slog.Logger
	Peer          func(identity string) *transport.Peer // nil for one that is not a member
	OnChange      func(*Group)                          // State's Owns or members have changed
	OnElection    func()                                // this replica has won one
	OnFailure     func(error)                           // the replica cannot go on. Must not block
}

// Group is a running replica.
type Group struct {
	config    Config
	raft      *raft.Raft
	store     *store
	fsm       *fsm
	transport *raftTransport

	ctx      context.Context
	cancel   context.CancelFunc
	opened   chan struct{} // closed once raft is set
	running  sync.WaitGroup
	handling sync.RWMutex // read-held by Handle, so that Close can wait for it
	reload   sync.Mutex

	ownership atomic.Pointer[Ownership]
	turn      chan struct{} // held by a proposal, a barrier or a hand-over
	serial    uint64        // guarded by turn
	changing  atomic.Bool   // a change of members is not yet committed

	loggedBytes, loggedEntries atomic.Int64 // since the last snapshot
	snapshotDue                chan struct{}
}

// Open starts the replica in config.Dir. One without a log waits to hear from a leader.
func Open(config Config) (*Group, error) {
	g := &Group{config: config, opened: make(chan struct{}), turn: make(chan struct{}, 1), snapshotDue: make(chan struct{}, 1)}
	var err error
	g.ctx, g.cancel = context.WithCancel(context.Background())
	logger := newRaftLogger(g.ctx, config.Logger, config.nameOf)
	if g.store, err = openStore(config.Dir, logger, config.OnFailure); err != nil {
		g.cancel()
		return nil, err
	}
	g.fsm = &fsm{machine: config.Machine, fail: config.OnFailure, grew: g.noteGrowth}
	g.transport = &raftTransport{group: g, inbox: make(chan raft.RPC), followers: map[string]progress{}}
	cache, err := raft.NewLogCache(cachedEntries, g.store)
	if err == nil {
		g.raft, err = raft.NewRaft(raftConfig(config.Identity, logger), g.fsm, cache, g.store, g.store.snapshots, g.transport)
	}
	if err != nil {
		g.cancel()
		_ = g.store.Close()
		return nil, fmt.Errorf("starting the replica in %s: %w", config.Dir, err)
	}
	close(g.opened)
	g.running.Go(g.followLeadership)
	g.running.Go(g.takeSnapshots)
	return g, nil
}

func raftConfig(identity string, logger hclog.Logger) *raft.Config {
	c := raft.DefaultConfig()
	c.LocalID = raft.ServerID(identity)
	c.HeartbeatTimeout, c.ElectionTimeout, c.LeaderLeaseTimeout = Timeout, Timeout, Timeout
	c.CommitTimeout = Timeout / 2
	c.MaxAppendEntries = 8
	c.ShutdownOnRemove = false
	c.NoLegacyTelemetry = true
	c.TrailingLogs = minTrailingLogs
	c.SnapshotInterval, c.SnapshotThreshold = 24*time.Hour, 1<<62 // takeSnapshots counts bytes instead
	c.Logger = logger
	return c
}

// Close stops the replica without handing over.
func (g *Group) Close() error {
	g.cancel()
	g.handling.Lock()
	defer g.handling.Unlock()
	_ = g.raft.Shutdown().Error() // always nil
	g.running.Wait()
	return g.store.Close()
}

// Hurry makes a follower stand for election now if its leader has been silent for Timeout,
// instead of up to two Timeouts later. A pre-vote comes first, so a live leader is not disturbed.
func (g *Group) Hurry() {
	// Raft looks at once whenever its timeout is shortened.
	g.reconfigure(func(c *raft.ReloadableConfig) { c.HeartbeatTimeout, c.ElectionTimeout = Timeout+1, Timeout+1 })
	g.reconfigure(func(c *raft.ReloadableConfig) { c.HeartbeatTimeout, c.ElectionTimeout = Timeout, Timeout })
}

// Leader returns the identity that this replica follows, if any, and when it last heard from it.
func (g *Group) Leader() (string, time.Time) {
	_, id := g.raft.LeaderWithID()
	return string(id), g.raft.LastContact()
}

func (g *Group) reconfigure(change func(*raft.ReloadableConfig)) {
	g.reload.Lock()
	defer g.reload.Unlock()
	config := g.raft.ReloadableConfig()
	change(&config)
	if err := g.raft.ReloadConfig(config); err != nil {
		g.config.OnFailure(err)
	}
}

func (g *Group) noteGrowth(bytes int) {
	g.loggedEntries.Add(1)
	if g.loggedBytes.Add(int64(bytes)) >= g.snapshotThreshold() {
		select {
		case g.snapshotDue <- struct{}{}:
		default:
		}
	}
}

func (g *Group) snapshotThreshold() int64 {
	return max(g.config.SnapshotBytes, g.store.snapshots.latest.Load().Size)
}

// takeSnapshots bounds the log whatever the followers do: one that falls behind gets a snapshot.
func (g *Group) takeSnapshots() {
	for {
		select {
		case <-g.snapshotDue:
		case <-g.ctx.Done():
			return
		}
		bytes, entries := g.loggedBytes.Load(), g.loggedEntries.Load()
		if bytes < g.snapshotThreshold() {
			continue
		}
		// Keep the latest quarter or so, for followers that are only a little behind.
		g.reconfigure(func(c *raft.ReloadableConfig) { c.TrailingLogs = uint64(max(minTrailingLogs, entries/4)) })
		if err := await(g.ctx, g.raft.Snapshot()); err != nil {
			// Disk errors have gone to OnFailure. The rest pass, such as a change of members under way.
			g.config.Logger.Debug("snapshot put off", "error", err)
			pause(g.ctx, resendPause)
			continue
		}
		g.loggedBytes.Add(-bytes)
		g.loggedEntries.Add(-entries)
	}
}

// await does not rely on the future alone: Raft leaves some unresolved when it shuts down.
func await(ctx context.Context, future raft.Future) error {
	done := make(chan error, 1)
	go func() { done <- future.Error() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// pause reports whether it slept the whole time.
func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}
