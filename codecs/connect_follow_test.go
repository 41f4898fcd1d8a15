package codecs

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/kudu"
)

const idField = `{"field":"id","type":"int32"}`

// withKeyMember adds the member that examples/debezium adds.
func withKeyMember(event, key string) string { return `{"key":` + key + "," + event[1:] }

// madeFor returns a harness on the table that tables.create would make for these fields, keyed by the first.
func madeFor(t *testing.T, fields string) *harness {
	settings := debezium + `,"unknown_fields":"add_columns"`
	var columns []kudu.Column
	inHand(t, settings, jsonBody(wrapped(fields, change("c", "null", "{}"))), func(record *Record) { columns = must(record.Columns(definition(t, settings))) })
	columns[0] = AsKey(columns[0], true)
	table := must(kudu.NewSchema(columns))
	return &harness{t, table, must(NewDecoder(definition(t, settings), table, nil))}
}

func (h *harness) says(record decoded, words string) {
	h.t.Helper()
	if !strings.Contains(record.message, words) {
		h.t.Errorf("the message is %q, want %q in it", record.message, words)
	}
}

func TestAChangedTypeIsFollowedExactlyOrRefused(t *testing.T) {
	const refused = ""
	price := sourceNumeric
	for _, c := range []struct{ from, to, value, want string }{
		{`"type":"int32"`, `"type":"int64"`, "5", "5"},
		{`"type":"int32"`, `"type":"int64"`, "5000000000", refused},
		{`"type":"int32"`, `"type":"string"`, `"007"`, refused},
		{`"type":"int32"`, `"type":"string"`, "null", "null"},
		{`"type":"float"`, `"type":"double"`, "0.1234567890123", refused},
		{`"type":"int64"`, `"type":"int64","name":"io.debezium.time.MicroTimestamp"`, "5", refused},
		{price("9", "2"), price("12", "4"), `"1.5000"`, "1.50"},
		{price("9", "2"), price("12", "4"), `"1.2345"`, refused},
		{price("9", "2"), price("131089", "0"), `"1.5"`, "1.50"},
		{price("9", "2"), price("9", "0"), `"2"`, refused}, // the source has rounded its old rows
	} {
		h, fields := madeFor(t, idField+`,{"field":"v",`+c.from+`}`), idField+`,{"field":"v",`+c.to+`}`
		row := `{"id":1,"v":` + c.value + `}`
		if event := jsonBody(wrapped(fields, change("c", "null", row))); c.want == refused {
			h.says(h.expect(event, "invalid_value v")[0], "--drop-column")
		} else {
			h.expect(event, `upsert {"id":1,"v":`+c.want+`}`)
		}
		h.expect(jsonBody(wrapped(fields, change("d", row, "null"))), `delete_ignore {"id":1}`)
	}
	byHand := newHarness(t, "id INT32 key; v INT32", debezium)
	byHand.expect(jsonBody(wrapped(`{"field":"v","type":"string"}`, change("c", "null", `{"id":1,"v":"7"}`))), `upsert {"id":1,"v":7}`)
}

func TestAChangedKeyIsRefused(t *testing.T) {
	fields := idField + `,{"field":"shop","type":"int32"}`
	h, event := madeFor(t, fields), change("u", `{"id":2,"shop":2}`, `{"id":1,"shop":2}`)
	h.expect(jsonBody(wrapped(fields, withKeyMember(event, `{"id":1}`))), `delete_ignore {"id":2}`, `upsert {"id":1,"shop":2}`)
	for _, key := range []string{`{"id":1,"shop":2}`, `{"shop":2}`, "null"} {
		h.says(h.expect(jsonBody(wrapped(fields, withKeyMember(event, key))), "invalid_record")[0], "gateway table drop")
	}
	message := jsonBody(wrapped(fields, event))
	message.Key = []byte(`{"id":1,"shop":2}`)
	if got := texts(h.replay(h.expect(message, "invalid_record")[0])); !slices.Equal(got, []string{"invalid_record"}) {
		t.Errorf("without its message, the letter replays as %q", got)
	}
	h.says(h.expect(jsonBody(wrapped(fields, withKeyMember(change("t", "null", "null"), "null"))), "invalid_operation")[0], "truncated")
}

func TestARenamedColumnIsNotAddedAgain(t *testing.T) {
	text := func(names ...string) (fields, row string) {
		fields, row = idField, `{"id":1`
		for _, name := range names {
			fields, row = fields+`,{"field":"`+name+`","type":"string"}`, row+`,"`+name+`":"x"`
		}
		return fields, row + "}"
	}
	fields, _ := text("a", "b", "c")
	h := madeFor(t, fields)
	for names, added := range map[string]string{"a new c": "", "a b new": "", "a b c new": "new STRING", "a c new": "new STRING", "a new b c": "new STRING"} {
		fields, row := text(strings.Fields(names)...)
		record := h.expect(jsonBody(wrapped(fields, change("c", "null", row))), "unknown_field new")[0]
		if got := describeColumns(record.NewColumns); got != added {
			t.Errorf("%s adds %q, want %q", names, got, added)
		} else if added == "" {
			h.says(record, "--rename-column")
		}
	}
}

func TestADroppedColumnMattersOnlyIfKuduRequiresIt(t *testing.T) {
	event := jsonBody(wrapped(idField, change("c", "null", `{"id":1}`)))
	madeFor(t, idField+`,{"field":"v","type":"string","optional":false}`).expect(event, `upsert {"id":1}`)
	h := newHarness(t, "id INT32 key; v STRING required", debezium)
	h.says(h.expect(event, "missing_column v")[0], "If the source has dropped it")
}

func TestAnAddedColumnGivesOldRowsItsDefault(t *testing.T) {
	h := madeFor(t, idField)
	check := func(body Body, want string) {
		t.Helper()
		column := h.expect(body, "unknown_field v")[0].NewColumns[0]
		var cell []byte
		if want != "" {
			cell = must(ParseCell(column, json.RawMessage(want)))
		}
		if !slices.Equal(column.Default, cell) || (column.Default == nil) != (cell == nil) {
			t.Errorf("%s has the default %q, want that of %s", body.Data, column.Default, want)
		}
	}
	for field, want := range map[string]string{
		`"type":"string","default":"EU"`: `"EU"`, `"type":"string","default":""`: `""`, `"type":"string"`: "", `"type":"int32","default":0`: "0",
		sourceNumeric("9", "2") + `,"default":"1.50"`:                   "1.5",
		`"type":"int32","name":"io.debezium.time.Date","default":19753`: `"2024-01-31"`,
		// now() and gen_random_uuid()
		`"type":"int64","name":"io.debezium.time.MicroTimestamp","default":0`:                             "",
		`"type":"string","name":"io.debezium.data.Uuid","default":"00000000-0000-0000-0000-000000000000"`: "",
	} {
		check(jsonBody(wrapped(idField+`,{"field":"v",`+field+`}`, change("c", "null", `{"id":1,"v":null}`))), want)
	}
	decimal := `{"type":"bytes","logicalType":"decimal","precision":9,"scale":2,"connect.default":"\u0000\u0096"}`
	row := strings.Replace(recordSchema("id", `"int"`, "v", `[`+decimal+`,"null"]`), `"R"`, `"Value"`, 1)
	check(datums(recordSchema("after", row, "op", `"string"`), long(1), long(1), sized("c")), "1.5")
}

func TestAnUpdateThatMayMoveItsRowNeedsThatRow(t *testing.T) {
	const after, own, wider = `{"id":1,"shop":5,"v":"a"}`, `{"id":1,"shop":5}`, `{"id":1}`
	h := newHarness(t, "id INT64 key; shop INT32 key; v STRING", debezium)
	for _, before := range []string{"null", `{"id":1,"shop":0,"v":""}`, `{"id":1,"shop":null,"v":null}`} {
		h.expect(jsonBody(change("u", before, after)), "update "+after)
		h.expect(jsonBody(withKeyMember(change("u", before, after), wider)), "update "+after)
	}
	h.expect(jsonBody(withKeyMember(change("u", "null", after), own)), "upsert "+after)
	h.expect(jsonBody(withKeyMember(change("u", `{"id":1,"shop":0,"v":"b"}`, after), wider)), `delete_ignore {"id":1,"shop":0}`, "upsert "+after)
	h.expect(jsonBody(withKeyMember(change("d", `{"id":1,"shop":0,"v":""}`, "null"), own)), `delete_ignore {"id":1,"shop":0}`)
	h.expect(jsonBody(withKeyMember(change("d", `{"id":1,"shop":0,"v":""}`, "null"), wider)), `delete {"id":1,"shop":0}`)

	other := newHarness(t, "shop INT32 key; id INT64; v STRING", debezium)
	other.expect(jsonBody(withKeyMember(change("d", `{"id":1,"shop":0,"v":""}`, "null"), wider)), `delete {"shop":0}`)
	constant := newHarness(t, "origin STRING key; id INT64 key", debezium+`,"set":{"origin":"${source.db}"}`)
	constant.expect(jsonBody(change("u", "null", wider)), `upsert {"origin":"shop","id":1}`)
}

func TestADefaultThatDebeziumMayHaveRoundedIsNotGivenToOldRows(t *testing.T) {
	h := madeFor(t, idField)
	for number, isAdded := range map[string]bool{"-3093399030768359936": false, "-3093399030768359920": true, "9223372036854775807": true, "1024": true} {
		fields := idField + `,{"field":"v","type":"int64","default":` + number + `}`
		record := h.expect(jsonBody(wrapped(fields, change("c", "null", `{"id":1,"v":1}`))), "unknown_field v")[0]
		if (record.NewColumns != nil) != isAdded {
			t.Errorf("%s adds %+v", number, record.NewColumns)
		} else if !isAdded {
			h.says(record, "--add-column")
		}
	}
}
