package stream

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

func with(keys string) string { return `{"table": "t", ` + keys + `}` }

func ordered(keys string) string { return with(`"enforce_order": {"order": "n", ` + keys + `}`) }

func parse(t *testing.T, text string) *Definition {
	t.Helper()
	definition, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return definition
}

func marshal(t *testing.T, definition *Definition) string {
	t.Helper()
	text, err := json.Marshal(definition)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEveryDefaultIsSpelledOut(t *testing.T) {
	got := marshal(t, parse(t, with(`"sequence": {"column": "s"}, "enforce_order": {"order": "n"}, "source": {"directory": "/in"}`)))
	want := `{"table":"t","operation":"insert","routing":{"strategy":"by_key"},"sequence":{"column":"s","start":1},` +
		`"enforce_order":{"order":"n","initial":0,"wait_timeout":"10m","inactive_timeout":"30m","on_timeout":"overtake","on_skipped":"dead_letter"},` +
		`"flush":{"mode":"AUTO_FLUSH_SYNC","batch_size":10000,"interval":"200ms","max_wait":"4s"},` +
		`"concurrency":"unbounded","concurrent_tasks":0,"outbound":"stream_when_available","on_invalid":"dead_letter",` +
		`"on_error":"continue","on_no_tablet":"dead_letter","unknown_fields":"fail","ignore_nulls":false,"idempotency":"header",` +
		`"dedupe_window":"15m","max_queue_bytes":"1PiB","lenient_status":false,` +
		`"source":{"directory":"/in","pattern":"*","every":"5s","min_age":"10s","after":"keep"}}`
	if got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

var validDefinitions = []string{
	`{"table": "t"}`,
	"\ufeff{\"table\": \"주문\"}\r\n",
	with(`"flush": {"mode": "MANUAL_FLUSH", "max_wait": 0}, "sequence": null, "max_queue_bytes": 1025, "dedupe_window": "1h0m1.5s"`),
	with(`"max_queue_bytes": "1.5GB", "dedupe_window": "1h10m", "csv": {"null": ""}, "envelope": "debezium"`),
	ordered(`"initial": -9223372036854775808, "maximum": 9007199254740993, "inactive_timeout": 0`),
	ordered(`"initial": "007", "maximum": "${last}"`),
	with(`"operation": "upsert", "allow_operations": ["delete"], "operation_field": "op", "records_path": "metrics", "columns": {"device": "tags.device"},
		"routing": {"key": ["batch.id"]}, "sequence": {"column": "seq", "group": "${batch.id}/${b}", "start": 0},
		"enforce_order": {"group": "${batch.id}/${b}", "order": "n", "maximum": "${batch.last}", "on_timeout": "hold", "on_skipped": "drop"},
		"concurrency": "single_batch_per_node", "concurrent_tasks": 2, "outbound": "batch_output", "on_invalid": "reject",
		"on_error": "pause", "on_no_tablet": "wait", "unknown_fields": "add_columns", "ignore_nulls": true,
		"timestamps": {"unit": "ms", "zone": "Asia/Seoul"}, "csv": {"delimiter": ";", "null": "\\N", "columns": ["id"], "encoding": "euc-kr"},
		"schema_registry": "http://registry:8081", "idempotency": "body_hash", "lenient_status": true,
		"source": {"directory": "/data/in", "pattern": "*.avro", "min_age": 0, "after": "move"}`),
}

func checkRoundTrip(t *testing.T, definition *Definition) {
	stored := marshal(t, definition)
	if again := marshal(t, parse(t, stored)); again != stored {
		t.Errorf("stored as %s\nread back as %s", stored, again)
	}
}

func TestAStoredDefinitionReadsBackTheSame(t *testing.T) {
	for _, text := range validDefinitions {
		definition := parse(t, text)
		if again := parse(t, marshal(t, definition)); !reflect.DeepEqual(again, definition) {
			t.Errorf("%s\nreads back as %s", text, marshal(t, again))
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range validDefinitions {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if definition, err := Parse(data); err == nil {
			checkRoundTrip(t, definition)
		}
	})
}

func TestARefusalNamesItsCause(t *testing.T) {
	for _, c := range []struct{ text, cause string }{
		{``, "there is nothing"},
		{`{"table": "t"`, "cut short"},
		{`{"table": "t"}}`, "more after the JSON object"},
		{`{"table": "t"} {}`, "more after the JSON object"},
		{`table: t`, "invalid character"},
		{`[]`, "expected a JSON object, not a JSON array"},
		{`{}`, "table is missing"},
		{`{"table": 5}`, "table cannot be a JSON number"},
		{`{"table": "${name}"}`, "table must begin with fixed text"},
		{`{"table": "t_${gateway.time}"}`, "a retry must pick the same table"},
		{`{"table": "t", "tables": {"create": true}}`, "tables needs a template"},
		{`{"table": "t_${a}", "tables": {"key": ["id"]}}`, "only with tables.create"},
		{`{"table": "t_${a}", "tables": {"max": 0}}`, "tables.max must be from 1"},
		{with(`"EOF": 1`), `unknown key "EOF"`},
		{with(`"flush": {"size": 1}`), `unknown key "size"`},
		{with(`"operation": "merge"`), `operation is "merge"; it must be one of insert,`},
		{with(`"allow_operations": ["delete", "merge"]`), `an entry of allow_operations is "merge"; it must be one of insert,`},
		{with(`"allow_operations": "delete"`), "allow_operations cannot be a JSON string"},
		{with(`"envelope": "maxwell"`), `envelope is "maxwell"`},
		{with(`"envelope": "debezium", "operation_field": "op"`), "both choose the operation"},
		{with(`"on_invalid": "drop"`), `on_invalid is "drop"`},
		{with(`"unknown_fields": "add"`), `unknown_fields is "add"`},
		{with(`"timestamps": {"unit": "h"}`), `timestamps.unit is "h"`},
		{with(`"idempotency": "none"`), `idempotency is "none"`},
		{with(`"schema_registry": "registry:8081"`), "schema_registry must be an http"},
		{with(`"dedupe_window": "10ms"`), "dedupe_window must be at least 1s"},
		{with(`"dedupe_window": 60`), "dedupe_window is 60; it must be a duration"},
		{with(`"flush": {"interval": "-1s"}`), `flush.interval is "-1s"; it must be a duration`},
		{with(`"flush": {"interval": 0}`), "flush.interval must be longer"},
		{with(`"flush": {"mode": "sync"}`), `flush.mode is "sync"`},
		{with(`"flush": {"batch_size": 0}`), "flush.batch_size must be from"},
		{with(`"flush": {"batch_size": 1000001}`), "flush.batch_size must be from"},
		{with(`"flush": {"batch_size": 1.5}`), "flush.batch_size cannot be a JSON number 1.5"},
		{with(`"concurrency": "single"`), `concurrency is "single"`},
		{with(`"concurrent_tasks": -1`), "concurrent_tasks cannot be negative"},
		{with(`"outbound": "batch"`), `outbound is "batch"`},
		{with(`"outbound": "batch_output", "enforce_order": {"order": "n"}`), "needs enforce_order.maximum"},
		{with(`"on_error": "stop"`), `on_error is "stop"`},
		{with(`"on_no_tablet": "add"`), `on_no_tablet is "add"`},
		{with(`"max_queue_bytes": 100`), "max_queue_bytes must be at least"},
		{with(`"max_queue_bytes": "lots"`), `max_queue_bytes is "lots"; it must be a size`},
		{with(`"max_queue_bytes": "1,5GiB"`), `max_queue_bytes is "1,5GiB"; it must be a size`},
		{with(`"routing": {"strategy": "random"}`), `routing.strategy is "random"`},
		{with(`"routing": {"key": "id"}`), "routing.key cannot be a JSON string"},
		{with(`"routing": {"strategy": "single_node", "key": ["id"]}`), "only with strategy by_key"},
		{with(`"routing": {"key": [""]}`), "routing.key holds an empty name"},
		{with(`"routing": {"key": ["${id}"]}`), "routing.key takes plain names"},
		{with(`"routing": {"key": ["id"]}, "sequence": {"column": "s", "group": "${g}"}`), `routing.key "id" is not part of the group`},
		{with(`"routing": {"strategy": "round_robin"}, "sequence": {"column": "s"}`), "round_robin would split a group"},
		{with(`"sequence": {"column": "s"}, "enforce_order": {"order": "n", "group": "${g}"}`), "must be the same"},
		{with(`"sequence": "s"`), "in sequence: expected a JSON object"},
		{with(`"sequence": {}`), "sequence.column is missing"},
		{with(`"sequence": {"column": "s", "start": 9223372036854775807}`), "sequence.start must be at most"},
		{with(`"sequence": {"column": "s", "group": "${"}`), "sequence.group: "},
		{with(`"sequence": {"column": "s", "group": "device"}`), `write "${device}" for a field`},
		{with(`"enforce_order": {}`), "enforce_order.order is missing"},
		{with(`"enforce_order": {"order": "${n}"}`), "enforce_order.order takes a plain name"},
		{ordered(`"timeout": "1s"`), `in enforce_order: unknown key "timeout"`},
		{ordered(`"group": "device"`), `write "${device}" for a field`},
		{ordered(`"group": ["a"]`), `in enforce_order: group is ["a"]; it must be a template`},
		{ordered(`"group": "${}"`), "without a name and a closing }"},
		{ordered(`"group": "${name:toUpper()}"`), "without functions or nesting"},
		{ordered(`"initial": "${a"`), "enforce_order.initial: "},
		{ordered(`"maximum": "${a"`), "enforce_order.maximum: "},
		{ordered(`"initial": 1.5`), "enforce_order.initial must be a whole number"},
		{ordered(`"maximum": "last"`), "enforce_order.maximum must be a whole number"},
		{ordered(`"maximum": -1`), "maximum is below enforce_order.initial"},
		{ordered(`"wait_timeout": "10 min"`), `in enforce_order: wait_timeout is "10 min"; it must be a duration`},
		{ordered(`"wait_timeout": 0`), "wait_timeout must be longer than 0"},
		{ordered(`"wait_timeout": "30m"`), "must be longer than wait_timeout"},
		{ordered(`"on_timeout": "skip"`), `enforce_order.on_timeout is "skip"`},
		{ordered(`"on_skipped": "keep"`), `enforce_order.on_skipped is "keep"`},
		{with(`"source": {}`), "source.directory is missing"},
		{with(`"source": {"directory": "d", "pattern": "["}`), "source.pattern must be"},
		{with(`"source": {"directory": "d", "pattern": "a/*"}`), "source.pattern must be"},
		{with(`"source": {"directory": "d", "every": 0}`), "source.every must be longer"},
		{with(`"source": {"directory": "d", "after": "zip"}`), `source.after is "zip"`},
	} {
		if _, err := Parse([]byte(c.text)); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s\n got %v\nwant %s", c.text, err, c.cause)
		}
	}
}

func TestWhatRoutesRecordsCannotChange(t *testing.T) {
	plain, bounded := `{"table": "t"}`, ordered(`"maximum": 9`)
	for _, c := range []struct{ from, to, cause string }{
		{plain, with(`"outbound": "batch_output", "operation": "upsert", "flush": {"batch_size": 1}`), ""},
		{bounded, ordered(`"on_timeout": "hold", "initial": 5`), ""},
		{plain, with(`"routing": {"key": ["a"]}`), "routing is fixed"},
		{plain, with(`"routing": {"strategy": "single_node"}`), "routing is fixed"},
		{plain, with(`"sequence": {"column": "s"}`), "whether there is a sequence"},
		{bounded, plain, "whether there is an enforce_order"},
		{bounded, ordered(`"group": "${g}"`), "the group, which routes"},
		{bounded, with(`"outbound": "batch_output", "enforce_order": {"order": "n", "maximum": 9}`), "outbound, with enforce_order"},
	} {
		err := parse(t, c.from).CheckChange(parse(t, c.to))
		if (err == nil) != (c.cause == "") || err != nil && !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s to %s: got %v, want %q", c.from, c.to, err, c.cause)
		}
	}
}

func TestTemplatesSplitIntoTextAndNames(t *testing.T) {
	for template, want := range map[Template][]Piece{
		"":                nil,
		"$5 {x}":          {{"$5 {x}", false}},
		"a-${b.c}${ns:d}": {{"a-", false}, {"b.c", true}, {"ns:d", true}},
	} {
		if got, err := template.Pieces(); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %v, %v; want %v", template, got, err, want)
		}
	}
}

func TestANameMustFitOneSegmentOfAPath(t *testing.T) {
	for name, fits := range map[string]bool{
		"orders": true, "주문 2.0%": true, strings.Repeat("a", 128): true,
		"": false, ".": false, "..": false, "a/b": false, "a\n": false, "\xff": false, strings.Repeat("a", 129): false,
	} {
		if err := CheckName(name); (err == nil) != fits {
			t.Errorf("%q: %v", name, err)
		}
	}
}
