//go:build system

// Package replication_test copies real databases through Debezium, with the recipe and the checker of examples/debezium.
package replication_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/child"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/local/localgateway"
)

const (
	token = "a-token-for-the-recipe"
	// patience allows for a JVM that starts on starved cores.
	patience = 70 * time.Second
)

var (
	seed   = flag.Uint64("seed", 1, "of the random workload")
	rounds = flag.Int("rounds", 1, "how often the primary and Debezium are each killed")
)

func TestMain(m *testing.M) { os.Exit(gatewaytest.Main(m)) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func example(name string) string {
	return must(filepath.Abs(filepath.Join("../../examples/debezium", name)))
}

func read(path string) string { return string(must(os.ReadFile(path))) }

func write(dir, name, content string) string {
	must(0, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	return filepath.Join(dir, name)
}

func run(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if printed, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, printed)
	}
}

// server is a program that runs until the test ends. A failed test shows how its log ends.
func server(t *testing.T, cmd *exec.Cmd) *child.Process {
	log := must(os.Create(filepath.Join(t.TempDir(), "log")))
	cmd.Stdout, cmd.Stderr = log, log
	process := must(child.Start(cmd))
	t.Cleanup(func() {
		if _, _ = process.Kill(), log.Close(); t.Failed() {
			printed := read(log.Name())
			t.Logf("the log of %s ends:\n%s", filepath.Base(cmd.Path), printed[max(0, len(printed)-3000):])
		}
	})
	return process
}

// await gives up at once if the process, on which the check depends, has ended.
func await(t *testing.T, process *child.Process, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		switch err := check(); {
		case err == nil:
			return
		case !process.Running() || time.Now().After(deadline):
			t.Fatalf("%v (the server runs: %t)", err, process.Running())
		}
	}
}

// database is a running server with the database "shop".
type database struct {
	client      []string // reads SQL from its input
	environment []string // as the recipe and the client read it
	isPostgres  bool
}

func (d *database) command(sql string) *exec.Cmd {
	cmd := exec.Command(d.client[0], d.client[1:]...)
	cmd.Env, cmd.Stdin = append(localgateway.Environ(), d.environment...), strings.NewReader(sql)
	return cmd
}

func (d *database) execute(t *testing.T, sql string) { t.Helper(); run(t, d.command(sql)) }

// replica is three nodes on an empty Kudu, which are to copy a database.
type replica struct {
	*gatewaytest.Cluster
	t      *testing.T
	source *database
	marks  int
}

func startReplica(t *testing.T, source *database, streamFile string) *replica {
	tokens := write(t.TempDir(), "tokens.yaml", "tokens: [{name: recipe, roles: [admin], token: "+token+"}]")
	r := &replica{t: t, source: source, Cluster: gatewaytest.StartWith(t, gatewaytest.Options{
		KuduMasters: kudutest.Start(t, kudutest.Options{}).MasterAddresses(), Nodes: 3,
		Flags: []string{"--tokens-file", tokens}, Client: client.Config{Token: token},
	})}
	source.execute(t, "create table marks (id int primary key);")
	r.gateway("stream", "apply", streamFile)
	return r
}

func (r *replica) environment(url string) []string {
	return append(slices.Concat(localgateway.Environ(), r.source.environment), gatewaytest.QuickExit, "GATEWAY_URL="+url, "GATEWAY_TOKEN="+token,
		"PATH="+filepath.Dir(gatewaytest.Binary(r.t))+string(os.PathListSeparator)+os.Getenv("PATH"))
}

func (r *replica) gateway(arguments ...string) {
	r.t.Helper()
	cmd := exec.Command(gatewaytest.Binary(r.t), arguments...)
	cmd.Env = r.environment(strings.Join(r.URLs(), ","))
	run(r.t, cmd)
}

func (r *replica) primary() (node *gatewaytest.Node) {
	gatewaytest.Eventually(r.t, func() error {
		status, err := r.Client().Cluster(r.t.Context())
		if node = r.Node(status.Primary); node == nil {
			return errors.Join(err, errors.New("there is no primary"))
		}
		return nil
	})
	return node
}

// catchUp returns once Debezium has passed on all that the source has done so far.
func (r *replica) catchUp(debezium *child.Process) {
	r.t.Helper()
	r.marks++
	r.source.execute(r.t, fmt.Sprintf("insert into marks values (%d);", r.marks))
	await(r.t, debezium, func() error {
		count, err := r.Client().Count(r.t.Context(), "shop_marks")
		if count != int64(r.marks) {
			return errors.Join(err, fmt.Errorf("%d of %d marks have come", count, r.marks))
		}
		return nil
	})
}

// check runs the checker. It returns each line on a row that differs, and the last line.
func (r *replica) check() (rows []string, summary string, err error) {
	cmd := exec.Command("python3", append([]string{example("check.py"), "shop"}, r.source.client...)...)
	cmd.Env = r.environment(strings.Join(r.URLs(), ","))
	printed, err := cmd.CombinedOutput()
	rows = strings.Split(strings.TrimSpace(string(printed)), "\n")
	if err != nil {
		err = fmt.Errorf("the checker: %w\n%s", err, printed[max(0, len(printed)-6000):])
	}
	return rows[:len(rows)-1], rows[len(rows)-1], err
}

// equals waits until every value is equal but in these rows, each of which needs a dead letter with the given words.
func (r *replica) equals(debezium *child.Process, but map[string]string) {
	r.t.Helper()
	r.catchUp(debezium)
	await(r.t, debezium, func() error {
		rows, summary, err := r.check()
		for row, words := range but {
			if !slices.ContainsFunc(rows, func(line string) bool { return strings.HasPrefix(line, row) && strings.Contains(line, words) }) {
				err = errors.Join(err, fmt.Errorf("%s has no difference with a letter that says %q", row, words))
			}
		}
		if err == nil && len(rows) == len(but) {
			r.t.Log(summary)
			return nil
		}
		return errors.Join(err, fmt.Errorf("want %d rows to differ:\n%.6000s", len(but), strings.Join(rows, "\n")))
	})
}
