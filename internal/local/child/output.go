package child

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// Output runs cmd as Run does, and returns what it prints. An error quotes the end of its standard error.
func Output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := Run(cmd); err != nil {
		return stdout.String(), fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, LastLines(cmp.Or(stderr.String(), stdout.String())))
	}
	return stdout.String(), nil
}

// LastLines returns as much of the end of a log as suits an error message.
func LastLines(text string) string {
	const count = 15
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}
