package health

import (
	"fmt"
	"strings"

	"github.com/kudugateway/kudu-gateway/internal/api"
)

// A stall's reason is text, in a snapshot and between nodes of any version. So its kind is told by how it begins, which
// is never a user's text.
const (
	haltedStall  = "paused by on_error"
	rangeStall   = "waiting for a range partition"
	missingStall = `table "`
	// LettersStall begins the reason of every stall of dead letters.
	LettersStall = "dead letters cannot be written: "
)

// blocked says what keeps a table's records from Kudu.
func (s *Stream) blocked(t *Table) []trouble {
	stall := t.Stats.Stall
	found := trouble{state: api.StreamStalled, reason: stall}
	switch {
	case t.Misfit != "":
		found = trouble{
			state: api.StreamRefusing, code: api.FindingMisfit, reason: t.Misfit,
			problem: fmt.Sprintf("Records are refused since table %q was changed", t.Name),
			remedy:  fmt.Sprintf("Compare `gateway table show %s` with %s, and change one of them.", shellWord(t.Name), s.command("stream show", "")),
		}
	case t.Missing, strings.HasPrefix(stall, missingStall):
		found.code, found.reason = api.FindingMissingTable, ""
		found.problem = fmt.Sprintf("Kudu has no table %q, so its records stay queued", t.Name)
		found.remedy = "Run `gateway table list`. If the table was renamed, give the stream its new name with `gateway stream apply FILE`. " +
			"If it was dropped, make it again with `gateway table create`."
		if len(s.Tables) > 0 {
			found.remedy = "Run `gateway table list`. If the table was renamed, give it its old name back. If it was dropped, make it again with `gateway table create`."
			if t.Stats.Totals.Queued == 0 {
				return nil // its records may have ended for good, and a stream keeps a table's place for life
			}
		}
	case stall == "":
		return nil
	case strings.HasPrefix(stall, haltedStall):
		found.code, found.problem = api.FindingHalted, "A failed record has stopped the stream"
		found.remedy = "Look at it with " + s.command("dead-letters list", "") + ", then run " + s.command("stream resume", "") + "."
	case strings.HasPrefix(stall, rangeStall):
		found.code, found.problem, found.remedy = api.FindingMissingRange, fmt.Sprintf("Table %q lacks a range that a queued row needs", t.Name), addRange(t)
		if s.Definition.Ranges != nil {
			found.remedy = fmt.Sprintf("Mend what keeps the range from being added. `gateway table ranges %s` lists those that there are.", shellWord(t.Name))
		}
	case strings.HasPrefix(stall, LettersStall):
		found.code, found.reason = api.FindingDeadLetterTable, strings.TrimPrefix(stall, LettersStall)
		found.problem = countIs(t.Stats.DeadLettersQueued, "dead letter") + " kept from the dead-letter table"
		found.remedy = "Mend that table or its servers (`kudu cluster ksck MASTERS`), or restart the nodes with another --dead-letter-table. The letters then follow by themselves."
	default:
		found.code, found.problem = api.FindingNotWriting, countIs(t.Stats.Totals.Queued, "record")+" queued, and Kudu does not take them"
		found.remedy = "Run `kudu cluster ksck MASTERS`, and start or mend the servers that it names. Writing resumes by itself."
	}
	return []trouble{found}
}
