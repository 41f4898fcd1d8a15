//go:build system

package replication_test

import (
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/child"
)

// startPostgres runs Debian's PostgreSQL on loopback.
func startPostgres(t *testing.T) *database {
	installed := must(filepath.Glob("/usr/lib/postgresql/*/bin/initdb"))
	if len(installed) == 0 {
		t.Fatal("this needs PostgreSQL: apt install postgresql")
	}
	bin, dir := filepath.Dir(installed[len(installed)-1]), must(os.MkdirTemp("", "postgres-"))
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	var owner *syscall.Credential
	if os.Geteuid() == 0 { // as whom it does not run
		account := must(user.Lookup("postgres"))
		owner = &syscall.Credential{Uid: uint32(must(strconv.Atoi(account.Uid))), Gid: uint32(must(strconv.Atoi(account.Gid)))}
		must(0, os.Chown(dir, int(owner.Uid), int(owner.Gid)))
	}
	program := func(name string, arguments ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(bin, name), append(arguments, "-D", dir)...)
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: owner}
		return cmd
	}
	run(t, program("initdb", "--no-sync", "--auth=trust", "--username=shop", "--encoding=UTF8", "--locale=C"))
	port := must(child.ReservePort())
	t.Cleanup(port.Release)
	number := strconv.Itoa(port.Number())
	process := server(t, program("postgres", "-h", "127.0.0.1", "-p", number, "-k", "", "-c", "wal_level=logical", "-c", "fsync=off",
		"-c", "shared_buffers=32MB", "-c", "dynamic_shared_memory_type=mmap"))
	t.Cleanup(func() { _, _ = process.Signal(syscall.SIGQUIT), process.Wait() }) // its children are in sessions of their own
	d := &database{
		isPostgres: true, client: []string{filepath.Join(bin, "psql"), "-X", "-v", "ON_ERROR_STOP=1"},
		environment: []string{"PGHOST=127.0.0.1", "PGPORT=" + number, "PGUSER=shop", "PGPASSWORD=unused", "PGDATABASE=postgres"},
	}
	await(t, process, func() error { return d.command("select 1").Run() })
	return d
}
