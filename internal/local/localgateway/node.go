package localgateway

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/child"
)

const (
	startTimeout = 2 * time.Minute
	pollInterval = 50 * time.Millisecond
	tailLines    = 30
)

// Node is one `gateway serve`. It keeps its addresses and data across restarts.
type Node struct {
	ID, URL, DataDir, LogFile string
	ClusterAddress            string // where it listens for other nodes

	// These may be changed while the node is not running.
	Binary     string
	Advertise  string // ClusterAddress, unless a proxy stands in front
	Peers      []string
	Flags, Env []string

	options               *Options
	httpPort, clusterPort *child.Port
	client                *client.Client

	mu      sync.Mutex
	process *child.Process // the latest one
}

func (n *Node) reserve() (err error) {
	if n.httpPort, err = child.ReservePort(); err != nil {
		return err
	}
	if n.clusterPort, err = child.ReservePort(); err != nil {
		n.httpPort.Release()
		return err
	}
	config := n.options.Client
	n.URL = "http://" + n.httpPort.Address()
	if config.TLS != nil {
		n.URL = "https://" + n.httpPort.Address()
	}
	n.ClusterAddress, n.Advertise = n.clusterPort.Address(), n.clusterPort.Address()
	config.URLs = []string{n.URL}
	n.client, err = client.New(config)
	return err
}

func (n *Node) release() {
	n.client.Close()
	n.httpPort.Release()
	n.clusterPort.Release()
}

func (n *Node) arguments() []string {
	arguments := []string{
		"serve", "--node-id", n.ID, "--data-dir", n.DataDir,
		"--listen", n.httpPort.Address(), "--cluster-listen", n.ClusterAddress,
	}
	if len(n.options.KuduMasters) > 0 {
		arguments = append(arguments, "--kudu-masters", strings.Join(n.options.KuduMasters, ","))
	}
	if n.Advertise != n.ClusterAddress {
		arguments = append(arguments, "--advertise", n.Advertise)
	}
	if len(n.Peers) > 0 {
		arguments = append(arguments, "--peers", strings.Join(n.Peers, ","))
	}
	return append(arguments, n.Flags...)
}

// Client returns a client for this node alone.
func (n *Node) Client() *client.Client { return n.client }

// Launch runs the node, and waits for nothing.
func (n *Node) Launch() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.process.Running() {
		return fmt.Errorf("node %s is already running", n.ID)
	}
	log, err := os.OpenFile(n.LogFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.Command(n.Binary, n.arguments()...)
	cmd.Env = append(Environ(), n.Env...)
	cmd.Stdout, cmd.Stderr = log, log
	process, err := child.Start(cmd)
	if err != nil {
		return fmt.Errorf("starting node %s: %w", n.ID, err)
	}
	n.process = process
	n.client.Close() // its connections were to the previous process
	return nil
}

// Start runs the node and waits until it answers. It does not wait until the
// node is ready, which may need other nodes to be started first.
func (n *Node) Start(ctx context.Context) error {
	if err := n.Launch(); err != nil {
		return err
	}
	return await(ctx, []*Node{n}, func(ctx context.Context, _ *Node) error {
		_, err := n.client.Get(ctx, "/livez")
		return err
	})
}

// AwaitReady waits until the node has a quorum and has caught up.
func (n *Node) AwaitReady(ctx context.Context) error {
	return await(ctx, []*Node{n}, func(ctx context.Context, _ *Node) error { return n.client.Ready(ctx) })
}

// Running reports whether the node has a process, which may be paused.
func (n *Node) Running() bool { return n.latest().Running() }

// PID returns the id of the node's latest process.
func (n *Node) PID() int { return n.latest().PID() }

// Wait blocks until the node's process has exited. It returns nil for exit status 0.
func (n *Node) Wait() error { return n.latest().Wait() }

// Pause freezes the node with SIGSTOP.
func (n *Node) Pause() error { return n.latest().Pause() }

// Resume undoes Pause.
func (n *Node) Resume() error { return n.latest().Resume() }

// Signal sends the node any signal.
func (n *Node) Signal(signal os.Signal) error { return n.latest().Signal(signal) }

// Kill ends the node as kill -9 does, if it is running, and waits for its exit.
func (n *Node) Kill() error {
	if process := n.latest(); process != nil {
		return process.Kill()
	}
	return nil
}

// Stop sends SIGTERM, and waits for the node to exit with status 0.
func (n *Node) Stop(ctx context.Context) error {
	process := n.latest()
	if err := process.Signal(syscall.SIGTERM); err != nil {
		return fmt.Errorf("stopping node %s: %w", n.ID, err)
	}
	select {
	case <-process.Done():
	case <-ctx.Done():
		return fmt.Errorf("node %s has not stopped: %w; %s", n.ID, ctx.Err(), n.LogTail())
	}
	if err := process.Wait(); err != nil {
		return fmt.Errorf("node %s stopped with %w; %s", n.ID, err, n.LogTail())
	}
	return nil
}

// Log returns all that the node's processes have printed.
func (n *Node) Log() string {
	log, _ := os.ReadFile(n.LogFile) // missing until the node has run
	return string(log)
}

// LogTail returns the node's id and the last lines of its log.
func (n *Node) LogTail() string {
	lines := strings.Split(strings.TrimSpace(n.Log()), "\n")
	return fmt.Sprintf("the log of %s ends:\n%s", n.ID, strings.Join(lines[max(0, len(lines)-tailLines):], "\n"))
}

func (n *Node) latest() *child.Process {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.process
}

// await waits until each node has passed the check, and gives up at once if any of them exits.
func await(ctx context.Context, nodes []*Node, check func(context.Context, *Node) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for pending := nodes; len(pending) > 0; {
		err := check(ctx, pending[0])
		if err == nil {
			pending = pending[1:]
			continue
		}
		for _, node := range nodes {
			if !node.Running() {
				return fmt.Errorf("node %s is not running; %s", node.ID, node.LogTail())
			}
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for node %s: %w: %w; %s", pending[0].ID, ctx.Err(), err, pending[0].LogTail())
		case <-time.After(pollInterval):
		}
	}
	return nil
}
