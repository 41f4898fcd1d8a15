package kafka

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/kafkaauth"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

const (
	// listEvery is how soon new topics and partitions are seen, and how old the lag and the group's offsets can be.
	listEvery = 2 * time.Second
	// readersAtOnce bounds the batches of one source that are on their way into the log.
	readersAtOnce = 16
)

// source is one stream's reading on this node. One goroutine polls Kafka for all its readers, and takes the next poll
// only when the last is accepted. So the backlog stays in Kafka.
type source struct {
	*Sources
	stream   *catalog.Stream // as it was when the source began
	settings *stream.Kafka
	logger   *slog.Logger
	stop     context.CancelFunc

	// Of the goroutine that polls:
	kafka   *brokers
	readers map[journal.TopicPartition]*reader

	mu      sync.Mutex
	listing *listing // nil until Kafka has answered
	fault   error    // of the last try to list the topics
	views   map[journal.TopicPartition]*view
}

func (s *Sources) newSource(ctx context.Context, of *catalog.Stream) (*source, context.Context) {
	next := &source{Sources: s, stream: of, settings: of.Definition.Kafka(), logger: s.Logger.With("stream", of.Name)}
	ctx, next.stop = context.WithCancel(ctx)
	return next, ctx
}

func (s *source) run(ctx context.Context) {
	for ; ctx.Err() == nil; sleep(ctx, tick) {
		if !slices.Contains(s.Partitions.Owned(), true) {
			continue
		}
		var err error
		if s.kafka, err = s.connect(s.settings); err != nil {
			s.setListing(nil, err)
			continue
		}
		s.session(ctx)
		s.kafka.Close()
	}
}

// session lasts as long as one client will do.
func (s *source) session(ctx context.Context) {
	ctx, end := context.WithCancel(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer end()
	s.readers = map[journal.TopicPartition]*reader{}
	s.mu.Lock()
	s.listing, s.views = nil, map[journal.TopicPartition]*view{}
	s.mu.Unlock()
	listed := make(chan struct{})
	watching.Go(func() {
		defer end()
		s.watch(ctx, sync.OnceFunc(func() { close(listed) }))
	})
	select {
	case <-listed:
	case <-ctx.Done():
	}
	for ctx.Err() == nil && s.tend(ctx) {
		polling, cancel := context.WithTimeout(ctx, tick)
		for polling.Err() == nil {
			s.deliver(ctx, s.kafka.PollFetches(polling))
		}
		cancel()
	}
}

// watch keeps the listing and the lag current, and calls tried after each attempt. It returns if a new client is needed.
func (s *source) watch(ctx context.Context, tried func()) {
	ids, told := map[string]string{}, kadm.Offsets{}
	for ; ctx.Err() == nil; sleep(ctx, listEvery) {
		l, err := s.kafka.list(ctx)
		if errors.Is(err, kafkaauth.ErrOutdated) || ctx.Err() != nil {
			return
		} else if err != nil {
			s.setListing(nil, err)
			tried()
			continue
		}
		for topic, id := range l.ids {
			if old, known := ids[topic]; known && old != id {
				return // the client would go on asking for the old topic
			}
		}
		maps.Copy(ids, l.ids)
		s.noteEnds(l, s.kafka.offsetsAt(ctx, latest, l.topics()...))
		s.setListing(l, nil)
		tried()
		s.tellGroup(ctx, &told)
	}
}

// setListing keeps the last listing through a failure.
func (s *source) setListing(l *listing, fault error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if fault != nil && s.fault == nil {
		s.logger.Warn("Kafka cannot be reached", "error", fault)
	}
	s.listing, s.fault = cmp.Or(l, s.listing), fault
}

// tellGroup commits the offsets, only so that Kafka's own tools show them. They are never read back, so a failure is harmless.
func (s *source) tellGroup(ctx context.Context, told *kadm.Offsets) {
	var moved kadm.Offsets
	s.mu.Lock()
	for name, v := range s.views {
		if last, known := told.Lookup(name.Topic, int32(name.Partition)); v.placed && (!known || last.At != v.offset) {
			moved.AddOffset(name.Topic, int32(name.Partition), v.offset, -1)
		}
	}
	s.mu.Unlock()
	if len(moved) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, listEvery)
	defer cancel()
	if err := s.kafka.admin.CommitAllOffsets(ctx, s.settings.Group(s.stream.Name), moved); err != nil {
		s.logger.Debug("the consumer group was not told the offsets", "error", err)
		return
	}
	moved.Each(func(offset kadm.Offset) {
		told.Delete(offset.Topic, offset.Partition)
		told.Add(offset)
	})
}

// tend gives each Kafka partition that belongs here a reader, and lets each do what is due. It reports whether any could belong here.
func (s *source) tend(ctx context.Context) bool {
	s.mu.Lock()
	l := s.listing
	s.mu.Unlock()
	owned, before := s.Partitions.Owned(), s.readers
	if l == nil {
		return slices.Contains(owned, true)
	}
	s.readers = map[journal.TopicPartition]*reader{}
	for _, name := range l.partitions {
		if home := s.homeOf(name); owned[home] {
			if s.readers[name] = before[name]; s.readers[name] == nil {
				s.readers[name] = s.newReader(name, home, l.ids[name.Topic])
			}
			delete(before, name)
		}
	}
	for _, gone := range before {
		gone.leave()
	}
	starts := s.newStarts(ctx, l)
	var working errgroup.Group
	working.SetLimit(readersAtOnce)
	for _, r := range s.readers {
		if step := r.due(); step != nil {
			working.Go(func() error {
				r.settle(ctx, step(ctx, starts))
				return nil
			})
		}
	}
	_ = working.Wait()
	s.refetch()
	return slices.Contains(owned, true)
}

// deliver has what one poll has brought accepted.
func (s *source) deliver(ctx context.Context, fetches kgo.Fetches) {
	for _, fetch := range fetches {
		for _, topic := range fetch.Topics {
			for i := range topic.Partitions {
				p := &topic.Partitions[i]
				if r := s.readers[journal.TopicPartition{Topic: topic.Topic, Partition: int(p.Partition)}]; r != nil && r.fetching {
					r.receive(idText(topic.TopicID), p)
				}
			}
		}
	}
	var working errgroup.Group
	working.SetLimit(readersAtOnce)
	for _, r := range s.readers {
		if len(r.inbox) > 0 || r.fetchErr != nil {
			working.Go(func() error {
				r.settle(ctx, r.deliver(ctx))
				return nil
			})
		}
	}
	_ = working.Wait()
	s.refetch()
}

// refetch tells the client which partitions to fetch. It runs between polls, so no poll mixes two starts of a partition.
func (s *source) refetch() {
	removed, added := map[string][]int32{}, map[string]map[int32]kgo.Offset{}
	for name, r := range s.readers {
		if r.fetching && r.state != reading {
			r.fetching, removed[name.Topic] = false, append(removed[name.Topic], int32(name.Partition))
		}
		if !r.fetching && r.state == reading {
			if r.fetching = true; added[name.Topic] == nil {
				added[name.Topic] = map[int32]kgo.Offset{}
			}
			added[name.Topic][int32(name.Partition)] = kgo.NoResetOffset().At(r.at.Offset).WithEpoch(int32(r.at.LeaderEpoch))
		}
	}
	if len(removed) > 0 {
		s.kafka.RemoveConsumePartitions(removed)
	}
	if len(added) > 0 {
		s.kafka.AddConsumePartitions(added)
	}
}
