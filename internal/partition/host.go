// Package partition runs the replicas of partitions on a node. It joins the
// state machine of package ordering to its log in raftcluster and, on the
// owner, to the sink. Client reaches a partition's owner from any node.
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
	"github.com/kudugateway/kudu-gateway/raftcluster"
	"github.com/kudugateway/kudu-gateway/sink"
)

// Services is what an owner needs beyond its log.
type Services struct {
	Client  *Client
	Catalog *catalog.Catalog
	Writer  *sink.Writer
	Metrics *metrics.Metrics
	Logger  *slog.Logger
	// Memory is for all partitions together, since a node may hold a replica of each.
	Memory int64
	// PrimaryJobs run while this node owns partition 0.
	PrimaryJobs []func(context.Context)
}

// Host holds a node's replicas.
type Host struct {
	Services
	started chan struct{}
	gates   sink.Gates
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
func (h *Host) NewMachine(partition int) raftcluster.Machine {
	return &replica{host: h, partition: partition}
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

// State sums the partitions that this node owns.
func (h *Host) State() metrics.State {
	h.mu.Lock()
	owners := slices.Collect(maps.Values(h.owners))
	state := metrics.State{Primary: h.owners[0] != nil, Owned: len(owners), Streams: map[string]stream.Stats{}}
	h.mu.Unlock()
	for _, o := range owners {
		addLoads(state.Streams, o.loads(""))
	}
	return state
}

func addLoads(sums, loads map[string]stream.Stats) {
	for name, load := range loads {
		sum := sums[name]
		sum.Add(load)
		sums[name] = sum
	}
}
