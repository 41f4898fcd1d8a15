package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kudugateway/kudu-gateway/codecs"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// Check says why a source cannot work on this node, if it cannot. It does not use the network.
func (s *Sources) Check(settings *stream.Kafka) error {
	if settings == nil {
		return nil
	}
	if err := codecs.CheckContentType(settings.ContentType); err != nil {
		return fmt.Errorf("source.kafka.content_type: %w", err)
	}
	_, err := s.Credentials.Options(settings.Credentials, settings.Brokers)
	return err
}

// Seek has a topic's partitions read from other offsets. All are checked before any is moved.
func (s *Sources) Seek(ctx context.Context, of *catalog.Stream, seek api.Seek) (api.Sought, error) {
	settings := of.Definition.Kafka()
	to, err := stream.ParsePosition(seek.To)
	switch {
	case settings == nil:
		return api.Sought{}, api.Problemf(http.StatusConflict, "stream %q has no source.kafka", of.Name)
	case !settings.Matcher()(seek.Topic):
		return api.Sought{}, api.Problemf(http.StatusBadRequest, "stream %q does not read a topic %.64q", of.Name, seek.Topic)
	case err != nil:
		return api.Sought{}, api.NewProblem(http.StatusBadRequest, err.Error())
	}
	kafka, err := s.connect(settings)
	if err != nil {
		return api.Sought{}, unavailable(err)
	}
	defer kafka.Close()
	l, err := kafka.list(ctx)
	if err != nil {
		return api.Sought{}, unavailable(err)
	}
	sought, err := kafka.findOffsets(ctx, l, seek, to)
	if err != nil {
		return api.Sought{}, err
	}
	var moving errgroup.Group
	moving.SetLimit(readersAtOnce)
	for _, p := range sought.Partitions {
		moving.Go(func() error { return s.move(ctx, of, p, l.ids[p.Topic]) })
	}
	return sought, moving.Wait()
}

func unavailable(err error) error { return api.NewProblem(http.StatusServiceUnavailable, err.Error()) }

func (b *brokers) findOffsets(ctx context.Context, l *listing, seek api.Seek, to stream.Position) (sought api.Sought, err error) {
	names := slices.DeleteFunc(l.partitions, func(name journal.TopicPartition) bool {
		return name.Topic != seek.Topic || seek.Partition != nil && name.Partition != int(*seek.Partition)
	})
	switch {
	case len(names) == 0 && seek.Partition != nil:
		return sought, api.Problemf(http.StatusNotFound, "Kafka has no partition %d of a topic %q", *seek.Partition, seek.Topic)
	case len(names) == 0:
		return sought, api.Problemf(http.StatusNotFound, "Kafka has no topic %q", seek.Topic)
	case len(names) > 1 && to.IsOffset():
		return sought, api.Problemf(http.StatusBadRequest, "topic %q has %d partitions, each with its own offsets, so name one", seek.Topic, len(names))
	}
	var firsts, lasts offsets
	if to.IsOffset() {
		firsts, lasts = b.offsetsAt(ctx, earliest, seek.Topic), b.offsetsAt(ctx, latest, seek.Topic)
	} else {
		firsts = b.offsetsAt(ctx, to, seek.Topic)
		lasts = firsts
	}
	for _, name := range names {
		first, firstErr := firsts.of(name)
		last, lastErr := lasts.of(name)
		switch err := cmp.Or(firstErr, lastErr); {
		case err != nil:
			return sought, unavailable(err)
		case !to.IsOffset():
		case to.Offset < first || to.Offset > last:
			return sought, api.Problemf(http.StatusBadRequest, "partition %d of topic %q can be read from the offsets %d to %d, and not from %d",
				name.Partition, name.Topic, first, last, to.Offset)
		default:
			first = to.Offset
		}
		sought.Partitions = append(sought.Partitions, api.SoughtPartition{Topic: name.Topic, Partition: int32(name.Partition), Offset: first})
	}
	return sought, nil
}

// move takes a turn as a reader would, which ends the real reader's. That then takes the next, and finds the new offset.
func (s *Sources) move(ctx context.Context, of *catalog.Stream, to api.SoughtPartition, topicID string) error {
	name := journal.TopicPartition{Topic: to.Topic, Partition: int(to.Partition)}
	turn := journal.Turn{Stream: of.Name, Incarnation: of.Incarnation, TopicPartition: name}
	for {
		_, err := s.Partitions.TakeTurn(ctx, &turn, of.Generation)
		if err == nil {
			progress := journal.Progress{Seek: turn.Number, TopicID: topicID, Position: journal.Position{Offset: to.Offset, LeaderEpoch: -1}}
			err = s.Partitions.NoteProgress(ctx, s.homeOf(name), turn, progress)
		}
		if !errors.Is(err, journal.ErrFenced) || ctx.Err() != nil {
			return err
		}
	}
}
