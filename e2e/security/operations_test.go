package security_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

func TestAWriteTokenChoosesOnlyTheOperationsThatItsStreamAllows(t *testing.T) {
	name := kudutest.TableName(t)
	g := startGuarded(t, entry("shop", "roles: [write, read]"))
	g.addStream(name)
	path := "/v1/streams/" + name
	write := path + "/records?operation="
	kuduHas := func(want ...string) {
		t.Helper()
		if rows := kudutest.Scan(t, kudutest.Shared(t), name); !slices.Equal(rows, want) {
			t.Fatalf("Kudu has %q, want %q", rows, want)
		}
	}
	onlyAllowed := func(allowed ...string) {
		t.Helper()
		for _, operation := range stream.Operations {
			if slices.Contains(allowed, operation) {
				continue
			}
			for _, spelling := range []string{operation, strings.ToUpper(operation), operation + "&dry_run=true"} {
				reply := g.as("shop", http.MethodPost, write+spelling, `{"id": 1}`)
				if reply.Status != http.StatusForbidden || !strings.Contains(string(reply.Body), "allow_operations") {
					t.Errorf("?operation=%s got %d: %s", spelling, reply.Status, reply.Body)
				}
			}
		}
	}
	g.want(http.StatusOK, "shop", http.MethodPost, write+"insert", `{"id": 1} {"id": 2} {"id": 3}`)
	onlyAllowed("insert")
	g.want(http.StatusOK, "admin", http.MethodPost, write+"delete", `{"id": 3}`)
	kuduHas("(int64 id=1)", "(int64 id=2)")

	g.want(http.StatusOK, "admin", http.MethodPut, path, `{"table": "`+name+`", "allow_operations": ["delete"]}`)
	g.want(http.StatusOK, "shop", http.MethodPost, write+"delete", `{"id": 2}`)
	onlyAllowed("insert", "delete")

	g.want(http.StatusOK, "admin", http.MethodPut, path, `{"table": "`+name+`"}`)
	onlyAllowed("insert")
	kuduHas("(int64 id=1)")
	g.want(http.StatusNotFound, "shop", http.MethodPost, path+"_missing/records?operation=delete", `{"id": 1}`)
}
