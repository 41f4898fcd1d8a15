package cluster_test

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// wantNoRestart checks that a removed node exits with the status for which the systemd unit does not start it again.
func wantNoRestart(t *testing.T, removed *node) {
	t.Helper()
	exit, failed := errors.AsType[*exec.ExitError](removed.Wait())
	if !failed || exit.ExitCode() != 3 {
		t.Fatalf("the removed node ended with %v, want status 3", exit)
	}
	unit, err := os.ReadFile("../../deploy/kudu-gateway.service")
	must(t, err)
	if !strings.Contains(string(unit), "\nRestartPreventExitStatus=3\n") {
		t.Error("the unit restarts a node that exits with 3")
	}
}

// raftMisses matches what Raft itself says of a member that does not answer.
func raftMisses(id string) *regexp.Regexp {
	return regexp.MustCompile(`level=(WARN|ERROR) msg="raft: failed to [^"]*".* group=\S+ .*\b` + id + `\b`)
}
