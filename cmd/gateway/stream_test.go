package main_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kudugateway/kudu-gateway/internal/api"
)

func TestStreamsAreNamedByArgumentKeyOrFile(t *testing.T) {
	u := sharedGateway(t)
	u.setUp("", "id:INT64")
	bare := u.name + ".yaml"
	two := u.file("two.yml", fmt.Sprintf("name: %[1]s-a\ntable: %[1]s\n---\nname: %[1]s-b\ntable: %[1]s\n", u.name))
	u.ok("stream", "apply", two)
	u.ok("stream", "apply", u.name+" 주문?#%2F", bare)
	u.ok("stream", "apply", u.name+".json", "-f", bare)
	u.stdin = "table: " + u.name
	u.ok("stream", "apply", u.name+"-piped", "-")
	list := u.ok("stream", "list")
	for _, suffix := range []string{"", "-a", "-b", " 주문?#%2F", ".json", "-piped"} {
		u.sees(list, "\n"+u.name+suffix+" "+u.name+" AUTO_FLUSH_SYNC 0 0 0 0 - running")
	}
	u.fails("has no name", "stream", "apply", "-")
	u.fails("cannot all be named", "stream", "apply", "one", two)
	u.fails("defined twice", "stream", "apply", two, two)
	u.fails("missing_table", "stream", "apply", u.file("lost.yaml", "table: missing_table"))
}

func TestATableAloneMakesAStreamAndNeverResetsOne(t *testing.T) {
	u := sharedGateway(t)
	u.setUp("operation: upsert", "id:INT64")
	for _, printed := range []string{"insert into table " + u.name, "unchanged"} {
		u.sees(u.ok("stream", "apply", u.name+"-plain", "--table", u.name), printed)
	}
	u.fails("exists with other settings", "stream", "apply", u.name, "--table", u.name)
	u.sees(u.ok("stream", "show", u.name), "operation: upsert")
	u.fails("add its FILE, or --table", "stream", "apply", "orders")
	u.fails("takes the place of a file", "stream", "apply", "--table", u.name)
	u.fails("the stream comes first", "load", u.name+".yaml", "orders")
}

func TestOneMalformedStreamStopsAllFromBeingApplied(t *testing.T) {
	u := sharedGateway(t)
	u.setUp("", "id:INT64")
	good := u.file(u.name+"-good.yaml", "table: "+u.name)
	u.fails(`bad.yaml: unknown key "opration"`, "stream", "apply", good, u.file("bad.yaml", "table: t\nopration: upsert"))
	u.fails("stream", "stream", "show", u.name+"-good")
}

func TestWhatShowPrintsAppliesAgain(t *testing.T) {
	u := sharedGateway(t)
	u.setUp("sequence:\n  column: seq\n  group: ${device}\n  start: 9007199254740993\ncsv: {null: NULL, delimiter: \"\\t\"}\nflush: {mode: MANUAL_FLUSH}",
		"id:INT64", "seq:INT64", "device:STRING")
	asJSON := u.ok("stream", "show", u.name, "--json")
	want := parse[api.Stream](u, asJSON)
	if want.Sequence.Start != 9007199254740993 || *want.CSV.Null != "NULL" {
		t.Fatalf("the stream is %s", asJSON)
	}
	for _, printed := range []string{asJSON, u.ok("stream", "show", u.name)} {
		u.ok("stream", "delete", u.name)
		got := parse[api.Streams](u, u.ok("stream", "apply", u.file("saved", printed), "--json")).Streams[0]
		if diff := cmp.Diff(want.Definition, got.Definition); diff != "" || got.Name != u.name {
			t.Errorf("stream %s differs:\n%s", got.Name, diff)
		}
	}
}

func TestPauseFlushResumeAndDelete(t *testing.T) {
	u := sharedGateway(t)
	u.setUp("flush: {mode: MANUAL_FLUSH}", "id:INT64")
	u.sees(u.ok("load", u.name, u.file("a.csv", "id\n1\n2\n"), "--wait", "0"), "2 records: 0 written, 2 queued")
	u.sees(u.ok("stream", "flush", u.name), "2 written")

	u.ok("stream", "pause", u.name)
	u.ok("load", u.name, u.file("b.csv", "id\n2\n3\n"), "--wait", "0")
	u.sees(u.ok("stream", "show", u.name), "# State: paused", "4 received; 2 written, 2 queued")
	u.fails("--force", "stream", "delete", u.name)
	u.ok("stream", "resume", u.name)
	u.sees(u.fails("1 record failed", "stream", "flush", u.name), "already_present", "1 written, 1 failed")

	u.ok("load", u.name, u.file("c.csv", "id\n4\n"), "--wait", "0")
	u.ok("stream", "delete", u.name, "--force")
	u.fails(u.name, "stream", "show", u.name)
	u.kuduHas("(int64 id=1)", "(int64 id=2)", "(int64 id=3)")
}

func TestAStuckGroupIsListedAdvancedAndReset(t *testing.T) {
	u := sharedGateway(t)
	u.setUp("enforce_order: {group: '${job}', order: n, initial: 1}\nflush: {max_wait: 100ms}", "id:INT64")
	file := u.file("a.csv", "id,job,n\n1,a,1\n2,b,3\n3,b,4\n4,c,1\n")
	u.sees(u.ok("load", u.name, file, "--wait", "0"), "2 waiting")
	stalled := parse[api.Groups](u, u.ok("stream", "groups", u.name, "--stalled", "--json")).Groups
	if len(stalled) != 1 || stalled[0].Group != "b" || *stalled[0].Expected != 1 || stalled[0].Waiting != 2 {
		t.Fatalf("the stalled groups are %+v", stalled)
	}
	first := parse[api.Groups](u, u.ok("stream", "groups", u.name, "--limit", "1", "--json"))
	rest := parse[api.Groups](u, u.ok("stream", "groups", u.name, "--limit", "0", "--after", first.Next, "--json"))
	if len(first.Groups) != 1 || len(rest.Groups) != 2 || rest.Next != "" {
		t.Errorf("the pages are %+v and %+v", first, rest)
	}

	u.fails("GROUP must name a group", "stream", "advance", u.name)
	u.fails("with --to", "stream", "advance", u.name, "a")
	u.sees(u.ok("stream", "advance", u.name, "b"), fmt.Sprintf("b %d 5 ", stalled[0].Partition))
	u.sees(u.ok("load", u.name, file), "4 records: 4 written", "nothing was sent")
	u.ok("stream", "reset", u.name, "a", "--to", "1")
	u.ok("load", u.name, u.file("b.csv", "id,job,n\n5,a,1\n"))
	u.kuduHas("(int64 id=1)", "(int64 id=2)", "(int64 id=3)", "(int64 id=4)", "(int64 id=5)")
}

func TestAdvanceRaisesACounter(t *testing.T) {
	u := sharedGateway(t)
	u.setUp("sequence: {column: seq}", "seq:INT64", "n:INT32")
	u.ok("load", u.name, u.file("a.csv", "n\n7\n"))
	u.ok("stream", "advance", u.name, "--to", "5000")
	u.sees(u.ok("stream", "groups", u.name), " 5000\n")
	u.ok("load", u.name, u.file("b.csv", "n\n8\n"))
	u.kuduHas("(int64 seq=1, int32 n=7)", "(int64 seq=5000, int32 n=8)")
}

func TestForgetDropsCounters(t *testing.T) {
	u := sharedGateway(t)
	u.setUp(`sequence: {column: seq, group: "${job}"}`, "id:INT64", "job:STRING", "seq:INT64")
	u.ok("load", u.name, u.file("a.csv", "id,job\n1,a\n2,b\n3,c\n"))
	u.fails("either a group, or --idle", "stream", "forget", u.name)
	u.sees(u.ok("stream", "forget", u.name, "--idle", "24h"), "Forgot 0 counters.")
	u.sees(u.ok("stream", "forget", u.name, "a"), "Forgot 1 counter.")
	u.sees(u.ok("stream", "forget", u.name, "--idle", "0s"), "Forgot 2 counters.")
	u.sees(u.ok("stream", "groups", u.name), "No groups.")
}

func TestReplayLeavesSupersededLettersUnlessToldToOverwrite(t *testing.T) {
	u := sharedGateway(t)
	u.setUp("operation: upsert", "id:INT64", "n:INT32")
	u.fails("1 record failed", "load", u.name, u.file("a.json", `{"id": 1, "n": 1, "extra": 0} {"id": 1, "n": 2}`))
	u.apply("operation: upsert\nunknown_fields: ignore")
	u.eventually("the letter is left", func() bool {
		return strings.Contains(u.ok("dead-letters", "replay", u.name), "Left 1 dead letter as superseded")
	})
	u.kuduHas("(int64 id=1, int32 n=2)")
	u.sees(u.ok("dead-letters", "replay", u.name, "--overwrite"), "Replayed 1 dead letter: 1 written")
	u.kuduHas("(int64 id=1, int32 n=1)")
}

func TestDeadLettersAreListedReplayedAndPurged(t *testing.T) {
	u := sharedGateway(t)
	u.setUp("", "id:INT64")
	u.fails("3 records failed", "load", u.name, u.file("a.json", `{"id": 1, "extra": "\u001b[2J"} {"id": 2, "extra": 0} {"id": "x"}`))
	listed := func(flags ...string) []api.DeadLetter {
		return parse[api.DeadLetters](u, u.ok(append([]string{"dead-letters", "list", u.name, "--json"}, flags...)...)).DeadLetters
	}
	u.eventually("the dead letters are in their table", func() bool { return len(listed()) == 3 })
	u.sees(u.ok("dead-letters", "list", u.name, "--since", "1h"), "unknown_field", `invalid_value id {"id":"x"}`)
	u.sees(u.ok("dead-letters", "list", u.name, "--until", "1h"), "No dead letters.")
	u.sees(u.ok("dead-letters", "list", u.name, "--limit", "2"), "--after")

	u.apply("unknown_fields: ignore")
	u.sees(u.ok("dead-letters", "replay", u.name, "--id", listed("--code", "unknown_field")[0].ID), "Replayed 1 dead letter: 1 written")
	u.sees(u.fails("1 record failed", "dead-letters", "replay", u.name), "invalid_value", "1 written")
	u.kuduHas("(int64 id=1)", "(int64 id=2)")
	u.sees(u.ok("dead-letters", "purge", u.name, "--code", "not_found"), "Purged 0 dead letters")
	u.sees(u.ok("dead-letters", "purge", u.name, "--yes"), "Purged 1 dead letter.")
	if left := listed(); len(left) != 0 {
		t.Errorf("left after the purge: %+v", left)
	}
}
