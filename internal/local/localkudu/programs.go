package localkudu

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"

	"golang.org/x/mod/semver"

	"github.com/kudugateway/kudu-gateway/internal/local/child"
)

// requiredFlags go last on every command line, where they win. Without the first two a server
// probes cloud metadata addresses and contacts outside time servers.
var requiredFlags = []string{
	"--wall_clock_jump_detection=disabled",
	"--time_source=system_unsync",
	"--undefok=wall_clock_jump_detection,host_for_tests",
	"--unlock_unsafe_flags",
	"--unlock_experimental_flags",
	"--enable_minidumps=false",
	"--logtostderr",
}

var versionPattern = regexp.MustCompile(`\d+\.\d+\.\d+`)

// programs is an installed Kudu.
type programs struct {
	paths   map[string]string // by program name
	env     []string          // added to ours
	version string
}

func findPrograms(ctx context.Context, home string) (*programs, error) {
	p := &programs{paths: map[string]string{}}
	for _, name := range []string{"kudu", "kudu-master", "kudu-tserver"} {
		candidates := []string{filepath.Join(home, "bin", name), filepath.Join(home, "sbin", name)}
		found := slices.IndexFunc(candidates, exists)
		if found < 0 {
			return nil, fmt.Errorf("%s has no %s: %s", home, name, useOwnBinaries)
		}
		p.paths[name] = candidates[found]
	}
	// Apache's archive brings its own Kerberos and SASL libraries, which must be used together.
	if plugins := filepath.Join(home, "lib", "sasl2"); exists(plugins) {
		p.env = []string{"LD_LIBRARY_PATH=" + filepath.Dir(plugins), "SASL_PATH=" + plugins}
	}
	banner, err := child.Output(p.command(ctx, "kudu", "--version"))
	if err != nil {
		return nil, fmt.Errorf("the Kudu in %s does not run here (1.15.0 needs the package libtinfo5): %w", home, err)
	}
	if p.version = versionPattern.FindString(banner); p.version == "" {
		return nil, fmt.Errorf("%s --version names no version: %q", p.paths["kudu"], banner)
	}
	return p, nil
}

func (p *programs) atLeast(version string) bool {
	return semver.Compare("v"+p.version, "v"+version) >= 0
}

func (p *programs) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.paths[name], slices.Concat(args, requiredFlags)...)
	cmd.Env = append(os.Environ(), p.env...)
	return cmd
}
