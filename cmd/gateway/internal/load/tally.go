package load

import (
	"cmp"
	"slices"

	"github.com/kudugateway/kudu-gateway/codecs"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

// Failure is a record that did not reach the table.
type Failure struct {
	Record int64 `json:"record"`         // from 1, in the file
	Line   int   `json:"line,omitempty"` // Avro has none
	verdict.Reason
}

// Tally sums verdicts. It counts every failure, and lists the first in the file.
type Tally struct {
	verdict.Counts
	Codes    map[string]int `json:"codes,omitempty"`
	Failures []Failure      `json:"failures,omitempty"`

	limit int // of Failures; 0: none
}

func tallyOf(counts verdict.Counts, failures []api.RecordError, chunk *codecs.Chunk, limit int) Tally {
	tally := Tally{Counts: counts, Codes: map[string]int{}, limit: limit}
	for _, failure := range failures {
		tally.Codes[failure.Code]++
		tally.Failures = append(tally.Failures, Failure{
			Record: chunk.FirstRecord + int64(failure.Index) + 1, Line: chunk.Line(failure.Index),
			Reason: failure.Reason,
		})
	}
	tally.trim()
	return tally
}

func (t *Tally) add(other Tally) {
	t.Add(other.Counts)
	if t.Codes == nil {
		t.Codes = map[string]int{}
	}
	for code, count := range other.Codes {
		t.Codes[code] += count
	}
	if len(other.Failures) > 0 {
		t.Failures = append(t.Failures, other.Failures...)
		t.trim()
	}
}

func (t *Tally) trim() {
	slices.SortStableFunc(t.Failures, func(a, b Failure) int { return cmp.Compare(a.Record, b.Record) })
	if t.limit > 0 && len(t.Failures) > t.limit {
		t.Failures = slices.Clone(t.Failures[:t.limit])
	}
}
