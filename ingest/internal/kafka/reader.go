package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kudugateway/kudu-gateway/ingest/internal/budget"
	"github.com/kudugateway/kudu-gateway/ingest/internal/intake"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

const (
	batchBytes    = 1 << 20
	batchMessages = 20_000
	// noteEvery is how soon the log learns that a reader's last batch is whole. Until then a new reader would fetch it again.
	noteEvery  = time.Second
	firstPause = 100 * time.Millisecond
	lastPause  = 3 * time.Second
)

type state int

const (
	unplaced state = iota // it needs a turn, and to learn where to go on
	reading
	resting // it has its turn and its place, but the stream has no room
	stopped // until an admin seeks
)

// reader takes one of Kafka's partitions into a stream. Only one goroutine at a time uses it.
type reader struct {
	*source
	turn    journal.Turn
	home    int
	topicID string // as it was listed

	state    state
	at       journal.Resume
	noted    int64 // the offset that the log has
	accepted time.Time
	failures int // in a row
	retryAt  time.Time

	fetching bool
	inbox    []*kgo.Record
	fetchErr error
}

// stopError is why a partition cannot be read on without losing or repeating records.
type stopError string

func (e stopError) Error() string { return string(e) }

const remade = stopError("the topic was deleted and made again, or these brokers are another cluster's, so its offsets no longer mean what they did")

func (s *source) newReader(name journal.TopicPartition, home int, topicID string) *reader {
	return &reader{source: s, home: home, topicID: topicID, turn: journal.Turn{Stream: s.stream.Name, Incarnation: s.stream.Incarnation, TopicPartition: name}}
}

func (r *reader) leave() {
	if r.fetching {
		r.kafka.RemoveConsumePartitions(map[string][]int32{r.turn.Topic: {int32(r.turn.Partition)}})
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.views, r.turn.TopicPartition)
}

// due returns what the reader must do besides taking messages, or nil.
func (r *reader) due() func(context.Context, *starts) error {
	switch {
	case r.state != unplaced && r.Partitions.IsOvertaken(r.home, r.turn):
		return func(context.Context, *starts) error { return journal.ErrFenced }
	case time.Now().Before(r.retryAt):
	case r.state == unplaced:
		return r.takeTurn
	case r.state == resting:
		r.state = reading
	case r.state == reading && r.noted != r.at.Offset && time.Since(r.accepted) >= noteEvery:
		return func(ctx context.Context, _ *starts) error { return r.note(ctx) }
	}
	return nil
}

func (r *reader) takeTurn(ctx context.Context, starts *starts) (err error) {
	if r.at, err = r.Partitions.TakeTurn(ctx, &r.turn, r.stream.Generation); err != nil {
		return err
	}
	if r.noted = r.at.Offset; r.at.Seek == 0 {
		first := journal.Progress{Seek: r.turn.Number, TopicID: r.topicID, Position: journal.Position{LeaderEpoch: -1}}
		if first.Offset, err = starts.of(r.turn.TopicPartition, r.topicID); err != nil {
			return err
		}
		r.at.Progress = first
		if err := r.note(ctx); err != nil {
			return err
		}
	}
	switch {
	case r.at.Stop != "":
		r.state = stopped
	case r.isOther(r.topicID):
		return r.checkRemade(ctx)
	default:
		r.state = reading
	}
	return nil
}

func (r *reader) isOther(topicID string) bool {
	return topicID != "" && r.at.TopicID != "" && topicID != r.at.TopicID
}

// checkRemade asks again, since an admin may have sought in the new topic before this node has listed that.
func (r *reader) checkRemade(ctx context.Context) error {
	fresh, err := r.connect(r.settings)
	if err != nil {
		return err
	}
	defer fresh.Close()
	l, err := fresh.list(ctx)
	if err == nil && r.isOther(l.ids[r.turn.Topic]) {
		return remade
	}
	return cmp.Or(err, fmt.Errorf("topic %q is being deleted or made again", r.turn.Topic))
}

func (r *reader) note(ctx context.Context) error {
	err := r.Partitions.NoteProgress(ctx, r.home, r.turn, r.at.Progress)
	if err == nil {
		r.noted = r.at.Offset
	}
	return err
}

func (r *reader) receive(topicID string, fetched *kgo.FetchPartition) {
	if r.fetchErr = cmp.Or(r.fetchErr, fetched.Err); r.isOther(topicID) {
		r.fetchErr = kerr.UnknownTopicID
	}
	if r.inbox == nil {
		r.inbox = fetched.Records
	} else {
		r.inbox = append(r.inbox, fetched.Records...)
	}
	if len(fetched.Records) > 0 {
		r.noteEnd(r.turn.TopicPartition, fetched.LastStableOffset)
	}
}

// deliver has the inbox accepted, batch by batch.
func (r *reader) deliver(ctx context.Context) error {
	list, err := r.inbox, r.fetchErr
	// After an error the client may have moved by itself, so what came with that is not trusted.
	if r.inbox, r.fetchErr = nil, nil; err != nil {
		return r.explain(ctx, err)
	}
	if list[0].Offset < r.at.Offset {
		return fmt.Errorf("offset %d came when %d was due", list[0].Offset, r.at.Offset)
	}
	for most := batchMessages; len(list) > 0; {
		count, size := 0, 0
		for ; count < min(most, len(list)) && size < batchBytes; count++ {
			size += len(list[count].Value)
		}
		switch err := r.write(ctx, list[:count]); {
		case intake.TooLarge(err) && count > 1:
			most = count / 2
		case intake.TooLarge(err):
			return fmt.Errorf("the message at offset %d is too large even for a dead letter; raise that limit, or seek past it: %w", list[0].Offset, err)
		case err != nil:
			return err
		default:
			list = list[count:]
		}
	}
	return nil
}

func (r *reader) write(ctx context.Context, list []*kgo.Record) error {
	claim := r.Memory.Claim()
	defer claim.Release()
	last := list[len(list)-1]
	origin := journal.Origin{Turn: r.turn, From: r.at.Progress, To: journal.Position{Offset: last.Offset + 1, LeaderEpoch: int(last.LeaderEpoch)}}
	err := r.Intake.WriteMessages(ctx, &intake.Messages{Origin: origin, List: list, Taken: r.at.Taken, Home: r.home}, claim)
	if err == nil {
		r.at.Pass(origin.To)
		r.accepted, r.failures = time.Now(), 0
	}
	return err
}

// explain tells the errors of a fetch that pass from those after which records are gone.
func (r *reader) explain(ctx context.Context, err error) error {
	name, offset := r.turn.TopicPartition, r.at.Offset
	loss, isLoss := errors.AsType[*kgo.ErrDataLoss](err)
	switch {
	case errors.Is(err, kgo.ErrMaxDecompress):
		return stopError(fmt.Sprintf("a producer's batch at or after offset %d is larger than 64MiB once it is inflated", offset))
	case errors.Is(err, kerr.UnknownTopicID):
		return r.checkRemade(ctx)
	case !isLoss && !errors.Is(err, kerr.OffsetOutOfRange):
		return err
	}
	if errors.Is(r.checkRemade(ctx), remade) {
		return remade
	}
	first, listErr := r.kafka.offsetsAt(ctx, earliest, name.Topic).of(name)
	switch {
	case isLoss:
		return stopError(fmt.Sprintf("Kafka has lost the offsets from %d that were read, up to %d, and may have given them to other messages", loss.ResetTo, offset-1))
	case listErr != nil:
		return listErr
	case offset < first && len(r.at.Taken) > 0: // the last reader ended before it could say that its batch was whole
		return stopError(fmt.Sprintf("Kafka deleted the offsets from %d to %d, of which some were read, as its retention does", offset, first-1))
	case offset < first:
		return stopError(fmt.Sprintf("Kafka deleted the offsets from %d to %d before they were read, as its retention does", offset, first-1))
	}
	return stopError(fmt.Sprintf("offset %d was past the end of the partition, so Kafka has lost messages that were read, and may give their offsets to others", offset))
}

// settle decides what follows a step, and shows that in the status.
func (r *reader) settle(ctx context.Context, err error) {
	if stop, isStop := errors.AsType[stopError](err); isStop {
		// It is logged, or a log that has grown past our offset again would be read on as if nothing were lost.
		r.at.Stop = string(stop)
		if err = r.note(ctx); err == nil {
			r.state = stopped
			r.logger.Error("a Kafka partition is stopped until `gateway stream seek` says where to go on",
				"topic", r.turn.Topic, "kafka_partition", r.turn.Partition, "cause", r.at.Stop)
		}
	}
	if err != nil {
		if r.state = unplaced; errors.Is(err, intake.ErrNoRoom) || errors.Is(err, budget.ErrBusy) {
			r.state = resting // nothing was accepted, so the turn still holds
		}
		r.retryAt = time.Now().Add(min(lastPause, firstPause<<min(r.failures, 8)))
		r.failures++
	}
	r.show(err)
}
