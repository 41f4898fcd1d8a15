package ordering

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// write is a record of the replay tests. Its value is its number among all records, so a later one has a higher value.
type write struct {
	key, value int64
	op         kudu.Op
}

// replayer is an owner of version 2, Kudu and the dead-letter table, for rows of a key and a value.
type replayer struct {
	t        *testing.T
	m        *Machine
	restarts bool
	clock    time.Duration
	row      *kudu.RowBuilder
	requests int
	values   int64
	letters  map[journal.LetterID]write
	applied  []write
}

func newReplayer(t *testing.T, restarts bool) *replayer {
	schema, err := kudu.NewSchema([]kudu.Column{{Name: "k", Type: kudu.Int64, Key: true}, {Name: "v", Type: kudu.Int64}})
	if err != nil {
		t.Fatal(err)
	}
	r := &replayer{t: t, m: newMachine(), restarts: restarts, clock: time.Hour, row: kudu.NewRowBuilder(schema), letters: map[journal.LetterID]write{}}
	settings := settingsFor(t, `{"table": "t", "sequence": {"column": "s"}}`, 1<<20)
	if settings.Table.Schema, err = schema.MarshalBinary(); err != nil {
		t.Fatal(err)
	}
	if err := r.apply(journal.Command{Configure: settings}); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *replayer) stream() *Stream { return r.m.Stream(streamName) }

func (r *replayer) apply(command journal.Command) error {
	r.clock += time.Millisecond
	entry := entryOf(r.clock, []journal.Command{command})
	entry.Version = 2
	outcome := apply(r.t, r.m, entry.Encode())[0]
	if r.restarts {
		r.m = restored(r.t, snapshotOf(r.m))
	}
	return outcome.Err
}

func (r *replayer) encode(w write) kudu.Row {
	if err := errors.Join(r.row.SetInt(0, w.key), r.row.SetInt(1, w.value)); err != nil {
		r.t.Fatal(err)
	}
	return r.row.AppendRow(nil, w.op)
}

func (r *replayer) decode(row []byte) write {
	if err := r.row.Load(row); err != nil {
		r.t.Fatal(err)
	}
	w := write{key: r.row.Int(0), op: kudu.Row(row).Op()}
	if r.row.IsSet(1) {
		w.value = r.row.Int(1)
	}
	return w
}

func (r *replayer) append(part *journal.Part) (journal.Receipt, error) {
	r.requests++
	part.Generation, part.Batch = 1, fmt.Sprint(r.requests)
	err := r.apply(journal.Command{Append: part})
	receipt, _ := r.stream().Receipt(part.Batch)
	return receipt, err
}

// send keeps an invalid record's row as its source.
func (r *replayer) send(op kudu.Op, key int64, valid bool) {
	r.values++
	record := journal.Record{Payload: r.encode(write{key, r.values, op})}
	if !valid {
		record.Flags, record.Payload = journal.Invalid, journal.InvalidPayload(&journal.Fault{Source: record.Payload}, record.Payload)
	}
	if _, err := r.append(&journal.Part{Records: record.Append(nil), Deletes: op == kudu.Delete}); err != nil {
		r.t.Fatal(err)
	}
}

// flush writes up to that many rows, except those that fail, and then the dead letters.
func (r *replayer) flush(most int, fails func() bool) {
	_ = r.apply(journal.Command{Cut: &journal.Cut{MaxRows: most}})
	if number := r.stream().Backlog().OpenFlush; number != 0 {
		done, position := &journal.Done{Number: number}, 0
		_, rows := r.stream().OpenFlush()
		for row := range rows {
			if fails != nil && fails() {
				done.Failures = append(done.Failures, journal.Failure{Position: position, Reason: verdict.Reason{Code: verdict.CodeRejected}})
			} else {
				r.applied = append(r.applied, r.decode(row.Data))
			}
			position++
		}
		_ = r.apply(journal.Command{Done: done})
	}
	_ = r.apply(journal.Command{Cut: &journal.Cut{Letters: true}})
	open, letters := r.stream().OpenLetters()
	for _, letter := range letters {
		r.letters[journal.LetterID{WallMicros: letter.WallMicros, Serial: letter.Serial}] = r.decode(letter.Source)
	}
	_ = r.apply(journal.Command{Done: &journal.Done{Letters: true, Number: open.Number}})
}

func (r *replayer) ids() (ids []journal.LetterID) {
	for id := range r.letters {
		ids = append(ids, id)
	}
	slices.SortFunc(ids, func(a, b journal.LetterID) int { return int(a.Serial) - int(b.Serial) })
	return ids
}

// replay returns the code that each letter was skipped with, or "".
func (r *replayer) replay(ids ...journal.LetterID) []string {
	part := &journal.Part{Replay: true, Claims: &journal.Claims{ReadAt: r.clock}}
	for i, id := range ids {
		part.Records = (&journal.Record{Index: i, Payload: r.encode(r.letters[id])}).Append(part.Records)
		part.Claims.Letters = append(part.Claims.Letters, journal.Claim{LetterID: id, Index: i, Provable: true})
	}
	part.Generation = 1
	before := snapshotOf(r.m)
	forecast, forecastErr := r.stream().Forecast(part)
	equal(r.t, "the state after a forecast", snapshotOf(r.m), before)
	receipt, err := r.append(part)
	if err = errors.Join(err, forecastErr); err != nil {
		r.t.Fatal(err)
	}
	equal(r.t, "the forecast", fmt.Sprint(forecast), fmt.Sprint(receipt.Errors))
	codes := make([]string, len(ids))
	for _, skipped := range receipt.Errors {
		codes[skipped.Index] = skipped.Code
	}
	return codes
}

func (r *replayer) release(ids ...journal.LetterID) {
	for _, id := range ids {
		delete(r.letters, id)
	}
	_ = r.apply(journal.Command{Release: ids})
}

func TestReplaysInAnyOrderUndoNothingAndLeaveNothingUntouchedBehind(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		r, sometimes := newReplayer(t, seed%4 == 0), func() bool { return random.IntN(3) == 0 }
		for range 60 {
			switch ids := r.ids(); random.IntN(5) {
			case 0, 1:
				r.send(kudu.Upsert, random.Int64N(4), !sometimes())
			case 2:
				r.flush(1+random.IntN(3), sometimes)
			default:
				random.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
				ids = ids[:random.IntN(len(ids)+1)]
				for i, code := range r.replay(ids...) {
					if code != journal.CodeSuperseded && !sometimes() { // or else the replay is cut off
						r.release(ids[i])
					}
				}
			}
		}
		r.flush(1000, nil)
		ids := r.ids()
		codes := r.replay(ids...)
		r.flush(1000, nil)

		latest := map[int64]int64{}
		for _, w := range r.applied {
			if w.value <= latest[w.key] {
				t.Fatalf("seed %d: %+v was written after the value %d", seed, w, latest[w.key])
			}
			latest[w.key] = w.value
		}
		for i, id := range ids {
			if w := r.letters[id]; codes[i] == journal.CodeSuperseded && latest[w.key] <= w.value {
				t.Fatalf("seed %d: %+v counts as superseded, and its key has the value %d", seed, w, latest[w.key])
			}
		}
		r.release(ids...)
		r.clock += keepClaims
		if r.flush(1, nil); r.stream().history.bytes() != 0 || !r.stream().history.idle() {
			t.Fatalf("seed %d: without letters, the history is %+v", seed, r.stream().history)
		}
	}
}

func TestPastItsBoundOnlyAnInsertThatNoDeleteFollowedIsReplayed(t *testing.T) {
	r := newReplayer(t, false)
	r.send(kudu.Upsert, -1, false)
	r.send(kudu.Insert, -2, false)
	r.send(kudu.Insert, -3, false)
	for key := range int64(minHistoryBytes / watchOverhead) {
		r.send(kudu.Upsert, key, false)
	}
	r.flush(1, nil)
	if size := r.stream().history.bytes(); size > minHistoryBytes {
		t.Errorf("the history takes %d bytes", size)
	}
	ids := r.ids()
	equal(t, "the replay", r.replay(ids[0], ids[1], ids[3]), []string{journal.CodeSuperseded, "", ""})
	r.send(kudu.Delete, -3, true)
	equal(t, "the replay", r.replay(ids[1], ids[2]), []string{journal.CodeClaimed, journal.CodeSuperseded})
}

func TestAReplayThatOutlastsTheClaimsIsRefused(t *testing.T) {
	r := newReplayer(t, true)
	r.send(kudu.Insert, 1, false)
	r.flush(1, nil)
	id, readAt := r.ids()[0], r.clock
	record := journal.Record{Payload: r.encode(r.letters[id])}
	r.replay(id)
	r.release(id)
	late := func() (journal.Receipt, error) {
		return r.append(&journal.Part{Records: record.Append(nil), Claims: &journal.Claims{ReadAt: readAt, Letters: []journal.Claim{{LetterID: id}}}})
	}
	if receipt, err := late(); err != nil || receipt.Errors[0].Code != journal.CodeClaimed {
		t.Errorf("just after the letter has gone: %+v, %v", receipt, err)
	}
	r.clock += keepClaims
	if _, err := late(); !errors.Is(err, journal.ErrConflict) {
		t.Errorf("after its claim has gone: %v", err)
	}
}

func TestAVersion2SnapshotOpensWhole(t *testing.T) {
	r := newReplayer(t, false)
	for key := range int64(4) {
		r.send(kudu.Upsert, key, false)
	}
	r.send(kudu.Delete, 0, true)
	r.flush(1, nil)
	ids := r.ids()
	r.replay(ids[1], ids[2])
	_ = r.apply(journal.Command{Release: ids[1:2]})
	_ = r.apply(journal.Command{Cut: &journal.Cut{MaxRows: 1, Writer: 7}})
	_ = r.apply(journal.Command{Mark: &journal.Mark{Number: 2, Tablet: "a"}})
	_ = r.apply(journal.Command{Mark: &journal.Mark{Number: 2, Tablet: "b", Blind: true}})

	stored := golden(t, "testdata/v2/snapshot.bin", snapshotOf(r.m))
	if r.m = restored(t, stored); !bytes.Equal(snapshotOf(r.m), stored) {
		t.Error("the format has changed without a new version")
	}
	open, _ := r.stream().OpenFlush()
	equal(t, "the marks", fmt.Sprint(open.Marked, open.Reached, open.Blind), "true map[a:1] [b]")
	equal(t, "the replay", r.replay(ids...), []string{journal.CodeSuperseded, journal.CodeClaimed, journal.CodeClaimed, ""})
}

// One replica has applied the log of version 1, and the other has only its snapshot.
func TestReplicasAgreeAfterTheVersionRises(t *testing.T) {
	applied := play(t, goldenPast).m
	copied := restored(t, snapshotOf(applied))
	entry := entryOf(applied.Clock()+time.Second, []journal.Command{{Forget: &journal.Forget{Idle: new(time.Second)}}})
	entry.Version = 2
	for _, m := range []*Machine{applied, copied} {
		equal(t, "the counters forgotten", apply(t, m, entry.Encode())[0].Count, 0)
	}
	equal(t, "the state", snapshotOf(copied), snapshotOf(applied))
}
