package writing_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

const mixedBatch = `{"id": 1, "name": "a"}
{"id": 1, "name": "again"}
{"id": 2, "name": null}
{"id": 3, "name": "c", "age": 30}
{"id": 4, "name": "d", "age": "old"}
{"id": 5, "name": "e"}`

var (
	mixedErrors = []string{"1 already_present", "2 missing_column name", "4 invalid_value age"}
	mixedRows   = []string{person(1, "a", "NULL"), person(3, "c", "30"), person(5, "e", "NULL")}
)

func TestSyncModeAnswersWithEveryVerdict(t *testing.T) {
	s := shared(t).stream(patientSync)
	s.post("", mixedBatch).failed(3, mixedErrors...)
	s.holds(mixedRows...)
	reply := s.post("", people(10, 12))
	if reply.written(2); reply.Header.Get("Location") != "" {
		t.Errorf("a 200 has the Location %q", reply.Header.Get("Location"))
	}
}

func TestBackgroundModeHasEveryVerdictInTheReceipt(t *testing.T) {
	s := shared(t).stream(`"flush": {"mode": "AUTO_FLUSH_BACKGROUND", "interval": "50ms"}`)
	reply := s.post("", mixedBatch)
	reply.is(http.StatusMultiStatus)
	s.call(http.MethodGet, reply.Header.Get("Location")+"?"+untilFinal, "").counts(http.StatusOK, verdict.Counts{Written: 3, Failed: 3}, mixedErrors...)
	s.holds(mixedRows...)
	s.write(people(10, 12)).written(2)
}

func TestManualModeWritesOnlyWhenAsked(t *testing.T) {
	s := shared(t).stream(manual)
	batch := s.post("", mixedBatch).counts(http.StatusMultiStatus, verdict.Counts{Queued: 4, Failed: 2}, mixedErrors[1:]...).Batch
	s.post("wait=100ms", people(10, 12)).queued(2)
	s.holds()

	flushed := parse[api.Flushed](s.flush(), http.StatusMultiStatus)
	if flushed.Written != 5 || flushed.Failed != 1 || flushed.Queued != 0 ||
		!slices.Equal(verdicts(flushed.Errors), mixedErrors[:1]) || flushed.Errors[0].Batch != batch {
		t.Errorf("the flush answered %+v", flushed)
	}
	s.receipt(batch).counts(http.StatusOK, verdict.Counts{Written: 3, Failed: 3}, mixedErrors...)
	if idle := parse[api.Flushed](s.flush(), http.StatusOK); idle.Written != 0 {
		t.Errorf("a flush of nothing answered %+v", idle)
	}

	s.post("", people(12, 20)).queued(8)
	s.post("flush=true&"+untilFinal, people(20, 21)).written(1)
	s.holds(append(peopleRows(10, 21), mixedRows...)...)
}

func TestBatchSizeCountsRowsAcrossRequests(t *testing.T) {
	for _, mode := range []string{"MANUAL_FLUSH", "AUTO_FLUSH_BACKGROUND"} {
		t.Run(mode, func(t *testing.T) {
			s := shared(t).stream(singleNode + `, "flush": {"mode": "` + mode + `", "batch_size": 5, "interval": "1h"}`)
			first := s.post("", people(0, 3)).queued(3).Batch
			s.holds()
			second := parse[api.Receipt](s.post("", people(3, 7)), http.StatusAccepted).Batch
			s.receipt(first).written(3)
			s.call(http.MethodGet, s.path+"/batches/"+second, "").counts(http.StatusOK, verdict.Counts{Written: 2, Queued: 2})
			s.holds(peopleRows(0, 5)...)
			s.write(people(7, 10)).written(3)
			s.await(func(status api.StreamStatus) bool { return status.Flushes == 2 && status.Totals.Written == 10 })
		})
	}
}

func TestNoCapDropsAnError(t *testing.T) {
	const failures = 1500
	s := shared(t).streamOn(kudu.TableSpec{
		Name: kudutest.TableName(t), Columns: []kudu.Column{idColumn, nameColumn, ageColumn},
		Hash: []kudu.HashRule{{Columns: []string{"id"}, Buckets: 3}},
	}, "")
	s.write(people(0, failures)).written(failures)
	var present, invalid []string
	for index := range failures {
		present = append(present, fmt.Sprintf("%d already_present", index))
		invalid = append(invalid, fmt.Sprintf("%d invalid_value id", index))
	}
	s.write(people(0, failures+10)).failed(10, present...)
	s.write(strings.Repeat(`{"id": 1.5, "name": "x"}`, failures)).failed(0, invalid...)
	s.holds(peopleRows(0, failures+10)...)
	if letters := s.letters("limit=1000"); len(letters) != 2*failures {
		t.Errorf("%d dead letters, want %d", len(letters), 2*failures)
	}
}

func TestAllResultsListEveryRecord(t *testing.T) {
	s := shared(t).stream("")
	receipt := s.post("results=all&"+untilFinal, mixedBatch).failed(3, mixedErrors...)
	var want []verdict.Result
	for index, status := range []string{"written", "failed", "failed", "written", "failed", "written"} {
		want = append(want, verdict.Result{Index: index, Status: status})
	}
	later := parse[api.Receipt](s.call(http.MethodGet, s.path+"/batches/"+receipt.Batch+"?results=all", ""), http.StatusOK)
	if !slices.Equal(receipt.Results, want) || !slices.Equal(later.Results, want) {
		t.Errorf("the results are %+v, and later %+v", receipt.Results, later.Results)
	}
	if plain := parse[api.Receipt](s.receipt(receipt.Batch), http.StatusOK); plain.Results != nil {
		t.Errorf("results came unasked: %+v", plain.Results)
	}
	s.receipt("b-unknown").refused(http.StatusNotFound, "never accepted")
}

func TestAPausedStreamQueuesAndResumes(t *testing.T) {
	s := shared(t).stream(`"flush": {"max_wait": "50ms"}`)
	s.call(http.MethodPost, s.path+"/pause", "").is(http.StatusOK)
	batch := s.post("", people(0, 9)).queued(9).Batch
	s.flush().refused(http.StatusConflict, "resume it")
	if status := s.status(); !status.Paused || status.Totals.Queued != 9 || status.QueuedBytes == 0 || status.OldestSeconds <= 0 {
		t.Errorf("the status is %+v", status)
	}
	s.holds()
	s.call(http.MethodPost, s.path+"/resume", "").is(http.StatusOK)
	s.receipt(batch).written(9)
	s.holds(peopleRows(0, 9)...)
}

func TestOnErrorPauseStopsAtTheFirstRejectedRow(t *testing.T) {
	s := shared(t).stream(singleNode + `, "on_error": "pause", "flush": {"mode": "AUTO_FLUSH_BACKGROUND", "batch_size": 1}`)
	s.post("", people(0, 2)+people(1, 4))
	s.await(func(status api.StreamStatus) bool { return status.Stall != "" && status.Totals.Failed == 1 })
	s.holds(peopleRows(0, 2)...)
	s.call(http.MethodPost, s.path+"/resume", "").is(http.StatusOK)
	s.settle()
	s.holds(peopleRows(0, 4)...)
}
