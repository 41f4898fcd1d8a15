package raftcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/datadir"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/storage"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/transport"
)

// Node is one member of a cluster. Its methods are safe for concurrent use.
type Node struct {
	config Config
	logger *slog.Logger
	self   transport.Contact
	dir    *datadir.Dir
	dialer *transport.Dialer
	store  *store

	replicas     *storage.Store // set before founded is closed
	mending      *mending       // nil unless the node started on damaged files
	volume, free atomic.Int64   // bytes

	ctx     context.Context // ends when the node stops
	cancel  context.CancelFunc
	running sync.WaitGroup
	done    chan error
	failure atomic.Pointer[error]
	release func() error // unlocks the data directory, once all has stopped

	founded  chan struct{} // closed once slots is set
	slots    []*slot       // by group
	changed  signal        // the layout, an owner or what is known of a peer
	stopping atomic.Bool
	caughtUp atomic.Bool
	reports  atomic.Uint64 // how many this node has made
	surveyed atomic.Pointer[func(question []byte) ([]byte, error)]

	saving sync.Mutex // held from a change of the record until it is on disk

	mu         sync.Mutex
	record     datadir.Record
	peers      map[string]*peer // by identity
	obstacles  []api.Finding    // why the node has not founded or joined a cluster
	missedCall missedCall
	refusals   map[string]refusal // by the name of a node that was not let in
}

// Start opens the data directory and the cluster port. Founding and joining go on in the background.
func Start(config Config) (*Node, error) {
	if err := config.normalize(); err != nil {
		return nil, err
	}
	dir, record, err := datadir.Open(config.DataDir)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", cmp.Or(config.Listen, "127.0.0.1:0"))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening the cluster port: %w", err), dir.Close())
	}
	config.Listen = cmp.Or(config.Listen, listener.Addr().String())
	record.Self, err = introduce(config, record, listener.Addr())
	n := newNode(config, dir, record)
	if err == nil {
		err = n.open()
	}
	if err != nil {
		n.cancel()
		return nil, errors.Join(err, listener.Close(), n.release())
	}
	if n.record.Charter != nil {
		n.begin()
	} else {
		n.running.Go(n.enter)
	}
	server := &transport.Server{Self: n.hello, TLS: config.ServerTLS, Handle: n.handle, Missed: n.noteMissedCall}
	n.running.Go(func() { server.Serve(n.ctx, listener) })
	return n, nil
}

func (n *Node) open() error {
	if err := n.measureVolume(); err != nil {
		return err
	}
	n.config.sizeLog(n.volume.Load())
	if n.dir.Flaw != nil {
		n.logFindings(storage.Findings{Mended: []error{n.dir.Flaw}}, false)
	}
	if n.record.Charter == nil {
		return n.dir.Save(n.record)
	}
	return n.openStorage()
}

func newNode(config Config, dir *datadir.Dir, record datadir.Record) *Node {
	n := &Node{
		config: config, logger: config.Logger, self: record.Self, dir: dir, record: record,
		done: make(chan error, 1), founded: make(chan struct{}),
		peers: map[string]*peer{}, refusals: map[string]refusal{},
	}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	n.dialer = &transport.Dialer{Self: n.hello, TLS: config.ClientTLS}
	n.store = newStore(n.adoptLayout)
	n.release = sync.OnceValue(func() error {
		n.running.Wait()
		n.saving.Lock()
		defer n.saving.Unlock()
		if n.replicas != nil {
			return errors.Join(n.replicas.Close(), dir.Close())
		}
		return dir.Close()
	})
	return n
}

// introduce checks that the node may start on its data directory, and says who it is in this run.
func introduce(config Config, record datadir.Record, listener net.Addr) (transport.Contact, error) {
	self := record.Self
	if record.Charter != nil {
		switch {
		case record.Recovering:
			return self, fmt.Errorf("a recovery was cut short: run `gateway cluster recover --data-dir %s` again", config.DataDir)
		case record.Layout.Member(self.Identity) == nil:
			return self, removedError(self.Name, config.DataDir)
		case config.NodeID != "" && config.NodeID != self.Name:
			return self, fmt.Errorf("data directory %s belongs to node %q, not %q: start with --node-id %s, or with another --data-dir",
				config.DataDir, self.Name, config.NodeID, self.Name)
		}
	} else {
		self.Name = ""
	}
	address, err := config.advertised(listener)
	self.Name = cmp.Or(config.NodeID, self.Name, defaultNodeID(address))
	self.Address, self.URL, self.Started = address, config.URL, max(self.Started+1, time.Now().UnixMicro())
	return self, err
}

func removedError(name, dataDir string) error {
	return fmt.Errorf("node %s %w: to add it again, empty %s and start it with --join", name, ErrRemoved, dataDir)
}

// begin starts the work of a member.
func (n *Node) begin() {
	current := n.layout()
	for number := range current.Voters {
		n.slots = append(n.slots, newSlot(n.ctx, number))
	}
	close(n.founded)
	if wanted := n.config.Partitions; wanted != 0 && wanted != n.Partitions() {
		n.logger.Warn("--partitions is ignored: the count was fixed when the cluster was founded", "partitions", n.Partitions())
	}
	n.updateRecord(func(*datadir.Record) bool { return false })
	for _, s := range n.slots {
		n.running.Go(func() { n.keepReplica(s) })
	}
	n.running.Go(n.searchSeeds)
	n.running.Go(n.catchUp)
	n.running.Go(n.watchDisks)
}

func (n *Node) isFounded() bool {
	select {
	case <-n.founded:
		return true
	default:
		return false
	}
}

// ID returns the node id that people use.
func (n *Node) ID() string { return n.self.Name }

// Partitions returns how many the cluster has, or 0 until this node has founded or joined one.
func (n *Node) Partitions() int {
	if !n.isFounded() {
		return 0
	}
	return len(n.slots) - 1
}

// Done delivers the one error after which the node cannot go on, such as a full disk or its
// removal from the cluster. The node must still be closed.
func (n *Node) Done() <-chan error { return n.done }

func (n *Node) report(fatal error) {
	if n.failure.CompareAndSwap(nil, &fatal) {
		n.done <- fatal
	}
}

// fail stops every replica, so that the other nodes take over.
func (n *Node) fail(fatal error) {
	n.report(fatal)
	n.cancel()
}

// Close hands over what the node leads, for as long as ctx allows, and then stops it.
func (n *Node) Close(ctx context.Context) error {
	if err := n.HandOver(ctx); err != nil {
		n.logger.Warn("stopping without a hand-over", "error", err)
	}
	if n.isFounded() {
		n.quiesce(ctx)
	}
	n.cancel()
	return n.release()
}

// quiesce lets the partitions that nobody could take finish their work in flight.
func (n *Node) quiesce(ctx context.Context) {
	var finishing sync.WaitGroup
	for _, s := range n.slots {
		if replica := s.replica.Load(); replica != nil {
			finishing.Go(func() { replica.Quiesce(ctx) })
		}
	}
	finishing.Wait()
}

func (n *Node) hello() transport.Hello {
	hello := transport.Hello{Contact: n.self, Knows: n.config.knows, Peers: n.config.Peers, Partitions: cmp.Or(n.config.Partitions, defaultPartitions)}
	n.mu.Lock()
	defer n.mu.Unlock()
	hello.Version = n.record.Layout.FormatVersion()
	if charter := n.record.Charter; charter != nil {
		hello.Cluster, hello.Founders = charter.Cluster, charter.Peers
	}
	return hello
}
