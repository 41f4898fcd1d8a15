package main_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

func TestADirectoryIsCheckedAppliedAndPruned(t *testing.T) {
	node := gatewaytest.Start(t, kudutest.Shared(t), 1).Nodes()[0]
	u := gateway(t, node.URL)
	u.setUp("flush: {mode: MANUAL_FLUSH}", "id:INT64")
	u.ok("stream", "pause", u.name)
	u.ok("load", u.name, u.file("one.json", `{"id": 1}`), "--wait", "0")
	u.ok("stream", "apply", "idle", "--table", u.name)
	table := "table: " + u.name + "\n"
	git := u.tree("git", map[string]string{"a.yaml": table + "operation: upsert", "deep/b.yml": table, ".git/config.json": "{", "README.md": "text"})
	u.sees(u.ok("stream", "apply", git, "--dry-run"), "a: would be created", "b: would be created")
	u.fails("no such stream", "stream", "show", "a")
	u.sees(u.ok("stream", "apply", git), "a: created", "b: created")

	u.tree(git, map[string]string{"a.yaml": table + "operation: delete", "z.yaml": table + "columns: {absent: x}"})
	u.fails("no stream was changed", "stream", "apply", git)
	u.sees(u.ok("stream", "show", "a"), "operation: upsert")

	u.tree(git, map[string]string{"z.yaml": table})
	const change = `operation: "upsert" -> "delete"`
	u.sees(u.fails("still holds 1 record", "stream", "apply", git, "--prune", "--dry-run"), "a: would be changed", change, "idle: would be deleted")
	u.ok("stream", "show", "idle")
	u.sees(u.fails("still holds 1 record", "stream", "apply", git, "--prune"), "a: changed", change, "b: unchanged", "idle: deleted")
	u.fails("no such stream", "stream", "show", "idle")
	u.sees(u.ok("stream", "show", u.name), "1 queued")
	u.sees(node.Log(), `result=changed changes="operation: \"upsert\" -> \"delete\""`)
}

func TestAMaskedPasswordIsNeverAppliedAsThePassword(t *testing.T) {
	passwords := make(chan string, 100)
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		passwords <- password
		fmt.Fprint(w, `{"schema": "{\"type\": \"record\", \"name\": \"r\", \"fields\": [{\"name\": \"id\", \"type\": \"long\"}]}"}`)
	}))
	defer registry.Close()
	node := gatewaytest.Shared(t)
	u := gateway(t, node.URL)
	u.setUp("schema_registry: "+strings.Replace(registry.URL, "//", "//me:real-secret@", 1), "id:INT64")
	shown := u.ok("stream", "show", u.name, "--json")
	if strings.Contains(shown, "real-secret") {
		t.Fatalf("the password is shown: %s", shown)
	}
	u.sees(u.ok("stream", "apply", u.file("same.json", shown)), "unchanged")
	u.fails("put the real one back", "stream", "apply", u.file("moved.json", strings.Replace(shown, "@127.0.0.1", "@localhost", 1)))
	u.fails("put the real one back", "stream", "apply", u.file("new.json", strings.Replace(shown, `"`+u.name+`"`, `"`+u.name+`-new"`, 1)))

	u.sees(u.curl(node.URL+"/v1/streams/"+u.name+"/records", "\x00\x00\x00\x00\x01\x02"), `"written":1`)
	if got := <-passwords; got != "real-secret" {
		t.Errorf("the registry got the password %q", got)
	}
}
