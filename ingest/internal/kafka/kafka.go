// Package kafka reads the topics of streams that have source.kafka.
//
// Each of Kafka's partitions belongs to one of the gateway's, and is read by the node that owns that. So reading moves
// on failover, drain and growth, with no consumer group. Only the partitions' logs say how far it has got:
// ordering/bookmarks.go has the rules.
package kafka

import (
	"context"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/kudugateway/kudu-gateway/ingest/internal/budget"
	"github.com/kudugateway/kudu-gateway/ingest/internal/intake"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/kafkaauth"
	"github.com/kudugateway/kudu-gateway/internal/partition"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
	"github.com/kudugateway/kudu-gateway/raftcluster"
)

// tick is how soon a node notices that it has gained or lost a partition, or that an admin has sought.
const tick = 200 * time.Millisecond

// Sources runs and describes the Kafka sources of all streams.
type Sources struct {
	Node        string
	Cluster     *raftcluster.Node
	Catalog     *catalog.Catalog
	Partitions  *partition.Client
	Intake      *intake.Intake
	Credentials *kafkaauth.Credentials
	Memory      *budget.Budget
	Logger      *slog.Logger

	mu      sync.Mutex
	running map[uint64]*source // by incarnation
}

// Run keeps a source going for each stream that has one, until ctx ends. Every node runs it.
func (s *Sources) Run(ctx context.Context) {
	var background sync.WaitGroup
	defer background.Wait()
	for {
		streams, changed, _ := s.Catalog.Streams()
		s.mu.Lock()
		before := s.running
		s.running = map[uint64]*source{}
		for _, each := range streams {
			settings := each.Definition.Kafka()
			if settings == nil || each.Parent != "" {
				continue
			}
			if old := before[each.Incarnation]; old != nil && reflect.DeepEqual(old.settings, settings) {
				s.running[each.Incarnation] = old
				delete(before, each.Incarnation)
				continue
			}
			next, running := s.newSource(ctx, each)
			s.running[each.Incarnation] = next
			background.Go(func() { next.run(running) })
		}
		s.mu.Unlock()
		for _, old := range before {
			old.stop()
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
	}
}

// Report describes what this node reads for one of the gateway's partitions, by the incarnation of each stream.
func (s *Sources) Report(home int) map[uint64]partition.KafkaReport {
	s.mu.Lock()
	sources := slices.Collect(maps.Values(s.running))
	s.mu.Unlock()
	reports := map[uint64]partition.KafkaReport{}
	for _, each := range sources {
		reports[each.stream.Incarnation] = each.report(home)
	}
	return reports
}

// homeOf returns the gateway's partition that a Kafka partition belongs to. Those of one topic are dealt out evenly.
func (s *Sources) homeOf(name journal.TopicPartition) int {
	return (int(xxhash.Sum64String(name.Topic)>>33) + name.Partition) % s.Partitions.Count()
}

func sleep(ctx context.Context, pause time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
}
