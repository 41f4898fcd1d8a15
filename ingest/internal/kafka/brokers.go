package kafka

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// These bound the memory of a source on one node, but for one batch of a producer that is larger.
const (
	fetchBytes          = 2 << 20
	partitionFetchBytes = 1 << 20
	fetchesAtOnce       = 3
	maxInflatedBatch    = 64 << 20
)

const (
	// fetchWait is short, since an idle broker takes up one of fetchesAtOnce for that long.
	fetchWait = 250 * time.Millisecond
	askLimit  = 5 * time.Second
)

// brokers is a client of the Kafka of one source.
type brokers struct {
	*kgo.Client
	admin    *kadm.Client
	settings *stream.Kafka
}

func (s *Sources) connect(settings *stream.Kafka) (*brokers, error) {
	options, err := s.Credentials.Options(settings.Credentials, settings.Brokers)
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(append(options,
		kgo.ClientID("kudu-gateway"), kgo.DisableClientMetrics(), kgo.MetadataMinAge(time.Second), kgo.RetryTimeout(time.Second),
		// By default it would deliver aborted transactions, hide how far it has got past their markers, and jump over lost offsets.
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchMaxBytes(fetchBytes), kgo.FetchMaxPartitionBytes(partitionFetchBytes), kgo.MaxConcurrentFetches(fetchesAtOnce),
		kgo.MaxDecompressBatchBytes(maxInflatedBatch), kgo.FetchMaxWait(fetchWait),
	)...)
	if err != nil {
		return nil, err
	}
	return &brokers{Client: client, admin: kadm.NewClient(client), settings: settings}, nil
}

// listing is the topics of a source, as Kafka had them at one time.
type listing struct {
	ids        map[string]string // by topic
	partitions []journal.TopicPartition
	// fault is why some topic is left out. missing says that it is only that there is no such topic.
	fault   error
	missing bool
}

func (l *listing) topics() []string { return slices.Sorted(maps.Keys(l.ids)) }

func (b *brokers) list(ctx context.Context) (*listing, error) {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	details, err := b.admin.ListTopics(ctx, b.settings.Topics...)
	if err != nil {
		return nil, fmt.Errorf("the brokers do not list their topics: %w", err)
	}
	l, matches := &listing{ids: map[string]string{}, missing: true}, b.settings.Matcher()
	for _, topic := range details.Sorted() {
		switch {
		case !matches(topic.Topic):
		case errors.Is(topic.Err, kerr.UnknownTopicOrPartition):
			l.fault = fmt.Errorf("there is no topic %q; make it, and it is read from its start", topic.Topic)
		case topic.Err != nil:
			l.fault, l.missing = fmt.Errorf("topic %q cannot be read: %w", topic.Topic, topic.Err), false
		default:
			l.ids[topic.Topic] = idText(topic.ID)
			for _, p := range topic.Partitions.Sorted() {
				l.partitions = append(l.partitions, journal.TopicPartition{Topic: topic.Topic, Partition: int(p.Partition)})
			}
		}
	}
	return l, nil
}

// idText is empty for a broker from before topics had ids.
func idText(id [16]byte) string {
	if id == [16]byte{} {
		return ""
	}
	return hex.EncodeToString(id[:])
}

// offsets is where one position lies in each partition of some topics.
type offsets struct {
	listed kadm.ListedOffsets
	err    error // of the partitions that are not listed
}

// offsetsAt takes a word or a time. The latest offset is the last stable one, since an open transaction hides all after it.
func (b *brokers) offsetsAt(ctx context.Context, at stream.Position, topics ...string) (o offsets) {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	switch {
	case len(topics) == 0: // which would stand for all
	case at.Word == stream.Earliest:
		o.listed, o.err = b.admin.ListStartOffsets(ctx, topics...)
	case at.Word == stream.Latest:
		o.listed, o.err = b.admin.ListCommittedOffsets(ctx, topics...)
	default:
		o.listed, o.err = b.admin.ListOffsetsAfterMilli(ctx, at.Time.UnixMilli(), topics...)
	}
	return o
}

func (o offsets) of(name journal.TopicPartition) (int64, error) {
	listed, found := o.listed.Lookup(name.Topic, int32(name.Partition))
	switch {
	case found && listed.Err == nil && listed.Offset >= 0:
		return listed.Offset, nil
	case found && listed.Err != nil:
		o.err = listed.Err
	case o.err == nil:
		o.err = errors.New("it has no leader")
	}
	return 0, fmt.Errorf("the offsets of partition %d of topic %q are not known: %w", name.Partition, name.Topic, o.err)
}

var earliest, latest = stream.Position{Word: stream.Earliest}, stream.Position{Word: stream.Latest}
