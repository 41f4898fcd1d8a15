package localkudu

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

// fakeMaven puts an mvn on the PATH that delivers a small archive and notes each of its runs.
func fakeMaven(t *testing.T) (b build, runs func() int) {
	b = build{version: "9.9.9", classifier: "test"}
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	if _, err := writer.Create(b.name() + "/bin/kudu"); err != nil || writer.Close() != nil {
		t.Fatal("cannot make the archive")
	}
	b.sha256 = fmt.Sprintf("%x", sha256.Sum256(archive.Bytes()))
	dir := t.TempDir()
	writeProgram(t, filepath.Join(dir, b.name()+".jar"), archive.String())
	writeProgram(t, filepath.Join(dir, "mvn"), fmt.Sprintf("#!/bin/sh\necho >>'%[1]s/runs'; sleep 0.2; cp '%[1]s'/*.jar .\n", dir))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return b, func() int {
		notes, _ := os.ReadFile(filepath.Join(dir, "runs"))
		return len(notes)
	}
}

func writeProgram(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, want an error with %q", err, part)
		}
	}
}

func TestConcurrentStartsFetchOnce(t *testing.T) {
	b, runs := fakeMaven(t)
	cache := t.TempDir()
	var group errgroup.Group
	for range 5 {
		group.Go(func() error {
			home, err := b.fetchOnce(t.Context(), cache, io.Discard)
			if info, statErr := os.Stat(filepath.Join(home, "bin", "kudu")); statErr != nil || info.Mode()&0o100 == 0 {
				t.Errorf("no executable in %q: %v", home, statErr)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil || runs() != 1 {
		t.Errorf("Maven ran %d times: %v", runs(), err)
	}
}

func TestOnlyTheFirstFetchShowsProgressAndNeedsMaven(t *testing.T) {
	b, _ := fakeMaven(t)
	cache := t.TempDir()
	var progress strings.Builder
	for range 2 {
		if _, err := b.fetchOnce(t.Context(), cache, &progress); err != nil {
			t.Fatal(err)
		}
		t.Setenv("PATH", t.TempDir())
	}
	if strings.Count(progress.String(), "Fetching Kudu 9.9.9") != 1 {
		t.Errorf("progress: %q", progress.String())
	}
}

func TestAWrongChecksumInstallsNothing(t *testing.T) {
	b, _ := fakeMaven(t)
	actual := b.sha256
	b.sha256 = strings.Repeat("0", 64)
	cache := t.TempDir()
	_, err := b.fetchOnce(t.Context(), cache, io.Discard)
	wantError(t, err, "checksum", actual, b.sha256)
	if left, _ := os.ReadDir(cache); len(left) != 1 || left[0].Name() != b.name()+".lock" {
		t.Errorf("the cache holds %v", left)
	}
}

func TestMavenTroubleIsExplained(t *testing.T) {
	b, dir := build{version: "9.9.9"}, t.TempDir()
	t.Setenv("PATH", dir)
	_, err := b.fetchOnce(t.Context(), t.TempDir(), io.Discard)
	wantError(t, err, "apt install maven", "KUDU_HOME")

	writeProgram(t, filepath.Join(dir, "mvn"), "#!/bin/sh\necho mirror unreachable; exit 1\n")
	_, err = b.fetchOnce(t.Context(), t.TempDir(), io.Discard)
	wantError(t, err, "mirror unreachable")
}

func TestAMissingBuildSaysWhatToDoInstead(t *testing.T) {
	_, err := findBuild("linux/arm64", DefaultVersion)
	wantError(t, err, "linux/arm64", "KUDU_HOME")
	_, err = findBuild("linux/amd64", "1.2.3")
	wantError(t, err, `"1.2.3"`, DefaultVersion, "KUDU_HOME")
}

func TestKuduHomeReplacesFetching(t *testing.T) {
	home, err := install(t.Context(), Options{Progress: io.Discard})
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUDU_VERSION", "not pinned")
	t.Setenv("KUDU_HOME", home)
	cluster, err := Start(t.Context(), Options{Fast: true})
	if err != nil || cluster.Close() != nil {
		t.Fatal(err)
	}
	t.Setenv("KUDU_HOME", t.TempDir())
	_, err = Start(t.Context(), Options{})
	wantError(t, err, "has no kudu", "KUDU_HOME")
}

// The command lines are only built here: a server with a required flag missing must never run.
func TestCallersCannotOverrideTheRequiredFlags(t *testing.T) {
	overrides := []string{"--time_source=auto", "--wall_clock_jump_detection=auto", "--rpc_bind_addresses=0.0.0.0", "--webserver_interface="}
	c := &Cluster{programs: &programs{version: DefaultVersion}, options: Options{MasterFlags: overrides, TabletServerFlags: overrides}}
	for _, err := range []error{c.addServer(&c.masters, "kudu-master", c.masterFlags), c.addServer(&c.tabletServers, "kudu-tserver", c.tabletServerFlags)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, server := range c.Servers() {
		effective := map[string]string{}
		for _, arg := range server.command().Args {
			name, value, _ := strings.Cut(arg, "=")
			effective[name] = value
		}
		for name, want := range map[string]string{
			"--wall_clock_jump_detection": "disabled", "--time_source": "system_unsync", "--enable_minidumps": "false",
			"--rpc_bind_addresses": server.Address(), "--webserver_interface": "127.0.0.1",
		} {
			if effective[name] != want {
				t.Errorf("%s: %s is %q, want %q", server.name, name, effective[name], want)
			}
		}
	}
}
