package sink

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

const (
	simulatedStream = "s"
	noAlarm         = time.Duration(1<<63 - 1)
)

// simulatedOwner uses a Seat as a partition's owner does, one step at a time.
// It plans only when woken, so a wake-up that the gate forgets shows as a deadlock.
type simulatedOwner struct {
	node    *simulation
	machine ordering.Machine
	seat    *Seat

	awake    bool
	alarm    time.Duration
	settings *journal.Configure // not yet proposed
	tasks    []journal.Command
	verdicts *journal.Done
	proposed *journal.Entry

	cutting           bool
	started, finished uint64
	writing           []journal.Row // the flush that Kudu has not answered
}

func (o *simulatedOwner) state() *ordering.Stream { return o.machine.Stream(simulatedStream) }

// takeOver forgets all that is not in the log, as a new owner on the same node does.
func (o *simulatedOwner) takeOver() {
	if o.seat != nil {
		o.seat.Close()
	}
	o.seat = o.node.gates.Join(simulatedStream, func() { o.awake = true })
	o.awake, o.cutting, o.started, o.finished, o.writing, o.verdicts = true, false, 0, 0, nil, nil
}

func (o *simulatedOwner) configure(definition *stream.Definition, paused bool, resumes uint64) {
	stored, err := json.Marshal(definition)
	if err != nil {
		o.node.t.Fatal(err)
	}
	o.awake, o.settings = true, &journal.Configure{
		Generation: 1, Definition: stored, QueueBytes: int64(definition.MaxQueueBytes), Paused: paused, Resumes: resumes,
	}
}

func (o *simulatedOwner) submit(command journal.Command) {
	o.tasks, o.awake = append(o.tasks, command), true
}

func (o *simulatedOwner) runnable() bool {
	return o.awake || o.proposed != nil || o.alarm <= o.node.clock
}

func (o *simulatedOwner) step() {
	if o.proposed != nil {
		if _, err := o.machine.Apply(o.proposed.Encode()); err != nil {
			o.node.t.Fatal(err)
		}
		o.proposed, o.awake = nil, true
		return
	}
	o.awake, o.alarm = false, noAlarm
	commands := []journal.Command{{Configure: o.settings}}
	if o.settings == nil {
		commands = o.plan()
	}
	o.settings = nil
	if deadline, running := o.machine.Deadline(false); running {
		o.alarm = min(o.alarm, deadline)
	}
	for i := range commands {
		commands[i].Stream = simulatedStream
	}
	if len(commands) > 0 || o.alarm <= o.node.clock {
		o.proposed = &journal.Entry{Clock: o.node.clock, Commands: commands}
	}
}

func (o *simulatedOwner) plan() (commands []journal.Command) {
	if o.verdicts != nil {
		commands = append(commands, journal.Command{Done: o.verdicts})
		o.finished, o.verdicts = o.verdicts.Number, nil
		o.seat.Release()
	}
	admitted, arriving := o.admit()
	commands = append(commands, admitted...)
	backlog := o.state().Backlog()
	if cut := o.planRows(backlog, arriving); cut != nil {
		commands = append(commands, journal.Command{Cut: cut})
	}
	if backlog.OpenLetters != 0 {
		commands = append(commands, journal.Command{Done: &journal.Done{Letters: true, Number: backlog.OpenLetters}})
	} else if backlog.Letters > 0 {
		commands = append(commands, journal.Command{Cut: &journal.Cut{Letters: true}})
	}
	return commands
}

func (o *simulatedOwner) admit() (admitted []journal.Command, rows int) {
	var pending int64
	for _, task := range o.tasks {
		if part := task.Append; part != nil {
			if _, err := o.state().Admit(part, pending); errors.Is(err, journal.ErrFull) {
				o.node.refused = append(o.node.refused, addressedPart{o, part})
				continue
			}
			pending, rows = pending+int64(len(part.Records)), rows+part.Total
		}
		admitted = append(admitted, task)
	}
	o.tasks = nil
	return admitted, rows
}

func (o *simulatedOwner) planRows(backlog journal.Backlog, arriving int) *journal.Cut {
	if o.cutting && backlog.OpenFlush == 0 {
		o.seat.Release()
	}
	o.cutting = false
	_, definition := o.state().Settings()
	switch open := backlog.OpenFlush; {
	case open > o.started:
		if o.seat.Resume(definition, backlog) {
			o.started = open
			o.node.startWriting(o)
		}
	case open > o.finished:
		o.seat.Report(backlog)
	default:
		cut, dueIn := o.seat.Next(definition, backlog, arriving, o.node.clock)
		if dueIn > 0 {
			o.alarm = o.node.clock + dueIn
		}
		o.cutting = cut != nil
		return cut
	}
	return nil
}
