// Package deploy_test holds the metrics, the files of deploy/ and the releases against the real program.
package deploy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/child"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/localgateway"
)

const root = "../.."

var idColumn = api.Column{Name: "id", Type: "INT64", Key: true}

func TestMain(m *testing.M) { os.Exit(gatewaytest.Main(m)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(data)
}

// shell runs programs in a directory, with more variables.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

// run returns what a program prints, and fails the test if it fails.
func (s shell) run(program string, args ...string) string {
	s.t.Helper()
	var stdout, stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.dir, append(localgateway.Environ(), s.env...), &stdout, &stderr
	if err := child.Run(cmd); err != nil {
		s.t.Fatalf("%s: %v\n%s%s", cmd, err, &stdout, &stderr)
	}
	return stdout.String()
}
