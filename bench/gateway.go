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
	"github.com/kudugateway/kudu-gateway/internal/localgateway"
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

const streamName = "bench"

// gatewayWriter posts the rows to new gateway processes, so that their memory and disk are this run's alone.
type gatewayWriter struct {
	mode                           string
	format                         format
	nodes, perRequest, connections int
	batchSize                      int
	sequence, enforceOrder         string // those sections of the stream, as JSON
}

func (w gatewayWriter) write(ctx context.Context, r *rig, t trial) (_ sample, err error) {
	cluster, err := localgateway.New(localgateway.Options{
		Binary: r.binary, KuduMasters: r.kuduMasters, Nodes: w.nodes, Dir: r.scratch, Flags: r.gatewayFlags, Env: r.gatewayEnv,
	})
	if err != nil {
		return sample{}, err
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()
	if err := cluster.Start(ctx); err != nil {
		return sample{}, err
	}
	s, err := w.load(ctx, r, t, cluster)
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
	definition, err := w.definition(r.options, t.table.Name())
	if err != nil {
		return sample{}, err
	}
	if _, err := admin.PutStream(ctx, streamName, definition); err != nil {
		return sample{}, err
	}
	encoder := newEncoder(w.format, t.wide, w.sequence != "")
	var requests []request
	for rows := range slices.Chunk(rowOrder(t.rows, w.enforceOrder != ""), w.perRequest) {
		requests = append(requests, newRequest(len(requests), w.format, encoder.body(rows)))
	}

	of := subjects{client: []int{os.Getpid()}}
	for _, node := range cluster.Nodes() {
		of.gateways, of.dataDirs = append(of.gateways, node.PID()), append(of.dataDirs, node.DataDir)
		// A dry run has the node open the table, as the peers do before their clocks start.
		dry := client.Batch{Body: encoder.body([]int{0}), ContentType: string(w.format), DryRun: true}
		if _, err := node.Client().Send(ctx, streamName, dry); err != nil {
			return sample{}, err
		}
	}
	// Records that wait for their turn have no verdict yet, even in this mode.
	needVerdicts := w.mode == stream.AutoFlushSync && w.enforceOrder == ""
	sender, err := dialSender(ctx, cluster.URLs(), cmp.Or(r.connections, w.connections), needVerdicts)
	if err != nil {
		return sample{}, err
	}
	defer sender.close()

	r.quiesce()
	awaitProfiles := startProfiles(ctx, r.profile, t, cluster.Nodes())
	s, err := r.meter(t.rows, of, func() (timing, error) {
		started := time.Now()
		took, err := sender.send(ctx, requests)
		if err == nil && !needVerdicts {
			err = flush(ctx, admin)
		}
		took.elapsed = time.Since(started)
		return took, err
	})
	return s, errors.Join(err, awaitProfiles())
}

// flush returns once every row is in Kudu.
func flush(ctx context.Context, admin *client.Client) error {
	flushed, err := admin.Flush(ctx, streamName, trialTimeout)
	if err == nil && flushed.Failed+flushed.Queued > 0 {
		return fmt.Errorf("after the last flush, %d rows have failed and %d are queued: %v", flushed.Failed, flushed.Queued, flushed.Errors)
	}
	return err
}

// definition names only what the case needs, so that the rest is the measured gateway's defaults.
func (w gatewayWriter) definition(o options, table string) ([]byte, error) {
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
	maps.Copy(settings, o.streamSettings)
	return json.Marshal(settings)
}
