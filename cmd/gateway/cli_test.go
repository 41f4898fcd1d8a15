package main_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/local/child"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/local/localgateway"
)

const patience = 2 * time.Minute

func TestMain(m *testing.M) { os.Exit(gatewaytest.Main(m)) }

// user runs the built program in a directory of its own. GATEWAY_URL is always
// set, so that no test can reach whatever listens at the default address.
type user struct {
	*testing.T
	dir, stdin string
	terminal   *os.File // if set, the input in place of stdin
	env        []string
	name       string // of the test's table and stream
}

func gateway(t *testing.T, urls ...string) *user {
	return &user{T: t, dir: t.TempDir(), name: kudutest.TableName(t),
		env: append(localgateway.Environ(), gatewaytest.QuickExit, "GATEWAY_URL="+strings.Join(urls, ","))}
}

func sharedGateway(t *testing.T) *user { return gateway(t, gatewaytest.Shared(t).URL) }

func closedURL(t *testing.T) string {
	port, err := child.ReservePort()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(port.Release)
	return "http://" + port.Address()
}

// output can be read while the program writes to it.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

type running struct {
	*child.Process
	stdout, stderr output
}

func (r *running) printed() string { return r.stdout.String() + r.stderr.String() }

func (u *user) start(args ...string) *running {
	u.Helper()
	r := &running{}
	if len(args) > 0 && args[0] == "load" {
		args = append(args, "--state-dir", "state")
	}
	cmd := exec.Command(gatewaytest.Binary(u), args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = u.dir, u.env, strings.NewReader(u.stdin), &r.stdout, &r.stderr
	if u.terminal != nil {
		cmd.Stdin = u.terminal
	}
	var err error
	if r.Process, err = child.Start(cmd); err != nil {
		u.Fatal(err)
	}
	watchdog := time.AfterFunc(2*patience, func() { _ = r.Kill() })
	u.Cleanup(func() { watchdog.Stop(); _ = r.Kill() })
	return r
}

// ok returns the standard output of a command that must succeed.
func (u *user) ok(args ...string) string {
	u.Helper()
	r := u.start(args...)
	if err := r.Wait(); err != nil {
		u.Fatalf("gateway %s: %v\n%s", strings.Join(args, " "), err, r.printed())
	}
	return r.stdout.String()
}

// fails returns the standard output of a command that must fail with that cause.
func (u *user) fails(cause string, args ...string) string {
	u.Helper()
	r := u.start(args...)
	if err := r.Wait(); err == nil || err.Error() != "exit status 1" || !strings.Contains(r.stderr.String(), cause) {
		u.Fatalf("gateway %s: want exit status 1 and %q, got %v\n%s", strings.Join(args, " "), cause, err, r.printed())
	}
	return r.stdout.String()
}

func parse[T any](u *user, printed string) (value T) {
	u.Helper()
	if err := json.Unmarshal([]byte(printed), &value); err != nil {
		u.Fatalf("%v in:\n%s", err, printed)
	}
	return value
}

var spaces = regexp.MustCompile(` +`)

// sees takes any run of spaces for one.
func (u *user) sees(printed string, parts ...string) {
	u.Helper()
	for _, part := range parts {
		if !strings.Contains(spaces.ReplaceAllString(printed, " "), part) {
			u.Errorf("%q is missing from:\n%s", part, printed)
		}
	}
}

func (u *user) eventually(what string, holds func() bool) {
	u.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			u.Fatalf("still waiting until %s", what)
		}
	}
}

func (u *user) file(name, content string) string {
	u.Helper()
	if err := os.WriteFile(filepath.Join(u.dir, name), []byte(content), 0o600); err != nil {
		u.Fatal(err)
	}
	return name
}

// setUp makes a table, whose first column is its key, and a stream with further YAML settings.
func (u *user) setUp(settings string, columns ...string) {
	u.Helper()
	key, _, _ := strings.Cut(columns[0], ":")
	args := []string{"table", "create", u.name, "--key", key, "--buckets", "2"}
	for _, column := range columns {
		args = append(args, "--column", column)
	}
	u.ok(args...)
	u.apply(settings)
}

func (u *user) apply(settings string) {
	u.Helper()
	u.ok("stream", "apply", u.file(u.name+".yaml", fmt.Sprintf("table: %s\n%s", u.name, settings)))
}

// kuduHas compares the table, as Kudu's own tool reads it, with rows in any order.
func (u *user) kuduHas(want ...string) {
	u.Helper()
	slices.Sort(want)
	if got := kudutest.Scan(u, kudutest.Shared(u), u.name); !slices.Equal(got, want) {
		u.Errorf("Kudu has %d rows, want %d:\n got %.1000s\nwant %.1000s", len(got), len(want), fmt.Sprint(got), fmt.Sprint(want))
	}
}
