package ingest

import (
	"net/http"
	"runtime/debug"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/gofiber/fiber/v2/middleware/adaptor"

	"github.com/kudugateway/kudu-gateway/ingest/internal/conns"
	"github.com/kudugateway/kudu-gateway/internal/api"
)

const recordsPath = "/v1/streams/:stream/records"

// route is one line of the API.
type route struct {
	method, path string
	needs        permission
	handle       func(*request) error
}

func (s *Server) routes() []route {
	const get, put, post, del = http.MethodGet, http.MethodPut, http.MethodPost, http.MethodDelete
	return []route{
		{post, recordsPath, writer, s.writeRecords},
		{get, "/v1/streams/:stream/batches/:batch", writerOrReader, s.getReceipt},
		{post, "/v1/streams/:stream/flush", writer, s.flushStream},

		{get, "/v1/streams", monitor, s.listStreams},
		{get, "/v1/streams/:stream", writerOrMonitor, s.getStream},
		{put, "/v1/streams/:stream", admin, s.putStream},
		{del, "/v1/streams/:stream", admin, s.deleteStream},
		{post, "/v1/streams/:stream/preview", adminWithFile, s.previewStream},
		{post, "/v1/streams/:stream/pause", admin, s.pauseStream},
		{post, "/v1/streams/:stream/resume", admin, s.resumeStream},
		{post, "/v1/streams/:stream/seek", admin, s.seekStream},

		{get, "/v1/streams/:stream/groups", reader, s.listGroups},
		{post, "/v1/streams/:stream/groups/advance", admin, s.advanceGroup},
		{post, "/v1/streams/:stream/groups/reset", admin, s.resetGroup},
		{post, "/v1/streams/:stream/groups/forget", admin, s.forgetCounters},

		{get, "/v1/streams/:stream/dead-letters", reader, s.ofLiveStream(s.listDeadLetters)},
		{get, "/v1/streams/:stream/dead-letters/causes", reader, s.ofLiveStream(s.listCauses)},
		{del, "/v1/streams/:stream/dead-letters", admin, s.purgeDeadLetters},
		{post, "/v1/streams/:stream/dead-letters/replay", admin, s.replayDeadLetters},

		{get, "/v1/tables", reader, s.listTables},
		{post, "/v1/tables", admin, s.createTable},
		{get, "/v1/tables/:table", tableWriterOrReader, s.ofVisibleTable(s.getTable)},
		{get, "/v1/tables/:table/rows", reader, s.ofVisibleTable(s.peekRows)},
		{get, "/v1/tables/:table/count", reader, s.ofVisibleTable(withoutQuery(s.countRows))},
		{get, "/v1/tables/:table/ranges", reader, s.ofVisibleTable(withoutQuery(s.listRanges))},
		{post, "/v1/tables/:table/ranges", admin, withoutQuery(s.changeRanges)},
		{post, "/v1/tables/:table/alter", admin, s.alterTable},
		{del, "/v1/tables/:table", admin, withoutQuery(s.dropTable)},

		{post, "/v1/schemas", anyWriter, s.registerSchema},
		{get, "/v1/schemas/:id", anyWriterOrReader, s.getSchema},

		{get, "/v1/cluster", monitor, withoutQuery(s.clusterStatus)},
		{get, "/v1/cluster/doctor", monitor, withoutQuery(s.clusterDoctor)},
		{post, "/v1/cluster/transfer", admin, s.transferRole},
		{post, "/v1/cluster/nodes/:node/drain", admin, s.changeNode(s.config.Cluster.Drain)},
		{post, "/v1/cluster/nodes/:node/undrain", admin, s.changeNode(s.config.Cluster.Undrain)},
		{del, "/v1/cluster/nodes/:node", admin, s.changeNode(s.config.Cluster.Remove)},

		{get, "/v1/whoami", monitor, withoutQuery(s.describeCaller)},
		{get, "/livez", everyone, s.live},
		{get, "/readyz", everyone, s.ready},
		{get, "/metrics", monitor, standard(s.config.Metrics.Handler())},
		{get, "/debug/pprof/*", admin, standard(profiles())},

		{get, "/", everyone, sendConsole},
		{get, "/console/:file", everyone, sendConsole},
		{get, "/openapi.yaml", everyone, sendOpenAPI},
		{get, "/openapi.json", everyone, sendOpenAPIAsJSON},
	}
}

func (s *Server) addRoutes() {
	s.app.Use(s.frame)
	for _, each := range s.routes() {
		handler := func(c *fiber.Ctx) error { return s.dispatch(&request{Ctx: c, route: &each}) }
		s.app.Add(each.method, each.path, handler)
		if each.method == http.MethodGet {
			s.app.Head(each.path, handler)
		}
	}
}

func withoutQuery(handle func(*request) error) func(*request) error {
	return func(r *request) error {
		if q := r.query(); q.err != nil {
			return q.err
		}
		return handle(r)
	}
}

func standard(handler http.Handler) func(*request) error {
	adapted := adaptor.HTTPHandler(handler)
	return func(r *request) error { return adapted(r.Ctx) }
}

// frame goes round every request, known route or not.
func (s *Server) frame(c *fiber.Ctx) (err error) {
	conn := conns.Of(c.Context().Conn())
	if !conn.Begin() {
		return api.NewProblem(http.StatusServiceUnavailable, "the connection was closed to make room for another")
	}
	defer conn.End()
	defer func() {
		if fault := recover(); fault != nil {
			s.config.Logger.Error("a request panicked", "path", c.Path(), "panic", fault, "stack", string(debug.Stack()))
			err = api.NewProblem(http.StatusInternalServerError, "the gateway has a fault; its log has the details")
		}
		if closeIfUnread(c); s.running.Err() != nil {
			c.Context().SetConnectionClose()
		}
	}()
	c.Set(fiber.HeaderXContentTypeOptions, "nosniff")
	return c.Next()
}

func (s *Server) dispatch(r *request) error {
	started := time.Now()
	err := s.authorize(r)
	if err == nil {
		err = refuseChildName(r)
	}
	if err == nil {
		err = s.serveSeated(r)
	}
	if err != nil {
		problem := s.problemFor(err)
		s.noteRefusal(r, problem)
		err = s.sendError(r.Ctx, problem)
	}
	status := r.Response().StatusCode()
	s.config.Metrics.Request(r.route.method+" "+r.route.path, status, time.Since(started))
	s.audit(r, status)
	return err
}
