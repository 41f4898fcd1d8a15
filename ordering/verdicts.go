package ordering

import (
	"slices"

	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// state is where a record is. Records change state only through move, which
// keeps a receipt's counts adding up.
type state int

const (
	received state = iota // just arrived
	waiting
	queued
	written
	failed
	skipped
	unconfirmed
)

var stateNames = [...]string{
	waiting: verdict.StatusWaiting, queued: verdict.StatusQueued, written: verdict.StatusWritten,
	failed: verdict.StatusFailed, skipped: verdict.StatusSkipped, unconfirmed: verdict.StatusUnconfirmed,
}

// shift moves records in a batch's counts and in the stream's. A verdict is never left.
func shift(own, all *verdict.Counts, from, to state, records int) {
	switch from {
	case received:
		own.Received, all.Received = own.Received+records, all.Received+records
	case waiting:
		own.Waiting, all.Waiting = own.Waiting-records, all.Waiting-records
	default:
		own.Queued, all.Queued = own.Queued-records, all.Queued-records
	}
	switch to {
	case waiting:
		own.Waiting, all.Waiting = own.Waiting+records, all.Waiting+records
	case queued:
		own.Queued, all.Queued = own.Queued+records, all.Queued+records
	case written:
		own.Written, all.Written = own.Written+records, all.Written+records
	case failed:
		own.Failed, all.Failed = own.Failed+records, all.Failed+records
	case skipped:
		own.Skipped, all.Skipped = own.Skipped+records, all.Skipped+records
	default:
		own.Unconfirmed, all.Unconfirmed = own.Unconfirmed+records, all.Unconfirmed+records
	}
}

// batchRows is a number of rows of one batch.
type batchRows struct {
	batch     *batch
	count     int
	uncounted int // how many of count no receipt shows
}

func (run *batchRows) include(record *journal.Record) {
	run.count++
	if record.Is(journal.Uncounted) {
		run.uncounted++
	}
}

func (run *batchRows) exclude(record *journal.Record) {
	run.count--
	if record.Is(journal.Uncounted) {
		run.uncounted--
	}
}

// rows is a run of packed records of one batch, each with a row of one table
// version. Without records, it may have no batch either.
type rows struct {
	batchRows
	table   *journal.Table
	records []byte
}

// recount moves a batch's counts, but not its results.
func (s *Stream) recount(run *batchRows, from, to state) {
	if shift(&run.batch.Counts, &s.totals, from, to, run.count-run.uncounted); run.uncounted == 0 {
		return
	}
	if from == received {
		run.batch.Uncounted += run.uncounted
	}
	if to >= written {
		run.batch.Uncounted -= run.uncounted
	}
}

func (s *Stream) move(r *rows, from, to state) {
	s.recount(&r.batchRows, from, to)
	if r.batch.detailed {
		journal.Each(r.records, func(record *journal.Record, _ []byte) { r.batch.setStatus(record, to) })
	}
}

func (s *Stream) moveRecord(b *batch, record *journal.Record, from, to state) {
	one := batchRows{batch: b}
	one.include(record)
	s.recount(&one, from, to)
	b.setStatus(record, to)
}

// reject makes dead letters of rows that will not be queued.
func (s *Stream) reject(r *rows, from, to state, code, message string) {
	if r.count == 0 {
		return
	}
	s.move(r, from, to)
	journal.Each(r.records, func(record *journal.Record, _ []byte) {
		fault := journal.Fault{Reason: verdict.Reason{Code: code, Message: message}, Source: record.Payload}
		id := s.failToLetter(r.batch, record, 0, journal.Letter{Fault: fault, Table: r.table})
		s.noteUnqueued(id, r.table, record.Payload, s.isLate(record))
	})
	s.batches.review(r.batch, s.now.clock)
}

func (s *Stream) markOvertook(r *rows) {
	if r.count == 0 {
		return
	}
	r.batch.Counts.Overtook += r.count - r.uncounted
	s.totals.Overtook += r.count - r.uncounted
	journal.Each(r.records, func(record *journal.Record, _ []byte) {
		if result := r.batch.result(record); result != nil {
			result.Overtook = true
		}
	})
}

func (b *batch) listResults(records []byte) int {
	journal.Each(records, func(record *journal.Record, _ []byte) {
		if !record.Is(journal.Uncounted) {
			b.Results = append(b.Results, verdict.Result{Index: record.Index})
		}
	})
	return len(b.Results)
}

// result returns nil unless the batch keeps one for the record.
func (b *batch) result(record *journal.Record) *verdict.Result {
	if !b.detailed || record.Is(journal.Uncounted) {
		return nil
	}
	at, found := slices.BinarySearchFunc(b.Results, record.Index, func(result verdict.Result, index int) int {
		return result.Index - index
	})
	if !found {
		return nil
	}
	return &b.Results[at]
}

func (b *batch) setStatus(record *journal.Record, to state) {
	if result := b.result(record); result != nil {
		result.Status = stateNames[to]
	}
}
