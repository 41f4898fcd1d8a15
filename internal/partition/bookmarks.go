package partition

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/ordering"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// Owned says for each partition whether this node owns it.
func (c *Client) Owned() []bool {
	owned := make([]bool, c.Count())
	for partition := range owned {
		owned[partition] = c.host.owner(partition) != nil
	}
	return owned
}

// KafkaReport is what one partition's owner reads for one stream.
type KafkaReport struct {
	// Complete says that no partition is left out, and that the lag of each is known.
	Complete   bool
	Error      string
	Partitions []api.KafkaPartition
}

// KafkaReports asks every owner. A partition that does not answer has nil.
func (c *Client) KafkaReports(ctx context.Context) []map[uint64]KafkaReport {
	reports := make([]map[uint64]KafkaReport, c.Count())
	c.Each(func(partition int) error {
		if r, err := c.administer(ctx, partition, &call{kind: kindKafkaReport}); err == nil {
			if reports[partition] = r.Kafka; r.Kafka == nil {
				reports[partition] = map[uint64]KafkaReport{}
			}
		}
		return nil
	})
	return reports
}

// TakeTurn raises turn.Number until every partition has granted it, which fences all earlier readers. It returns where
// they stopped. generation is one that the stream has had.
func (c *Client) TakeTurn(ctx context.Context, turn *journal.Turn, generation uint64) (journal.Resume, error) {
	for attempt := 0; ; attempt++ {
		turn.Number++
		bookmarks := make([]journal.Bookmark, c.Count())
		err := cmp.Or(c.Each(func(partition int) (err error) {
			bookmarks[partition], err = c.move(ctx, partition, generation, journal.Move{Turn: *turn})
			return err
		})...)
		if !errors.Is(err, journal.ErrFenced) {
			return journal.ResumeFrom(bookmarks), err
		}
		for _, bookmark := range bookmarks {
			turn.Number = max(turn.Number, bookmark.Turn)
		}
		// The first refusal only told the number. After that there is a rival, and one of the two must wait.
		select {
		case <-ctx.Done():
			return journal.Resume{}, err
		case <-time.After(rand.N(time.Duration(min(attempt, 10))*20*time.Millisecond + 1)):
		}
	}
}

// NoteProgress logs progress on one partition. Any will do, since the next reader asks all.
func (c *Client) NoteProgress(ctx context.Context, partition int, turn journal.Turn, progress journal.Progress) error {
	_, err := c.move(ctx, partition, 0, journal.Move{Turn: turn, Progress: &progress})
	return err
}

func (c *Client) move(ctx context.Context, partition int, generation uint64, move journal.Move) (journal.Bookmark, error) {
	r, err := c.administer(ctx, partition, &call{kind: kindMove, stream: move.Stream, generation: generation, admin: &adminCall{Move: &move}})
	if err == nil && r.Fenced {
		err = journal.ErrFenced
	}
	return r.Bookmark, err
}

// IsOvertaken reports whether this node owns the partition, and knows of a later turn there. It asks no other node.
func (c *Client) IsOvertaken(partition int, turn journal.Turn) (overtaken bool) {
	if o := c.host.owner(partition); o != nil {
		_ = o.read(turn.Stream, func(s *ordering.Stream) { overtaken = s.Turn(turn.TopicPartition) > turn.Number })
	}
	return overtaken
}

// move answers a fenced reader with the bookmark, which a refusal could not carry.
func (o *owner) move(ctx context.Context, q *call, r *adminReply) error {
	outcome, err := o.submit(ctx, journal.Command{Stream: q.stream, Move: q.admin.Move})
	if outcome.Bookmark == nil {
		return cmp.Or(err, journal.ErrStale)
	}
	r.Bookmark, r.Fenced = *outcome.Bookmark, err != nil
	return nil
}
