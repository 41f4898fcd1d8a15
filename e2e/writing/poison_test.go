package writing_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// These rows would fail a whole Kudu request, or be stored unchecked.
func TestEachPoisonRowGetsItsOwnVerdict(t *testing.T) {
	s := shared(t).stream("",
		kudu.Column{Name: "key", Type: kudu.String, Key: true}, nameColumn, kudu.Column{Name: "code", Type: kudu.Varchar, Length: 3, Nullable: true})
	s.write(strings.Join([]string{
		`{"key": "first", "name": "a", "code": "abc"}`,
		`{"key": "null", "name": null}`,
		`{"key": "unset"}`,
		`{"name": "no key"}`,
		`{"key": "varchar", "name": "a", "code": "abcd"}`,
		`{"key": "utf-8", "name": "` + "\xff" + `"}`,
		`{"key": "cell", "name": "` + strings.Repeat("x", 65537) + `"}`,
		`{"key": "` + strings.Repeat("k", 16385) + `", "name": "a"}`,
		`{"key": "flush", "name": "` + strings.Repeat("x", 9<<20) + `"}`,
		`{"key": "last", "name": "z"}`,
	}, "\n")).failed(2,
		"1 missing_column name", "2 missing_column name", "3 missing_column key", "4 invalid_value code", "5 invalid_value name",
		"6 invalid_value name", "7 invalid_value key", "8 invalid_value name")
	s.holds(`(string key="first", string name="a", varchar code="abc")`, `(string key="last", string name="z", varchar code=NULL)`)
	for _, letter := range s.letters("") {
		if letter.Index == 8 && len(letter.Record) < 9<<20 {
			t.Errorf("the dead letter of the largest record keeps %d bytes", len(letter.Record))
		}
	}
}

func TestAutoIncrementingColumnsAreKudusToFill(t *testing.T) {
	node := shared(t)
	counter := kudu.Column{Name: "auto_incrementing_id", Type: kudu.Int64, Key: true, AutoIncrement: true}
	columns := []kudu.Column{idColumn, counter, nameColumn}
	err := node.admin.CreateTable(t.Context(), kudu.TableSpec{Name: kudutest.TableName(t), Columns: columns})
	if !kudutest.Supported(t, node.kudu, "1.17.0", "auto-incrementing", err) {
		return
	}
	s := node.stream(`"operation_field": "op"`, columns...)
	s.write(`{"id": 1, "name": "a"}
		{"id": 1, "name": "set", "auto_incrementing_id": 9}
		{"id": 1, "name": "unset", "op": "upsert"}
		{"id": 1, "name": "b"}`).failed(2, "1 invalid_value auto_incrementing_id", "2 missing_column auto_incrementing_id")
	s.holds(`(int64 id=1, int64 auto_incrementing_id=1, string name="a")`, `(int64 id=1, int64 auto_incrementing_id=2, string name="b")`)
}

func TestImmutableColumnsRefuseOrIgnoreAChange(t *testing.T) {
	node, fixed := shared(t), nameColumn
	fixed.Immutable = true
	columns := []kudu.Column{idColumn, fixed, ageColumn}
	err := node.admin.CreateTable(t.Context(), kudu.TableSpec{Name: kudutest.TableName(t), Columns: columns})
	if !kudutest.Supported(t, node.kudu, "1.17.0", "immutable", err) {
		return
	}
	s := node.stream(`"operation_field": "op"`, columns...)
	s.write(`{"id": 1, "name": "a"}
		{"id": 1, "name": "b", "age": 1, "op": "upsert"}
		{"id": 1, "name": "c", "age": 2, "op": "upsert_ignore"}`).failed(2, "1 immutable_column name")
	s.holds(person(1, "a", "2"))
}

func TestARowWithoutATabletFailsOrWaits(t *testing.T) {
	node := shared(t)
	span := func(from, to int64) kudu.Range {
		return kudu.Range{Lower: [][]byte{kudu.Int64Cell(from)}, Upper: [][]byte{kudu.Int64Cell(to)}}
	}
	ranged := func(policy string) target {
		return node.streamOn(kudu.TableSpec{
			Name: kudutest.TableName(t), Columns: []kudu.Column{idColumn, nameColumn, ageColumn},
			RangeColumns: []string{"id"}, Ranges: []kudu.Range{span(0, 10)},
		}, fmt.Sprintf(`"on_no_tablet": %q`, policy))
	}
	failing := ranged("dead_letter")
	failing.write(people(8, 12)).failed(2, "2 no_tablet", "3 no_tablet")
	failing.settle()
	failing.alter(kudu.AddRange(span(10, 20)))
	failing.replay("", "", verdict.Counts{Written: 2})
	failing.holds(peopleRows(8, 12)...)

	waiting := ranged("wait")
	batch := waiting.post("wait=0s", people(10, 14)).queued(4).Batch
	waiting.await(func(status api.StreamStatus) bool { return status.Stall != "" })
	waiting.alter(kudu.AddRange(span(10, 20)))
	waiting.receipt(batch).written(4)
	waiting.holds(peopleRows(10, 14)...)
}
