// Package maven fetches programs into the user's cache directory, once. It goes through Maven, so that
// the user's mirrors, proxies and credentials apply.
package maven

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/kudugateway/kudu-gateway/internal/local/child"
)

// ErrMissing is returned when something has to be fetched, and Maven is not installed.
var ErrMissing = errors.New("mvn is not on the PATH: install it (apt install maven, or brew install maven)")

const (
	pomFormat = `<project><modelVersion>4.0.0</modelVersion><groupId>local</groupId><artifactId>libraries</artifactId><version>1</version>
<dependencies>%s</dependencies></project>`
	dependencyFormat = "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>\n"
)

// Cache returns the directory that holds everything fetched.
func Cache() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("finding a cache directory: %w", err)
	}
	return filepath.Join(cache, "kudu-gateway"), nil
}

// Libraries returns a directory with the jars of the artifacts, each "group:artifact:version", and all that they
// need to run. If they have to be fetched, progress is told so by name.
func Libraries(ctx context.Context, name string, progress io.Writer, artifacts ...string) (string, error) {
	var dependencies strings.Builder
	for _, artifact := range artifacts {
		parts := strings.Split(artifact, ":")
		if len(parts) != 3 {
			return "", fmt.Errorf("the artifact %q is not group:artifact:version", artifact)
		}
		fmt.Fprintf(&dependencies, dependencyFormat, parts[0], parts[1], parts[2])
	}
	cache, err := Cache()
	if err != nil {
		return "", err
	}
	pom := fmt.Appendf(nil, pomFormat, dependencies.String())
	sum := sha256.Sum256(pom) // so that other artifacts get another directory
	home := filepath.Join(cache, fmt.Sprintf("%s-%x", strings.ReplaceAll(strings.ToLower(name), " ", "-"), sum[:4]))
	return home, Once(ctx, home, name, progress, func(staging string) error {
		if err := os.WriteFile(filepath.Join(staging, "pom.xml"), pom, 0o644); err != nil {
			return err
		}
		return Run(ctx, staging, "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies",
			"-DincludeScope=runtime", "-DoutputDirectory="+filepath.Base(home))
	})
}

// Once makes the directory home unless it exists, and is safe across processes. fetch makes a directory of the same
// name inside staging. That is then renamed, so home is whole if it exists.
func Once(ctx context.Context, home, name string, progress io.Writer, fetch func(staging string) error) error {
	if exists(home) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(home), 0o755); err != nil {
		return fmt.Errorf("making the cache directory for %s: %w", name, err)
	}
	_, _ = fmt.Fprintf(progress, "Fetching %s through Maven, once, into %s ", name, filepath.Dir(home))
	defer printDots(progress)()

	lock := flock.New(home + ".lock")
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return fmt.Errorf("waiting for another process to fetch %s: %w", name, err)
	}
	defer func() { _ = lock.Unlock() }()
	if exists(home) {
		return nil
	}
	staging := home + ".partial"
	if err := errors.Join(os.RemoveAll(staging), os.Mkdir(staging, 0o755)); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(staging) }()
	if err := fetch(staging); err != nil {
		return fmt.Errorf("fetching %s through Maven: %w", name, err)
	}
	return os.Rename(filepath.Join(staging, filepath.Base(home)), home)
}

// Run runs Maven in dir. An error quotes the end of its output.
func Run(ctx context.Context, dir string, args ...string) error {
	program, err := exec.LookPath("mvn")
	if err != nil {
		return ErrMissing
	}
	cmd := exec.CommandContext(ctx, program, append([]string{"--batch-mode", "--quiet", "--update-snapshots"}, args...)...)
	cmd.Dir = dir
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := child.Run(cmd); err != nil {
		return fmt.Errorf("%w\n%s", cmp.Or(ctx.Err(), err), child.LastLines(output.String()))
	}
	return nil
}

// printDots prints one a second until the function it returns is called.
func printDots(w io.Writer) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-time.After(time.Second):
				_, _ = io.WriteString(w, ".")
			case <-stopping:
				_, _ = io.WriteString(w, "\n")
				return
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
