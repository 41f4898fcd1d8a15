// Package ordering is a partition's state machine: it drops repeated requests,
// holds records until their turn, numbers them, queues them for Kudu and keeps
// their receipts. It has no goroutine, clock or I/O, so every replica that
// applies the same log reaches the same state. It serves the gateway only.
package ordering

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// never is the deadline of a timer that is not running.
const never = time.Duration(math.MaxInt64)

// Machine is the state of one partition. The zero value is empty. It is not
// safe for concurrent use.
type Machine struct {
	now     moment
	streams map[string]*Stream
}

// moment is the time of the entry last applied.
type moment struct {
	clock      time.Duration
	wallMicros int64
	version    int // the highest so far
}

// Apply applies one log entry and returns an outcome for each of its commands.
// An error means that the entry cannot be read, and the replica must stop.
// Nothing refers to data afterwards, so the caller may reuse it.
func (m *Machine) Apply(data []byte) ([]journal.Outcome, error) {
	entry, err := journal.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("reading a log entry: %w", err)
	}
	m.now = moment{clock: max(m.now.clock, entry.Clock), wallMicros: entry.WallMicros, version: max(m.now.version, entry.Version)}
	for _, s := range m.streams {
		s.advanceTime(m.now, entry.Crowded && s.Bytes() >= entry.Share)
	}
	outcomes := make([]journal.Outcome, len(entry.Commands))
	for i := range entry.Commands {
		command := &entry.Commands[i]
		if command.Configure == nil {
			outcomes[i] = m.apply(command)
			continue
		}
		definition, err := readDefinition(command.Configure)
		if err != nil {
			return nil, fmt.Errorf("reading the settings of stream %q: %w", command.Stream, err)
		}
		outcomes[i].Err = m.configure(command.Stream, command.Configure, definition)
	}
	return outcomes, nil
}

func (m *Machine) configure(name string, settings *journal.Configure, definition *stream.Definition) error {
	s := m.streams[name]
	if s == nil || s.settings.Incarnation != settings.Incarnation {
		s = newStream(m.now)
	} else if err := s.definition.CheckChange(definition); err != nil {
		return conflict(err.Error())
	} else if m.now.version < 2 && definition.Table != s.definition.Table {
		return conflict("a replica of version 1 cannot follow a renamed table")
	}
	s.configure(settings, definition)
	if m.streams == nil {
		m.streams = map[string]*Stream{}
	}
	m.streams[name] = s
	return nil
}

func (m *Machine) apply(command *journal.Command) (outcome journal.Outcome) {
	s := m.streams[command.Stream]
	switch {
	case s == nil:
		outcome.Err = journal.ErrStale
	case command.Close:
		delete(m.streams, command.Stream)
	case command.Append != nil:
		outcome.Err = s.append(command.Append)
		s.endCommand()
	case command.Force:
		s.queue.forced = s.queue.enqueued
	case command.Cut != nil && command.Cut.Letters:
		s.letters.cut(command.Cut.Writer)
	case command.Cut != nil:
		s.cut(command.Cut)
	case command.Done != nil && command.Done.Letters:
		s.letters.finish(command.Done.Number)
	case command.Done != nil:
		s.finish(command.Done)
	case command.Adjust != nil:
		outcome.Err = s.adjust(command.Adjust)
		s.endCommand()
		outcome.Group, _ = s.Group(command.Adjust.Group)
	case command.Mark != nil:
		s.queue.mark(command.Mark, s.now.clock)
	case command.Release != nil:
		s.releaseLetters(command.Release)
	case command.Forget != nil:
		outcome.Count = s.forgetCounters(command.Forget)
	default:
		s.batches.renew(command.Renew, s.now.clock)
	}
	return outcome
}

// Clock returns the time of the last entry.
func (m *Machine) Clock() time.Duration { return m.now.clock }

// Version returns the highest version of the entries so far. Later entries must not have a lower one.
func (m *Machine) Version() int { return m.now.version }

// Deadline returns the earliest clock at which a tick with this Crowded and Share would change something.
func (m *Machine) Deadline(crowded bool, share int64) (deadline time.Duration, running bool) {
	deadline = never
	for _, s := range m.streams {
		deadline = min(deadline, s.deadline(crowded && s.Bytes() >= share))
	}
	return deadline, deadline != never
}

// Stream returns the stream of that name, or nil.
func (m *Machine) Stream(name string) *Stream { return m.streams[name] }

// Streams yields every stream, in no order.
func (m *Machine) Streams() iter.Seq2[string, *Stream] { return maps.All(m.streams) }

// after adds without overflowing, since a timeout can be centuries long.
func after(start, length time.Duration) time.Duration {
	if length > never-start {
		return never
	}
	return start + length
}
