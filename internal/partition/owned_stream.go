package partition

import (
	"cmp"
	"context"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/ordering"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// ownedStream is what an owner does for one stream: at most one flush of rows and one
// of dead letters at a time. Its fields are guarded by replica.mu.
type ownedStream struct {
	owner  *owner
	name   string
	state  *ordering.Stream
	gate   *gateMember
	ctx    context.Context // ends with the ownership or the stream
	cancel context.CancelFunc

	rows, letters flushState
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

// flushState is how far this owner is with one kind of flush.
type flushState struct {
	started  uint64 // the number of the last flush that this owner began to write
	finished uint64 // and of the last whose final verdicts are drafted
	stall    string
}

// matchStreams keeps an ownedStream for each stream, and counts the verdicts of the last entry.
func (o *owner) matchStreams(ctx context.Context) {
	for name, s := range o.streams {
		if o.machine.Stream(name) != s.state {
			s.close()
			delete(o.streams, name)
			o.host.Metrics.Forget(name)
		}
	}
	for name, state := range o.machine.Streams() {
		totals := state.Stats(0).Totals
		s := o.streams[name]
		if s == nil {
			s = &ownedStream{owner: o, name: name, state: state, gate: o.host.gates.join(name, o.wake), counted: totals}
			s.ctx, s.cancel = context.WithCancel(ctx)
			o.streams[name] = s
		} else if totals == s.counted {
			continue
		}
		o.host.Metrics.Verdicts(name, s.counted, totals)
		s.counted = totals
	}
}

func (s *ownedStream) close() {
	s.cancel()
	s.gate.quit()
}

func (s *ownedStream) activity() stream.Stats {
	return stream.Stats{Flushes: s.flushes, FlushSeconds: s.flushSeconds, Stall: cmp.Or(s.rows.stall, s.letters.stall)}
}

func (s *ownedStream) planVerdicts(next *draft) {
	for _, done := range s.verdicts {
		next.add(journal.Command{Stream: s.name, Done: done})
		switch {
		case done.Letters:
			s.letters.finished = done.Number
		case len(done.Positions) == 0:
			s.rows.finished = done.Number
			s.gate.release()
		}
	}
	s.verdicts = nil
}

// renewReceipts keeps the other partitions from forgetting their finished parts
// of batches that are unfinished here.
func (s *ownedStream) renewReceipts(next *draft) {
	every := s.state.RenewEvery()
	s.renewAt = min(s.renewAt, next.Clock+every)
	if next.Clock >= s.renewAt {
		s.renewAt = next.Clock + every
		if batches := s.state.Unfinished(); len(batches) > 0 {
			s.owner.background.Go(func() {
				ctx, cancel := context.WithTimeout(s.ctx, every)
				defer cancel()
				s.owner.host.Client.renew(ctx, s.owner.partition, s.name, batches)
			})
		}
	}
	next.sleep = min(next.sleep, s.renewAt-next.Clock)
}
