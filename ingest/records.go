package ingest

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gofiber/fiber/v2"

	"github.com/kudugateway/kudu-gateway/ingest/internal/intake"
	"github.com/kudugateway/kudu-gateway/internal/api"
)

const (
	attributeHeader  = "x-attr-"
	attributeQuery   = "attr."
	maxKeyBytes      = 256
	defaultFlushWait = 30 * time.Second
)

func (s *Server) writeRecords(r *request) error {
	write, err := writeOptions(r)
	if err != nil {
		return err
	}
	answer, err := s.receiveAndWrite(r, write)
	if err != nil {
		return s.writeProblem(write, err)
	}
	if !write.DryRun {
		s.watch.answers.Accepted(s.keyOf(write.Stream))
	}
	status := statusOf(answer)
	if status != http.StatusOK && !write.DryRun {
		r.Location("/v1/streams/" + url.PathEscape(write.Stream) + "/batches/" + url.PathEscape(answer.Batch))
	}
	return r.Status(status).JSON(answer.Receipt)
}

func (s *Server) writeProblem(write *intake.Request, err error) *api.Problem {
	problem := s.problemFor(err)
	if problem.Status == http.StatusServiceUnavailable {
		if problem.Batch = s.intake.RetryKey(write); problem.Batch != "" && !errors.Is(err, intake.ErrNoRoom) {
			problem.Detail += ". Parts may have been accepted, so send it again with this batch id as the Idempotency-Key"
		}
	}
	return problem
}

func statusOf(answer intake.Answer) int {
	failed := len(answer.Errors) > 0
	switch {
	case failed && (answer.DryRun || !answer.Definition.LenientStatus):
		return http.StatusMultiStatus
	case failed || !answer.Final && !answer.DryRun:
		return http.StatusAccepted
	}
	return http.StatusOK
}

func (s *Server) receiveAndWrite(r *request, write *intake.Request) (intake.Answer, error) {
	if err := s.checkOperation(r, write.Operation); err != nil {
		return intake.Answer{}, err
	}
	b, err := s.readBody(r, s.config.Settings.MaxBody, s.config.Settings.MaxInflated)
	defer b.release()
	if err != nil {
		return intake.Answer{}, err
	}
	write.Data, write.Claim, write.Accepted = b.data, b.claim, b.release
	ctx, stop := s.whileWanted(r)
	defer stop()
	return s.intake.Write(ctx, write)
}

func writeOptions(r *request) (*intake.Request, error) {
	q := r.query("wait", "flush", "results", "dry_run", "operation", "schema", attributeQuery)
	write := &intake.Request{
		Stream: r.param("stream"), ContentType: strings.Clone(r.Get(fiber.HeaderContentType)),
		SchemaID: strings.ToLower(q.text("schema")), Operation: q.operation(),
		Wait: q.wait(), Flush: q.flag("flush"), AllResults: q.allResults(), DryRun: q.flag("dry_run"),
	}
	var keyErr, attributesErr error
	write.Key, keyErr = idempotencyKey(r)
	write.Attributes, attributesErr = attributes(r, q)
	return write, cmp.Or(q.err, keyErr, attributesErr)
}

func idempotencyKey(r *request) (string, error) {
	key := strings.Clone(r.Get("Idempotency-Key"))
	// The IETF's draft for this header puts the key in quotes.
	if len(key) > 2 && key[0] == '"' && key[len(key)-1] == '"' {
		key = key[1 : len(key)-1]
	}
	if len(key) > maxKeyBytes || !utf8.ValidString(key) || strings.ContainsFunc(key, unicode.IsControl) {
		return "", api.Problemf(http.StatusBadRequest, "Idempotency-Key must be printable text of at most %d bytes", maxKeyBytes)
	}
	return key, nil
}

func attributes(r *request, q *query) (found map[string]string, err error) {
	add := func(name, value string) {
		name = strings.ToLower(name)
		if earlier, given := found[name]; given && earlier != value {
			err = api.Problemf(http.StatusBadRequest, "the attribute %q is given twice, as %q and %q", name, earlier, value)
		}
		if found == nil {
			found = map[string]string{}
		}
		found[name] = value
	}
	for name, value := range r.Request().Header.All() {
		if size := len(attributeHeader); len(name) > size && strings.EqualFold(string(name[:size]), attributeHeader) {
			add(string(name[size:]), string(value))
		}
	}
	for parameter, values := range q.values {
		if name, is := strings.CutPrefix(parameter, attributeQuery); is {
			for _, value := range values {
				add(name, value)
			}
		}
	}
	return found, err
}

func (s *Server) getReceipt(r *request) error {
	q := r.query("wait", "results")
	wait, allResults := q.waitOr(0), q.allResults()
	if q.err != nil {
		return q.err
	}
	ctx, stop := s.whileWanted(r)
	defer stop()
	receipt, err := s.intake.Receipt(ctx, r.param("stream"), r.param("batch"), wait, allResults)
	if err != nil {
		return err
	}
	return r.JSON(receipt)
}

func (s *Server) flushStream(r *request) error {
	q := r.query("wait")
	deadline := time.Now().Add(q.waitOr(defaultFlushWait))
	current, err := s.latestStream(r, q)
	if err != nil {
		return err
	}
	if current.Paused {
		return api.NewProblem(http.StatusConflict, "the stream is paused; resume it first")
	}
	ctx, stop := s.whileWanted(r)
	defer stop()
	flushed, err := s.flushAll(ctx, current, deadline)
	switch {
	case err != nil:
		return err
	case flushed.Failed > 0 && !current.Definition.LenientStatus:
		r.Status(http.StatusMultiStatus)
	case flushed.Failed > 0 || flushed.Queued > 0:
		r.Status(http.StatusAccepted)
	}
	return r.JSON(flushed)
}
