package partition

import (
	"cmp"
	"context"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/ordering"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
	"github.com/kudugateway/kudu-gateway/sink"
)

// lane is what an owner does for one stream: at most one flush of rows and one
// of dead letters at a time. Its fields are guarded by replica.mu.
type lane struct {
	owner  *owner
	name   string
	state  *ordering.Stream
	seat   *sink.Seat
	ctx    context.Context // ends with the ownership or the stream
	cancel context.CancelFunc

	rows, letters track
	verdicts      []*journal.Done // not yet proposed
	cutting       bool            // the entry being proposed has a cut
	flushBegan    time.Time
	arrivingRows  int
	arrivingBytes int64
	renewAt       time.Duration

	counted      verdict.Counts
	flushes      int
	flushSeconds float64
}

// track follows one kind of flush.
type track struct {
	started  uint64 // the number of the last flush that this owner began to write
	finished uint64 // and of the last whose final verdicts are drafted
	stall    string
}

// matchLanes gives each stream a lane, and counts the verdicts of the last entry.
func (o *owner) matchLanes(ctx context.Context) {
	for name, l := range o.lanes {
		if o.machine.Stream(name) != l.state {
			l.close()
			delete(o.lanes, name)
			o.host.Metrics.Forget(name)
		}
	}
	for name, s := range o.machine.Streams() {
		totals := s.Stats(0).Totals
		l := o.lanes[name]
		if l == nil {
			l = &lane{owner: o, name: name, state: s, seat: o.host.gates.Join(name, o.wake), counted: totals}
			l.ctx, l.cancel = context.WithCancel(ctx)
			o.lanes[name] = l
		} else if totals == l.counted {
			continue
		}
		o.host.Metrics.Verdicts(name, l.counted, totals)
		l.counted = totals
	}
}

func (l *lane) close() {
	l.cancel()
	l.seat.Close()
}

func (l *lane) activity() stream.Stats {
	return stream.Stats{Flushes: l.flushes, FlushSeconds: l.flushSeconds, Stall: cmp.Or(l.rows.stall, l.letters.stall)}
}

func (l *lane) planVerdicts(next *draft) {
	for _, done := range l.verdicts {
		next.add(journal.Command{Stream: l.name, Done: done})
		switch {
		case done.Letters:
			l.letters.finished = done.Number
		case len(done.Positions) == 0:
			l.rows.finished = done.Number
			l.seat.Release()
		}
	}
	l.verdicts, l.arrivingRows, l.arrivingBytes = nil, 0, 0
}

func (l *lane) planFlushes(next *draft) {
	backlog := l.state.Backlog()
	// Or streams under MANUAL_FLUSH could fill the partition together, and none would flush.
	backlog.Full = backlog.Full || next.Crowded
	if l.cutting && backlog.OpenFlush == 0 {
		l.seat.Release() // the cut found too few rows
	}
	l.cutting = false
	l.planRows(next, backlog)
	switch open := backlog.OpenLetters; {
	case open > l.letters.started:
		l.startLetters()
	case open == 0 && backlog.Letters > 0:
		next.add(journal.Command{Stream: l.name, Cut: &journal.Cut{Letters: true, Writer: l.owner.writer}})
	}
}

func (l *lane) planRows(next *draft, backlog journal.Backlog) {
	_, definition := l.state.Settings()
	quiet := time.Until(l.owner.quietUntil)
	switch open := backlog.OpenFlush; {
	case open > l.rows.started:
		if l.seat.Resume(definition, backlog) {
			l.startRows()
		}
	case open > l.rows.finished:
		l.seat.Report(backlog)
	case quiet > 0:
		l.seat.Report(backlog)
		next.sleep = min(next.sleep, quiet)
	default:
		cut, dueIn := l.seat.Next(definition, backlog, l.arrivingRows, next.Clock)
		if cut != nil {
			cut.Writer, l.cutting = l.owner.writer, true
			next.add(journal.Command{Stream: l.name, Cut: cut})
		} else if dueIn > 0 {
			next.sleep = min(next.sleep, dueIn)
		}
	}
}

// renewReceipts keeps the other partitions from forgetting their finished parts
// of batches that are unfinished here.
func (l *lane) renewReceipts(next *draft) {
	every := l.state.RenewEvery()
	l.renewAt = min(l.renewAt, next.Clock+every)
	if next.Clock >= l.renewAt {
		l.renewAt = next.Clock + every
		if batches := l.state.Unfinished(); len(batches) > 0 {
			l.owner.background.Go(func() {
				ctx, cancel := context.WithTimeout(l.ctx, every)
				defer cancel()
				l.owner.host.Client.renew(ctx, l.owner.partition, l.name, batches)
			})
		}
	}
	next.sleep = min(next.sleep, l.renewAt-next.Clock)
}
