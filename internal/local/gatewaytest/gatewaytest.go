// Package gatewaytest gives tests real gateway processes, built from this tree.
package gatewaytest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/local/localgateway"
	"github.com/kudugateway/kudu-gateway/internal/local/localkudu"
)

const (
	program       = "github.com/kudugateway/kudu-gateway/cmd/gateway"
	maxCrashBytes = 8 << 10
	// QuickExit spares a program built with -race the second that it sleeps at exit.
	QuickExit = "GORACE=atexit_sleep_ms=0"
)

// Options saves most tests an import.
type Options = localgateway.Options

// Cluster saves most tests an import.
type Cluster = localgateway.Cluster

// Node saves most tests an import.
type Node = localgateway.Node

var (
	buildDir string // set while Main runs
	builds   sync.Map
	shared   struct {
		once    sync.Once
		cluster *Cluster
		err     error
	}
)

// Main runs the tests through kudutest.Main, then removes the shared node and the
// built programs. The package's TestMain must call it: os.Exit(gatewaytest.Main(m)).
func Main(m *testing.M) int {
	var err error
	if buildDir, err = os.MkdirTemp("", "gatewaytest-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer func() { _ = os.RemoveAll(buildDir) }()
	code := kudutest.Main(m)
	if shared.cluster != nil {
		if crash := findCrash(shared.cluster.Nodes()[0]); crash != "" {
			fmt.Fprintln(os.Stderr, "FAIL: the shared gateway crashed or raced:\n"+crash)
			code = 1
		}
		_ = shared.cluster.Close()
	}
	return code
}

// Binary builds the gateway once for each set of build tags, with -race if the test has it.
func Binary(t testing.TB, tags ...string) string {
	t.Helper()
	if buildDir == "" {
		t.Fatal("gatewaytest needs a TestMain that calls gatewaytest.Main")
	}
	tagList := strings.Join(tags, ",")
	once, _ := builds.LoadOrStore(tagList, sync.OnceValues(func() (string, error) { return build(tagList) }))
	path, err := once.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func build(tags string) (string, error) {
	path := filepath.Join(buildDir, tags, "gateway")
	arguments := []string{"build", "-buildvcs=false", "-tags=" + tags, "-o", path}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		arguments = append(arguments, "-race")
	}
	if output, err := exec.Command("go", append(arguments, program)...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the gateway: %w\n%s", err, output)
	}
	return path, nil
}

// Start runs a cluster of ready nodes until the test ends.
func Start(t testing.TB, kudu *localkudu.Cluster, nodes int, flags ...string) *Cluster {
	t.Helper()
	return StartWith(t, Options{KuduMasters: kudu.MasterAddresses(), Nodes: nodes, Flags: flags})
}

// StartWith is Start with all the options. Binary may be left empty.
func StartWith(t testing.TB, options Options) *Cluster {
	t.Helper()
	cluster := New(t, options)
	if err := cluster.Start(t.Context()); err != nil {
		t.Fatalf("starting the gateway: %v", err)
	}
	return cluster
}

// New is StartWith without running the nodes. The test fails if a node's log shows
// a panic or a data race, and a failed test shows how the logs end.
func New(t testing.TB, options Options) *Cluster {
	t.Helper()
	if options.Binary == "" {
		options.Binary = Binary(t)
	}
	options.Env = append([]string{QuickExit}, options.Env...)
	cluster, err := localgateway.New(options)
	if err != nil {
		t.Fatalf("preparing the gateway: %v", err)
	}
	t.Cleanup(func() {
		for _, node := range cluster.Nodes() {
			if crash := findCrash(node); crash != "" {
				t.Errorf("node %s crashed or raced:\n%s", node.ID, crash)
			} else if t.Failed() {
				t.Log(node.LogTail())
			}
		}
		if err := cluster.Close(); err != nil {
			t.Errorf("stopping the gateway: %v", err)
		}
	})
	return cluster
}

// Shared returns the test binary's one node on kudutest.Shared, starting it on
// first use. Tests must not disturb it.
func Shared(t testing.TB) *Node {
	t.Helper()
	options := Options{Binary: Binary(t), KuduMasters: kudutest.Shared(t).MasterAddresses()}
	shared.once.Do(func() { shared.cluster, shared.err = localgateway.Start(t.Context(), options) })
	if shared.err != nil {
		t.Fatalf("starting the gateway: %v", shared.err)
	}
	return shared.cluster.Nodes()[0]
}

func findCrash(node *Node) string {
	log := "\n" + node.Log()
	for _, sign := range []string{"\nWARNING: DATA RACE", "\npanic: ", "\nfatal error: "} {
		if at := strings.Index(log, sign); at >= 0 {
			return log[at+1 : min(len(log), at+maxCrashBytes)]
		}
	}
	return ""
}
