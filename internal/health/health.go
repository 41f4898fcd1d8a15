// Package health decides whether a stream's records move and, if they do not, why and what to type. The doctor, a
// stream's status, the metrics and the console all show what Judge returns.
package health

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

// Withheld stands in the place of a reason, for a caller who may see no record.
const Withheld = "the reason can quote a record, so only a token with the read role sees it"

// recently is how long an event, such as a refusal or a failed record, bears on a stream's health.
const recently = time.Minute

// Stream is all that is known of a stream at one moment.
type Stream struct {
	Name       string
	Definition *stream.Definition
	Now        time.Time
	MayRead    bool // the caller may see reasons

	Paused, Closing bool
	Unreachable     []int // partitions
	Source          *api.SourceStatus
	Disk            Disk

	// Whole is the stream's one table, or the sum of its many.
	Whole  Table
	Tables []Table
}

// Table is the part of a stream that writes one table.
type Table struct {
	Name    string
	Stats   stream.Stats
	Notes   Notes
	Misfit  string // why the definition does not fit the table
	Missing bool   // Kudu has no table of the name
}

// Disk is the fullest among the nodes that hold a partition.
type Disk struct {
	State string
	Cause string
}

// trouble is a finding before it is put into words for one caller.
type trouble struct {
	state, code string
	table       string
	problem     string // quotes no record, and has no full stop
	reason      string // may quote one
	remedy      string
}

// Judge gives a stream's health.
func Judge(s *Stream) api.Health {
	var found []trouble
	for _, table := range s.Tables {
		for _, t := range s.tableTroubles(&table, " --table "+shellWord(table.Name)) {
			t.table = table.Name
			found = append(found, t)
		}
	}
	// A sum shows again what its tables have shown, but also holds the records that picked no table.
	whole := s.Whole
	if slices.ContainsFunc(s.Tables, func(t Table) bool {
		return t.Misfit == whole.Stats.Stall || strings.HasPrefix(whole.Stats.Stall, fmt.Sprintf("table %q: ", t.Name))
	}) {
		whole.Stats.Stall = ""
	}
	for _, t := range s.tableTroubles(&whole, "") {
		if !slices.ContainsFunc(found, func(other trouble) bool { return other.table != "" && other.code == t.code }) {
			found = append(found, t)
		}
	}
	found = slices.Concat(found, s.streamTroubles(), s.sourceTroubles())
	found = append(found, s.refusalTroubles(found)...)
	return s.report(found)
}

func (s *Stream) report(found []trouble) api.Health {
	for i := range found {
		if s.Paused && found[i].state == api.StreamStalled {
			found[i].state = api.StreamWarning // nothing is meant to move
		}
	}
	slices.SortStableFunc(found, func(a, b trouble) int {
		return cmp.Compare(slices.Index(api.StreamStates, a.state), slices.Index(api.StreamStates, b.state))
	})
	health := api.Health{State: api.StreamRunning, Findings: []api.Finding{}, Refused: s.Whole.Notes.refusals(s.MayRead)}
	if len(found) > 0 {
		health.State = found[0].state
	}
	for _, t := range found {
		health.Findings = append(health.Findings, api.Finding{
			Code: t.code, Severity: s.severity(t.state), Stream: s.Name, Table: t.table, Problem: t.sentence(s.MayRead), Remedy: t.remedy,
		})
	}
	return health
}

func (s *Stream) severity(state string) string {
	switch {
	case state == api.StreamPaused, state == api.StreamRunning:
		return api.SeverityNote
	case state == api.StreamWarning, state == api.StreamRefusing && s.Paused:
		return api.SeverityWarning
	}
	return api.SeverityError
}

func (t trouble) sentence(mayRead bool) string {
	switch {
	case t.reason == "":
		return t.problem + "."
	case !mayRead:
		return t.problem + " (" + Withheld + ")."
	}
	return t.problem + ": " + strings.TrimSuffix(t.reason, ".") + "."
}

func (s *Stream) streamTroubles() (found []trouble) {
	if s.Paused {
		found = append(found, trouble{
			state: api.StreamPaused, code: api.FindingPaused,
			problem: fmt.Sprintf("An admin has paused the stream, and %s queued", countIs(s.Whole.Stats.Totals.Queued, "record")),
			remedy:  "Run " + s.command("stream resume", "") + " to write again.",
		})
	}
	if s.Closing {
		found = append(found, trouble{
			state: api.StreamRefusing, code: api.FindingClosing, problem: "The stream refuses records, as it is being deleted",
			remedy: "If this lasts, the delete was cut off. Run " + s.command("stream delete", "") + " again, or `gateway stream apply FILE` to keep the stream.",
		})
	}
	if s.Disk.State == api.DiskFull || s.Disk.State == api.DiskTight && s.Whole.Stats.SpilledBytes > 0 {
		found = append(found, trouble{
			state: api.StreamRefusing, code: api.FindingLowDisk, problem: "Records are refused for lack of disk: " + s.Disk.Cause,
			remedy: "Find the backlogs with `gateway stream list`, and mend or delete their streams. Or make room on the volume, or raise --max-disk.",
		})
	}
	if len(s.Unreachable) > 0 {
		found = append(found, trouble{
			state: api.StreamUnknown, code: api.FindingSilentPartition,
			problem: fmt.Sprintf("Partitions %v did not answer, so nothing is known of their records", s.Unreachable),
			remedy:  "Run `gateway cluster status` to see their owners. If this lasts, look there for a stalled disk or a starved CPU.",
		})
	}
	return found
}

// command gives what to type for this stream, in backquotes.
func (s *Stream) command(verb, rest string) string {
	if strings.HasPrefix(s.Name, "-") {
		return fmt.Sprintf("`gateway %s%s -- %s`", verb, rest, shellWord(s.Name))
	}
	return fmt.Sprintf("`gateway %s %s%s`", verb, shellWord(s.Name), rest)
}

var plainWord = regexp.MustCompile(`^[\w.:@%+,/-]+$`)

// shellWord quotes a name, so that a command can be pasted whatever the name holds.
func shellWord(name string) string {
	if plainWord.MatchString(name) {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}

func countIs(n int, noun string) string {
	if n == 1 {
		return "1 " + noun + " is"
	}
	return fmt.Sprintf("%d %ss are", n, noun)
}
