// Package localkafka runs a real Apache Kafka on loopback, for the demo, tests and benchmarks. It is one
// process, both broker and controller. Its jars are fetched once through Maven, and it needs Java 17 or later.
package localkafka

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/local/child"
	"github.com/kudugateway/kudu-gateway/internal/local/maven"
)

// Version is the Kafka that runs.
const Version = "4.4.0"

const (
	startTimeout = 3 * time.Minute
	pollInterval = 50 * time.Millisecond
	readyLine    = "Kafka Server started"
)

// Options describe a broker. The zero value has one listener, without TLS or a login.
type Options struct {
	// Dir is where the broker makes its own directory, which Close removes. Default: os.TempDir.
	Dir string
	// Fast gives a small JVM that starts quickly, and compacts and expires records within seconds. Not for benchmarks.
	Fast bool
	// Listeners are more ports, by name, each with its protocol: SSL, SASL_PLAINTEXT or SASL_SSL.
	Listeners map[string]string
	// Properties are more lines of server.properties. JavaFlags go to the JVM.
	Properties, JavaFlags []string
	// Progress is told when Kafka has to be fetched.
	Progress io.Writer
}

// Broker keeps its addresses and data across restarts. It ends with this process, even if Close is never called.
type Broker struct {
	options   Options
	libraries string
	dir       string
	ports     map[string]*child.Port // by listener

	mu      sync.Mutex
	process *child.Process // the latest one
}

// Start returns once the broker serves. The context bounds only the start.
func Start(ctx context.Context, options Options) (*Broker, error) {
	if _, err := exec.LookPath("java"); err != nil {
		return nil, errors.New("a local Kafka needs Java 17 or later, and java is not on the PATH")
	}
	libraries, err := maven.Libraries(ctx, "Kafka "+Version, cmp.Or(options.Progress, io.Discard),
		"org.apache.kafka:kafka_2.13:"+Version, "org.slf4j:slf4j-simple:1.7.36")
	if err != nil {
		return nil, err
	}
	parent, err := filepath.Abs(cmp.Or(options.Dir, os.TempDir()))
	if err != nil {
		return nil, err
	}
	b := &Broker{options: options, libraries: libraries, ports: map[string]*child.Port{}}
	if b.dir, err = os.MkdirTemp(parent, "kafka-"); err != nil {
		return nil, err
	}
	if err = b.format(ctx); err == nil {
		err = b.Start(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// Start runs a stopped or killed broker again, and waits until it serves.
func (b *Broker) Start(ctx context.Context) error {
	process, err := b.launch()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		if log, err := os.ReadFile(b.logPath()); err != nil || bytes.Contains(log, []byte(readyLine)) {
			return err
		}
		select {
		case <-process.Done():
			return fmt.Errorf("the local Kafka exited (%s); %s", fmt.Sprint(process.Wait()), b.LogTail())
		case <-ctx.Done():
			return fmt.Errorf("waiting for the local Kafka: %w; %s", ctx.Err(), b.LogTail())
		case <-time.After(pollInterval):
		}
	}
}

// launch begins a new log, so that the line which says that the broker is ready is this process's.
func (b *Broker) launch() (*child.Process, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.process.Running() {
		return nil, errors.New("the local Kafka is already running")
	}
	log, err := os.Create(b.logPath())
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := b.java(context.Background(), "kafka.Kafka", b.propertiesPath())
	cmd.Stdout, cmd.Stderr = log, log
	process, err := child.Start(cmd)
	if err != nil {
		return nil, fmt.Errorf("starting the local Kafka: %w", err)
	}
	b.process = process
	return process, nil
}

// Address returns the address of the listener without TLS or a login.
func (b *Broker) Address() string { return b.AddressOf(plainListener) }

// AddressOf returns the address of one of Options.Listeners.
func (b *Broker) AddressOf(listener string) string { return b.ports[listener].Address() }

// PID returns the id of the broker's latest process.
func (b *Broker) PID() int { return b.latest().PID() }

// Stop shuts the broker down in good order, and waits for its exit.
func (b *Broker) Stop() error {
	process := b.latest()
	if err := process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	<-process.Done()
	return nil
}

// Kill ends the broker as kill -9 does, and waits for its exit.
func (b *Broker) Kill() error { return b.latest().Kill() }

// Pause freezes the broker.
func (b *Broker) Pause() error { return b.latest().Pause() }

// Resume undoes Pause.
func (b *Broker) Resume() error { return b.latest().Resume() }

// LogTail returns the last lines of the broker's log.
func (b *Broker) LogTail() string {
	log, err := os.ReadFile(b.logPath())
	if err != nil {
		return err.Error()
	}
	return "Kafka's log ends:\n" + child.LastLines(string(log))
}

// Close kills the broker and removes its data.
func (b *Broker) Close() (err error) {
	if process := b.latest(); process != nil {
		err = process.Kill()
	}
	for _, port := range b.ports {
		port.Release()
	}
	return errors.Join(err, os.RemoveAll(b.dir))
}

func (b *Broker) latest() *child.Process {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.process
}

func (b *Broker) logPath() string { return filepath.Join(b.dir, "kafka.log") }
