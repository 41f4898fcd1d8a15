// Package check judges the five promises, by comparing the ledgers with what Kudu holds.
package check

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/faults/internal/rig"
	"github.com/kudugateway/kudu-gateway/faults/internal/workload"
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

// Promise is one of the five.
type Promise string

// The promises.
const (
	NothingLost  Promise = "nothing acknowledged is lost"
	NothingTwice Promise = "nothing is applied twice"
	InOrder      Promise = "order holds"
	TrueVerdicts Promise = "every record has its true verdict"
	Bounded      Promise = "memory and disk are bounded"
)

// Promises lists them.
var Promises = []Promise{NothingLost, NothingTwice, InOrder, TrueVerdicts, Bounded}

const maxExamples = 8

// Period is a span of time.
type Period struct{ From, To time.Time }

// Evidence is what a run leaves, besides the tables.
type Evidence struct {
	Ledgers []*workload.Ledger
	// Forgetting is when Kudu was made to forget. At no other time may a good record be unconfirmed.
	Forgetting  []Period
	Peak, Bound rig.Usage
}

// Result is the checker's finding.
type Result struct {
	Records, Rows, Letters int
	Unconfirmed            int
	Forgotten              int // of those, while Kudu was made to forget
	Doubled                int // rows that are in their table twice, and were reported unconfirmed
	Violations             map[Promise]int
	Examples               []string
}

func (r *Result) violate(promise Promise, format string, arguments ...any) {
	if r.Violations[promise]++; r.Violations[promise] <= maxExamples {
		r.Examples = append(r.Examples, fmt.Sprintf("%s: ", promise)+fmt.Sprintf(format, arguments...))
	}
}

// Run reads every table and the dead letters. An error means that it could not judge.
func Run(ctx context.Context, cluster *rig.Rig, evidence Evidence) (*Result, error) {
	result := &Result{Violations: map[Promise]int{}}
	for _, ledger := range evidence.Ledgers {
		a := newAudit(result, ledger, evidence.Forgetting)
		if err := a.readLetters(ctx, cluster.Direct); err != nil {
			return nil, fmt.Errorf("reading the dead letters of %s: %w", ledger.Name, err)
		}
		for _, table := range ledger.Tables() {
			if err := a.readRows(ctx, cluster, table); err != nil {
				return nil, fmt.Errorf("reading the table %s: %w", table, err)
			}
		}
		a.judgeRecords()
	}
	peak, bound := evidence.Peak, evidence.Bound
	if peak.Memory > bound.Memory {
		result.violate(Bounded, "a node took %d MiB of memory, and may take %s", peak.Memory>>20, stream.Size(bound.Memory))
	}
	if peak.Disk > bound.Disk {
		result.violate(Bounded, "a node took %d MiB of disk, and may take %s", peak.Disk>>20, stream.Size(bound.Disk))
	}
	return result, nil
}

// audit is the check of one stream.
type audit struct {
	*workload.Ledger
	result     *Result
	forgetting []Period
	copies     map[int64]int // in the table, by record id
	letters    map[int64]letter
	numbers    map[int64][]int64 // the sequence numbers seen, by key
}

func newAudit(result *Result, ledger *workload.Ledger, forgetting []Period) *audit {
	return &audit{
		Ledger: ledger, result: result, forgetting: forgetting,
		copies: make(map[int64]int, ledger.Records()), letters: map[int64]letter{}, numbers: map[int64][]int64{},
	}
}

func (a *audit) violate(promise Promise, r workload.Record, format string, arguments ...any) {
	sent := a.Batches[r.Producer][r.Batch].Sent.Format("15:04:05.000")
	a.result.violate(promise, "stream %s, batch %s of %s, record %d %s",
		a.Name, workload.BatchKey(r.Producer, r.Batch), sent, r.Index, fmt.Sprintf(format, arguments...))
}

func (a *audit) wasForgetting(at time.Time) bool {
	return slices.ContainsFunc(a.forgetting, func(p Period) bool { return at.After(p.From) && at.Before(p.To) })
}
