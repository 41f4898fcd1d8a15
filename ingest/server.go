// Package ingest is the gateway's HTTP API: records in, receipts out, and the
// routes that administer streams, tables and the cluster. It serves the gateway only.
package ingest

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"github.com/gofiber/fiber/v2"

	"github.com/kudugateway/kudu-gateway/codecs"
	"github.com/kudugateway/kudu-gateway/ingest/internal/access"
	"github.com/kudugateway/kudu-gateway/ingest/internal/budget"
	"github.com/kudugateway/kudu-gateway/ingest/internal/conns"
	"github.com/kudugateway/kudu-gateway/ingest/internal/intake"
	"github.com/kudugateway/kudu-gateway/ingest/internal/kafka"
	"github.com/kudugateway/kudu-gateway/ingest/internal/source"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/kafkaauth"
	"github.com/kudugateway/kudu-gateway/internal/metrics"
	"github.com/kudugateway/kudu-gateway/internal/partition"
	"github.com/kudugateway/kudu-gateway/internal/settings"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/raftcluster"
	"github.com/kudugateway/kudu-gateway/sink"
)

const (
	headerTimeout = 10 * time.Second
	writeTimeout  = time.Minute
	idleTimeout   = 2 * time.Minute
	headerBytes   = 16 << 10
	// drainTime is the longest that a connection which is idle at a stop may still bring one request.
	drainTime = 4 * time.Second
)

// Config is what a Server works with.
type Config struct {
	Settings   *settings.Settings
	Cluster    *raftcluster.Node
	Catalog    *catalog.Catalog
	Partitions *partition.Client
	Kudu       *kudu.Client
	Writer     *sink.Writer
	Metrics    *metrics.Metrics
	Logger     *slog.Logger
}

// Server answers one node's HTTP requests.
type Server struct {
	config  Config
	app     *fiber.App
	intake  *intake.Intake
	sources *source.Sources
	kafka   *kafka.Sources
	watch   watch
	tokens  *access.Tokens // nil on an open node

	listener            atomic.Pointer[conns.Listener] // nil until Serve
	connections         int                            // the most that are kept open
	seats               *budget.Seats
	memory, adminMemory *budget.Budget
	exports             atomic.Int32 // under way

	// running ends when the server starts to stop, which cuts long waits short.
	running context.Context
	stop    context.CancelFunc
}

// New sets up the routes.
func New(config Config) (*Server, error) {
	given := config.Settings
	s := &Server{config: config, connections: connectionLimit(), memory: budget.New(given.RequestMemory()), adminMemory: budget.New(adminMemory)}
	s.seats = budget.NewSeats(seatsAmong(s.connections))
	if given.TokensFile != "" {
		var err error
		if s.tokens, err = access.Load(given.TokensFile, config.Logger); err != nil {
			return nil, err
		}
	}
	credentials, err := kafkaauth.Load(given.KafkaCredentials, config.Logger)
	if err != nil {
		return nil, err
	}
	s.running, s.stop = context.WithCancel(context.Background())
	s.intake = intake.New(intake.Config{
		Catalog: config.Catalog, Partitions: config.Partitions, Kudu: config.Kudu, Logger: config.Logger,
		Limits: codecs.Limits{MaxInflated: int64(given.MaxInflated), MaxDepth: given.MaxDepth}, MaxRowBytes: int64(given.MaxRows),
		DeadLetterTable: given.DeadLetterTable,
	})
	s.sources = &source.Sources{
		Root: given.SourceRoot, Cluster: config.Cluster, Catalog: config.Catalog, Intake: s.intake, Memory: s.memory, Logger: config.Logger,
	}
	s.kafka = &kafka.Sources{
		Node: config.Cluster.ID(), Cluster: config.Cluster, Catalog: config.Catalog, Partitions: config.Partitions, Intake: s.intake,
		Credentials: credentials, Memory: s.memory, Logger: config.Logger,
	}
	s.app = fiber.New(fiber.Config{
		// Bodies are streamed, so that one is read only once it is authorized and fits the budget.
		StreamRequestBody: true, DisablePreParseMultipartForm: true,
		ReadTimeout: headerTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
		ReadBufferSize: headerBytes, CaseSensitive: true, DisableStartupMessage: true, ErrorHandler: s.sendError,
	})
	s.addRoutes()
	s.startWatching()
	return s, nil
}

// Serve answers on the listener, with TLS unless secure is nil, until Shutdown.
func (s *Server) Serve(listener net.Listener, secure *tls.Config) error {
	s.listener.Store(conns.Listen(listener, s.connections))
	listener = s.listener.Load()
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	return s.app.Listener(listener)
}

// RequestBudget says how much memory the requests under way have claimed.
func (s *Server) RequestBudget() stream.Budget { return s.memory.Status() }

// RunSources loads the streams' directories until ctx ends. Only the primary may run it.
func (s *Server) RunSources(ctx context.Context) { s.sources.Run(ctx) }

// Shutdown answers the requests under way, with what is known so far, and stops.
func (s *Server) Shutdown(ctx context.Context) error {
	s.stop()
	// A request that meets the close of its idle connection fails. So busy clients get the time to use each
	// connection once more, and the answer tells them to leave it.
	if listener := s.listener.Load(); listener != nil {
		listener.Drain(drainTime)
	}
	return s.app.ShutdownWithContext(ctx)
}

// held bounds the work of one admin request. A shutdown does not cut it short.
func held() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), partition.Hold)
}
