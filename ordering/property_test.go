package ordering

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

const modelMaximum = 12

func TestRandomHistoriesMatchTheModel(t *testing.T) {
	for seed := range uint64(300) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { newTrial(t, seed).run(100) })
	}
}

// trial plays one random history on the model, on a machine, and on a twin that keeps restarting from snapshots.
type trial struct {
	t        testing.TB
	random   *rand.Rand
	m, twin  *Machine
	model    model
	settings *journal.Configure
	clock    time.Duration
	spread   int64 // how far ahead order numbers lie
	batches  map[string][]*modelRecord
	parts    []*journal.Part
	log      [][]byte
	version  int // from 3 on, the history has spills
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func newTrial(t testing.TB, seed uint64) *trial {
	random := rand.New(rand.NewPCG(seed, 0))
	text := fmt.Sprintf(`{"table": "t", "dedupe_window": "24h", "on_error": %q`, pick(random, "continue", "continue", "pause"))
	text += pick(random, "", `, "sequence": {"column": "s", "group": "${g}"}`)
	budget := pick[int64](random, 8<<10, 1<<30)
	text += fmt.Sprintf(`, "max_queue_bytes": %d`, budget)
	if seed%5 > 0 {
		text += fmt.Sprintf(`, "enforce_order": {"group": "${g}", "order": "n", "wait_timeout": "10s", "inactive_timeout": "15s",
			"on_timeout": %q, "on_skipped": %q`, pick(random, "overtake", "fail", "hold"), pick(random, "drop", "dead_letter"))
		text += pick(random, "}", "}", `, "maximum": 12}`, `, "maximum": 12}, "outbound": "batch_output"`)
	}
	r := &trial{
		t: t, random: random, m: newMachine(), twin: newMachine(), batches: map[string][]*modelRecord{},
		settings: settingsFor(t, text+"}", budget), spread: pick[int64](random, 3, 10, 100), version: pick(random, 1, 3, 5),
	}
	equal(t, "configuring", r.apply(journal.Command{Configure: r.settings}), nil)
	r.model = model{Definition: r.stream().definition, groups: map[string]*modelGroup{}, counters: map[string]int64{}}
	return r
}

func (r *trial) stream() *Stream { return r.m.Stream(streamName) }

func equal[T any](t testing.TB, what string, got, want T) {
	if !reflect.DeepEqual(got, want) {
		t.Helper()
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func (r *trial) apply(commands ...journal.Command) (err error) {
	composed := entryOf(r.clock, commands)
	composed.Version = r.version
	entry := composed.Encode()
	r.log = append(r.log, entry)
	outcomes := apply(r.t, r.m, entry)
	equal(r.t, "the twin's outcomes", apply(r.t, r.twin, entry), outcomes)
	if r.random.IntN(25) == 0 {
		snapshot := snapshotOf(r.twin)
		if !bytes.Equal(snapshot, snapshotOf(r.m)) {
			r.t.Fatal("the twin's snapshot differs")
		}
		equal(r.t, "the twin's files", r.twin.spooled(), r.m.spooled())
		r.twin = restart(r.t, r.twin)
	}
	equal(r.t, "the twin", describe(r.twin), describe(r.m))
	for _, outcome := range outcomes {
		err = errors.Join(err, outcome.Err)
	}
	return err
}

type description struct {
	Bytes     int64
	Deadline  time.Duration
	Backlog   journal.Backlog
	Load      stream.Stats
	Groups    []stream.GroupState
	Spillable Spillable
}

func describe(m *Machine) description {
	s := m.Stream(streamName)
	deadline, _ := m.Deadline(journal.Pressure{})
	return description{s.Bytes(), deadline, s.Backlog(), s.Stats(m.Clock()), s.Groups("", 10, false), s.Spillable()}
}

func (r *trial) run(steps int) {
	r.wander(steps)
	r.checkReceipts()
	r.drain()
	r.checkReceipts()
	equal(r.t, "unfinished batches", r.stream().Unfinished(), nil)
	r.wait(48 * time.Hour)
	var counters int64
	for name := range r.model.counters {
		counters += int64(counterOverhead + len(name))
	}
	equal(r.t, "bytes at rest, which only counters and the keys of letters hold", r.stream().Bytes(), counters+r.stream().history.bytes())
	equal(r.t, "files at rest", len(r.m.spooled()), 0)
	equal(r.t, "pages at rest", len(r.stream().room.units.pages), 0)
	equal(r.t, "the deadline at rest", describe(r.m).Deadline, never)
}

func (r *trial) wander(steps int) {
	wait := func() { r.wait(time.Duration(r.random.IntN(6)) * time.Second) }
	for range steps {
		pick(r.random, r.send, r.send, r.send, r.send, r.resend, wait, wait, r.cut, r.cut, r.done, r.done, r.writeLetters, r.adjust, r.configure, r.spill, r.spill)()
		r.check()
	}
}

// drain shows that no history leaves a stream that cannot be emptied.
func (r *trial) drain() {
	for _, name := range slices.Sorted(maps.Keys(r.model.groups)) {
		r.model.advance(name, 1<<40)
		equal(r.t, "advancing", r.apply(journal.Command{Adjust: &journal.Adjust{Group: name, To: new(int64(1 << 40))}}), nil)
	}
	for len(r.model.queue)+len(r.model.letters) > 0 {
		r.setPaused(false)
		r.cut()
		r.done()
		r.writeLetters()
		r.check()
	}
}

func (r *trial) send() {
	part := &journal.Part{
		Generation: r.settings.Generation, Batch: fmt.Sprint("b", len(r.log)), Total: pick(r.random, 1, 3, 8, 30),
		Detailed: r.random.IntN(2) == 0, WholeRequest: r.model.EnforceOrder != nil && r.random.IntN(5) == 0,
	}
	var records []*modelRecord
	ahead := r.random.Int64N(r.spread)
	for index := range part.Total {
		record := &modelRecord{
			name: fmt.Sprint(part.Batch, ".", index), batch: part.Batch, group: pick(r.random, "A", "A", "B", "C"),
			invalid: r.random.IntN(15) == 0, Result: verdict.Result{Index: index},
		}
		if !part.WholeRequest {
			ahead = r.random.Int64N(r.spread)
		}
		if record.order = ahead; r.model.groups[record.group] != nil {
			record.order += r.model.groups[record.group].next - 1
		}
		records, part.Records = append(records, record), r.pack(record).Append(part.Records)
	}
	if _, err := r.stream().Admit(part, 0); errors.Is(err, journal.ErrFull) {
		return
	}
	equal(r.t, "appending", r.apply(journal.Command{Append: part}), nil)
	r.model.append(records, part.WholeRequest)
	r.batches[part.Batch], r.parts = records, append(r.parts, part)
}

func (r *trial) pack(record *modelRecord) *journal.Record {
	padding := pick(r.random, 0, 0, 0, 10, 10, 10, 10, 40, 400, 600)
	if r.random.IntN(300) == 0 {
		padding = segmentBytes
	}
	packed := &journal.Record{
		Flags: journal.HasGroup | journal.HasOrder | journal.HasInitial | journal.HasMaximum,
		Index: record.Index, Group: []byte(record.group), Order: record.order, Maximum: modelMaximum,
		Payload: []byte(record.name + "/" + strings.Repeat(".", padding)),
	}
	if record.invalid {
		packed.Flags, packed.Payload = packed.Flags|journal.Invalid, invalidPayload(record.name)
	}
	return packed
}

// spill is nothing to the model.
func (r *trial) spill() {
	if r.version >= 3 {
		what := journal.Spill{Rows: r.random.IntN(3) > 0, Letters: r.random.IntN(2) == 0, Receipts: r.random.IntN(2) == 0}
		what.PageBytes = pick[int64](r.random, 0, 500)
		equal(r.t, "spilling", r.apply(journal.Command{Spill: &what}), nil)
	}
}

func (r *trial) resend() {
	if len(r.parts) > 0 {
		equal(r.t, "appending again", r.apply(journal.Command{Append: pick(r.random, r.parts...)}), nil)
	}
}

func (r *trial) wait(elapsed time.Duration) {
	if !r.settings.Paused && !r.model.halted && !r.stream().Backlog().Full {
		r.model.pass(elapsed)
	}
	before := describe(r.m)
	r.clock += elapsed
	equal(r.t, "a tick", r.apply(), nil)
	if after := describe(r.m); r.clock < before.Deadline {
		equal(r.t, "counts before the deadline", after.Load.Totals, before.Load.Totals)
	} else if after.Deadline <= r.clock {
		r.t.Fatal("a tick left the deadline in the past")
	}
}

func (r *trial) cut() {
	cut := journal.Cut{MaxRows: pick(r.random, 1, 7, 1000), OneRequest: r.random.IntN(4) == 0, WholeUnits: r.model.Outbound == stream.BatchOutput}
	cut.MaxBytes = pick(r.random, 0, 0, 300)
	wasOpen := r.stream().Backlog().OpenFlush != 0
	equal(r.t, "cutting", r.apply(journal.Command{Cut: &cut}), nil)
	due := len(r.model.queue) > 0 && !r.settings.Paused && !r.model.halted
	if equal(r.t, "a flush is open", r.stream().Backlog().OpenFlush != 0, wasOpen || due); wasOpen || !due || cut.WholeUnits {
		return
	}
	flush, _ := r.stream().OpenFlush()
	mixed := slices.ContainsFunc(r.model.queue[:flush.Rows], func(record *modelRecord) bool { return record.batch != r.model.queue[0].batch })
	if flush.Rows > cut.MaxRows || mixed && cut.OneRequest {
		r.t.Fatalf("%+v took %d rows (of several requests: %t)", cut, flush.Rows, mixed)
	}
}

func (r *trial) done() {
	if r.stream().Backlog().OpenFlush == 0 {
		return
	}
	flush, rows := r.stream().OpenFlush()
	done := journal.Done{Number: flush.Number}
	partial, faulty := r.random.IntN(4) == 0, r.random.IntN(3) == 0
	for position, row := range slices.Collect(rows) {
		record := r.model.queue[position : position+1]
		equal(r.t, "a row", nameOf(row.Data), record[0].name)
		equal(r.t, "a row is settled", row.Settled, record[0].Status != verdict.StatusQueued)
		if r.model.Sequence != nil {
			equal(r.t, "a row's number", row.Sequence, *record[0].Sequence)
		}
		if partial && position%2 == 0 {
			done.Positions = append(done.Positions, position)
		}
		switch code := pick(r.random, "", "", verdict.CodeNotFound, verdict.CodeUnconfirmed); {
		case row.Settled || partial && position%2 == 1:
		case !faulty || code == "":
			r.model.settle(record, verdict.StatusWritten, "")
		default:
			done.Failures = append(done.Failures, journal.Failure{Position: position, Reason: verdict.Reason{Code: code}})
			r.model.settle(record, strings.Replace(code, verdict.CodeNotFound, verdict.StatusFailed, 1), code)
			r.model.halted = r.model.OnError == stream.Pause
		}
	}
	if !partial {
		r.model.queue = r.model.queue[flush.Rows:]
	}
	equal(r.t, "finishing", r.apply(journal.Command{Done: &done}), nil)
}

// writeLetters finishes the open flush of dead letters, and cuts the next.
func (r *trial) writeLetters() {
	flush, letters := r.stream().OpenLetters()
	for i, letter := range letters {
		equal(r.t, "a dead letter", nameOf(letter.Source)+":"+letter.Code, r.model.letters[i])
	}
	r.model.letters = r.model.letters[len(letters):]
	done, cut := journal.Done{Letters: true, Number: flush.Number}, journal.Cut{Letters: true}
	equal(r.t, "writing letters", r.apply(journal.Command{Done: &done}, journal.Command{Cut: &cut}), nil)
}

func (r *trial) adjust() {
	change := journal.Adjust{Group: pick(r.random, "A", "B"), Reset: r.random.IntN(2) == 0}
	g, possible := r.model.groups[change.Group], true
	if g == nil {
		return
	}
	change.To = new(max(0, g.next+r.random.Int64N(10)-4))
	if change.Reset {
		possible = r.model.reset(change.Group, *change.To)
	} else {
		r.model.advance(change.Group, *change.To)
	}
	equal(r.t, "the change was possible", r.apply(journal.Command{Adjust: &change}) == nil, possible)
}

func (r *trial) configure() {
	r.settings.Table.Schema = []byte(pick(r.random, "v1", "v2"))
	r.setPaused(r.random.IntN(5) == 0)
}

func (r *trial) setPaused(paused bool) {
	r.settings.Generation++
	if r.settings.Paused = paused; !paused {
		r.settings.Resumes, r.model.halted = r.settings.Resumes+1, false
	}
	equal(r.t, "configuring", r.apply(journal.Command{Configure: r.settings}), nil)
}

func count(counts *verdict.Counts, records []*modelRecord) {
	byStatus := map[string]*int{
		verdict.StatusWaiting: &counts.Waiting, verdict.StatusQueued: &counts.Queued, verdict.StatusWritten: &counts.Written,
		verdict.StatusFailed: &counts.Failed, verdict.StatusSkipped: &counts.Skipped, verdict.StatusUnconfirmed: &counts.Unconfirmed,
	}
	for _, record := range records {
		counts.Received++
		*byStatus[record.Status]++
		if record.Overtook {
			counts.Overtook++
		}
	}
}

func (r *trial) check() {
	var totals verdict.Counts
	for _, records := range r.batches {
		count(&totals, records)
	}
	load := r.stream().Stats(r.clock)
	equal(r.t, "totals", load.Totals, totals)
	equal(r.t, "dead letters", load.DeadLettersQueued, len(r.model.letters))
	equal(r.t, "groups", r.stream().room.groups.Len(), len(r.model.groups))
	for name, want := range r.model.groups {
		got, _ := r.stream().Group(name)
		if equal(r.t, "closed", got.Closed, want.closed); !want.closed {
			equal(r.t, "the expected number", *got.Expected, want.next)
		}
	}
}

func (r *trial) checkReceipts() {
	for _, part := range r.parts {
		var want journal.Receipt
		count(&want.Counts, r.batches[part.Batch])
		for _, record := range r.batches[part.Batch] {
			if part.Detailed {
				want.Results = append(want.Results, record.Result)
			}
		}
		for _, m := range []*Machine{r.m, r.twin} {
			got, _ := m.Stream(streamName).Receipt(part.Batch)
			equal(r.t, "a receipt's counts", got.Counts, want.Counts)
			equal(r.t, "a receipt's results", got.Results, want.Results)
			if failures := want.Counts.Failed + want.Counts.Unconfirmed; len(got.Errors) < failures {
				r.t.Fatalf("a receipt lists %d of %d failures", len(got.Errors), failures)
			}
		}
	}
}
