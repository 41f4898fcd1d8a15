package check

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kudugateway/kudu-gateway/faults/internal/workload"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

// judgeRecords goes through the ledger, once the rows and letters are read.
func (a *audit) judgeRecords() {
	var totals verdict.Counts
	for producer, batches := range a.Batches {
		for number, batch := range batches {
			counts, codes := verdict.Counts{Received: a.BatchSize}, map[int]string{}
			for index := range a.BatchSize {
				r, _ := a.Find(a.ID(producer, number, index))
				a.judgeRecord(r)
				switch l, dead := a.letters[r.ID]; {
				case !dead:
					counts.Written++
					continue
				case l.code == verdict.CodeUnconfirmed:
					counts.Unconfirmed++
				default:
					counts.Failed++
				}
				codes[index] = a.letters[r.ID].code
			}
			a.judgeReceipts(batch.Receipts, counts, codes)
			totals.Add(counts)
		}
	}
	if a.Totals != totals {
		a.result.violate(TrueVerdicts, "stream %s counts %+v, and its tables hold %+v", a.Name, a.Totals, totals)
	}
	a.result.Records += totals.Received
	a.result.Unconfirmed += totals.Unconfirmed
	for key, numbers := range a.numbers {
		slices.Sort(numbers)
		if last := numbers[len(numbers)-1]; numbers[0] != 1 || last != int64(len(numbers)) || len(slices.Compact(numbers)) != len(numbers) {
			a.result.violate(InOrder, "stream %s, key %d: %d records have the numbers %d to %d, with a gap or a repeat", a.Name, key, len(numbers), numbers[0], last)
		}
	}
}

func (a *audit) judgeRecord(r workload.Record) {
	copies := a.copies[r.ID]
	l, dead := a.letters[r.ID]
	unconfirmed := l.code == verdict.CodeUnconfirmed
	switch {
	case r.Replaced && copies > 0:
		a.violate(InOrder, r, "has overwritten a later upsert")
	case r.Code != "" && copies > 0:
		a.violate(TrueVerdicts, r, "is in its table, and should have failed with %s", r.Code)
	case r.Code != "" && !dead:
		a.violate(NothingLost, r, "should have failed with %s, and has no dead letter", r.Code)
	case r.Code == "" && !r.Replaced && copies == 0 && (!dead || unconfirmed):
		a.violate(NothingLost, r, "is not in its table")
	case copies > 1 && !unconfirmed:
		a.violate(NothingTwice, r, "is in its table %d times", copies)
	case copies > 1:
		a.result.Doubled++
	}
	switch {
	case !dead:
	case !unconfirmed && l.code != r.Code:
		a.violate(TrueVerdicts, r, "failed with %s, and deserves %q", l.code, r.Code)
	case unconfirmed && a.wasForgetting(l.at):
		a.result.Forgotten++
	// A repeated key cannot be told from a row that met itself, whenever a flush may have been sent before.
	case unconfirmed && r.Code != verdict.CodeAlreadyPresent:
		a.violate(TrueVerdicts, r, "is unconfirmed at %s, when Kudu had forgotten nothing", l.at.Format("15:04:05.000"))
	}
	if l.numbered && copies == 0 {
		a.numbers[r.Key] = append(a.numbers[r.Key], l.number)
	}
}

// judgeReceipts wants the last receipt to match the tables, and no earlier one to contradict them.
func (a *audit) judgeReceipts(receipts []api.Receipt, want verdict.Counts, codes map[int]string) {
	for at, got := range receipts {
		listed, sound := map[int]string{}, true
		for _, failure := range got.Errors {
			listed[failure.Index] = failure.Code
			sound = sound && codes[failure.Index] == failure.Code
		}
		sound = sound && got.Received == want.Received && got.Written <= want.Written &&
			got.Received == got.Written+got.Failed+got.Unconfirmed+got.Queued+got.Waiting &&
			len(got.Errors) == got.Failed+got.Unconfirmed
		if final := at == len(receipts)-1; !sound || final && (got.Counts != want || !maps.Equal(listed, codes)) {
			a.result.violate(TrueVerdicts, "stream %s, batch %s: receipt %d of %d says %+v and %.200s, and the tables hold %+v and %.200s",
				a.Name, got.Batch, at+1, len(receipts), got.Counts, fmt.Sprint(listed), want, fmt.Sprint(codes))
		}
	}
}
