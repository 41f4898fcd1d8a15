// Package rig runs three gateway nodes on a Kudu of three masters and three tablet servers, with
// a proxy on every link from a node to those. It may also run a Kafka broker.
package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/localgateway"
	"github.com/kudugateway/kudu-gateway/internal/local/localkafka"
	"github.com/kudugateway/kudu-gateway/internal/local/localkudu"
	"github.com/kudugateway/kudu-gateway/internal/local/proxy"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// Partitions is how many the cluster has.
const Partitions = 4

// Options describe the nodes.
type Options struct {
	Binary             string // from Build
	MaxMemory, MaxDisk stream.Size
	Messages           int  // at least this many go through Kafka. With none there is no broker
	NoRequestIDs       bool // the nodes write to Kudu without request ids
	NoLogSync          bool // they do not sync their logs
}

// Rig is the running processes.
type Rig struct {
	Kudu       *localkudu.Cluster
	Direct     *kudu.Client // bypasses the proxies
	Gateway    *localgateway.Cluster
	Client     *client.Client     // fails over among the nodes
	Broker     *localkafka.Broker // nil without Options.Messages
	Kafka      *kgo.Client
	Links      []Link
	SourceRoot string

	closers []func() error
}

// Link carries the connections that one node makes to another.
type Link struct {
	*proxy.Proxy
	From, To *localgateway.Node
}

var tabletServerFlags = []string{
	"--result_tracker_gc_interval_ms=100",
	// Small logs and early flushes keep a restart short.
	"--log_segment_size_mb=1", "--log_min_segments_to_retain=2", "--flush_threshold_mb=8", "--flush_threshold_secs=30",
	// Compacting a flood's rows would take the cores for the rest of the run.
	"--enable_rowset_compaction=false",
}

// Build compiles the gateway's test build into dir. The race detector stays out, as it multiplies memory.
func Build(ctx context.Context, dir string) (string, error) {
	binary := filepath.Join(dir, "gateway")
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-tags=faults", "-o", binary,
		"github.com/kudugateway/kudu-gateway/cmd/gateway")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the gateway: %w\n%s", err, output)
	}
	return binary, nil
}

// Start returns once all nodes are ready.
func Start(ctx context.Context, options Options) (_ *Rig, err error) {
	r := &Rig{}
	defer func() {
		if err != nil {
			err = errors.Join(err, r.Close())
		}
	}()
	if r.SourceRoot, err = os.MkdirTemp("", "faults-source-"); err != nil {
		return nil, err
	}
	r.closers = append(r.closers, func() error { return os.RemoveAll(r.SourceRoot) })
	// Kudu's own heartbeats would be too quick for cores that are kept busy on purpose.
	heartbeat := []string{"--raft_heartbeat_interval_ms=300"}
	r.Kudu, err = localkudu.Start(ctx, localkudu.Options{
		Masters: 3, TabletServers: 3, Fast: true, Proxied: true, Progress: os.Stderr,
		MasterFlags: heartbeat, TabletServerFlags: slices.Concat(tabletServerFlags, heartbeat),
	})
	if err != nil {
		return nil, err
	}
	r.closers = append(r.closers, r.Kudu.Close)
	if r.Direct, err = kudu.NewClient(kudu.Config{Masters: strings.Split(r.Kudu.DirectMasters(), ",")}); err != nil {
		return nil, err
	}
	r.closers = append(r.closers, r.Direct.Close)
	if options.Messages > 0 {
		if err := r.startKafka(ctx); err != nil {
			return nil, err
		}
	}
	return r, r.startGateway(ctx, options)
}

func (r *Rig) startKafka(ctx context.Context) (err error) {
	r.Broker, err = localkafka.Start(ctx, localkafka.Options{
		Fast: true, Progress: os.Stderr,
		// A broker that was killed cannot return until its old session has run out.
		Properties: []string{"broker.session.timeout.ms=3000", "broker.heartbeat.interval.ms=500"},
	})
	if err != nil {
		return err
	}
	r.closers = append(r.closers, r.Broker.Close)
	if r.Kafka, err = r.Broker.Client(kgo.UnknownTopicRetries(-1)); err == nil {
		r.closers = append(r.closers, func() error { r.Kafka.Close(); return nil })
	}
	return err
}

func (r *Rig) startGateway(ctx context.Context, options Options) (err error) {
	var env []string
	if options.NoRequestIDs {
		env = []string{"GATEWAY_TEST_NO_REQUEST_IDS=1"}
	}
	if options.NoLogSync {
		env = append(env, "GATEWAY_TEST_SKIP_SYNC=/log/")
	}
	r.Gateway, err = localgateway.New(localgateway.Options{
		Binary: options.Binary, KuduMasters: r.Kudu.MasterAddresses(), Nodes: 3, Env: env,
		Flags: []string{
			"--max-memory", options.MaxMemory.String(), "--max-disk", options.MaxDisk.String(),
			"--source-root", r.SourceRoot, "--partitions", fmt.Sprint(Partitions),
		},
	})
	if err != nil {
		return err
	}
	r.closers = append(r.closers, r.Gateway.Close)
	for _, from := range r.Gateway.Nodes() {
		var detours []string
		for _, to := range r.Others(from) {
			between, err := proxy.Start(to.Advertise)
			if err != nil {
				return err
			}
			r.closers = append(r.closers, between.Close)
			r.Links = append(r.Links, Link{between, from, to})
			detours = append(detours, to.Advertise+"="+between.Address())
		}
		from.Env = append(from.Env, "GATEWAY_TEST_DIAL_VIA="+strings.Join(detours, ","))
	}
	r.Client = r.Gateway.Client()
	return r.Gateway.Start(ctx)
}

// Others returns the nodes but one.
func (r *Rig) Others(node *localgateway.Node) []*localgateway.Node {
	return slices.DeleteFunc(r.Gateway.Nodes(), func(other *localgateway.Node) bool { return other == node })
}

// Clients returns a client for each node.
func Clients(nodes []*localgateway.Node) (clients []*client.Client) {
	for _, node := range nodes {
		clients = append(clients, node.Client())
	}
	return clients
}

var crash = regexp.MustCompile(`(?m)^(WARNING: DATA RACE|panic: |fatal error: )(.*\n){0,60}`)

// Crashed returns an error if a node's log shows a panic or a data race, which a restart would hide.
func (r *Rig) Crashed() error {
	for _, node := range r.Gateway.Nodes() {
		if found := crash.FindString(node.Log()); found != "" {
			return fmt.Errorf("node %s crashed or raced:\n%s", node.ID, found)
		}
	}
	return nil
}

// SaveLogs copies the nodes' logs, and the ends of Kudu's, into a directory.
func (r *Rig) SaveLogs(dir string) error {
	err := os.MkdirAll(dir, 0o755)
	for _, node := range r.Gateway.Nodes() {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, node.ID+".log"), []byte(node.Log()), 0o644))
	}
	var tails []byte
	for _, server := range r.Kudu.Servers() {
		tails = fmt.Appendln(tails, server.LogTail())
	}
	return errors.Join(err, os.WriteFile(filepath.Join(dir, "kudu.log"), tails, 0o644))
}

// Close ends the processes and removes their data.
func (r *Rig) Close() (err error) {
	for _, closer := range slices.Backward(r.closers) {
		err = errors.Join(err, closer())
	}
	return err
}
