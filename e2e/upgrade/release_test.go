// Package upgrade_test upgrades a running cluster of the last release to this tree.
package upgrade_test

import (
	"archive/zip"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
)

// version1 is the commit that defines format version 1.
const version1 = "6610bdc"

func TestMain(m *testing.M) { os.Exit(gatewaytest.Main(m)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// buildRelease builds the real program of a commit.
func buildRelease(t *testing.T, commit string) string {
	archive, err := exec.Command("git", "-C", "../..", "archive", "--format=zip", commit).Output()
	if err != nil {
		t.Fatalf("this test needs git, and a clone that has commit %s (git fetch --unshallow): %v", commit, err)
	}
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	must(t, err)
	dir := t.TempDir()
	must(t, os.CopyFS(dir, files))
	// With -trimpath the build cache serves every run, though each has a new directory.
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-o", "gateway", "./cmd/gateway")
	build.Dir, build.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", commit, err, output)
	}
	return filepath.Join(dir, "gateway")
}
