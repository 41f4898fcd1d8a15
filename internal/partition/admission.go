package partition

import (
	"fmt"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// crowdedAt is the size of the partition's state from which a stream that holds records is refused. Stalled
// streams would otherwise take all the memory, so the last quarter is kept for streams that keep up.
func (o *owner) crowdedAt() int64 { return o.memory - o.memory/4 }

// admit decides on a part, given the bytes already drafted for all streams.
func (o *owner) admit(t *task, drafted int64) (repeat bool, err error) {
	s, part := o.streams[t.command.Stream], t.command.Append
	if s == nil {
		return false, journal.ErrStale
	}
	if repeat, err = s.state.Admit(part, s.arrivingBytes); repeat || err != nil {
		return repeat, err
	}
	if used := o.machine.Bytes() + drafted; used >= o.memory || used >= o.crowdedAt() && !s.keepsUp(part) {
		return false, fmt.Errorf("%w: a partition's streams together fill its %s of --max-memory", journal.ErrFull, stream.Size(o.memory))
	}
	s.arrivingBytes += int64(len(part.Records))
	s.arrivingRows += t.rows
	return false, nil
}

// keepsUp reports whether the stream has nothing queued. If records wait for their
// turn, the part must also be one that a full waiting room would let in: refusing
// the record that they wait for would keep the partition crowded for good.
func (s *ownedStream) keepsUp(part *journal.Part) bool {
	if s.state.Backlog().Bytes+s.arrivingBytes > 0 {
		return false
	}
	waiting := s.state.Stats(0).WaitingBytes
	if waiting == 0 {
		return true
	}
	settings, _ := s.state.Settings()
	_, err := s.state.Admit(part, max(0, settings.QueueBytes-waiting))
	return err == nil
}
