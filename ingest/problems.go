package ingest

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/gofiber/fiber/v2"

	"github.com/kudugateway/kudu-gateway/codecs"
	"github.com/kudugateway/kudu-gateway/ingest/internal/budget"
	"github.com/kudugateway/kudu-gateway/ingest/internal/intake"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
	"github.com/kudugateway/kudu-gateway/raftcluster"
)

const askTheDoctor = "try again; `gateway cluster doctor` says what is wrong"

// causes gives the errors of the layers below a status, and a remedy where they name none.
// The first match counts, so an error that wraps another stands above it.
var causes = []struct {
	err    error
	status int
	remedy string
}{
	{intake.ErrMisfit, http.StatusServiceUnavailable, ""},
	{intake.ErrColumnNotAdded, http.StatusServiceUnavailable, ""},
	{intake.ErrUnknownWriterSchema, http.StatusBadRequest, ""},
	{intake.ErrTooManyRows, http.StatusRequestEntityTooLarge, ""},
	{intake.ErrRerouted, http.StatusConflict, ""},
	{intake.ErrDeleted, http.StatusServiceUnavailable, ""},
	{intake.ErrNoReceipt, http.StatusNotFound, ""},
	{budget.ErrTooLarge, http.StatusRequestEntityTooLarge, ""},
	{budget.ErrBusy, http.StatusServiceUnavailable, ""},
	{budget.ErrCrowded, http.StatusServiceUnavailable, ""},
	{codecs.ErrMalformed, http.StatusBadRequest, ""},
	{codecs.ErrTooLarge, http.StatusRequestEntityTooLarge, ""},
	{codecs.ErrUnsupported, http.StatusUnsupportedMediaType, ""},
	{codecs.ErrUnavailable, http.StatusServiceUnavailable, ""},
	{catalog.ErrNoStream, http.StatusNotFound, "GET /v1/streams lists the streams, and PUT makes one"},
	{catalog.ErrNoSchema, http.StatusNotFound, ""},
	{catalog.ErrSchemaClash, http.StatusConflict, ""},
	{catalog.ErrLimit, http.StatusConflict, ""},
	{journal.ErrFull, http.StatusServiceUnavailable, "try again; the stream's status says what holds it up"},
	{journal.ErrClosing, http.StatusServiceUnavailable, "if that was cut off, DELETE or PUT it again"},
	{journal.ErrStale, http.StatusServiceUnavailable, "try again"},
	{journal.ErrKeyReused, http.StatusUnprocessableEntity, "a retry must have the same body, attributes and operation, and a new batch a new key"},
	{journal.ErrNoGroup, http.StatusNotFound, "GET .../groups lists the groups"},
	{journal.ErrConflict, http.StatusConflict, ""},
	{raftcluster.ErrUnknownNode, http.StatusNotFound, ""},
	{raftcluster.ErrInvalid, http.StatusBadRequest, ""},
	{raftcluster.ErrConflict, http.StatusConflict, ""},
	{raftcluster.ErrOldMembers, http.StatusConflict, ""},
	{raftcluster.ErrUnavailable, http.StatusServiceUnavailable, askTheDoctor},
	{kudu.ErrTableNotFound, http.StatusNotFound, "GET /v1/tables lists the tables"},
	{kudu.ErrUnavailable, http.StatusServiceUnavailable, askTheDoctor},
	{kudu.ErrUnknownType, http.StatusBadRequest, "the gateway can use the table only if that column is nullable or has a default"},
	{errors.ErrUnsupported, http.StatusBadRequest, "upgrade Kudu, or do without"},
	{context.Canceled, http.StatusServiceUnavailable, "the node is stopping; try another"},
	{context.DeadlineExceeded, http.StatusServiceUnavailable, askTheDoctor},
}

func (s *Server) problemFor(err error) *api.Problem {
	if problem, is := errors.AsType[*api.Problem](err); is {
		return problem
	}
	if refusal, is := errors.AsType[*fiber.Error](err); is {
		return api.NewProblem(refusal.Code, routingDetail(refusal))
	}
	if refusal, is := errors.AsType[*intake.InvalidRecordsError](err); is {
		problem := api.NewProblem(http.StatusUnprocessableEntity, refusal.Error())
		problem.Errors = refusal.Invalid
		return problem
	}
	for _, cause := range causes {
		if errors.Is(err, cause.err) {
			return api.NewProblem(cause.status, strings.TrimSuffix(err.Error()+"; "+cause.remedy, "; "))
		}
	}
	// Whatever else went wrong, parts may have been accepted, and only a 503 says so.
	s.config.Logger.Warn("a request failed", "error", err)
	return api.NewProblem(http.StatusServiceUnavailable, err.Error()+"; "+askTheDoctor)
}

// routingDetail never repeats Fiber's message, which can quote the request's headers.
func routingDetail(refusal *fiber.Error) string {
	switch refusal.Code {
	case http.StatusNotFound:
		return "there is no such route; /openapi.yaml lists them"
	case http.StatusMethodNotAllowed:
		return "the route does not take this method; /openapi.yaml lists those it takes"
	case http.StatusRequestHeaderFieldsTooLarge:
		return "the request line and headers are larger than 16KiB"
	case http.StatusRequestTimeout:
		return "the request arrived too slowly; send it again"
	default:
		return "the request is cut off or is not valid HTTP/1.1"
	}
}

func (s *Server) sendError(c *fiber.Ctx, err error) error {
	problem := s.problemFor(err)
	if problem.Status == http.StatusServiceUnavailable {
		c.Set(fiber.HeaderRetryAfter, "1")
	}
	return c.Status(problem.Status).JSON(problem, "application/problem+json")
}
