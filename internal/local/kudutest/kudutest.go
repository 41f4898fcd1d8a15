// Package kudutest gives tests a real Kudu. A test that cannot start one fails; it never skips.
package kudutest

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/localkudu"
)

// Options saves most tests an import.
type Options = localkudu.Options

// Cluster saves most tests an import.
type Cluster = localkudu.Cluster

var (
	shared struct {
		managed bool // Main is running, and will close the cluster
		once    sync.Once
		cluster *Cluster
		err     error
	}
	tableCount      atomic.Int64
	notInTableNames = regexp.MustCompile(`[^a-z0-9]+`)
)

// Start runs a cluster until the test ends. Under -v, a failure shows how the servers' logs end.
func Start(t testing.TB, options Options) *Cluster {
	t.Helper()
	if options.Progress == nil {
		options.Progress = os.Stderr
	}
	cluster, err := localkudu.Start(t.Context(), options)
	if err != nil {
		t.Fatalf("starting Kudu: %v", err)
	}
	t.Cleanup(func() {
		if t.Failed() && testing.Verbose() {
			for _, server := range cluster.Servers() {
				t.Log(server.LogTail())
			}
		}
		if err := cluster.Close(); err != nil {
			t.Errorf("stopping Kudu: %v", err)
		}
	})
	return cluster
}

// Shared returns the test binary's one fast cluster of a master and a tablet server, starting it on
// first use. Tests must not disturb its servers. The package's TestMain must call Main.
func Shared(t testing.TB) *Cluster {
	t.Helper()
	if !shared.managed {
		t.Fatal("kudutest.Shared needs a TestMain that calls kudutest.Main")
	}
	shared.once.Do(func() {
		shared.cluster, shared.err = localkudu.Start(context.Background(), Options{Fast: true, Progress: os.Stderr})
	})
	if shared.err != nil {
		t.Fatalf("starting Kudu: %v", shared.err)
	}
	return shared.cluster
}

// Main runs the tests, then removes the shared cluster. It returns the tests' exit code, which
// TestMain may ignore: the testing package exits with it when TestMain returns.
func Main(m *testing.M) int {
	shared.managed = true
	code := m.Run()
	if shared.cluster != nil {
		if err := shared.cluster.Close(); err != nil {
			fmt.Fprintln(os.Stderr, "stopping Kudu:", err)
		}
	}
	return code
}

// TableName returns a new name on every call, made from the test's.
func TableName(t testing.TB) string {
	name := notInTableNames.ReplaceAllString(strings.ToLower(t.Name()), "_")
	return fmt.Sprintf("%.50s_%d", name, tableCount.Add(1))
}

// Scan returns a table's rows as `kudu table scan` prints them, sorted as text, for example
// `(int64 id=1, string name="a", int32 age=NULL)`. Flags go to that command.
func Scan(t testing.TB, cluster *Cluster, table string, flags ...string) []string {
	t.Helper()
	args := []string{"table", "scan", cluster.DirectMasters(), table, "--show_values", "--num_threads=1"}
	if cluster.AtLeast("1.17.0") { // before that, the tool always reads from leaders
		args = append(args, "--replica_selection=LEADER")
	}
	printed, err := cluster.CLI(context.Background(), append(args, flags...)...)
	if err != nil {
		t.Fatalf("scanning %s: %v", table, err)
	}
	var rows []string
	for line := range strings.SplitSeq(printed, "\n") {
		if strings.HasPrefix(line, "(") {
			rows = append(rows, line)
		}
	}
	slices.Sort(rows)
	return rows
}

// ShowAsArray makes a proxied cluster's masters describe every BINARY column of this name as Kudu 1.19 describes
// an array: by the type number 21.
func ShowAsArray(cluster *Cluster, column string) {
	const nameField, typeField, binaryType, nestedType = 2<<3 | 2, 3 << 3, 12, 21
	described := append(append([]byte{nameField, byte(len(column))}, column...), typeField)
	for _, master := range cluster.Masters() {
		master.Proxy().RewriteReplies(append(slices.Clone(described), binaryType), append(described, nestedType))
	}
}

// Supported checks the outcome of using a feature that Kudu gained in the version since. On such a
// server err must be nil, and Supported returns true. On an older one err must be a refusal that
// names the feature, and Supported returns false:
//
//	if !kudutest.Supported(t, cluster, "1.17.0", "immutable", err) {
//		return
//	}
func Supported(t testing.TB, cluster *Cluster, since, feature string, err error) bool {
	t.Helper()
	if cluster.AtLeast(since) {
		if err != nil {
			t.Fatalf("Kudu %s has %s, but: %v", cluster.Version(), feature, err)
		}
		return true
	}
	if err == nil || !strings.Contains(strings.ToLower(err.Error()), strings.ToLower(feature)) {
		t.Fatalf("Kudu %s lacks %s: want a refusal that names it, got: %v", cluster.Version(), feature, err)
	}
	return false
}
