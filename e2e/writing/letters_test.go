package writing_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// letters returns every page of the dead letters that the query picks.
func (s target) letters(query string) (all []api.DeadLetter) {
	s.t.Helper()
	s.settle()
	for after, more := "", true; more; more = after != "" {
		page := parse[api.DeadLetters](s.call(http.MethodGet, s.path+"/dead-letters?after="+after+"&"+query, ""), http.StatusOK)
		all, after = append(all, page.DeadLetters...), page.Next
	}
	return all
}

// hasLetters checks dead letters in any order, each as "index code column".
func (s target) hasLetters(query string, want ...string) {
	s.t.Helper()
	var errors []api.RecordError
	for _, letter := range s.letters(query) {
		errors = append(errors, api.RecordError{Index: letter.Index, Reason: verdict.Reason{Code: letter.Code, Column: letter.Column}})
	}
	if got := slices.Sorted(slices.Values(verdicts(errors))); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		s.t.Fatalf("?%s lists %q, want %q", query, got, want)
	}
}

// replay checks a replay's counts. A row that a slow machine leaves queued counts as written.
func (s target) replay(query, body string, want verdict.Counts) api.Replayed {
	s.t.Helper()
	s.settle()
	got := parse[api.Replayed](s.call(http.MethodPost, s.path+"/dead-letters/replay?"+query, body), http.StatusOK)
	if got.Written+got.Queued != want.Written || got.Failed != want.Failed || got.Received != want.Written+want.Failed {
		s.t.Fatalf("the replay answered %.1000s, want %+v", fmt.Sprintf("%+v", got), want)
	}
	s.settle()
	return got
}

func (s target) purge(query string, want int) {
	s.t.Helper()
	if got := parse[api.Purged](s.call(http.MethodDelete, s.path+"/dead-letters?"+query, ""), http.StatusOK).Purged; got != want {
		s.t.Fatalf("?%s purged %d, want %d", query, got, want)
	}
}

// awaitValid waits until the gateway has seen the change to the table that makes a record valid.
func (s target) awaitValid(record string) {
	s.t.Helper()
	gatewaytest.Eventually(s.t, func() error {
		if reply := s.post("dry_run=true", record); reply.Status != http.StatusOK {
			return fmt.Errorf("%s", reply.Body)
		}
		return nil
	})
}

const patientSync = `"flush": {"max_wait": "2m"}`

func TestDeadLettersAreListedFilteredAndPurged(t *testing.T) {
	node := shared(t)
	s, other := node.stream(""), node.stream("")
	s.hasLetters("")
	other.write(mixedBatch).failed(3, mixedErrors...)
	s.write(mixedBatch, keyHeader, "one").failed(3, mixedErrors...)
	first := s.letters("")
	s.write(people(1, 2), keyHeader, "two").failed(0, "0 already_present")

	s.hasLetters("limit=1", append([]string{"0 already_present"}, mixedErrors...)...)
	s.hasLetters("code=already_present", "0 already_present", "1 already_present")
	s.hasLetters("code=already_present&batch=one", "1 already_present")
	latest := s.letters("batch=two")[0]
	s.hasLetters("since="+url.QueryEscape(latest.Time.Format(time.RFC3339Nano)), "0 already_present")
	s.hasLetters("until="+url.QueryEscape(latest.Time.Format(time.RFC3339Nano)), mixedErrors...)
	if got := s.letters("id=" + first[0].ID + "&id=" + latest.ID); len(got) != 2 {
		t.Errorf("two ids pick %+v", got)
	}
	if letter := s.letters("code=invalid_value")[0]; string(letter.Record) != `{"id":4,"name":"d","age":"old"}` || letter.Batch != "one" || !strings.Contains(letter.Message, "old") {
		t.Errorf("the letter is %+v with %s", letter, letter.Record)
	}

	// A filter that went astray must not purge everything.
	for _, query := range []string{"code=", "id=", "cod=x", "since=yesterday", "code=a&code=b"} {
		s.call(http.MethodDelete, s.path+"/dead-letters?"+query, "").is(http.StatusBadRequest)
	}
	s.call(http.MethodDelete, s.path+"/dead-letters", `{"code": "x"}`).refused(http.StatusBadRequest, "no body")
	s.begin("DELETE "+s.path+"/dead-letters", chunkedHeader, chunk(`{"code": "x"}`)+chunk("")).answer().refused(http.StatusBadRequest, "no body")
	s.purge("id="+latest.ID, 1)
	s.purge("code=invalid_value", 1)
	s.hasLetters("", mixedErrors[:2]...)

	s.call(http.MethodDelete, s.path, "").is(http.StatusNoContent)
	s.purge("", 2)
	s.call(http.MethodGet, s.path+"/dead-letters", "").refused(http.StatusNotFound, "no such stream")
	other.hasLetters("", mixedErrors...)
}

func TestAReplayWritesWhatHasBeenMended(t *testing.T) {
	s := shared(t).stream(`"records_path": "people", "columns": {"age": "born.ago"}, `+patientSync, idColumn, ageColumn)
	s.write(`{"people": [{"id": 1, "name": "p1", "born": {"ago": 5}}, {"id": "bad"}]}`, keyHeader, "json").failed(0, "0 unknown_field name", "1 invalid_value id")
	s.write("id,name\n2,p2\n", "Content-Type", csvType).failed(0, "0 unknown_field name")
	s.write(personFile(t, "null", 3, 4)).failed(0, "0 unknown_field name")
	before := s.letters("")
	if s.replay("", "", verdict.Counts{Failed: 4}); !slices.EqualFunc(s.letters(""), before, func(a, b api.DeadLetter) bool { return a.ID == b.ID }) {
		t.Fatal("records that are still invalid did not keep their dead letters")
	}

	s.alter(kudu.AddColumn(kudu.Column{Name: "name", Type: kudu.String, Nullable: true}))
	s.awaitValid(`{"people": [{"id": 0, "name": ""}]}`)
	s.replay("", `{"ids": []}`, verdict.Counts{})
	s.replay("batch=unknown", `{"ids": null, "batch": ""}`, verdict.Counts{})
	s.replay("limit=1", `{"code": "unknown_field"}`, verdict.Counts{Written: 1})
	got := s.replay("", "", verdict.Counts{Written: 2, Failed: 1})
	if got.Replayed != 2 || got.Errors[0].Batch != "json" || got.Errors[0].Index != 1 {
		t.Errorf("the replay answered %+v", got)
	}
	s.hasLetters("", "1 invalid_value id")
	s.holds(`(int64 id=1, int32 age=5, string name="p1")`, `(int64 id=2, int32 age=NULL, string name="p2")`, `(int64 id=3, int32 age=NULL, string name="p3")`)
}

func TestRowsThatKuduRejectedAreReplayedWithAnotherOperation(t *testing.T) {
	const count = 1200 // more than a replay takes at a time
	s := shared(t).stream(patientSync)
	s.write(strings.ReplaceAll(people(0, count), `"p`, `"old`)).written(count)
	s.write(`{"id": "bad"}`+people(0, count), keyHeader, "again").is(http.StatusMultiStatus)

	got := s.replay("", "", verdict.Counts{Failed: count + 1})
	var indexes []int
	for _, failure := range got.Errors {
		if indexes = append(indexes, failure.Index); failure.Batch != "again" || (failure.Code == verdict.CodeInvalidValue) != (failure.Index == 0) {
			t.Fatalf("the replay reports %+v", failure)
		}
	}
	if slices.Sort(indexes); len(slices.Compact(indexes)) != count+1 || len(s.letters("limit=1000")) != count+1 {
		t.Fatalf("a replay that failed again lost or doubled records")
	}
	s.replay("operation=upsert&code=already_present", "", verdict.Counts{Written: count})
	s.hasLetters("", "0 invalid_value id")
	s.holds(peopleRows(0, count)...)
}

func TestAReplayedChangeOfKeyDeletesTheOldRow(t *testing.T) {
	s := shared(t).stream(`"envelope": "debezium", ` + patientSync)
	var events string
	for id := range 8 {
		s.write(fmt.Sprintf(`{"op": "c", "after": {"id": %d, "name": "old"}}`, id)).written(1)
		events += fmt.Sprintf(`{"op": "u", "before": {"id": %d}, "after": {"id": %d, "name": "p%[2]d", "extra": 1}}`, id, id+8)
	}
	s.write(events).is(http.StatusMultiStatus)
	s.put(`"envelope": "debezium", "unknown_fields": "ignore", ` + patientSync).is(http.StatusOK)
	// The old key may belong to another partition, so nobody can say that it has not been written since.
	s.superseded("", 8, verdict.Counts{})
	s.replay("overwrite=true", "", verdict.Counts{Written: 8})
	s.holds(peopleRows(8, 16)...)
}
