package writing_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

func (s target) onLetters(method, rest, body string) answer {
	return s.call(method, s.path+"/dead-letters"+rest, body)
}

func TestDeadLettersAreCountedAndPurgedByCause(t *testing.T) {
	s := shared(t).stream(patientSync)
	for _, records := range []string{`{"id": 1, "name": "old", "age": "x"} {"id": 2, "name": "old", "age": "y"}`, `{"id": "z"}`, `{"id": 3, "name": "old"} {"id": 3, "name": "old"}`} {
		s.write(records).is(http.StatusMultiStatus)
	}
	causes := func(want ...string) {
		t.Helper()
		var got []string
		for _, cause := range parse[api.Causes](s.onLetters(http.MethodGet, "/causes", ""), http.StatusOK).Causes {
			got = append(got, fmt.Sprint(cause.Count, " ", cause.Code, " ", cause.Column))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("the causes are %q, want %q", got, want)
		}
	}
	all := []string{"1 already_present ", "1 invalid_value id", "2 invalid_value age"}
	causes(all...)
	if newest := s.letters("order=newest"); len(newest) != 4 || newest[0].Code != verdict.CodeAlreadyPresent {
		t.Errorf("newest first: %+v", newest)
	}
	s.purge("code=invalid_value&column=age&dry_run=true", 2)
	causes(all...)
	s.purge("code=invalid_value&column=age", 2)
	s.purge("column=", 1)
	causes("1 invalid_value id")
}

func TestADryRunSaysWhatAReplayWouldDo(t *testing.T) {
	node := shared(t)
	for _, remedy := range []string{"ignore", "add_columns"} {
		s := node.stream(upserts)
		s.write(`{"id": 0, "name": "old", "extra": 1} {"id": 1, "name": "old", "extra": 1} {"id": 2, "name": "old", "extra": 1} {"id": 3, "name": "old", "age": "x"}`).is(http.StatusMultiStatus)
		s.write(`{"id": 0, "name": "new"}`).written(1)
		s.put(`"unknown_fields": "` + remedy + `", ` + upserts).is(http.StatusOK)
		for query, want := range map[string][3]int{"": {2, 1, 1}, "&overwrite=true": {3, 0, 1}} {
			got := parse[api.Replayed](s.onLetters(http.MethodPost, "/replay?dry_run=true"+query, ""), http.StatusOK)
			if [3]int{got.Queued, got.Superseded, got.Failed} != want || !got.DryRun || got.Replayed != got.Queued {
				t.Errorf("%s%s: got %+v, want %v queued, superseded and failed", remedy, query, got, want)
			}
		}
		s.holds(person(0, "new", "NULL"))
		s.superseded("", 1, verdict.Counts{Written: 2, Failed: 1})
	}
}

func TestACorrectedLetterIsWrittenOnce(t *testing.T) {
	s := shared(t).stream(upserts)
	s.write(`{"id": 1, "name": "old", "age": "x"}`).is(http.StatusMultiStatus)
	corrected := func(record string) string {
		return fmt.Sprintf(`{"ids": [%q], "record": %s}`, s.letters("")[0].ID, record)
	}
	for _, body := range []string{corrected(`[{"id": 1}, {"id": 2}]`), corrected(`null`), `{"record": {"id": 1}}`} {
		s.onLetters(http.MethodPost, "/replay", body).refused(http.StatusBadRequest, "one JSON object")
	}
	s.replay("", corrected(`{"id": 1, "name": "old", "extra": 1}`), verdict.Counts{Failed: 1})
	s.hasLetters("", "0 invalid_value age")

	// Nothing is known of the writes of another key.
	if got := s.replay("", corrected(`{"id": 2, "name": "old", "age": 5}`), verdict.Counts{}); got.Superseded != 1 {
		t.Errorf("a correction of the key: %+v", got)
	}
	body := corrected(`{"id": 1, "name": "p", "age": 5}`)
	s.replay("", body, verdict.Counts{Written: 1})
	s.replay("", body, verdict.Counts{})
	s.holds(person(1, "p", "5"))
	s.hasLetters("")
}
