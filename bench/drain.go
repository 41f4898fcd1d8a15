package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/localgateway"
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

const statusEvery = 25 * time.Millisecond

// sourceWriter has a new gateway process drain the topic.
type sourceWriter struct{}

func (w sourceWriter) write(ctx context.Context, r *rig, t trial) (sample, error) {
	if _, err := r.topicOf(ctx, t.rows); err != nil {
		return sample{}, err
	}
	return r.withGateway(ctx, 1, func(cluster *localgateway.Cluster) (sample, error) {
		admin := cluster.Nodes()[0].Client()
		err := r.warmUp(ctx, t, cluster, func(table string, rows int) error { return w.drain(ctx, r, admin, warmStream, table, rows) })
		if err != nil {
			return sample{}, err
		}
		return r.meterGateway(ctx, t, cluster, func() (timing, error) {
			started := time.Now()
			err := w.drain(ctx, r, admin, timedStream, t.table.Name(), t.rows)
			return timing{elapsed: time.Since(started)}, err
		})
	})
}

// drain makes a stream, and returns once all its rows are in Kudu.
func (sourceWriter) drain(ctx context.Context, r *rig, admin *client.Client, name, table string, rows int) error {
	topic, err := r.topicOf(ctx, rows)
	if err != nil {
		return err
	}
	definition, err := gatewayWriter{mode: stream.AutoFlushSync}.definition(r.options, table, map[string]json.RawMessage{
		"source":          fmt.Appendf(nil, `{"kafka": {"brokers": [%q], "topics": [%q]}}`, r.kafka.broker.Address(), topic),
		"schema_registry": fmt.Appendf(nil, "%q", r.kafka.registry.URL),
	})
	if err != nil {
		return err
	}
	now, err := admin.PutStream(ctx, name, definition)
	for ; err == nil && now.Status.Totals.Written < rows; now, err = admin.Stream(ctx, name) {
		if now.Status.Totals.Failed > 0 {
			return fmt.Errorf("%d rows have failed", now.Status.Totals.Failed)
		}
		time.Sleep(statusEvery)
	}
	return err
}

// engineWriter is Flink or Spark, whole in one JVM. It answers a topic, or a file's path, with the nanoseconds that writing all of it took.
type engineWriter struct {
	name  string
	tasks int
	file  string // the kind to load, in place of the topic
}

func (w engineWriter) project() string { return w.name }

func (w engineWriter) write(ctx context.Context, r *rig, t trial) (sample, error) {
	var input, broker string
	var err error
	if w.file != "" {
		input, err = r.fileOf(w.file, t.rows)
	} else if input, err = r.topicOf(ctx, t.rows); err == nil {
		broker = r.kafka.broker.Address()
	}
	if err != nil {
		return sample{}, err
	}
	flags, err := w.flags(r)
	if err != nil {
		return sample{}, err
	}
	machine, err := r.jvmOf(t, flags,
		broker, strings.Join(r.kuduMasters, ","), t.table.Name(), strconv.Itoa(w.tasks), newEncoder(formatAvro, shape{}, false).schema)
	if err != nil {
		return sample{}, err
	}
	defer context.AfterFunc(ctx, func() { _ = machine.process.Kill() })()
	r.quiesce()
	return r.meter(t.rows, subjects{client: []int{machine.process.PID()}}, func() (timing, error) {
		durations, err := machine.ask(input)
		if err != nil {
			return timing{}, err
		}
		return timing{elapsed: durations[0]}, nil
	})
}

// flags leave the heap to grow, since its memory is compared. Both engines look up the machine's name, so that is made
// to mean loopback, unless an outside Kudu's names have to be resolved.
func (engineWriter) flags(r *rig) ([]string, error) {
	flags := []string{"-Xmx" + r.engineHeap, "-Djava.net.preferIPv4Stack=true"}
	for _, opened := range strings.Fields("java.lang java.lang.invoke java.net java.nio java.util java.util.concurrent sun.nio.ch sun.util.calendar") {
		flags = append(flags, "--add-opens=java.base/"+opened+"=ALL-UNNAMED") // as their own scripts do
	}
	name, err := os.Hostname()
	if err != nil || len(r.kuduPIDs) == 0 {
		return flags, err
	}
	return append(flags, "-Djdk.net.hosts.file=hosts"), os.WriteFile(filepath.Join(r.scratch, "hosts"), []byte("127.0.0.1 localhost "+name+"\n"), 0o644)
}
