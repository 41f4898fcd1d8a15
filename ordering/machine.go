// Package ordering is a partition's state machine: it drops repeated requests,
// holds records until their turn, numbers them, queues them for Kudu and keeps
// their receipts. It has no goroutine or clock, and no I/O but a Spool that it is
// handed, so every replica that applies the same log reaches the same state. It serves the gateway only.
package ordering

import (
	"fmt"
	"iter"
	"maps"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// Machine is the state of one partition. It is not safe for concurrent use.
type Machine struct {
	now     moment
	streams map[string]*Stream
	files   *files

	// These are no part of the state. clock.go keeps them.
	pressure, earlierPressure journal.Pressure // of the last entry, and of the one before it
	earlier                   moment
	dues                      []due
	changed                   []*Stream
}

// New returns an empty machine.
func New(spool Spool) *Machine {
	return &Machine{streams: map[string]*Stream{}, files: &files{spool: spool}}
}

// Apply applies one log entry and returns an outcome for each of its commands.
// An error means that the entry or a file cannot be read, and the replica must stop.
// Nothing refers to data afterwards, so the caller may reuse it.
func (m *Machine) Apply(data []byte) ([]journal.Outcome, error) {
	entry, err := journal.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("reading a log entry: %w", err)
	}
	m.pass(entry)
	outcomes := make([]journal.Outcome, len(entry.Commands))
	for i := range entry.Commands {
		command := &entry.Commands[i]
		if s := m.streams[command.Stream]; s != nil {
			m.touch(s)
		}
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
	for _, s := range m.changed {
		if m.streams[s.name] == s {
			m.dues[s.slot] = m.dueUnder(s, m.pressure)
		}
	}
	return outcomes, m.files.err
}

func (m *Machine) configure(name string, settings *journal.Configure, definition *stream.Definition) error {
	s := m.streams[name]
	if s == nil || s.settings.Incarnation != settings.Incarnation {
		m.close(s)
		s = m.open(name)
		s.changed, m.changed = true, append(m.changed, s)
	} else if err := s.definition.CheckChange(definition); err != nil {
		return conflict(err.Error())
	} else if m.now.version < 2 && definition.Table != s.definition.Table {
		return conflict("a replica of version 1 cannot follow a renamed table")
	}
	s.configure(settings, definition)
	return nil
}

func (m *Machine) open(name string) *Stream {
	s := &Stream{name: name, slot: len(m.dues), files: m.files, others: m.streams, now: m.now, batches: batches{byID: map[string]*batch{}}}
	m.streams[name], m.dues = s, append(m.dues, due{stream: s})
	return s
}

// close does nothing for nil.
func (m *Machine) close(s *Stream) {
	if s == nil {
		return
	}
	s.releaseFiles()
	delete(m.streams, s.name)
	last := len(m.dues) - 1
	m.dues[s.slot] = m.dues[last]
	m.dues[s.slot].stream.slot = s.slot
	m.dues[last], m.dues = due{}, m.dues[:last]
}

func (m *Machine) apply(command *journal.Command) (outcome journal.Outcome) {
	s := m.streams[command.Stream]
	switch {
	case s == nil:
		outcome.Err = journal.ErrStale
	case command.Close:
		m.close(s)
	case command.Append != nil:
		if origin := command.Append.Origin; origin != nil && m.streams[origin.Stream] != nil {
			m.touch(m.streams[origin.Stream]) // it has the bookmark
		}
		outcome.Err = s.append(command.Append)
		s.endCommand()
	case command.Force:
		s.queue.forced = s.queue.enqueued
	case command.Cut != nil && command.Cut.Letters:
		s.letters.cut(s.files, command.Cut.Writer)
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
	case command.Spill != nil:
		s.spill(command.Spill)
	case command.Move != nil:
		outcome.Bookmark, outcome.Err = s.moveBookmark(command.Move)
	default:
		s.renew(command.Renew, command.Hold)
	}
	return outcome
}

// Clock returns the time of the last entry.
func (m *Machine) Clock() time.Duration { return m.now.clock }

// Version returns the highest version of the entries so far. Later entries must not have a lower one.
func (m *Machine) Version() int { return m.now.version }

// Changed yields the names of the streams that the last entry made, closed, or may have changed.
func (m *Machine) Changed() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, s := range m.changed {
			if !yield(s.name) {
				return
			}
		}
	}
}

// Stream returns the stream of that name, or nil.
func (m *Machine) Stream(name string) *Stream { return m.streams[name] }

// Streams yields every stream, in no order.
func (m *Machine) Streams() iter.Seq2[string, *Stream] { return maps.All(m.streams) }
