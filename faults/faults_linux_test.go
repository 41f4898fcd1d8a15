package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/faults/internal/check"
	"github.com/kudugateway/kudu-gateway/faults/internal/rig"
	"github.com/kudugateway/kudu-gateway/faults/internal/trial"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// play runs a schedule, and leaves its servers up until the test ends.
func play(t *testing.T, options trial.Options) *trial.Trial {
	t.Helper()
	run := start(t, options)
	must(t, run.Play(t.Context()))
	return run
}

func start(t *testing.T, options trial.Options) *trial.Trial {
	t.Helper()
	var err error
	options.Binary, err = rig.Build(t.Context(), t.TempDir())
	must(t, err)
	options.Seed, options.MaxMemory, options.MaxDisk, options.Log = 1, 256<<20, 256<<20, t.Output()
	run, err := trial.Start(t.Context(), options)
	must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			for _, node := range run.Gateway.Nodes() {
				t.Log(node.LogTail())
			}
		}
		must(t, run.Close())
	})
	return run
}

func judge(t *testing.T, run *trial.Trial) *check.Result {
	t.Helper()
	result, err := run.Check(t.Context())
	must(t, err)
	return result
}

func wantViolation(t *testing.T, result *check.Result, promise check.Promise, words ...string) {
	t.Helper()
	matches := func(example string) bool {
		return strings.HasPrefix(example, string(promise)) &&
			!slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(example, word) })
	}
	if !slices.ContainsFunc(result.Examples, matches) {
		t.Errorf("no violation of %q mentions %q; the checker found:\n%s", promise, words, strings.Join(result.Examples, "\n"))
	}
}

func TestThePromisesHoldThroughEveryKindOfFault(t *testing.T) {
	const records, messages = 60_000, 30_000
	options := trial.Options{Faults: len(trial.Kinds()), Records: records, Flood: 32 << 20, Busy: time.Second}
	options.Messages = messages
	run := play(t, options)
	result := judge(t, run)
	must(t, run.Summarize(t.Output(), result))
	for _, failure := range run.FailedRequests() {
		t.Error(failure)
	}
	if len(result.Examples) > 0 {
		t.Fatal(strings.Join(result.Examples, "\n"))
	}
	if result.Records < records+messages || result.Forgotten == 0 {
		t.Errorf("%d records and %d forgotten writes were checked, want at least %d and some", result.Records, result.Forgotten, records+messages)
	}

	// This is the one run with a broker, so it also shows that the checker looks at what came from Kafka.
	tamper(t, run, "kafka_many_1", kudu.Delete, func(first, _ row) []row { return []row{first} })
	tamper(t, run, "kafka", kudu.Insert, copyFirst)
	result = judge(t, run)
	wantViolation(t, result, check.NothingLost, "stream kafka_many,", "is not in its table")
	wantViolation(t, result, check.NothingTwice, "stream kafka,", "is in its table 2 times")
}

func TestWithoutRequestIDsTheCheckerFindsTheLateWrite(t *testing.T) {
	options := trial.Options{Faults: 2, Only: []string{"late-write"}, Records: 20_000}
	options.NoRequestIDs = true
	wantViolation(t, judge(t, play(t, options)), check.NothingTwice, "is in its table 2 times")
}

func TestWithoutTheLogsSyncsAPowerCutIsNoticed(t *testing.T) {
	options := trial.Options{Faults: 1, Only: []string{"power-cut-all"}, Records: 10_000}
	options.NoLogSync = true
	run := start(t, options)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	// The manifest says how long the log was at least, so every node finds its own log damaged, and waits.
	go func() {
		for ctx.Err() == nil && !strings.Contains(run.Gateway.Nodes()[0].Log(), "is damaged") {
			time.Sleep(100 * time.Millisecond)
		}
		cancel()
	}()
	if err := run.Play(ctx); err == nil || !strings.Contains(run.Gateway.Nodes()[0].Log(), "is damaged") {
		t.Errorf("the run ended with %v", err)
	}
}

func TestTheCheckerFindsAPlantedViolationOfEachPromise(t *testing.T) {
	run := play(t, trial.Options{Faults: 1, Only: []string{"drain"}, Records: 10_000})
	if before := judge(t, run); len(before.Examples) > 0 {
		t.Fatal(strings.Join(before.Examples, "\n"))
	}
	tamper(t, run, "sync", kudu.Delete, func(first, _ row) []row { return []row{first} })
	tamper(t, run, "files", kudu.Insert, copyFirst)
	tamper(t, run, "ordered", kudu.Update, func(first, second row) []row {
		at := first.at("auto_incrementing_id")
		early, late := first.Int(at), second.Int(at)
		must(t, first.SetInt(at, late))
		must(t, second.SetInt(at, early))
		return []row{first, second}
	})
	tamper(t, run, "numbered", kudu.Update, func(first, _ row) []row {
		must(t, first.SetInt(first.at("seq"), 0))
		return []row{first}
	})
	tamper(t, run, check.DeadLetterTable, kudu.Update, func(first, _ row) []row {
		must(t, first.SetBytes(first.at("code"), []byte(verdict.CodeNoTablet)))
		return []row{first}
	})
	ballast, err := os.Create(filepath.Join(run.Gateway.Nodes()[0].DataDir, "ballast"))
	must(t, err)
	defer func() { _ = ballast.Close() }()
	must(t, syscall.Fallocate(int(ballast.Fd()), 0, 0, run.Bound().Disk))

	result := judge(t, run)
	wantViolation(t, result, check.NothingLost, "stream sync", "is not in its table")
	wantViolation(t, result, check.NothingTwice, "stream files", "is in its table 2 times")
	wantViolation(t, result, check.InOrder, "stream ordered", "was applied after a later one")
	wantViolation(t, result, check.InOrder, "stream numbered", "a gap or a repeat")
	wantViolation(t, result, check.TrueVerdicts, "failed with no_tablet")
	wantViolation(t, result, check.TrueVerdicts, "receipt")
	wantViolation(t, result, check.Bounded, "of disk")
}

type row struct{ *kudu.RowBuilder }

func (r row) at(name string) int {
	index, _ := r.Schema().Index(name)
	return index
}

func copyFirst(first, _ row) []row {
	first.Unset(first.at("auto_incrementing_id"))
	return []row{first}
}

// tamper writes what edit makes of a table's first two rows, behind the gateway's back.
func tamper(t *testing.T, run *trial.Trial, name string, op kudu.Op, edit func(first, second row) []row) {
	t.Helper()
	table, err := run.Direct.OpenTable(t.Context(), name)
	must(t, err)
	var found []row
	must(t, table.Scan(t.Context(), kudu.ScanSpec{Ordered: true, Limit: 2}, func(scanned *kudu.RowBuilder) error {
		kept := row{kudu.NewRowBuilder(table.Schema())}
		found = append(found, kept)
		return kept.Load(scanned.AppendRow(nil, kudu.Update))
	}))
	if len(found) != 2 {
		t.Fatalf("table %s has %d rows", name, len(found))
	}
	var rows []kudu.Row
	for _, edited := range edit(found[0], found[1]) {
		rows = append(rows, edited.AppendRow(nil, op))
	}
	refused, err := table.Write(t.Context(), rows)
	if err != nil || len(refused) > 0 {
		t.Fatalf("tampering with %s: %v %v", name, err, refused)
	}
}
