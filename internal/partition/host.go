// Package partition is the hub of the write path. It runs a node's replicas of
// the partitions: it joins the state machine of package ordering to its log in
// raftcluster and, on the owner, decides what is logged and when the sink writes.
// Client reaches a partition's owner from any node.
package partition

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/metrics"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering"
	"github.com/kudugateway/kudu-gateway/raftcluster"
	"github.com/kudugateway/kudu-gateway/sink"
)

// Catalog is what an owner needs of catalog.Catalog.
type Catalog interface {
	Streams() (streams map[string]*catalog.Stream, changed <-chan struct{}, unreadable error)
	Sync(ctx context.Context) error
}

// Writer is what an owner needs of sink.Writer.
type Writer interface {
	LookUpEarly(table string) sink.EarlyLookup
	Write(ctx context.Context, flush sink.Flush, owner sink.Owner) error
	WriteDeadLetters(ctx context.Context, id sink.FlushID, table string, letters []sink.DeadLetter, owner sink.Owner) error
}

// Services is what an owner needs beyond its raftcluster.Log.
type Services struct {
	Client  *Client
	Catalog Catalog
	Writer  Writer
	Metrics *metrics.Metrics
	Logger  *slog.Logger
	// Memory is for all partitions together, since a node may hold a replica of each.
	Memory int64
	// Shortage says whether a partition's replicas have room on disk.
	Shortage func(partition int) raftcluster.Shortage
	// PrimaryJobs run while this node owns partition 0.
	PrimaryJobs []func(context.Context)
	// KafkaReport describes what this node reads of Kafka for a partition, by the incarnation of each stream.
	KafkaReport func(partition int) map[uint64]KafkaReport
}

// Host holds a node's replicas.
type Host struct {
	Services
	started chan struct{}
	gates   gates
	schemas schemaCache

	mu     sync.Mutex
	owners map[int]*owner
}

// NewHost returns a host whose replicas follow their logs at once, but act as
// owners only after Start: the services need the cluster, which needs the host.
func NewHost() *Host { return &Host{started: make(chan struct{}), owners: map[int]*owner{}} }

// Start lets the replicas own their partitions.
func (h *Host) Start(services Services) {
	h.Services = services
	close(h.started)
}

// NewMachine makes the replica of a partition.
func (h *Host) NewMachine(partition int, spool raftcluster.Spool) raftcluster.Machine {
	return &replica{host: h, partition: partition, machine: ordering.New(spool)}
}

func (h *Host) setOwner(partition int, o *owner) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.owners[partition] = o; o == nil {
		delete(h.owners, partition)
	}
}

func (h *Host) owner(partition int) *owner {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.owners[partition]
}

func (h *Host) allOwners() []*owner {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Values(h.owners))
}

// State sums the partitions that this node owns.
func (h *Host) State() metrics.State {
	owners := h.allOwners()
	state := metrics.State{Primary: h.owner(0) != nil, Owned: len(owners), Streams: map[string]stream.Stats{}}
	for _, o := range owners {
		addStats(state.Streams, o.stats(""))
	}
	return state
}

func addStats(sums, stats map[string]stream.Stats) {
	for name, one := range stats {
		sum := sums[name]
		sum.Add(one)
		sums[name] = sum
	}
}
