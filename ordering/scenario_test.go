package ordering

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// TestScenarios plays testdata/*.txt, whose notation testdata/README.md explains:
// once straight through, and once with a restart from a snapshot after each entry.
func TestScenarios(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("no scenarios")
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, scenario := range strings.Split(string(text), "\n== ")[1:] {
			lines := strings.Split(scenario, "\n")
			t.Run(filepath.Base(file)+"/"+lines[0], func(t *testing.T) {
				for _, restarts := range []bool{false, true} {
					newPlayer(t, restarts).play(lines[1:])
				}
			})
		}
	}
}

// player acts as a partition's owner, and as Kudu.
type player struct {
	t                testing.TB
	m                *Machine
	restarts, manual bool
	crowded          bool
	version          int
	settings         journal.Configure
	clock            time.Duration
	requests         int
	sent             map[string]sent
	events           []string
	log              [][]byte
}

func newPlayer(t testing.TB, restarts bool) *player {
	return &player{t: t, m: newMachine(), restarts: restarts, sent: map[string]sent{}}
}

type sent struct {
	batch string
	index int
}

func (p *player) play(lines []string) {
	for _, line := range lines {
		if line == "" || line[0] == '#' {
			continue
		}
		step, want, _ := strings.Cut(line, "->")
		words := strings.Fields(step)
		p.events = nil
		if clock, err := time.ParseDuration(words[0]); err == nil {
			p.waitUntil(clock)
			words = words[1:]
		}
		if len(words) > 0 {
			p.do(words[0], words[1:])
			p.flush()
		}
		if got, want := strings.Join(p.events, " "), strings.TrimSpace(want); got != want {
			p.t.Fatalf("%s(restarts: %t)\n got: %s\nwant: %s", step, p.restarts, got, want)
		}
	}
}

func (p *player) stream() *Stream { return p.m.Stream(streamName) }

func (p *player) say(format string, values ...any) {
	p.events = append(p.events, fmt.Sprintf(format, values...))
}

func (p *player) apply(commands ...journal.Command) {
	entry := entryOf(p.clock, commands)
	entry.Crowded, entry.Version = p.crowded, p.version
	p.log = append(p.log, entry.Encode())
	for _, outcome := range apply(p.t, p.m, p.log[len(p.log)-1]) {
		if outcome.Err != nil {
			p.say("refused: %v", outcome.Err)
		}
	}
	if p.restarts {
		p.m = restored(p.t, snapshotOf(p.m))
	}
}

// waitUntil proposes a tick only at a deadline, as an owner does.
func (p *player) waitUntil(clock time.Duration) {
	for due, running := p.m.Deadline(journal.Pressure{Crowded: p.crowded}); running && due <= clock; due, running = p.m.Deadline(journal.Pressure{Crowded: p.crowded}) {
		p.clock = due
		p.apply()
		p.flush()
	}
	p.clock = clock
}

// options holds the words of a step, as name or name=value.
type options map[string]string

func optionsOf(words []string) options {
	all := options{}
	for _, word := range words {
		name, value, _ := strings.Cut(word, "=")
		all[name] = cmp.Or(value, "yes")
	}
	return all
}

func (o options) has(name string) bool { return o[name] != "" }

func (o options) number(name string, otherwise int) int {
	if number, err := strconv.Atoi(o[name]); err == nil {
		return number
	}
	return otherwise
}

func (o options) list(name string) []string {
	return strings.FieldsFunc(o[name], func(r rune) bool { return r == ',' })
}

func (p *player) do(verb string, words []string) {
	o := optionsOf(words)
	switch verb {
	case "stream", "order", "pause", "resume", "set":
		p.configure(verb, strings.Join(words, " "), o)
	case "manual":
		p.manual = true
	case "crowded", "roomy":
		p.apply() // an owner's memory only changes with an entry
		p.crowded = verb == "crowded"
	case "send":
		p.send(words, o)
	case "cut":
		p.cut(journal.Cut{MinRows: o.number("min", 0), MaxRows: o.number("max", 100), OneRequest: o.has("request"), WholeUnits: o.has("units")})
	case "done":
		p.done(o)
	case "letters":
		if p.apply(journal.Command{Cut: &journal.Cut{Letters: true, Writer: 7}}); !o.has("open") {
			p.writeLetters()
		}
	case "turn", "progress", "bookmark":
		p.bookmark(verb, o)
	case "force":
		p.apply(journal.Command{Force: true})
	case "close":
		p.manual = true
		p.apply(journal.Command{Close: true})
	case "renew":
		p.apply(journal.Command{Renew: words})
	case "advance", "reset", "raise":
		change := journal.Adjust{Group: strings.Trim(words[0], "-"), Reset: verb == "reset", Counter: verb == "raise"}
		if o.has("to") {
			change.To = new(int64(o.number("to", 0)))
		}
		p.apply(journal.Command{Adjust: &change})
	default:
		p.show(verb, words, o)
	}
}

func (p *player) configure(verb, text string, o options) {
	s := &p.settings
	switch verb {
	case "order": // the settings of the NiFi scenarios, unless the text has others
		own, others, _ := strings.Cut(text, ";")
		text = `"enforce_order": {"group": "${g}", "order": "n", "initial": 1, "wait_timeout": "10s", "inactive_timeout": "30s"`
		text += strings.TrimRight(", "+own, ", ") + "}, " + others
		fallthrough
	case "stream":
		fresh := settingsFor(p.t, strings.TrimRight(`{"table": "t", `+text, ", ")+"}", 1<<30)
		if s.Generation == 0 {
			*s = *fresh
		}
		s.Definition = fresh.Definition
	case "pause":
		s.Paused = true
	case "resume":
		s.Paused, s.Resumes = false, s.Resumes+1
	}
	s.Generation = uint64(o.number("generation", int(s.Generation)+1))
	s.Incarnation = uint64(o.number("incarnation", int(s.Incarnation)))
	s.QueueBytes, s.Closing = int64(o.number("budget", int(s.QueueBytes))), o.has("closing")
	s.Table.Schema = []byte(cmp.Or(o["schema"], string(s.Table.Schema)))
	p.apply(journal.Command{Configure: s})
}

var recordName = regexp.MustCompile(`^([A-Z]|_)(-?\d+)?[a-z]?(/|$)`)

func (p *player) send(words []string, o options) {
	p.requests++
	part := journal.Part{
		Generation: uint64(o.number("generation", int(p.settings.Generation))),
		Batch:      cmp.Or(o["key"], fmt.Sprint("r", p.requests)), Digest: o["digest"], Cursor: uint64(o.number("cursor", 0)),
		Detailed: true, WholeRequest: o.has("whole"), Replay: o.has("replay"), Answered: o.list("answered"),
	}
	for _, word := range words {
		if match := recordName.FindStringSubmatch(word); match != nil {
			record := p.record(word, strings.Trim(match[1], "_"), match[2])
			record.Index, p.sent[nameOf([]byte(word))] = part.Total, sent{part.Batch, part.Total}
			if part.Records = record.Append(part.Records); !record.Is(journal.Uncounted) {
				part.Total++
			}
		}
	}
	if o.has("turn") {
		part.Origin = originOf(o)
	}
	if s := p.stream(); s != nil && !o.has("admitted") {
		repeat, err := s.Admit(&part, int64(o.number("pending", 0)))
		if err != nil {
			p.say("refused: %v", err)
			return
		} else if repeat {
			p.say("repeat")
		}
	}
	p.apply(journal.Command{Append: &part})
}

func (p *player) record(word, group, order string) journal.Record {
	o := optionsOf(strings.Split(word, "/")[1:])
	record := journal.Record{Group: []byte(group), Payload: []byte(word + "/" + strings.Repeat(".", o.number("bytes", 0)))}
	flagIf := func(flag journal.Flags, set bool) {
		if set {
			record.Flags |= flag
		}
	}
	number := func(flag journal.Flags, text string) int64 {
		parsed, err := strconv.ParseInt(text, 10, 64)
		flagIf(flag, err == nil)
		return parsed
	}
	flagIf(journal.HasGroup, group != "")
	flagIf(journal.Dropped, o.has("dropped"))
	flagIf(journal.Uncounted, o.has("uncounted"))
	if flagIf(journal.Invalid, o.has("invalid")); o.has("invalid") {
		record.Payload = invalidPayload(word)
	}
	record.Sequence = number(journal.HasSequence, o["sequence"])
	if s := p.stream(); s != nil && s.definition.EnforceOrder != nil {
		record.Order = number(journal.HasOrder, order)
		record.Initial = number(journal.HasInitial, cmp.Or(o["first"], string(s.definition.EnforceOrder.Initial)))
		record.Maximum = number(journal.HasMaximum, cmp.Or(o["last"], string(s.definition.EnforceOrder.Maximum)))
	}
	return record
}
