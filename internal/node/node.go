// Package node assembles one gateway node and runs it.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"github.com/kudugateway/kudu-gateway/ingest"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/metrics"
	"github.com/kudugateway/kudu-gateway/internal/partition"
	"github.com/kudugateway/kudu-gateway/internal/settings"
	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/raftcluster"
)

const (
	// Each of the three steps of a stop; together they fit the usual 30 s of grace.
	stopStep  = 9 * time.Second
	pingLimit = 1500 * time.Millisecond
)

type node struct {
	given   *settings.Settings
	logger  *slog.Logger
	metrics *metrics.Metrics
	host    *partition.Host
	kudu    *kudu.Client
	cluster *raftcluster.Node
}

// Run serves until ctx ends, then hands over and stops.
func Run(ctx context.Context, given *settings.Settings, logger *slog.Logger) error {
	for {
		err := run(ctx, given, logger)
		if !raftcluster.IsDamage(err) || ctx.Err() != nil {
			return err
		}
		logger.Error("a file is damaged, so the node starts again and checks all its files", "error", err)
	}
}

func run(ctx context.Context, given *settings.Settings, logger *slog.Logger) (err error) {
	n := &node{given: given, logger: logger, metrics: metrics.New(), host: partition.NewHost()}
	https, err := httpsConfig(given, logger)
	if err != nil {
		return err
	}
	if err := n.connectKudu(); err != nil {
		return err
	}
	defer n.kudu.Close()
	listener, err := net.Listen("tcp", given.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer func() { _ = listener.Close() }()
	given.URL = cmp.Or(given.URL, defaultURL(given, listener.Addr()))
	if err := n.startCluster(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, step(n.cluster.Close)) }()
	server, err := n.assemble()
	if err != nil {
		return err
	}

	reading, stopReading := context.WithCancel(ctx)
	var readers sync.WaitGroup
	defer readers.Wait()
	defer stopReading()
	readers.Go(func() { server.RunKafka(reading) })
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener, https) }()
	logger.Info("serving", "url", given.URL, "data_dir", given.DataDir)
	select {
	case <-ctx.Done():
		logger.Info("stopping")
		if kept := step(n.cluster.HandOver); kept != nil {
			logger.Warn("some roles were not handed over, and will be filled by election", "error", kept)
		}
	case err = <-n.cluster.Done():
	case err = <-served:
	}
	if late := step(server.Shutdown); late != nil {
		logger.Warn("some connections were still open at the stop", "error", late)
	}
	return err
}

func step(run func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), stopStep)
	defer cancel()
	return run(ctx)
}

func defaultURL(given *settings.Settings, bound net.Addr) string {
	host, port, _ := net.SplitHostPort(bound.String())
	if net.ParseIP(host).IsUnspecified() {
		host, _, _ = net.SplitHostPort(cmp.Or(given.Advertise, given.ClusterListen))
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host, _ = os.Hostname()
	}
	scheme := "http://"
	if given.TLSCert != "" {
		scheme = "https://"
	}
	return scheme + net.JoinHostPort(host, port)
}

func (n *node) connectKudu() error {
	config, err := n.given.Kudu.ClientConfig()
	if err != nil {
		return err
	}
	config.OnRetry = n.metrics.KuduRetry
	n.kudu, err = kudu.NewClient(config)
	return err
}

func (n *node) startCluster() error {
	given := n.given
	secure, err := clusterConfig(given, n.logger)
	if err != nil {
		return err
	}
	n.cluster, err = raftcluster.Start(raftcluster.Config{
		NodeID: given.NodeID, DataDir: given.DataDir, MaxDisk: int64(given.MaxDisk), Listen: given.ClusterListen, Advertise: given.Advertise,
		Peers: given.Peers, Join: given.Join, Partitions: given.Partitions, URL: given.URL,
		ServerTLS: secure, ClientTLS: secure, Logger: n.logger,
		NewMachine: n.host.NewMachine, Check: n.checkKudu, OnElection: n.metrics.Election,
	})
	return err
}

func (n *node) assemble() (*ingest.Server, error) {
	streams, partitions := catalog.New(n.cluster, n.kudu, n.logger), partition.NewClient(n.cluster, n.host)
	writer := n.newWriter()
	server, err := ingest.New(ingest.Config{
		Settings: n.given, Cluster: n.cluster, Catalog: streams, Partitions: partitions,
		Kudu: n.kudu, Writer: writer, Metrics: n.metrics, Logger: n.logger,
	})
	if err != nil {
		return nil, err
	}
	n.host.Start(partition.Services{
		Client: partitions, Catalog: streams, Writer: writer, Metrics: n.metrics, Logger: n.logger,
		Shortage: n.cluster.Shortage,
		// What is in memory goes into a snapshot or the spool, for which the last eighth of the disk is kept.
		Memory:      min(n.given.QueueMemory(), n.cluster.Disk().LimitBytes/8),
		PrimaryJobs: primaryJobs(streams, server), KafkaReport: server.KafkaReport,
	})
	n.metrics.Watch(func() metrics.State {
		state := n.host.State()
		state.Ready, state.Disk, state.Requests = n.cluster.Ready() == nil, n.cluster.Disk(), server.RequestBudget()
		return state
	})
	return server, nil
}

func (n *node) checkKudu(ctx context.Context) []api.Finding {
	ctx, cancel := context.WithTimeout(ctx, pingLimit)
	defer cancel()
	err := n.kudu.Ping(ctx)
	if err == nil {
		return nil
	}
	return []api.Finding{{
		Code: api.FindingKuduUnreachable, Severity: api.SeverityError,
		Problem: fmt.Sprintf("Kudu cannot be reached, so records queue until their budget is full: %v", err),
		Remedy:  "Check --kudu-masters on that node, then run `kudu cluster ksck MASTERS` from its host.",
	}}
}
