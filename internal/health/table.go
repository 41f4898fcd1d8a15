package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

const (
	// Shuffled records wait for a moment all the time.
	waitPatience = 5 * time.Second
	// queuePatience is how long a queued record may be overdue. The alert on old queues has the same.
	queuePatience = 5 * time.Minute
	// A share of failures says nothing about fewer records.
	minFailures = 10
)

// tableTroubles looks at one table's queue. flag picks that table in the commands that take one.
func (s *Stream) tableTroubles(t *Table, flag string) []trouble {
	return slices.Concat(s.blocked(t), s.waiting(t, flag), s.fullBudgets(t, flag), s.failing(t), s.overdue(t), upkeep(t))
}

func (s *Stream) waiting(t *Table, flag string) []trouble {
	order, waited := s.Definition.EnforceOrder, t.Notes.LongestWait
	if order == nil || t.Stats.Totals.Waiting == 0 {
		return nil
	}
	timeout := time.Duration(order.WaitTimeout)
	found := trouble{
		state: api.StreamWarning, code: api.FindingWaiting,
		problem: fmt.Sprintf("%s waiting for a number that has not come, the oldest for %s", countIs(t.Stats.Totals.Waiting, "record"), waited.Round(time.Second)),
		remedy: "Run " + s.command("stream groups", flag+" --stalled") + " to see the missing numbers. Send them, or give them up with " +
			s.command("stream advance", flag+s.groupWord()) + ".",
	}
	switch {
	case order.OnTimeout == stream.Hold && waited > timeout:
		found.state, found.code = api.StreamStalled, api.FindingGap
		found.problem += ". With on_timeout: hold, no timeout ends that"
	case waited < waitPatience:
		return nil
	}
	return []trouble{found}
}

func (s *Stream) groupWord() string {
	if s.Definition.Group() == "" {
		return ""
	}
	return " GROUP"
}

func (s *Stream) fullBudgets(t *Table, flag string) (found []trouble) {
	const raise = "raise max_queue_bytes with `gateway stream apply FILE`"
	const moreMemory = "raise --max-memory on every node, and max_queue_bytes if the stream sets it"
	budgets, drain := &t.Stats.Budgets, "It empties as Kudu takes the rows"
	if s.Paused {
		drain = "Run " + s.command("stream resume", "")
	}
	freeGroups := "Lower enforce_order.inactive_timeout with `gateway stream apply FILE`"
	if s.Definition.Sequence != nil {
		freeGroups = "Drop idle counters with " + s.command("stream forget", flag+" --idle 24h")
	}
	for _, each := range []struct {
		budget                stream.Budget
		code, problem, remedy string
	}{
		{budgets.Queue, api.FindingQueueFull, "Records are refused, as the queue", drain + ". To hold more, " + raise + "."},
		{budgets.Waiting, api.FindingWaitingFull, "Records that would wait for their turn are refused, as their room",
			"Run " + s.command("stream groups", flag+" --stalled") + ", and send the missing numbers or give them up. Or " + moreMemory + "."},
		{budgets.Receipts, api.FindingReceiptsFull, "Records are refused, as the room for receipts",
			"Shorten dedupe_window with `gateway stream apply FILE`, or send larger batches. Or " + moreMemory + "."},
		{budgets.Groups, api.FindingGroupsFull, "Records of new groups are refused, as the room for groups and counters", freeGroups + ". Or " + moreMemory + "."},
		{budgets.Memory, api.FindingMemoryFull, "Records are refused, as the stream's share of the memory",
			"Run " + s.command("stream show", "") + " to see what it holds, and `gateway stream list` for the other streams. Or raise --max-memory on every node."},
	} {
		if b := each.budget; b.LimitBytes > 0 && b.UsedBytes >= b.LimitBytes {
			found = append(found, trouble{
				state: api.StreamRefusing, code: each.code, remedy: each.remedy,
				problem: fmt.Sprintf("%s is full at %s on a partition", each.problem, stream.Size(b.LimitBytes)),
			})
		}
	}
	return found
}

// failing is about records that do move, but to the dead-letter table.
func (s *Stream) failing(t *Table) []trouble {
	notes := &t.Notes
	// With ranges, a row without a tablet is one that the setting itself rules out.
	if s.Definition.Ranges == nil && s.Now.Sub(notes.UncoveredAt) < recently {
		found := trouble{
			state: api.StreamRefusing, code: api.FindingMissingRange,
			problem: fmt.Sprintf("Records have become dead letters in the last minute, as no range partition of table %q covers them", t.Name),
			remedy:  addRange(t) + " Then run " + s.command("dead-letters replay", " --code no_tablet") + ".",
		}
		if s.Now.Sub(notes.WrittenAt) < recently {
			found.state = api.StreamWarning
		}
		return []trouble{found}
	}
	if notes.Failed < minFailures || notes.Failed <= notes.Written {
		return nil
	}
	return []trouble{{
		state: api.StreamWarning, code: api.FindingRecordsFailing,
		problem: fmt.Sprintf("In the last minute %d records have failed, and %d were written", notes.Failed, notes.Written),
		remedy:  "Run " + s.command("dead-letters list", "") + " to see why. Mend that, and replay them.",
	}}
}

func addRange(t *Table) string {
	return fmt.Sprintf("Add the range with `gateway table ranges %s --add FROM..TO`, or give the stream the setting ranges.", shellWord(t.Name))
}

func (s *Stream) overdue(t *Table) []trouble {
	age, flush := time.Duration(t.Stats.OldestSeconds*float64(time.Second)), s.Definition.Flush
	if s.Paused || t.Stats.Stall != "" || age < queuePatience || flush.Mode == stream.AutoFlushBackground && age < queuePatience+time.Duration(flush.Interval) {
		return nil
	}
	found := trouble{
		state: api.StreamWarning, code: api.FindingBehind,
		problem: fmt.Sprintf("%s queued, the oldest for %s", countIs(t.Stats.Totals.Queued, "record"), age.Round(time.Second)),
		remedy:  "Run " + s.command("stream show", "") + " to see whether the queue shrinks. If it does not, look at Kudu's load.",
	}
	if flush.Mode == stream.ManualFlush {
		found.code, found.remedy = api.FindingUnflushed, "The stream has MANUAL_FLUSH: run "+s.command("stream flush", "")+"."
	}
	return []trouble{found}
}

func upkeep(t *Table) []trouble {
	if t.Notes.Upkeep == "" || t.Missing {
		return nil
	}
	return []trouble{{
		state: api.StreamWarning, code: api.FindingRangeUpkeep,
		problem: fmt.Sprintf("The ranges of table %q are not kept up: %s", t.Name, t.Notes.Upkeep), // that quotes no record
		remedy:  fmt.Sprintf("Mend that; it is tried again every 30 seconds. `gateway table ranges %s` lists the ranges that there are.", shellWord(t.Name)),
	}}
}
