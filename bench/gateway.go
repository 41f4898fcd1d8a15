package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/localgateway"
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

const timedStream, warmStream = "bench", "warm"

// gatewayWriter posts the rows to new gateway processes, so that their memory and disk are this run's alone.
type gatewayWriter struct {
	mode                           string
	format                         format
	nodes, perRequest, connections int
	batchSize                      int
	keyless                        bool
	sequence, enforceOrder         string // those sections of the stream, as JSON
}

func (w gatewayWriter) write(ctx context.Context, r *rig, t trial) (sample, error) {
	return r.withGateway(ctx, w.nodes, func(cluster *localgateway.Cluster) (sample, error) { return w.load(ctx, r, t, cluster) })
}

func (r *rig) withGateway(ctx context.Context, nodes int, load func(*localgateway.Cluster) (sample, error)) (_ sample, err error) {
	cluster, err := localgateway.New(localgateway.Options{
		Binary: r.binary, KuduMasters: r.kuduMasters, Nodes: nodes, Dir: r.scratch, Flags: r.gatewayFlags, Env: r.gatewayEnv,
	})
	if err != nil {
		return sample{}, err
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()
	if err := cluster.Start(ctx); err != nil {
		return sample{}, err
	}
	s, err := load(cluster)
	if err != nil {
		for _, node := range cluster.Nodes() {
			err = fmt.Errorf("%w\n%s", err, node.LogTail())
		}
	}
	return s, err
}

func (w gatewayWriter) load(ctx context.Context, r *rig, t trial, cluster *localgateway.Cluster) (sample, error) {
	admin := cluster.Client()
	defer admin.Close()
	// Records that wait for their turn have no verdict yet, even in this mode.
	needVerdicts := w.mode == stream.AutoFlushSync && w.enforceOrder == ""
	sender, err := dialSender(ctx, cluster.URLs(), cmp.Or(r.connections, w.connections), needVerdicts)
	if err != nil {
		return sample{}, err
	}
	defer sender.close()
	post := func(name string, requests []request) (timing, error) {
		started := time.Now()
		took, err := sender.send(ctx, requests)
		if err == nil && !needVerdicts {
			err = flush(ctx, admin, name)
		}
		took.elapsed = time.Since(started)
		return took, err
	}
	requests, err := w.prepare(ctx, r, t, cluster, timedStream, t.table.Name())
	if err != nil {
		return sample{}, err
	}
	err = r.warmUp(ctx, t, cluster, func(table string, rows int) error {
		fewer := t
		fewer.rows = rows
		requests, err := w.prepare(ctx, r, fewer, cluster, warmStream, table)
		if err == nil {
			_, err = post(warmStream, requests)
		}
		return err
	})
	if err != nil {
		return sample{}, err
	}
	return r.meterGateway(ctx, t, cluster, func() (timing, error) { return post(timedStream, requests) })
}

func (r *rig) meterGateway(ctx context.Context, t trial, cluster *localgateway.Cluster, work func() (timing, error)) (sample, error) {
	of := subjects{client: []int{os.Getpid()}}
	for _, node := range cluster.Nodes() {
		of.gateways, of.dataDirs = append(of.gateways, node.PID()), append(of.dataDirs, node.DataDir)
	}
	r.quiesce()
	awaitProfiles := startProfiles(ctx, r.profile, t, cluster.Nodes())
	s, err := r.meter(t.rows, of, work)
	return s, errors.Join(err, awaitProfiles())
}

// warmUp writes to a table of its own, since a new process spends much of its first second on growing its heap.
func (r *rig) warmUp(ctx context.Context, t trial, cluster *localgateway.Cluster, fill func(table string, rows int) error) (err error) {
	table := t.table.Name() + "_warm"
	if err := r.client.CreateTable(context.WithoutCancel(ctx), tableSpec(table)); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.client.DeleteTable(context.WithoutCancel(ctx), table)) }()
	if err := fill(table, max(1, min(t.rows, r.rows)/4)); err != nil {
		return err
	}
	return cluster.Nodes()[0].Client().DeleteStream(ctx, warmStream, true)
}

// prepare makes a stream, and returns the requests that hold the trial's rows.
func (w gatewayWriter) prepare(ctx context.Context, r *rig, t trial, cluster *localgateway.Cluster, name, table string) (requests []request, err error) {
	definition, err := w.definition(r.options, table, nil)
	if err != nil {
		return nil, err
	}
	if _, err := cluster.Nodes()[0].Client().PutStream(ctx, name, definition); err != nil {
		return nil, err
	}
	encoder := newEncoder(w.format, t.shape, w.sequence != "")
	for rows := range slices.Chunk(rowOrder(t.rows, w.enforceOrder != ""), w.perRequest) {
		requests = append(requests, newRequest(name, len(requests), !w.keyless, w.format, encoder.body(rows)))
	}
	return requests, nil
}

// flush returns once every row is in Kudu.
func flush(ctx context.Context, admin *client.Client, name string) error {
	flushed, err := admin.Flush(ctx, name, trialTimeout)
	if err == nil && flushed.Failed+flushed.Queued > 0 {
		return fmt.Errorf("after the last flush, %d rows have failed and %d are queued: %v", flushed.Failed, flushed.Queued, flushed.Errors)
	}
	return err
}

// definition names only what the case needs, so that the rest is the measured gateway's defaults.
func (w gatewayWriter) definition(o options, table string, more map[string]json.RawMessage) ([]byte, error) {
	flushSettings, err := json.Marshal(struct {
		Mode      string          `json:"mode"`
		BatchSize int             `json:"batch_size,omitzero"`
		Interval  stream.Duration `json:"interval,omitzero"`
		MaxWait   stream.Duration `json:"max_wait"`
	}{w.mode, cmp.Or(w.batchSize, o.batchSize), stream.Duration(o.interval), stream.Duration(trialTimeout)})
	if err != nil {
		return nil, err
	}
	settings := map[string]json.RawMessage{"table": fmt.Appendf(nil, "%q", table), "flush": flushSettings}
	if w.sequence != "" {
		settings["sequence"] = json.RawMessage(w.sequence)
	}
	if w.enforceOrder != "" {
		settings["enforce_order"] = json.RawMessage(w.enforceOrder)
	}
	maps.Copy(settings, more)
	maps.Copy(settings, o.streamSettings)
	return json.Marshal(settings)
}
