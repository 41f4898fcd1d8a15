package deploy_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

// After a restore, flush numbers come round again. Under a reused request id Kudu would report success and write nothing.
func TestARestoredCopyKeepsItsKeysAndCountersAndStillWrites(t *testing.T) {
	kudu, backup := kudutest.Shared(t), t.TempDir()
	cluster := gatewaytest.Start(t, kudu, 3, "--partitions", "1")
	name := gatewaytest.NewStream(t, cluster.Client(), `"sequence": {"column": "seq"}`, idColumn, api.Column{Name: "seq", Type: "INT64"})
	write := func(id string) {
		t.Helper()
		answer, err := cluster.Client().Send(t.Context(), name, client.Batch{Key: id, Body: []byte(`{"id": ` + id + `}`), Wait: time.Minute})
		if err != nil || answer.Written != 1 {
			t.Fatalf("writing %s: got %+v, %v", id, answer, err)
		}
	}
	whileStopped := func(change func(dataDir, saved string)) {
		for _, node := range cluster.Nodes() {
			must(t, node.Kill())
		}
		for _, node := range cluster.Nodes() {
			change(node.DataDir, filepath.Join(backup, node.ID))
		}
		must(t, cluster.Start(t.Context()))
	}

	write("1")
	whileStopped(func(dataDir, saved string) { must(t, os.CopyFS(saved, os.DirFS(dataDir))) })
	write("2")
	whileStopped(func(dataDir, saved string) {
		must(t, os.RemoveAll(dataDir))
		must(t, os.CopyFS(dataDir, os.DirFS(saved)))
	})
	write("1")
	write("3")

	// The number 2 was given out after the copy, and so is given out again.
	want := []string{"(int64 id=1, int64 seq=1)", "(int64 id=2, int64 seq=2)", "(int64 id=3, int64 seq=2)"}
	if rows := kudutest.Scan(t, kudu, name); !slices.Equal(rows, want) {
		t.Errorf("Kudu has %q, want %q", rows, want)
	}
}
