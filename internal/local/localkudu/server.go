package localkudu

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/local/child"
	"github.com/kudugateway/kudu-gateway/internal/local/proxy"
)

const (
	startTimeout = 2 * time.Minute
	pollInterval = 50 * time.Millisecond
)

// Server is a master, a tablet server or the KDC. It keeps its address and data across restarts.
type Server struct {
	name        string
	logPath     string
	command     func() *exec.Cmd
	port        *child.Port
	proxiedPort *child.Port // where proxy forwards to
	proxy       *proxy.Proxy

	mu      sync.Mutex
	process *child.Process // the latest one
}

// Address returns where clients reach the server: its proxy, if it has one.
func (s *Server) Address() string {
	if s.proxy != nil {
		return s.proxy.Address()
	}
	return s.DirectAddress()
}

// DirectAddress returns the address that bypasses the proxy. Kudu's own tools print this one.
func (s *Server) DirectAddress() string { return s.port.Address() }

// Proxy returns the proxy between clients and this server, or nil without Options.Proxied.
func (s *Server) Proxy() *proxy.Proxy { return s.proxy }

// PID returns the id of the server's latest process.
func (s *Server) PID() int { return s.latest().PID() }

// Kill ends the server as kill -9 does and waits for its exit.
func (s *Server) Kill() error { return s.latest().Kill() }

// Pause freezes the server.
func (s *Server) Pause() error { return s.latest().Pause() }

// Resume undoes Pause.
func (s *Server) Resume() error { return s.latest().Resume() }

// Start runs a killed server again and waits until it accepts connections. Its tablets may take a
// moment longer.
func (s *Server) Start(ctx context.Context) error {
	if err := s.launch(); err != nil {
		return err
	}
	return s.awaitListening(ctx)
}

// LogTail returns the server's name and the last lines of its log.
func (s *Server) LogTail() string {
	log, err := os.ReadFile(s.logPath)
	if err != nil {
		return fmt.Sprintf("%s: %v", s.name, err)
	}
	return fmt.Sprintf("the log of %s ends:\n%s", s.name, child.LastLines(string(log)))
}

func (s *Server) latest() *child.Process {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.process
}

func (s *Server) launch() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.process.Running() {
		return fmt.Errorf("%s is already running", s.name)
	}
	log, err := os.OpenFile(s.logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	cmd := s.command()
	cmd.Stdout, cmd.Stderr = log, log
	process, err := child.Start(cmd)
	if err != nil {
		return fmt.Errorf("starting %s: %w", s.name, err)
	}
	s.process = process
	return nil
}

func (s *Server) awaitListening(ctx context.Context) error {
	return await(ctx, []*Server{s}, func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.DirectAddress())
		if err != nil {
			return fmt.Errorf("%s is not listening: %w", s.name, err)
		}
		return conn.Close()
	})
}

func (s *Server) close() error {
	var err error
	if process := s.latest(); process != nil {
		err = process.Kill()
	}
	if s.proxy != nil {
		err = errors.Join(err, s.proxy.Close())
	}
	if s.proxiedPort != nil {
		s.proxiedPort.Release()
	}
	s.port.Release()
	return err
}

// await repeats check until it passes, and gives up at once if one of the servers exits.
func await(ctx context.Context, servers []*Server, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		for _, s := range servers {
			if process := s.latest(); !process.Running() {
				return fmt.Errorf("%s exited (%s); %s", s.name, fmt.Sprint(process.Wait()), s.LogTail())
			}
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for the local Kudu: %w: %w", ctx.Err(), err)
		case <-time.After(pollInterval):
		}
	}
}
