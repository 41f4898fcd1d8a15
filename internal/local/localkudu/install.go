package localkudu

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/kudugateway/kudu-gateway/internal/local/maven"
)

// DefaultVersion runs unless Options.Version, KUDU_HOME or KUDU_VERSION names another Kudu.
const DefaultVersion = "1.18.1"

const useOwnBinaries = "set KUDU_HOME to a directory whose bin/ or sbin/ holds kudu, kudu-master and kudu-tserver"

// build is one of Apache's kudu-binary archives.
type build struct{ version, classifier, sha256 string }

var classifiers = map[string]string{"linux/amd64": "linux-x86_64", "darwin/amd64": "osx-x86_64"}

// checksums are by classifier, then version.
var checksums = map[string]map[string]string{
	"linux-x86_64": {
		"1.18.1": "0185716d1ae755f8aae09a049e9271c5f7d24ae432a8d9b7cddfb620c17903ff",
		"1.17.1": "a26082dec6228ddbd555760f0485a8797a74ef88d9545d8d69b42ed3b9081499",
		"1.15.0": "d408e06d9297f232c35a3b7ad6092dea8dd4ec9dc2c4552e0ee7e43828af598f",
	},
	"osx-x86_64": {
		"1.18.1": "7491dba77c723271180a4d9411f0dbaf19b79a52e05639bacc18e248aa272846",
	},
}

// install returns the directory of the Kudu that the options and the environment ask for.
func install(ctx context.Context, options Options) (string, error) {
	if home := os.Getenv("KUDU_HOME"); home != "" && options.Version == "" {
		return filepath.Abs(home)
	}
	b, err := findBuild(runtime.GOOS+"/"+runtime.GOARCH, cmp.Or(options.Version, os.Getenv("KUDU_VERSION"), DefaultVersion))
	if err != nil {
		return "", err
	}
	cache, err := maven.Cache()
	if err != nil {
		return "", err
	}
	return b.fetchOnce(ctx, cache, options.Progress)
}

func findBuild(platform, version string) (build, error) {
	classifier, ok := classifiers[platform]
	if !ok {
		return build{}, fmt.Errorf("no Kudu binaries are published for %s: build Kudu and %s, or run it with docker-compose.yml",
			platform, useOwnBinaries)
	}
	sum, ok := checksums[classifier][version]
	if !ok {
		return build{}, fmt.Errorf("no checksum is pinned for Kudu %q on %s: choose from %s, or %s",
			version, platform, strings.Join(slices.Sorted(maps.Keys(checksums[classifier])), ", "), useOwnBinaries)
	}
	return build{version, classifier, sum}, nil
}

func (b build) name() string { return "kudu-binary-" + b.version + "-" + b.classifier }

func (b build) fetchOnce(ctx context.Context, cache string, progress io.Writer) (string, error) {
	home := filepath.Join(cache, b.name())
	err := maven.Once(ctx, home, "Kudu "+b.version+" (36 MB)", progress, func(staging string) error { return b.fetch(ctx, staging) })
	if errors.Is(err, maven.ErrMissing) {
		return "", fmt.Errorf("%w, or %s", err, useOwnBinaries)
	}
	return home, err
}

func (b build) fetch(ctx context.Context, staging string) error {
	err := maven.Run(ctx, staging, "dependency:copy",
		"-Dartifact=org.apache.kudu:kudu-binary:"+b.version+":jar:"+b.classifier, "-DoutputDirectory="+staging)
	if err != nil {
		return err
	}
	archive, err := os.ReadFile(filepath.Join(staging, b.name()+".jar"))
	if err != nil {
		return fmt.Errorf("reading what Maven fetched: %w", err)
	}
	if sum := fmt.Sprintf("%x", sha256.Sum256(archive)); sum != b.sha256 {
		return fmt.Errorf("%s.jar has the SHA-256 checksum %s, not the pinned %s, and was not unpacked: "+
			"delete org/apache/kudu/kudu-binary from Maven's local repository and check your Maven mirror", b.name(), sum, b.sha256)
	}
	if err := unpack(archive, staging, b.name()); err != nil {
		return fmt.Errorf("unpacking Kudu: %w", err)
	}
	return nil
}

func unpack(archive []byte, dir, root string) error {
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}
	// The archive records no permissions.
	return filepath.WalkDir(filepath.Join(dir, root, "bin"), func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Chmod(path, 0o755)
	})
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
