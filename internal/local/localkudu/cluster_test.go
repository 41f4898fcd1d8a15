package localkudu_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/local/localkudu"
)

// loadRows has Kudu's own tool make a table and write to it through the given masters.
func loadRows(t *testing.T, cluster *localkudu.Cluster, masters string, rows int) (table string) {
	t.Helper()
	table = kudutest.TableName(t)
	run(t, cluster, "table", "create", masters, fmt.Sprintf(`{"table_name": %q,
		"schema": {"columns": [{"column_name": "id", "column_type": "INT64"}], "key_column_names": ["id"]},
		"partition": {"hash_partitions": [{"columns": ["id"], "num_buckets": 2}]}}`, table))
	run(t, cluster, "perf", "loadgen", masters, "--table_name="+table, "--num_threads=1", fmt.Sprint("--num_rows_per_thread=", rows))
	return table
}

func run(t *testing.T, cluster *localkudu.Cluster, args ...string) string {
	t.Helper()
	printed, err := cluster.CLI(t.Context(), args...)
	must(t, err)
	return printed
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRowsSurviveKillingEveryServer(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "with spaces")
	cluster := kudutest.Start(t, localkudu.Options{Dir: dir, Fast: true})
	table := loadRows(t, cluster, cluster.DirectMasters(), 2)
	for _, server := range cluster.Servers() {
		if err := server.Start(t.Context()); err == nil {
			t.Fatal("a running server was started again")
		}
		must(t, server.Kill())
		must(t, server.Start(t.Context()))
	}
	if rows, want := kudutest.Scan(t, cluster, table), []string{"(int64 id=0)", "(int64 id=1)"}; !slices.Equal(rows, want) {
		t.Errorf("got %q, want %q", rows, want)
	}
	must(t, cluster.Close())
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("Close left %v", left)
	}
}

func TestClientsOfAProxiedClusterPassThroughItsProxies(t *testing.T) {
	cluster := kudutest.Start(t, localkudu.Options{Masters: 3, TabletServers: 3, Fast: true, Proxied: true})
	masters := strings.Join(cluster.MasterAddresses(), ",")
	table := loadRows(t, cluster, masters, 10)
	for _, server := range cluster.TabletServers() {
		server.Proxy().Cut()
	}
	if printed, err := cluster.CLI(t.Context(), "table", "scan", masters, table, "--timeout_ms=1000"); err == nil {
		t.Errorf("a scan got past the cut proxies: %s", printed)
	}
	if !cluster.AtLeast("1.17.0") {
		for _, server := range cluster.TabletServers() {
			server.Proxy().Heal()
		}
	}
	if rows := kudutest.Scan(t, cluster, table); len(rows) != 10 {
		t.Errorf("a direct scan found %d rows, want 10", len(rows))
	}
}

func TestAServerThatExitsIsReportedWithItsLog(t *testing.T) {
	dir := t.TempDir()
	_, err := localkudu.Start(t.Context(), localkudu.Options{Dir: dir, TabletServerFlags: []string{"--no_such_flag=1"}})
	if err == nil || !strings.Contains(err.Error(), "kudu-tserver-1 exited") || !strings.Contains(err.Error(), "no_such_flag") {
		t.Errorf("got %v", err)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("the failed start left %v", left)
	}
}

func TestServersOutliveTheContextOfTheirStart(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cluster, err := localkudu.Start(ctx, localkudu.Options{Fast: true})
	cancel()
	must(t, err)
	defer func() { must(t, cluster.Close()) }()
	if printed := run(t, cluster, "tserver", "status", cluster.TabletServers()[0].Address()); !strings.Contains(printed, cluster.Version()) {
		t.Errorf("the tablet server does not report version %s: %s", cluster.Version(), printed)
	}
}
