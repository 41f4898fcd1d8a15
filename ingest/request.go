package ingest

import (
	"cmp"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofiber/fiber/v2"

	"github.com/kudugateway/kudu-gateway/ingest/internal/access"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/partition"
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

const maxWait = 10 * time.Minute

// request is an HTTP request on a known route. Fiber reuses its strings for the
// next request, so the accessors here return copies.
type request struct {
	*fiber.Ctx
	route  *route
	caller *access.Caller
	effect slog.Attr // what an admin's action did, for the audit log
	survey *survey   // made once, however many streams the answer describes

	kafkaReports []map[uint64]partition.KafkaReport // likewise asked for once
}

func (r *request) param(name string) string {
	raw := strings.Clone(r.Params(name))
	if unescaped, err := url.PathUnescape(raw); err == nil {
		return unescaped
	}
	return raw
}

func badRequest(err error) error { return api.NewProblem(http.StatusBadRequest, err.Error()) }

// query reads a request's parameters, and keeps the first complaint about them.
type query struct {
	values url.Values
	err    error
}

// query refuses any parameter but the known ones, and two values for any but id and where.
// A name that ends in a dot is a prefix.
func (r *request) query(known ...string) *query {
	q := &query{values: url.Values{}}
	for name, value := range r.Context().QueryArgs().All() {
		q.values.Add(string(name), string(value))
	}
	for name, values := range q.values {
		matches := func(each string) bool {
			return name == each || strings.HasSuffix(each, ".") && strings.HasPrefix(name, each)
		}
		switch {
		case !slices.ContainsFunc(known, matches):
			takes := cmp.Or(strings.Join(known, ", "), "none")
			q.err = api.Problemf(http.StatusBadRequest, "unknown query parameter %q; this route takes: %s", name, takes)
		case name != "id" && name != "where" && slices.Min(values) != slices.Max(values):
			q.err = api.Problemf(http.StatusBadRequest, "the query parameter %q is given twice; give it one value", name)
		}
	}
	return q
}

func (q *query) refuse(name, expected string) {
	if q.err == nil {
		q.err = api.Problemf(http.StatusBadRequest, "?%s= is %q; it must be %s", name, q.values.Get(name), expected)
	}
}

func (q *query) text(name string) string { return q.values.Get(name) }

// filter refuses an empty value, which would otherwise choose everything.
func (q *query) filter(name string) string {
	if slices.Contains(q.values[name], "") {
		q.refuse(name, "left out, or not empty")
	}
	return q.text(name)
}

func (q *query) oneOf(name string, allowed ...string) string {
	value := strings.ToLower(q.text(name))
	if q.values.Has(name) && !slices.Contains(allowed, value) {
		q.refuse(name, "one of "+strings.Join(allowed, ", "))
	}
	return value
}

func (q *query) flag(name string) bool {
	value, err := strconv.ParseBool(q.text(name))
	if q.values.Has(name) && err != nil {
		q.refuse(name, "true or false")
	}
	return value
}

func (q *query) operation() string { return q.oneOf("operation", stream.Operations...) }

func (q *query) allResults() bool { return q.oneOf("results", "all", "errors") == "all" }

// wait returns nil if the request does not say.
func (q *query) wait() *time.Duration {
	if !q.values.Has("wait") {
		return nil
	}
	wait, err := time.ParseDuration(q.text("wait"))
	if err != nil || wait < 0 || wait > maxWait {
		q.refuse("wait", "a duration such as 30s, of at most 10m")
	}
	return &wait
}

func (q *query) waitOr(fallback time.Duration) time.Duration {
	if wait := q.wait(); wait != nil {
		return *wait
	}
	return fallback
}

func (q *query) limit(fallback, most int) int {
	if !q.values.Has("limit") {
		return fallback
	}
	limit, err := strconv.Atoi(q.text("limit"))
	if err != nil || limit < 1 || limit > most {
		q.refuse("limit", "a number from 1 to "+strconv.Itoa(most))
	}
	return limit
}

func (q *query) time(name string) time.Time {
	parsed, err := time.Parse(time.RFC3339Nano, q.text(name))
	if q.values.Has(name) && err != nil {
		q.refuse(name, "a time such as 2026-01-31T12:00:00Z")
	}
	return parsed
}
