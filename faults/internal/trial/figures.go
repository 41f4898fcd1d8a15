package trial

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/kudugateway/kudu-gateway/faults/internal/check"
	"github.com/kudugateway/kudu-gateway/faults/internal/rig"
	"github.com/kudugateway/kudu-gateway/faults/internal/workload"
)

const sampleInterval = 100 * time.Millisecond

// figures are the measurements. The maps go by kind of fault.
type figures struct {
	faults                 map[string]int
	planned                map[string]*workload.Tally
	peaks                  map[string]rig.Usage
	usual, stalls, resumes []time.Duration
	catchUps               []time.Duration
	busy                   time.Duration
	busyElections          int
	backlog                backlogFigures
}

func newFigures() figures {
	return figures{faults: map[string]int{}, planned: map[string]*workload.Tally{}, peaks: map[string]rig.Usage{}}
}

// Bound is the most that a node may take.
func (t *Trial) Bound() rig.Usage {
	return rig.Usage{Memory: int64(t.options.MaxMemory), Disk: int64(t.options.MaxDisk)}
}

func (t *Trial) setCurrent(kind string) {
	t.sampling.Lock()
	defer t.sampling.Unlock()
	t.current = kind
}

func (t *Trial) sample(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(sampleInterval) {
		usage := t.Usage()
		t.sampling.Lock()
		t.figures.peaks[t.current] = t.figures.peaks[t.current].Max(usage)
		t.sampling.Unlock()
	}
}

func (f *figures) peak() (most rig.Usage) {
	for _, usage := range f.peaks {
		most = most.Max(usage)
	}
	return most
}

// FailedRequests returns why requests failed during planned changes.
func (t *Trial) FailedRequests() (all []error) {
	for kind, tally := range t.figures.planned {
		_, failures := tally.Result()
		for _, failure := range failures {
			all = append(all, fmt.Errorf("a request failed during %s: %w", kind, failure))
		}
	}
	return all
}

// Summarize prints the figures and the checker's result.
func (t *Trial) Summarize(out io.Writer, result *check.Result) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	line := func(name, format string, arguments ...any) {
		_, _ = fmt.Fprintf(table, name+"\t"+format+"\n", arguments...)
	}
	usage := func(name string, u rig.Usage) {
		line(name, "%d MiB of memory, %d MiB of disk", u.Memory>>20, u.Disk>>20)
	}
	f := &t.figures
	line("faults", "%d, from seed %d", len(t.schedule), t.options.Seed)
	for _, kind := range slices.Sorted(maps.Keys(f.faults)) {
		line("  "+kind, "%d", f.faults[kind])
	}
	line("records", "%d, as %d rows and %d dead letters", result.Records, result.Rows, result.Letters)
	for _, ledger := range t.evidence.Ledgers {
		if ledger.Kind == workload.Messages {
			line("  of stream "+ledger.Name, "%d", ledger.Records())
		}
	}
	line("requests sent again", "%d, of which %d for a full queue", t.load.Retries.Load(), t.load.Full.Load())
	line("unconfirmed", "%d", result.Unconfirmed)
	line("  Kudu made to forget", "%d, of which %d are in their table twice", result.Forgotten, result.Doubled)
	line("  at other times", "%d", result.Unconfirmed-result.Forgotten)
	for _, kind := range slices.Sorted(maps.Keys(f.planned)) {
		requests, failures := f.planned[kind].Result()
		line("failed requests, "+kind, "%d of %d", len(failures), requests)
	}
	line("longest write in a transfer", "%s", spread(f.stalls))
	line("  a write just before it", "%s", spread(f.usual))
	line("first write after kill-primary", "%s", spread(f.resumes))
	line("Kafka read up after a fault", "%s", spread(f.catchUps))
	line("elections on busy cores", "%d in %s", f.busyElections, f.busy)
	if b := f.backlog; f.faults[backlog] > 0 {
		line("backlog", "%d MiB on disk, then %d MiB", b.piledUp>>20, b.resting>>20)
		line("  restart of all nodes", "%s", b.restart.Round(time.Millisecond))
		line("  drain", "%.0f MiB/s, %.2f of normal speed", b.drain/(1<<20), b.drain/b.normal)
	}
	usage("peak of a node", f.peak())
	for _, kind := range []string{kuduOutage, backlog, nodeDown} {
		if f.faults[kind] > 0 {
			usage("  during "+kind, f.peaks[kind])
		}
	}
	usage("  bound", t.Bound())
	for _, promise := range check.Promises {
		line(string(promise), "%d violations", result.Violations[promise])
	}
	return table.Flush()
}

func spread(times []time.Duration) string {
	if len(times) == 0 {
		return "not measured"
	}
	slices.Sort(times)
	at := func(percent int) time.Duration { return times[(len(times)-1)*percent/100].Round(time.Millisecond) }
	return fmt.Sprintf("median %s, 95th percentile %s, worst %s, of %d", at(50), at(95), at(100), len(times))
}
