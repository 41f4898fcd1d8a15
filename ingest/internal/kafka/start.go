package kafka

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	sourcestate "github.com/kudugateway/kudu-gateway/ingest/internal/source"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
	"github.com/kudugateway/kudu-gateway/raftcluster"
)

const beginningFormat = 1

// beginning is where source.kafka.start lay when the source first reached Kafka. The control group keeps it, since
// nodes begin at different times, and a partition that is added later must be read from its start.
type beginning struct {
	Format int                       `json:"format"`
	Topics map[string]topicBeginning `json:"topics"`
}

type topicBeginning struct {
	ID      string  `json:"id"`
	Offsets []int64 `json:"offsets"` // by partition
}

// starts finds the first offsets of partitions that have never been read. It asks only when one needs it, and then once.
type starts struct {
	beginning func() (beginning, error)
	earliest  func() offsets
}

func (s *source) newStarts(ctx context.Context, l *listing) *starts {
	return &starts{
		beginning: sync.OnceValues(func() (beginning, error) { return s.begin(ctx, s.kafka, s.stream) }),
		earliest:  sync.OnceValue(func() offsets { return s.kafka.offsetsAt(ctx, earliest, l.topics()...) }),
	}
}

func (s *starts) of(name journal.TopicPartition, topicID string) (int64, error) {
	b, err := s.beginning()
	if err != nil {
		return 0, err
	}
	if topic := b.Topics[name.Topic]; topic.ID == topicID && name.Partition < len(topic.Offsets) {
		return topic.Offsets[name.Partition], nil
	}
	return s.earliest().of(name)
}

// Begin fixes a new source's start now, so that what is produced after its stream was put is read. If Kafka does not
// answer, the first reader does so.
func (s *Sources) Begin(ctx context.Context, of *catalog.Stream) {
	if settings := of.Definition.Kafka(); settings != nil {
		if kafka, err := s.connect(settings); err == nil {
			defer kafka.Close()
			_, _ = s.begin(ctx, kafka, of)
		}
	}
}

func (s *Sources) begin(ctx context.Context, kafka *brokers, of *catalog.Stream) (b beginning, err error) {
	if kafka.settings.Start == stream.Earliest {
		return b, nil
	}
	key := sourcestate.Key(of.Incarnation) + ".kafka"
	item, found := s.Cluster.Get(key)
	if !found {
		if item.Value, err = kafka.findBeginning(ctx); err != nil {
			return b, err
		}
		if _, err = s.Cluster.Put(ctx, key, item.Value, 0); errors.Is(err, raftcluster.ErrConflict) {
			return b, errors.New("another node has just fixed where the source starts")
		} else if err != nil {
			return b, err
		}
	}
	if err = json.Unmarshal(item.Value, &b); b.Format != beginningFormat {
		return b, fmt.Errorf("the source's start has format version %d, and this build reads version %d: upgrade it", b.Format, beginningFormat)
	}
	return b, err
}

func (b *brokers) findBeginning(ctx context.Context) ([]byte, error) {
	l, err := b.list(ctx)
	if err != nil {
		return nil, err
	} else if !l.missing {
		return nil, l.fault
	}
	start, _ := stream.ParsePosition(b.settings.Start) // the definition is valid
	found, all := beginning{Format: beginningFormat, Topics: map[string]topicBeginning{}}, b.offsetsAt(ctx, start, l.topics()...)
	for _, name := range l.partitions {
		offset, err := all.of(name)
		if err != nil {
			return nil, err
		}
		found.Topics[name.Topic] = topicBeginning{ID: l.ids[name.Topic], Offsets: append(found.Topics[name.Topic].Offsets, offset)}
	}
	return json.Marshal(found)
}
