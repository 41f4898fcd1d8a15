package writing_test

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/linkedin/goavro/v2"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// many makes a stream whose tables are its name, an underscore and the template, and makes the given tables.
func (s site) many(template, settings string, tables ...string) target {
	s.t.Helper()
	name := kudutest.TableName(s.t)
	made := target{s, name, "/v1/streams/" + name}
	for _, table := range tables {
		made.make(table)
	}
	made.putMany(template, settings).is(http.StatusCreated)
	return made
}

func (s target) putMany(template, settings string) answer {
	return s.call(http.MethodPut, s.path, "{"+strings.TrimSuffix(`"table": "`+s.name+"_"+template+`",`+settings, ",")+"}")
}

// table is one of the stream's tables, for holds and alter.
func (s target) table(value string) target { return target{s.site, s.name + "_" + value, s.path} }

func (s target) make(value string) {
	s.t.Helper()
	must(s.t, s.admin.CreateTable(s.t.Context(), kudu.TableSpec{Name: s.table(value).name, Columns: []kudu.Column{idColumn, nameColumn, ageColumn}}))
}

func (s target) tablesOf(errors []api.RecordError) (values []string) {
	for _, e := range errors {
		values = append(values, strings.TrimPrefix(e.Table, s.name+"_"))
	}
	return values
}

func TestEveryFormatIsSharedOutUnderOneReceiptWithTheRequestsIndexes(t *testing.T) {
	var avro bytes.Buffer
	writer, err := goavro.NewOCFWriter(goavro.OCFConfig{W: &avro, Schema: `{"type": "record", "name": "r", "fields": [
		{"name": "id", "type": "string"}, {"name": "name", "type": "string"}, {"name": "kind", "type": "string"}]}`})
	must(t, err)
	lines, cells := "", "id;name;Kind\n"
	for _, record := range [][3]string{{"1", "p1", "a"}, {"x", "bad", "b"}, {"1", "p1", "b"}, {"2", "p2", "absent"}, {"1", "again", "a"}, {"3", "p3", ""}, {"2", "p2", "a"}} {
		lines += fmt.Sprintf(`{"id": %q, "name": %q, "kind": %q}`+"\n", record[0], record[1], record[2])
		cells += strings.Join(record[:], ";") + "\n"
		must(t, writer.Append([]map[string]any{{"id": record[0], "name": record[1], "kind": record[2]}}))
	}
	for contentType, body := range map[string]string{"application/json": lines, csvType: cells, avroType: avro.String()} {
		t.Run(strings.ReplaceAll(contentType, "/", "_"), func(t *testing.T) {
			s := shared(t).many("${kind}", "", "a", "b")
			want := []string{"1 invalid_value id", "3 no_table", "4 already_present", "5 no_table kind"}
			s.post("dry_run=true", body, "Content-Type", contentType).counts(http.StatusMultiStatus, verdict.Counts{Queued: 4, Failed: 3}, want[0], want[1], want[3])
			if tables := s.status().Tables; len(tables) > 0 {
				t.Fatalf("a dry run took on %+v", tables)
			}
			for range 2 {
				receipt := s.post(untilFinal+"&results=all", body, "Content-Type", contentType, "Idempotency-Key", "k").failed(3, want...)
				if tables := s.tablesOf(receipt.Errors); !slices.Equal(tables, []string{"b", "", "a", ""}) || len(receipt.Results) != 7 || receipt.Results[6].Status != "written" {
					t.Fatalf("got the tables %q in %+v", tables, receipt)
				}
			}
			s.receipt("k").counts(http.StatusOK, verdict.Counts{Written: 3, Failed: 4}, want...)
			s.write(`{"id": 9, "name": "n", "kind": "a"}`, "Idempotency-Key", "k").refused(http.StatusUnprocessableEntity, "key")
			s.table("a").holds(peopleRows(1, 3)...)
			s.table("b").holds(peopleRows(1, 2)...)
			status := s.status()
			if status.Totals.Received != 7 || len(status.Tables) != 2 || status.Tables[0].Table != s.name+"_a" || status.Tables[0].Totals.Written != 2 {
				t.Fatalf("got %+v", status)
			}
		})
	}
}

func TestARecordPicksOnlyTablesThatTheStreamAllows(t *testing.T) {
	s := shared(t).many("${kind}", `"tables": {"create": true, "key": ["id"], "max": 2}`)
	var body string
	for _, kind := range []string{"a", `b\n`, strings.Repeat("x", 300), "b", "c", "a"} {
		body += fmt.Sprintf(`{"id": %d, "kind": "%s"}`, len(body), kind)
	}
	receipt := s.write(body).failed(3, "1 no_table", "2 no_table", "4 no_table")
	if message := receipt.Errors[2].Message; !strings.Contains(message, "tables.max") {
		t.Errorf("got %q", message)
	}
	if _, err := s.admin.OpenTable(t.Context(), s.table("c").name); err == nil {
		t.Error("a table was made past tables.max")
	}
	s.call(http.MethodPost, s.path+"%2F"+s.name+"_a/records", `{"id": 1}`).refused(http.StatusBadRequest, "cannot name a stream")
	for _, listed := range parse[api.Streams](s.call(http.MethodGet, "/v1/streams", ""), http.StatusOK).Streams {
		if strings.Contains(listed.Name, "/") {
			t.Errorf("%s is listed", listed.Name)
		}
	}
	s.putMany("${other}", "").refused(http.StatusConflict, "fixed")

	letters := target{s.site, s.name, s.path + "_letters"}
	s.call(http.MethodPut, letters.path, `{"table": "gateway_${kind}", "unknown_fields": "ignore"}`).is(http.StatusCreated)
	if message := letters.write(`{"kind": "dead_letters"}`).failed(0, "0 no_table").Errors[0].Message; !strings.Contains(message, "holds the dead letters") {
		t.Errorf("got %q", message)
	}
}

func TestARetryLeavesARecordWithoutATableAsItsFirstAttemptDid(t *testing.T) {
	s := shared(t).many("${kind}", `"where": "record.id != 3"`, "a")
	const body = `{"id": 1, "name": "p1", "kind": "a"} {"id": 2, "name": "p2", "kind": "late"} {"id": 3, "name": "p3", "kind": "late"}`
	want := verdict.Counts{Written: 1, Failed: 1, Skipped: 1}
	s.write(body, "Idempotency-Key", "k").counts(http.StatusMultiStatus, want, "1 no_table")
	s.make("late")
	s.write(body, "Idempotency-Key", "k").counts(http.StatusMultiStatus, want, "1 no_table")
	s.table("late").holds()

	if replayed := parse[api.Replayed](s.call(http.MethodPost, s.path+"/dead-letters/replay", ""), http.StatusOK); replayed.Written != 1 {
		t.Fatalf("got %+v", replayed)
	}
	s.table("late").holds(peopleRows(2, 3)...)
	if left := parse[api.DeadLetters](s.call(http.MethodGet, s.path+"/dead-letters", ""), http.StatusOK).DeadLetters; len(left) > 0 {
		t.Fatalf("got %+v", left)
	}
}

func TestARetryDoesNotFailWhatATableTookBeforeItCeasedToFit(t *testing.T) {
	s := shared(t).many("${kind}", `"set": {"age": 7}`, "a", "b")
	const body = `{"id": 1, "name": "p1", "kind": "a"} {"id": 1, "name": "p1", "kind": "b"}`
	batch := s.write(body).written(2).Batch
	s.table("a").alter(kudu.DropColumn("age"))
	s.await(func(status api.StreamStatus) bool { return strings.Contains(status.Tables[0].Stall, "no longer fits") })
	s.write(body, "Idempotency-Key", batch).written(2)
	s.write(strings.ReplaceAll(body, "1", "2")).failed(1, "0 no_table")
}

func TestAReplayIntoOneOfManyTablesUndoesNoLaterWrite(t *testing.T) {
	s := shared(t).many("${kind}", `"operation": "upsert"`, "a", "b")
	s.write(`{"id": 1, "name": "old", "extra": 1, "kind": "a"} {"id": 1, "name": "old", "extra": 1, "kind": "b"} {"id": 1, "name": "old", "kind": "late"}`).
		failed(0, "0 unknown_field extra", "1 unknown_field extra", "2 no_table")
	s.make("late")
	s.write(`{"id": 1, "name": "new", "kind": "a"} {"id": 1, "name": "new", "kind": "late"}`).written(2)
	s.putMany("${kind}", `"operation": "upsert", "unknown_fields": "ignore"`).is(http.StatusOK)
	if replayed := parse[api.Replayed](s.call(http.MethodPost, s.path+"/dead-letters/replay", ""), http.StatusOK); replayed.Written != 1 || replayed.Superseded != 2 {
		t.Fatalf("got %+v", replayed)
	}
	for table, name := range map[string]string{"a": "new", "b": "old", "late": "new"} {
		s.table(table).holds(person(1, name, "NULL"))
	}
	if left := parse[api.DeadLetters](s.call(http.MethodGet, s.path+"/dead-letters?table="+s.name+"_a", ""), http.StatusOK).DeadLetters; len(left) != 1 || left[0].Table != s.name+"_a" {
		t.Fatalf("got %+v", left)
	}
}

func TestABrokenTableStallsNoOther(t *testing.T) {
	s := shared(t).many("${kind}", `"flush": {"max_wait": "10m"}`, "a", "b")
	pair := func(id int) string {
		return fmt.Sprintf(`{"id": %[1]d, "name": "p%[1]d", "kind": "a"} {"id": %[1]d, "name": "p%[1]d", "kind": "b"}`, id)
	}
	s.write(pair(0)).written(2)
	s.table("a").alter(kudu.RenameTable(s.name + "away"))
	for id := 1; id < 4; id++ { // none waits for max_wait
		s.post("", pair(id)).counts(http.StatusAccepted, verdict.Counts{Written: 1, Queued: 1})
	}
	s.table("b").holds(peopleRows(0, 4)...)
	if status := s.status(); !strings.Contains(status.Stall, s.name+"_a") || status.Tables[0].Totals.Queued != 3 || status.Tables[1].Stall != "" {
		t.Fatalf("got %+v", status)
	}
	s.call(http.MethodDelete, s.path, "").refused(http.StatusConflict, "3 queued")
	must(t, s.admin.AlterTable(t.Context(), s.name+"away", kudu.RenameTable(s.name+"_a")))
	s.settle()
	s.post("", pair(4)).written(2)
	s.table("a").holds(peopleRows(0, 5)...)
}

func TestManyTablesArePausedFlushedRestartedAndDeletedAsOne(t *testing.T) {
	s := private(t).many("${kind}", manual+`, "sequence": {"column": "age"}`, "a", "b")
	s.post("attr.kind=a", people(0, 2)).queued(2)
	s.post("attr.kind=b", people(0, 1)+people(0, 1)).queued(2)
	s.call(http.MethodPost, s.path+"/pause", "").is(http.StatusOK)
	s.restart()
	s.flush().refused(http.StatusConflict, "paused")
	s.call(http.MethodPost, s.path+"/resume", "").is(http.StatusOK)
	if flushed := parse[api.Flushed](s.flush(), http.StatusMultiStatus); flushed.Written != 3 || !slices.Equal(s.tablesOf(flushed.Errors), []string{"b"}) {
		t.Fatalf("got %+v", flushed)
	}
	s.table("a").holds(person(0, "p0", "1"), person(1, "p1", "2"))
	s.table("b").holds(person(0, "p0", "1"))
	s.call(http.MethodGet, s.path+"/groups", "").refused(http.StatusBadRequest, "?table=")
	if groups := parse[api.Groups](s.call(http.MethodGet, s.path+"/groups?table="+s.name+"_a", ""), http.StatusOK).Groups; len(groups) != 1 || *groups[0].NextSequence != 3 {
		t.Fatalf("got %+v", groups)
	}
	s.settle()
	s.call(http.MethodDelete, s.path, "").is(http.StatusNoContent)
	s.putMany("${kind}", "").is(http.StatusCreated)
	if status := s.status(); status.Totals.Received != 0 || len(status.Tables) != 0 {
		t.Fatalf("a new stream of the name has %+v", status)
	}
	s.post(untilFinal+"&attr.kind=a", people(5, 6)).written(1)
}

func TestADroppedTableIsMadeAgain(t *testing.T) {
	s := shared(t).many("${kind}", `"tables": {"create": true, "key": ["id"]}`)
	s.post(untilFinal+"&attr.kind=a", `{"id": 1}`).written(1)
	s.call(http.MethodDelete, "/v1/tables/"+s.name+"_a", "").is(http.StatusNoContent)
	s.post(untilFinal+"&attr.kind=a", `{"id": 2}`).written(1)
	s.table("a").holds("(int64 id=2)")
}

func TestAColumnThatItsSourceRenamedIsNotAddedAgain(t *testing.T) {
	s := shared(t).many("${source.table}", `"envelope": "debezium", "tables": {"create": true}`)
	event := func(id int, columns ...string) string {
		fields, row := `{"field": "id", "type": "int32"}`, fmt.Sprintf(`"id": %d`, id)
		for _, name := range columns {
			fields, row = fields+fmt.Sprintf(`, {"field": %q, "type": "string", "optional": true}`, name), row+fmt.Sprintf(`, %q: "x"`, name)
		}
		return fmt.Sprintf(`{"schema": {"type": "struct", "fields": [{"field": "after", "type": "struct", "fields": [%s]}]},
			"payload": {"key": {"id": %d}, "op": "c", "source": {"table": "a"}, "after": {%s}}}`, fields, id, row)
	}
	s.write(event(1, "old", "dropped")).is(http.StatusOK)
	if message := s.write(event(2, "old")+event(3, "new")).failed(1, "1 unknown_field new").Errors[0].Message; !strings.Contains(message, "--rename-column") {
		t.Errorf("got %q", message)
	}
}

func TestARetryDuringOneTablesOutageRepeatsNothingInAnother(t *testing.T) {
	s := shared(t).many("${kind}", `"dedupe_window": "1s"`, "a", "b")
	s.write(`{"id": 0, "name": "p0", "kind": "a"}`).written(1)
	s.table("a").alter(kudu.RenameTable(s.name + "away"))
	const body = `{"id": 1, "name": "p1", "kind": "a"} {"id": 1, "name": "p1", "kind": "b"}`
	s.post("", body, keyHeader, "held").is(http.StatusAccepted)
	for id := 2; id < 4; id++ { // two windows pass
		key := fmt.Sprint("later-", id)
		s.write(fmt.Sprintf(`{"id": %d, "name": "p%[1]d", "kind": "b"}`, id), keyHeader, key).written(1)
		s.await(func(api.StreamStatus) bool { return s.receipt(key).Status == http.StatusNotFound })
	}
	s.post("", body, keyHeader, "held").counts(http.StatusAccepted, verdict.Counts{Written: 1, Queued: 1})
	must(t, s.admin.AlterTable(t.Context(), s.name+"away", kudu.RenameTable(s.name+"_a")))
	s.settle()
	if totals := s.status().Totals; totals.Received != 5 || totals.Written != 5 {
		t.Errorf("got %+v", totals)
	}
}
