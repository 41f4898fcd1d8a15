// Package child starts processes that cannot outlive this one, and reserves loopback ports for them.
package child

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// The watchdog leads the child's process group and reads a pipe that only this process can write
// to. However this process ends, the kernel closes the pipe and the watchdog kills the group. It
// ignores SIGHUP, which an orphaned group gets when one of its members is paused.
const watchdogScript = `trap '' HUP INT TERM; echo; read -r _; kill -s KILL 0`

// outputDelay bounds the wait for output pipes that a grandchild keeps open after the child's exit.
const outputDelay = 10 * time.Second

// Process is a running or finished child.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error // set before done is closed
}

// Start runs cmd in a process group of its own, so a terminal's Ctrl-C does not reach it. The whole
// group is killed when cmd exits or this process ends, even by kill -9. Do not call cmd.Wait.
func Start(cmd *exec.Cmd) (*Process, error) {
	dog, err := startWatchdog()
	if err != nil {
		return nil, fmt.Errorf("starting the watchdog for %s: %w", cmd.Path, err)
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Pgid = true, dog.cmd.Process.Pid
	if cmd.WaitDelay == 0 {
		cmd.WaitDelay = outputDelay
	}
	if err := cmd.Start(); err != nil {
		dog.killGroup()
		return nil, err
	}
	p := &Process{cmd: cmd, done: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		dog.killGroup()
		close(p.done)
	}()
	return p, nil
}

// Run starts cmd as Start does and waits for it.
func Run(cmd *exec.Cmd) error {
	p, err := Start(cmd)
	if err != nil {
		return err
	}
	return p.Wait()
}

// PID returns the child's process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed once the child has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Running reports whether the child has yet to exit. A nil Process was never started.
func (p *Process) Running() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Wait blocks until the child has exited and returns what exec.Cmd.Wait did. It may be called again.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Signal sends a signal to the child alone.
func (p *Process) Signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }

// Pause freezes the child with SIGSTOP.
func (p *Process) Pause() error {
	err := p.Signal(syscall.SIGSTOP)
	for err == nil && p.Running() && p.hasRunningThread() { // the signal takes effect only once one of them is scheduled
		time.Sleep(time.Millisecond)
	}
	return err
}

// hasRunningThread is always false without /proc.
func (p *Process) hasRunningThread() bool {
	threads, _ := procfs.AllThreads(p.PID())
	return slices.ContainsFunc(threads, func(thread procfs.Proc) bool {
		stat, err := thread.Stat()
		return err == nil && (stat.State == "R" || stat.State == "S")
	})
}

// Resume undoes Pause.
func (p *Process) Resume() error { return p.Signal(syscall.SIGCONT) }

// Kill sends SIGKILL and waits for the exit. Killing a finished child is not an error.
func (p *Process) Kill() error {
	if err := p.cmd.Process.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	<-p.done
	return nil
}

type watchdog struct {
	cmd      *exec.Cmd
	lifeline io.Closer
}

func startWatchdog() (*watchdog, error) {
	cmd := exec.Command("/bin/sh", "-c", watchdogScript)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	armed, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	dog := &watchdog{cmd: cmd, lifeline: lifeline}
	if _, err := armed.Read(make([]byte, 1)); err != nil {
		dog.killGroup()
		return nil, err
	}
	return dog, nil
}

func (w *watchdog) killGroup() {
	_ = w.lifeline.Close()
	_ = w.cmd.Wait() // always "killed": the watchdog is in the group
}
