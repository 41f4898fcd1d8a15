package writing_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

const upserts = `"operation": "upsert", ` + patientSync

// superseded is replay, where some letters must be left as they are.
func (s target) superseded(query string, count int, others verdict.Counts) {
	s.t.Helper()
	if got := s.replay(query, "", others); got.Superseded != count {
		s.t.Fatalf("the replay answered %+v, want %d superseded", got, count)
	}
}

func TestAReplayUndoesNoLaterWrite(t *testing.T) {
	s := private(t).stream(upserts)
	var broken string
	for id := range 4 {
		broken += fmt.Sprintf(`{"id": %d, "name": "old", "extra": 1}`+"\n", id)
	}
	s.write(broken).is(http.StatusMultiStatus)
	s.write(`{"id": 0, "name": "new"} {"id": 1, "name": "new"}`).written(2)
	s.post(untilFinal+"&operation=delete", `{"id": 1}`).written(1)
	s.post(untilFinal+"&operation=delete_ignore", `{"id": 2}`).written(1)
	s.restart()
	s.put(`"unknown_fields": "ignore", ` + upserts).is(http.StatusOK)

	s.superseded("", 3, verdict.Counts{Written: 1})
	s.holds(person(0, "new", "NULL"), person(3, "old", "NULL"))
	s.hasLetters("", "0 unknown_field extra", "1 unknown_field extra", "2 unknown_field extra")
	s.superseded("overwrite=true", 0, verdict.Counts{Written: 3})
	s.holds(person(0, "old", "NULL"), person(1, "old", "NULL"), person(2, "old", "NULL"), person(3, "old", "NULL"))
}

func TestAReplayedInsertRevivesNoDeletedRow(t *testing.T) {
	s := shared(t).stream(patientSync)
	s.write(people(0, 2)).written(2)
	s.write(people(0, 2)).failed(0, "0 already_present", "1 already_present")
	s.post(untilFinal+"&operation=delete", `{"id": 0}`).written(1)
	s.superseded("", 1, verdict.Counts{Failed: 1})
	s.holds(peopleRows(1, 2)...)
}

func TestAReplayDoesNotPutAnEarlierEventBack(t *testing.T) {
	s := shared(t).stream(`"enforce_order": {"group": "${id}", "order": "age", "initial": 1}, ` + upserts)
	shipped := `{"id": 7, "age": 1, "name": "shipped"}`
	s.write(shipped + `{"id": 7, "age": 2, "name": "delivered"}`).written(2)
	s.write(shipped).counts(http.StatusMultiStatus, verdict.Counts{Skipped: 1}, "0 skipped")
	s.superseded("", 1, verdict.Counts{})
	s.holds(person(7, "delivered", "2"))
}

func TestWhereAKeyIsSpreadOnlyAnInsertReplaysUnasked(t *testing.T) {
	node, spread := shared(t), `"routing": {"strategy": "round_robin"}, `
	inserted, upserted := node.stream(spread+patientSync), node.stream(spread+upserts)
	for s, settings := range map[*target]string{&inserted: patientSync, &upserted: upserts} {
		s.write(`{"id": 1, "name": "p1", "extra": 1}`).is(http.StatusMultiStatus)
		s.put(`"unknown_fields": "ignore", ` + spread + settings).is(http.StatusOK)
	}
	inserted.superseded("", 0, verdict.Counts{Written: 1})
	upserted.superseded("", 1, verdict.Counts{})
}

func TestOverlappingReplaysWriteALetterOnce(t *testing.T) {
	const each = 700
	numbered := `"sequence": {"column": "n"}, ` + patientSync
	s := shared(t).stream(numbered, kudu.Column{Name: "n", Type: kudu.Int64, Key: true}, nameColumn)
	for _, batch := range []string{"a", "b"} {
		s.write(strings.Repeat(`{"name": "x", "extra": 1}`, each), keyHeader, batch).is(http.StatusMultiStatus)
	}
	s.put(`"unknown_fields": "ignore", ` + numbered).is(http.StatusOK)
	s.settle()
	var replays sync.WaitGroup
	answers := make([]answer, 3)
	for i, query := range []string{"", "batch=a", "batch=b"} {
		replays.Go(func() { answers[i] = s.call(http.MethodPost, s.path+"/dead-letters/replay?"+query, "") })
	}
	replays.Wait()
	replayed := 0
	for _, reply := range answers {
		replayed += parse[api.Replayed](reply, http.StatusOK).Replayed
	}
	s.hasLetters("")
	table, err := s.admin.OpenTable(t.Context(), s.name)
	must(t, err)
	if rows, err := table.Count(t.Context()); rows != 2*each || replayed != 2*each || err != nil {
		t.Errorf("%d letters were replayed as %d rows, want %d; %v", replayed, rows, 2*each, err)
	}
}

func TestALetterThatFailsAgainShowsItsNewReason(t *testing.T) {
	s := shared(t).stream(patientSync)
	long := strings.Repeat("x", 150<<10) // three parts
	s.write(`{"id": 1, "name": "a", "extra": "soon"} {"id": 2, "name": "b", "extra": "`+long+`"}`).failed(0, "0 unknown_field extra", "1 unknown_field extra")
	before := s.letters("")
	s.alter(kudu.AddColumn(kudu.Column{Name: "extra", Type: kudu.Date, Nullable: true}))
	s.awaitValid(`{"id": 0, "name": "", "extra": "2026-01-01"}`)
	s.replay("", "", verdict.Counts{Failed: 2})
	s.hasLetters("code=invalid_value", "0 invalid_value extra", "1 invalid_value extra")
	for i, letter := range s.letters("") {
		if letter.ID != before[i].ID || string(letter.Record) != string(before[i].Record) || !strings.Contains(letter.Message, "date") {
			t.Errorf("letter %s is now %s, with %.200q and %d bytes", before[i].ID, letter.ID, letter.Message, len(letter.Record))
		}
	}
}
