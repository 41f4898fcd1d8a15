//go:build system

package deploy_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const (
	owner   = "github.com/kudugateway"
	module  = owner + "/kudu-gateway"
	version = "v0.9.9"
)

func checkout(t *testing.T) string {
	path, err := filepath.Abs(root)
	must(t, err)
	return path
}

func checkInstalled(t *testing.T, program string) {
	user := shell{t: t, dir: t.TempDir()}
	if printed := user.run(program, "version"); !strings.HasPrefix(printed, "gateway "+version+" ") {
		t.Errorf("the version is %q, want %s", printed, version)
	}
	if tour := user.run(program, "demo", "--exit"); !strings.Contains(tour, "Every step was checked") {
		t.Errorf("the demo printed:\n%s", tour)
	}
}

func TestInstallingFromAReleaseArchive(t *testing.T) {
	user := shell{t, t.TempDir(), []string{"DIST=out", "PLATFORMS=" + runtime.GOOS + "/" + runtime.GOARCH}}
	user.run(filepath.Join(checkout(t), "scripts/release"), version)

	name := fmt.Sprintf("kudu-gateway_%s_%s_%s", version, runtime.GOOS, runtime.GOARCH)
	want := fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256([]byte(read(t, user.dir, "out", name+".tar.gz"))), name)
	if sums := read(t, user.dir, "out/SHA256SUMS"); sums != want {
		t.Errorf("the checksums are %q, want %q", sums, want)
	}
	user.run("tar", "-xzf", "out/"+name+".tar.gz")
	for _, file := range []string{
		"LICENSE", "README.md", "docs/operations.md", "deploy/kudu-gateway.service", "licenses/github.com/hashicorp/raft/LICENSE",
	} {
		if _, err := os.Stat(filepath.Join(user.dir, name, file)); err != nil {
			t.Error(err)
		}
	}
	checkInstalled(t, filepath.Join(user.dir, name, "gateway"))
}

func TestGoInstallFromALocalGitURL(t *testing.T) {
	dir := t.TempDir()
	repository := filepath.Join(dir, "kudu-gateway")
	git := shell{t, checkout(t), []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_DIR=" + repository, "GIT_WORK_TREE=."}}
	git.run("git", "init", "--quiet")
	git.run("git", "add", "--all")
	git.run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "--quiet", "-m", "the work tree")
	git.run("git", "tag", version)

	// The made-up version goes to a module cache of its own, which the usual one feeds.
	usual := strings.Split(shell{t: t}.run("go", "env", "GOMODCACHE", "GOPROXY"), "\n")
	shell{t, dir, []string{
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
		"GIT_ALLOW_PROTOCOL=file", "GOPRIVATE=" + owner, "GOSUMDB=off", "GOBIN=" + dir, "GOMODCACHE=" + filepath.Join(dir, "modules"),
		"GOPROXY=file://" + usual[0] + "/cache/download," + strings.TrimSuffix(usual[1], ",direct"),
		"CGO_ENABLED=0", // with -trimpath, this shares the release's compiled dependencies
	}}.run("go", "install", "-trimpath", "-modcacherw", module+"/cmd/gateway@"+version)
	checkInstalled(t, filepath.Join(dir, "gateway"))
}
