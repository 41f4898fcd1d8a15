package ordering

import (
	"bytes"
	"flag"
	"os"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

var update = flag.Bool("update", false, "write the golden files, which is only right for a format that was never released")

// goldenPast is the history in the golden files. It leaves something in every part of the state.
const goldenPast = `
order "maximum": 3; "outbound": "batch_output", "on_error": "pause", "sequence": {"column": "s", "group": "${g}"}
manual
1s send A2/kudu=not_found A1 A3 key=open digest=d
send B1 B2a/uncounted B2b B3 key=queued
set schema=v2
2s send C1 C3 C3b D2/invalid key=waiting
3s send A1b key=kept
send A4 key=spare cursor=5
raise E to=50
cut max=3 -> [A1#1 A2#2 A3#3]
done only=1
letters open
send F key=late
force
4s renew kept`

const goldenFuture = `
stall -> paused by on_error after record 0 of batch "open" failed with not_found: no; resume the stream to go on
backlog -> finished=0 taken=3 enqueued=7 forced=7 full=false
unfinished -> open queued waiting
receipt open -> failed#2 queued#1 queued#3
why A1b -> 0: order 1 of group "A" has already passed; the group is complete
send A1 key=open digest=other -> refused: the key was used for another request
send A1 cursor=5 -> repeat
group A -> closed next #4
group C -> expects 2 waiting=3 since=2s lowest=3
group E -> next #50
letters -> D2:invalid_value A1b:skipped A4:above_maximum A2#2:not_found
letters -> F:invalid_order
cut -> [A1#1 (A2#2) A3#3]
done
resume
send D3 D1
cut units -> [B1#1 B2a B2b#2 B3#3]
done
13s cut -> [D1#1 D3#2]
done
13.1s cut -> [C1#1 C3!#2]
receipt queued -> written#1 written#2 written#3 (final)
receipt waiting -> queued#1 queued#2 skipped failed
1h receipt spare -> none`

func play(t testing.TB, script string) *player {
	p := newPlayer(t, false)
	p.play(strings.Split(script, "\n"))
	return p
}

func golden(t *testing.T, name string, current []byte) []byte {
	if *update {
		if err := os.WriteFile(name, current, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	stored, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return stored
}

func TestAVersion1SnapshotOpensWhole(t *testing.T) {
	p := play(t, goldenPast)
	stored := golden(t, "testdata/v1/snapshot.bin", snapshotOf(p.m))
	if p.m = restored(t, stored); !bytes.Equal(snapshotOf(p.m), stored) {
		t.Error("the format has changed without a new version")
	}
	p.play(strings.Split(goldenFuture, "\n"))
}

func TestAVersion1LogReplaysWhole(t *testing.T) {
	p, c := play(t, goldenPast), journal.NewWriter(nil)
	journal.Slice(c, &p.log, c.Bytes)
	c = journal.NewReader(golden(t, "testdata/v1/log.bin", c.Written()))
	journal.Slice(c, &p.log, c.Bytes)
	p.m = newMachine()
	for _, entry := range p.log {
		apply(t, p.m, entry)
	}
	p.play(strings.Split(goldenFuture, "\n"))
}

// An older owner may have sent the flush as it was queued, and Kudu's memory of its failures goes by that order.
func TestOnlyAFlushThatWasCutUnderVersion5IsSorted(t *testing.T) {
	p := newPlayer(t, false)
	sorted := func() bool {
		p.m = restored(t, snapshotOf(p.m))
		flush, _ := p.stream().OpenFlush()
		return flush.Sorted
	}
	p.version = 4
	p.play([]string{"stream", "manual", "send A1", "cut -> [A1]"})
	p.version = 5
	p.play([]string{"send A2"})
	equal(t, "the earlier flush", sorted(), false)
	p.play([]string{"done", "cut -> [A2]"})
	stored := golden(t, "testdata/v5/snapshot.bin", snapshotOf(p.m))
	if p.m = restored(t, stored); !bytes.Equal(snapshotOf(p.m), stored) {
		t.Error("the format has changed without a new version")
	}
	equal(t, "the next flush", sorted(), true)
}

func TestABadSnapshotIsRefusedAndChangesNothing(t *testing.T) {
	m := play(t, goldenPast).m
	whole := snapshotOf(m)
	for size := range len(whole) {
		if m.Restore(whole[:size]) == nil {
			t.Fatalf("%d of %d bytes were taken for a snapshot", size, len(whole))
		}
	}
	err := m.Restore(append([]byte{6 << 1}, whole[1:]...))
	if err == nil || !strings.Contains(err.Error(), "snapshot has format version 6") {
		t.Errorf("an unknown version: %v", err)
	}
	equal(t, "the state", snapshotOf(m), whole)
}

func TestASnapshotAndAnOpenFlushOutlastLaterEntries(t *testing.T) {
	p := play(t, "order\nmanual\nsend A1/bytes=5000 A3/bytes=5000 A4/bytes=300\ncut -> [A1]")
	buffers, want := p.m.Snapshot(), snapshotOf(p.m)
	_, rows := p.stream().OpenFlush()
	p.play([]string{"done", "send A2/bytes=5000", "send B2/bytes=5000 B3/bytes=300", "cut -> [A2 A3 A4]", "done"})
	equal(t, "the snapshot", bytes.Join(buffers, nil), want)
	var names []string
	for row := range rows {
		names = append(names, nameOf(row.Data))
	}
	equal(t, "the flush", names, []string{"A1"})
}

// checkAllocation fails if reading makes far more memory than its input could fill.
func checkAllocation(t *testing.T, input []byte, read func()) {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(samples)
	before := samples[0].Value.Uint64()
	read()
	metrics.Read(samples)
	if allocated := samples[0].Value.Uint64() - before; allocated > 16<<20+2000*uint64(len(input)) {
		t.Errorf("%d bytes of input allocated %d", len(input), allocated)
	}
}

// exercise does to each stream what an owner would, which must not panic or hang.
func exercise(t *testing.T, m *Machine) {
	for name, s := range m.Streams() {
		for _, clock := range []time.Duration{time.Second, time.Minute, 1000 * time.Hour} {
			settings, _ := s.Settings()
			resumed := *settings
			resumed.Paused, resumed.Resumes = false, resumed.Resumes+1
			apply(t, m, (&journal.Entry{Clock: after(m.Clock(), clock), Commands: []journal.Command{
				{Stream: name, Configure: &resumed},
				{Stream: name, Done: &journal.Done{Number: s.Backlog().OpenFlush, Failures: []journal.Failure{{}}}},
				{Stream: name, Done: &journal.Done{Letters: true, Number: s.Backlog().OpenLetters}},
				{Stream: name, Cut: &journal.Cut{MaxRows: 2}},
			}}).Encode())
			s.Groups("", 10, false)
			s.Stats(m.Clock())
			m.Deadline(journal.Pressure{})
		}
	}
}

func TestNoChangedByteOfASnapshotMakesTheMachinePanic(t *testing.T) {
	whole := snapshotOf(play(t, goldenPast).m)
	// The definition is JSON, which has its own fuzz target.
	for at := bytes.Index(whole, []byte(`"lenient_status"`)); at < len(whole); at++ {
		for _, value := range []byte{0, whole[at] + 1, whole[at] - 2, 0x7e} {
			m, changed := newMachine(), bytes.Clone(whole)
			if changed[at] = value; m.Restore(changed) == nil {
				exercise(t, m)
			}
		}
	}
}

func FuzzApply(f *testing.F) {
	p := play(f, goldenPast)
	snapshot := snapshotOf(p.m)
	p.play(strings.Split(goldenFuture, "\n"))
	for _, entry := range p.log {
		f.Add(entry)
	}
	f.Fuzz(func(t *testing.T, entry []byte) {
		m := restored(t, snapshot)
		checkAllocation(t, entry, func() { _, _ = m.Apply(entry) })
		// Whatever the entry did, the state must still fit a snapshot.
		twin := restart(t, m)
		exercise(t, m)
		exercise(t, twin)
		equal(t, "the restored state", snapshotOf(twin), snapshotOf(m))
	})
}

func FuzzRestore(f *testing.F) {
	f.Add(snapshotOf(play(f, goldenPast).m))
	for seed := range uint64(5) {
		r := newTrial(f, seed)
		r.wander(8)
		f.Add(snapshotOf(r.m))
	}
	f.Fuzz(func(t *testing.T, snapshot []byte) {
		m := newMachine()
		checkAllocation(t, snapshot, func() { _ = m.Restore(snapshot) })
		exercise(t, m)
	})
}
