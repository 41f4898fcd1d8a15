package child_test

import (
	"bufio"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/local/child"
)

func TestMain(m *testing.M) {
	if role := os.Getenv("CHILD_TEST_PARENT"); role != "" {
		actAsParent(role == "pausing")
	}
	m.Run()
}

// actAsParent starts a child and a grandchild that share its standard output, then waits to be killed.
func actAsParent(pause bool) {
	cmd := exec.Command("/bin/sh", "-c", `trap '' HUP; sleep 600 & echo >&2; wait`)
	cmd.Stdout = os.Stdout
	started, _ := cmd.StderrPipe()
	process, err := child.Start(cmd)
	if err != nil {
		panic(err)
	}
	_, _ = started.Read(make([]byte, 1))
	if pause {
		_ = process.Pause()
	}
	_, _ = os.Stdout.WriteString("ready\n")
	time.Sleep(time.Hour)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// outputOf returns a pipe that ends only when every process that inherited it has ended.
func outputOf(t *testing.T, cmd *exec.Cmd, start func() error) *bufio.Reader {
	t.Helper()
	reader, writer, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { _ = reader.Close() })
	cmd.Stdout = writer
	must(t, start())
	must(t, writer.Close())
	must(t, reader.SetReadDeadline(time.Now().Add(time.Minute)))
	return bufio.NewReader(reader)
}

func TestNothingSurvivesKillingTheParent(t *testing.T) {
	for _, role := range []string{"plain", "pausing"} {
		t.Run(role, func(t *testing.T) {
			parent := exec.Command(os.Args[0])
			parent.Env = append(os.Environ(), "CHILD_TEST_PARENT="+role)
			output := outputOf(t, parent, parent.Start)
			_, err := output.ReadString('\n')
			must(t, errors.Join(err, parent.Process.Kill()))
			_ = parent.Wait()
			if _, err := io.ReadAll(output); err != nil {
				t.Errorf("a descendant is still running: %v", err)
			}
		})
	}
}

func TestGrandchildrenEndWithTheChild(t *testing.T) {
	cmd := exec.Command("/bin/sh", "-c", "sleep 600 &")
	if _, err := io.ReadAll(outputOf(t, cmd, func() error { return child.Run(cmd) })); err != nil {
		t.Errorf("the grandchild is still running: %v", err)
	}
}

func TestWaitReportsTheExitStatusEveryTime(t *testing.T) {
	process, err := child.Start(exec.Command("/bin/sh", "-c", "exit 3"))
	must(t, err)
	for range 2 {
		if exit, ok := errors.AsType[*exec.ExitError](process.Wait()); !ok || exit.ExitCode() != 3 {
			t.Errorf("got %v, want exit status 3", process.Wait())
		}
	}
	must(t, process.Kill())
}

func TestAMissingProgramIsAnError(t *testing.T) {
	if _, err := child.Start(exec.Command(t.TempDir() + "/missing")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestAServerCanComeAndGoOnAReservedPort(t *testing.T) {
	port, err := child.ReservePort()
	must(t, err)
	defer port.Release()
	for range 2 {
		if _, err := net.Dial("tcp", port.Address()); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Fatalf("without a server: got %v, want a refusal", err)
		}
		listener, err := net.Listen("tcp", port.Address())
		must(t, err)
		conn, err := net.Dial("tcp", port.Address())
		must(t, err)
		must(t, errors.Join(conn.Close(), listener.Close()))
	}
}
