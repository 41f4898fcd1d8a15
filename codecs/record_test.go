package codecs

import (
	"slices"
	"strings"
	"testing"
)

func TestNullDiffersFromAbsent(t *testing.T) {
	const columns = "id INT64 key; note STRING; must STRING required; filled STRING required default"
	body := jsonBody(`{"id":1,"must":""} {"id":1,"must":"","note":null} {"id":1,"must":"","filled":null}
		{"id":1} {"id":1,"must":null} {"must":""} {"id":null,"must":""}`)
	newHarness(t, columns, "").expect(body, `{"id":1,"must":""}`, `{"id":1,"note":null,"must":""}`, "missing_column filled",
		"missing_column must", "missing_column must", "missing_column id", "missing_column id")
	newHarness(t, columns, `"ignore_nulls":true`).expect(body, `{"id":1,"must":""}`, `{"id":1,"must":""}`, `{"id":1,"must":""}`,
		"missing_column must", "missing_column must", "missing_column id", "missing_column id")
}

func TestTheRecordsOperationWinsOverTheRequestsAndTheStreams(t *testing.T) {
	h := newHarness(t, "id INT64 key; n INT8 required", `"operation":"upsert_ignore","operation_field":"meta.op"`)
	body := jsonBody(`{"id":1,"n":1} {"id":1,"meta":{"op":"UPDATE"}} {"id":1,"n":1,"meta":{"op":"c"}} {"id":1,"meta":{"op":"u"}}
		{"id":1,"n":300,"other":1,"meta":{"op":"d"}} {"id":"x","meta":{"op":"delete"}} {"meta":{"op":"update"}} {"id":1,"n":1,"meta":{"op":"merge"}}`)
	rest := []string{`update {"id":1}`, `upsert {"id":1,"n":1}`, "missing_column n", `delete_ignore {"id":1}`,
		"invalid_value id", "missing_column id", "invalid_operation"}
	h.expect(body, append([]string{`upsert_ignore {"id":1,"n":1}`}, rest...)...)
	body.Operation = "delete"
	h.expect(body, append([]string{`delete {"id":1}`}, rest...)...)
	body.Operation = "merge"
	h.refuses(body, ErrMalformed, `"merge" is not one of insert`)
}

func TestColumnsThatOthersFill(t *testing.T) {
	numbered := newHarness(t, "id INT64 key; seq INT64 key", `"sequence":{"column":"seq"}`)
	numbered.expect(jsonBody(`{"id":1} {"id":1,"seq":null} {"id":1,"seq":5} {}`), `{"id":1}`, `{"id":1}`, "invalid_value seq", "missing_column id")
	numbered.expect(datums(recordSchema("id", `"int"`, "seq", `"long"`), long(1), long(0)), "invalid_value seq")

	counted := newHarness(t, "id INT64 key; n INT64 key auto", `"operation_field":"op"`)
	counted.expect(jsonBody(`{"id":1} {"id":1,"n":null} {"id":1,"n":5} {"id":1,"op":"upsert"} {"id":1,"n":5,"op":"upsert"}`),
		`{"id":1}`, `{"id":1}`, "invalid_value n", "missing_column n", `upsert {"id":1,"n":5}`)
}

// Records are routed by their captures, so a change here would move keys between partitions.
func TestCapturesAreFrozenAndAgreeAcrossFormats(t *testing.T) {
	h := newHarness(t, "i INT64 key; j INT8; f DOUBLE; d DECIMAL(9,2); s STRING; b BINARY; t TIMESTAMP; day DATE; ok BOOL; none STRING", "",
		"i", "J", "f", "d", "s", "b", "t", "day", "ok", "none", "batch.n", "absent")
	want := []string{"7", "-1", "2.0", "1.50", "", "AP8=", "1970-01-01T00:00:01.5Z", "1970-01-02", "true", "<nil>", "3", "<nil>"}
	schema := recordSchema("i", `"long"`, "j", `"int"`, "f", `"int"`, "d", `"double"`, "s", `"string"`, "b", `"bytes"`,
		"t", logical("long", "timestamp-millis"), "day", logical("int", "date"), "ok", `"boolean"`, "none", `"null"`,
		"batch", `{"type":"map","values":"double"}`)
	for _, body := range []Body{
		datums(schema, long(7), long(-1), long(2), double(1.5), sized(""), sized("\x00\xff"), long(1500), long(1), []byte{1},
			long(1), sized("n"), double(3), long(0)),
		jsonBody(`{"i":7.0,"j":-1,"f":2,"d":1.5,"s":"","b":"AP8=","t":"1970-01-01T09:00:01.500+09:00","day":"1970-01-02","ok":1,"none":null,"batch":{"n":3.0}}`),
		csvBody("i,j,f,d,s,b,t,day,ok,none,batch.n\n007,-1,2e0,1.500,\"\",AP8=,1970-01-01 00:00:01.5,1970/1/2,YES,,3\n"),
	} {
		if records, err := h.records(body); err != nil || records[0].Problem != nil || !slices.Equal(records[0].captures, want) {
			t.Errorf("%q: got %+v, %v", body.Data, records, err)
		}
	}
}

func TestInvalidRecordsKeepTheirCaptures(t *testing.T) {
	h := newHarness(t, "a INT8; id INT64", `"columns":{"id":"key.id"}`, "id", "key.id")
	records := h.expect(jsonBody(`{"a":300,"key":{"id":"07"}} {"key":{"id":"seven"}}`), "invalid_value a", "invalid_value id")
	if got := slices.Concat(records[0].captures, records[1].captures); !slices.Equal(got, []string{"7", "7", "seven", "seven"}) {
		t.Errorf("got %q", got)
	}
}

func TestAddColumnsProposesWhatTheRecordNeeds(t *testing.T) {
	const settings = `"unknown_fields":"add_columns"`
	h := newHarness(t, "id INT64 key", settings, "group")
	for _, c := range []struct {
		body        Body
		added, then string
	}{
		{
			jsonBody(`{"id":1,"n":2,"x":0.5,"s":"7","at":"2024-01-31T00:00:00Z","o":[true],"none":null,"group":1}`),
			"n INT64; x DOUBLE; s STRING; at UNIXTIME_MICROS; o STRING", `{"id":1,"n":2,"x":0.5,"s":"7","at":"2024-01-31T00:00:00Z","o":"[true]"}`,
		},
		{csvBody("id,Unit price,zip,ok,none\n1,2,01234,true,\n"), "Unit_price INT64; zip STRING; ok BOOL", `{"id":1,"Unit_price":2,"zip":"01234","ok":true}`},
		{
			datums(recordSchema("id", `"int"`, "n", `["null","int"]`, "b", `"bytes"`, "p", `{"type":"bytes","logicalType":"decimal","precision":4,"scale":1}`),
				long(1), long(0), sized("\xff"), sized("\x0f")),
			"n INT32; b BINARY; p DECIMAL(4,1)", `{"id":1,"n":null,"b":"/w==","p":1.5}`,
		},
	} {
		records, err := h.records(c.body)
		if err != nil || !strings.HasPrefix(records[0].text, "unknown_field") || describeColumns(records[0].NewColumns) != c.added {
			t.Fatalf("%q: got %+v, %v", c.body.Data, records, err)
		}
		altered := newHarness(t, "id INT64 key;"+c.added, settings, "group")
		altered.expect(c.body, c.then)
		if again := altered.replay(records[0]); again[0].text != c.then {
			t.Errorf("%s replays as %s", records[0].source, again[0].text)
		}
	}
	for _, record := range h.expect(jsonBody(`{"id":"x","n":1} {"n":1} {"id":1,"\u0000":1}`), "invalid_value id", "missing_column id", "unknown_field \x00") {
		if record.NewColumns != nil {
			t.Errorf("%s would add %v", record.source, record.NewColumns)
		}
	}
}

func TestUnknownFieldsFailOrAreIgnored(t *testing.T) {
	body := jsonBody(`{"id":1,"extra":null} {"idd":1}`)
	newHarness(t, "id INT64 key", "").expect(body, "unknown_field extra", "unknown_field idd")
	newHarness(t, "id INT64 key", `"unknown_fields":"ignore"`).expect(body, `{"id":1}`, "missing_column id")
}

func TestADefinitionThatCannotWorkSaysWhy(t *testing.T) {
	table := newTable(t, "id INT64 key; name STRING")
	for settings, cause := range map[string]string{
		`"columns":{"nope":"a"}`:                          `"nope", which is not a column`,
		`"columns":{"id":"a","ID":"b"}`:                   "exactly one field",
		`"columns":{"id":"a"},"sequence":{"column":"id"}`: "the gateway fills",
		`"sequence":{"column":"nope"}`:                    "not a column",
		`"sequence":{"column":"name"}`:                    "integer column",
		`"timestamps":{"zone":"Mars/Olympus"}`:            "timestamps.zone",
		`"timestamps":{"zone":"Local"}`:                   "timestamps.zone",
		`"csv":{"delimiter":"::"}`:                        "csv.delimiter",
		`"csv":{"encoding":"klingon"}`:                    "csv.encoding",
	} {
		if _, err := NewDecoder(definition(t, settings), table, nil); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want a mention of %q", settings, err, cause)
		}
	}
}
