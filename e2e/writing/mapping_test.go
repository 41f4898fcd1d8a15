package writing_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func TestEveryOperationMeetsAPresentAndAMissingRow(t *testing.T) {
	node := shared(t)
	old, changed, added := person(1, "p1", "NULL"), person(1, "new", "NULL"), person(2, "new", "NULL")
	for operation, want := range map[string]struct{ errors, rows []string }{
		"insert":        {[]string{"0 already_present"}, []string{old, added}},
		"insert_ignore": {nil, []string{old, added}},
		"upsert":        {nil, []string{changed, added}},
		"upsert_ignore": {nil, []string{changed, added}},
		"update":        {[]string{"1 not_found"}, []string{changed}},
		"update_ignore": {nil, []string{changed}},
		"delete":        {[]string{"1 not_found"}, nil},
		"delete_ignore": {nil, nil},
	} {
		const body = `{"id": 1, "name": "new"} {"id": 2, "name": "new"}`
		s := node.stream("")
		s.write(people(1, 2)).written(1)
		reply := s.post("operation="+operation+"&"+untilFinal, body)
		switch {
		case operation == "upsert_ignore" && !node.kudu.AtLeast("1.17.0"):
			reply.failed(0, "0 invalid_operation", "1 invalid_operation")
			want.rows = []string{old}
		case want.errors == nil:
			reply.written(2)
		default:
			reply.failed(1, want.errors...)
		}
		s.holds(want.rows...)
	}
}

func TestARecordNamesItsOperation(t *testing.T) {
	s := shared(t).stream(`"operation": "update", "operation_field": "op"`)
	s.write("op,id,name,age\nc,1,a,1\nINSERT,2,b,2\nr,3,c,3\nu,1,A,10\nd,2,,\nd,9,,\nmerge,4,d,4\n,3,C,30\n,5,e,5\n", "Content-Type", csvType).
		failed(7, "6 invalid_operation", "8 not_found")
	s.holds(person(1, "A", "10"), person(3, "C", "30"))
}

func TestNullDiffersFromAbsentUnlessIgnored(t *testing.T) {
	s := shared(t).stream(`"operation": "upsert"`)
	s.write(`{"id": 1, "name": "a", "age": 1} {"id": 2, "name": "b", "age": 2} {"id": 3, "name": "c", "age": 3}`).written(3)
	s.write(`{"id": 1, "name": "absent"} {"id": 2, "name": "null", "age": null}`).written(2)
	s.put(`"operation": "upsert", "ignore_nulls": true`).is(http.StatusOK)
	s.write(`{"id": 3, "name": "ignored", "age": null}`).written(1)
	s.holds(person(1, "absent", "1"), person(2, "null", "NULL"), person(3, "ignored", "3"))
}

func TestPathsFindRecordsAndColumns(t *testing.T) {
	s := shared(t).stream(`"records_path": "metrics", "columns": {"name": "tags.device", "age": "fields.age"}, "timestamps": {"unit": "ms", "zone": "Asia/Seoul"}`,
		idColumn, nameColumn, ageColumn, kudu.Column{Name: "at", Type: kudu.Timestamp})
	s.write(`{"metrics": [
		{"ID": 1, "tags": {"device": "a", "other": 0}, "fields": {"age": 7}, "at": 1700000000123},
		{"id": 2, "tags": {}, "at": 0},
		{"id": 3, "tags.device": "literal", "at": "2024-01-31 09:00:00"},
		{"id": 4, "tags": {"device": "d"}, "at": 0, "extra": 1}]}`).failed(2, "1 missing_column name", "3 unknown_field extra")
	s.write(`{"other": []}`).refused(http.StatusBadRequest, "metrics")
	s.holds(`(int64 id=1, string name="a", int32 age=7, unixtime_micros at=2023-11-14T22:13:20.123000Z)`,
		`(int64 id=3, string name="literal", int32 age=NULL, unixtime_micros at=2024-01-31T00:00:00.000000Z)`)
}

func TestDebeziumEventsKeepTheTableInStep(t *testing.T) {
	s := shared(t).stream(`"envelope": "debezium"`)
	event := func(op, before, after string) string {
		return fmt.Sprintf(`{"op": %q, "before": %s, "after": %s, "source": {"db": "shop"}, "ts_ms": 1}`+"\n", op, before, after)
	}
	var changes string
	var want []string
	for id := range 12 { // so that old and new keys fall in every pair of partitions
		changes += event("c", "null", fmt.Sprintf(`{"id": %d, "name": "a", "age": 1}`, id))
		changes += event("u", fmt.Sprintf(`{"id": %d}`, id), fmt.Sprintf(`{"id": %d, "name": "moved", "age": 2}`, id+100))
		want = append(want, person(id+100, "moved", "2"))
	}
	s.write(changes).written(24)
	s.holds(want...)

	s.write(event("u", "null", `{"id": 100, "name": "__debezium_unavailable_value", "age": 3}`)+
		event("d", `{"id": 101}`, "null")+"null\n"+event("d", `{"id": 999}`, "null")+event("t", "null", "null")+
		`{"schema": null, "payload": `+event("r", "null", `{"id": 1, "name": "wrapped"}`)+"}").
		counts(http.StatusMultiStatus, verdict.Counts{Written: 4, Skipped: 1, Failed: 1}, "4 invalid_operation")
	s.write("", "Content-Type", "application/json").counts(http.StatusOK, verdict.Counts{Skipped: 1})
	s.holds(append(want[2:], person(100, "moved", "3"), person(1, "wrapped", "NULL"))...)
}

func TestDebeziumsSchemaGivesValuesTheirMeaning(t *testing.T) {
	s := shared(t).stream(`"envelope": "debezium"`, idColumn,
		kudu.Column{Name: "price", Type: kudu.Decimal, Precision: 9, Scale: 2}, kudu.Column{Name: "at", Type: kudu.Timestamp})
	const (
		schema = `{"type": "struct", "fields": [{"field": "after", "type": "struct", "fields": [
			{"field": "id", "type": "int64"},
			{"field": "price", "type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}},
			{"field": "at", "type": "int64", "name": "io.debezium.time.MicroTimestamp"}]}]}`
		payload = `{"op": "c", "after": {"id": 1, "price": "MDk=", "at": 1700000000123456}}`
	)
	s.write(`{"schema": `+schema+`, "payload": `+payload+`}`+payload).failed(1, "1 invalid_value price")
	s.holds(`(int64 id=1, decimal price=12345_D32, unixtime_micros at=2023-11-14T22:13:20.123456Z)`)
}

func TestADryRunJudgesButAcceptsNothing(t *testing.T) {
	s := shared(t).stream(`"unknown_fields": "add_columns"`)
	if !s.post("dry_run=true", mixedBatch).counts(http.StatusMultiStatus, verdict.Counts{Queued: 4, Failed: 2}, mixedErrors[1:]...).DryRun {
		t.Error("the receipt does not say that it is a dry run")
	}
	s.post("dry_run=true", `{"id": 1, "name": "a", "new": 1} {"id": 2, "name": "b", "new": "text"}`).
		counts(http.StatusMultiStatus, verdict.Counts{Queued: 1, Failed: 1}, "1 invalid_value new")
	s.write(people(1, 2)).written(1)
	s.holds(peopleRows(1, 2)...)
	s.hasLetters("")
}

func TestRejectRefusesAllForOneInvalidRecord(t *testing.T) {
	s := shared(t).stream(`"on_invalid": "reject"`)
	problem := s.write(mixedBatch).refused(http.StatusUnprocessableEntity, "2 of 6 records are invalid")
	if got := verdicts(problem.Errors); !slices.Equal(got, mixedErrors[1:]) {
		t.Errorf("the errors are %q", got)
	}
	s.hasLetters("")
	s.holds()
	// Only Kudu can tell a duplicate, and by then the request has been accepted.
	s.write(people(0, 2)+people(1, 2)).failed(2, "2 already_present")
}

func TestLenientStatusNeverAnswers207(t *testing.T) {
	s := shared(t).stream(`"lenient_status": true`)
	s.write(mixedBatch).counts(http.StatusAccepted, verdict.Counts{Written: 3, Failed: 3}, mixedErrors...)
	s.write(people(10, 11)).written(1)
	s.hasLetters("", mixedErrors...)
}

func TestQueuedRowsFollowChangesToTheirTable(t *testing.T) {
	s := shared(t).stream(manual, idColumn, nameColumn, ageColumn, kudu.Column{Name: "note", Type: kudu.String, Nullable: true})
	flushed := func(body string) answer { return s.post("flush=true&"+untilFinal, body) }
	s.post("", `{"id": 1, "name": "a", "age": 1, "note": "gone"} {"id": 2, "name": "b", "age": 2}`).queued(2)
	s.alter(kudu.DropColumn("note"), kudu.RenameColumn("age", "years"))
	s.alter(kudu.AddColumn(kudu.Column{Name: "age", Type: kudu.Bool, Nullable: true}))
	s.awaitValid(`{"id": 0, "name": "", "years": 1, "age": true}`)
	flushed(`{"id": 3, "name": "c", "years": 3, "age": true} {"id": 4, "name": "d", "note": "x"}`).failed(1, "1 unknown_field note")
	s.settle()
	s.holds(`(int64 id=1, string name="a", int32 years=1, bool age=NULL)`, `(int64 id=2, string name="b", int32 years=2, bool age=NULL)`,
		`(int64 id=3, string name="c", int32 years=3, bool age=true)`)
}

func TestAddColumnsAddsWhatKuduAllows(t *testing.T) {
	s := shared(t).stream(`"unknown_fields": "add_columns"`, idColumn)
	longName := fmt.Sprintf(`{"id": 0, "%0300d": 1}`, 0)
	receipt := parse[api.Receipt](s.write(longName+`{"id": 1, "count": 2, "day": "2024-01-31", "tags": {"a": [1]}, "none": null}`), http.StatusMultiStatus)
	if receipt.Written != 1 || receipt.Errors[0].Code != verdict.CodeUnknownField {
		t.Errorf("the receipt is %+v", receipt)
	}
	s.write(`{"id": 2, "late": 1} {`).is(http.StatusBadRequest)
	s.holds(`(int64 id=1, int64 count=2, date day=2024-01-31, string tags="{\"a\":[1]}")`)
}

func TestAStreamThatNoLongerFitsItsTableSaysSo(t *testing.T) {
	s := shared(t).stream(`"columns": {"age": "years"}`)
	s.alter(kudu.DropColumn("age"))
	s.await(func(status api.StreamStatus) bool { return status.Stall != "" })
	s.write(people(0, 1)).refused(http.StatusServiceUnavailable, `"age"`)
	s.put("").is(http.StatusOK)
	s.write(people(0, 1)).written(1)
	s.holds(`(int64 id=0, string name="p0")`)
}
