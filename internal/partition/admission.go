package partition

import (
	"context"
	"fmt"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

const (
	paceBytes = 1 << 20
	paceLimit = 500 * time.Millisecond
)

// pace holds a part back for a moment while Kudu is working and the next flush
// is already queued. Producers then run at Kudu's speed with a short queue, and
// the budget is left for outages.
func (o *owner) pace(ctx context.Context, name string) {
	o.await(ctx, paceLimit, func() bool {
		l := o.lanes[name]
		if l == nil || l.rows.stall != "" {
			return true
		}
		backlog := l.state.Backlog()
		_, definition := l.state.Settings()
		ahead := backlog.Bytes >= paceBytes && int(backlog.Enqueued-backlog.Taken) >= definition.Flush.BatchSize
		return backlog.OpenFlush == 0 || !ahead && !backlog.Full
	})
}

// crowdedAt is the size of the partition's state from which streams that hold records are refused.
func (o *owner) crowdedAt() int64 { return o.memory - o.memory/4 }

// admit decides on a part, given the bytes already drafted for all streams.
func (o *owner) admit(t *task, drafted int64) (repeat bool, err error) {
	l, part := o.lanes[t.command.Stream], t.command.Append
	if l == nil {
		return false, journal.ErrStale
	}
	if repeat, err = l.state.Admit(part, l.arrivingBytes); repeat || err != nil {
		return repeat, err
	}
	// A stream that keeps up gets some slack, or stalled ones could lock it out.
	if used := o.machine.Bytes() + drafted; used >= o.memory || used >= o.crowdedAt() && !l.keepsUp(part) {
		return false, fmt.Errorf("%w: a partition's streams together fill its %s of --max-memory", journal.ErrFull, stream.Size(o.memory))
	}
	l.arrivingBytes += int64(len(part.Records))
	l.arrivingRows += t.rows
	return false, nil
}

// keepsUp reports whether the stream has nothing queued and, if records wait for
// their turn, whether the part is one that a full waiting room would let in.
func (l *lane) keepsUp(part *journal.Part) bool {
	if l.state.Backlog().Bytes+l.arrivingBytes > 0 {
		return false
	}
	waiting := l.state.Stats(0).WaitingBytes
	if waiting == 0 {
		return true
	}
	settings, _ := l.state.Settings()
	_, err := l.state.Admit(part, max(0, settings.QueueBytes-waiting))
	return err == nil
}
