package ingest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/sink"
)

// bulkLimit bounds a purge or a replay. One that is cut off can be run again.
const bulkLimit = 10 * time.Minute

// dryRunErrors bounds the errors that the dry run of a replay lists.
const dryRunErrors = 100

var (
	causeFilters  = []string{"code", "column", "table", "batch", "since", "until"}
	letterFilters = append([]string{"id", "after", "limit"}, causeFilters...)
)

// narrowing returns nil for a filter that is left out. An empty one picks the letters that have no such value.
func (q *query) narrowing(name string) *string {
	if !q.values.Has(name) {
		return nil
	}
	return new(q.text(name))
}

func letterFilter(r *request, q *query) sink.DeadLetterFilter {
	q.filter("id")
	return sink.DeadLetterFilter{
		Stream: r.param("stream"), Code: q.filter("code"), Batch: q.filter("batch"), IDs: q.values["id"],
		Column: q.narrowing("column"), Table: q.narrowing("table"),
		Since: q.time("since"), Until: q.time("until"), After: q.text("after"), Limit: q.limit(0, maxPage),
	}
}

// settleLetters waits briefly for dead letters on their way to the table, so
// that a record shows up right after the 207 that reported it.
func (s *Server) settleLetters(name string) {
	ctx, cancel := context.WithTimeout(context.Background(), statusPatience)
	defer cancel()
	streams, _, _ := s.config.Catalog.Streams()
	for streams[name] != nil && ctx.Err() == nil {
		byStream, _ := s.config.Partitions.Stats(ctx, streams[name])
		if byStream[name].DeadLettersQueued == 0 {
			return
		}
		time.Sleep(statusPatience / 100)
	}
}

// listDeadLetters also serves a deleted stream, whose dead letters outlive it.
func (s *Server) listDeadLetters(r *request) error {
	q := r.query(append([]string{"order"}, letterFilters...)...)
	filter := letterFilter(r, q)
	filter.NewestFirst = q.oneOf("order", "oldest", "newest") == "newest"
	if q.err != nil {
		return q.err
	}
	s.settleLetters(filter.Stream)
	ctx, cancel := held()
	defer cancel()
	letters, next, err := s.config.Writer.DeadLetters(ctx, filter)
	if err = cmp.Or(err, s.checkNamed(ctx, filter.Stream, len(letters))); err != nil {
		return err
	}
	page := api.DeadLetters{DeadLetters: make([]api.DeadLetter, len(letters)), Next: next}
	for i, letter := range letters {
		page.DeadLetters[i] = api.DeadLetter{
			ID: letter.ID, Batch: letter.Batch, Index: letter.Index, Table: sink.TableOfLetter(letter.ID), Reason: letter.Reason,
			Operation: letter.Operation, Group: letter.Group, Sequence: letter.Sequence, Record: letter.Record, Time: letter.Time.UTC(),
		}
	}
	return r.JSON(page)
}

func (s *Server) listCauses(r *request) error {
	q := r.query(causeFilters...)
	filter := letterFilter(r, q)
	if q.err != nil {
		return q.err
	}
	s.settleLetters(filter.Stream)
	ctx, cancel := held()
	defer cancel()
	causes, total, err := s.config.Writer.DeadLetterCauses(ctx, filter)
	if err = cmp.Or(err, s.checkNamed(ctx, filter.Stream, total)); err != nil {
		return err
	}
	reply := api.Causes{Causes: make([]api.Cause, len(causes)), Total: total}
	for i, cause := range causes {
		reply.Causes[i] = api.Cause{
			Table: cause.Table, Reason: verdict.Reason{Code: cause.Code, Column: cause.Column, Message: cause.Message},
			Count: cause.Count, Oldest: cause.Oldest, Newest: cause.Newest,
		}
	}
	return r.JSON(reply)
}

// checkCorrection refuses a corrected record that could stand for more than one letter, or give more than one row.
func checkCorrection(choice *api.DeadLetterChoice) error {
	if choice.Record != nil && (len(choice.IDs) != 1 || choice.Record[0] != '{') {
		return api.NewProblem(http.StatusBadRequest, `"record" must be one JSON object, and "ids" must name the one letter that it corrects`)
	}
	if choice.Record == nil {
		return nil
	}
	// The member that has the request's attributes is only known as the very first bytes of a record.
	var compact bytes.Buffer
	err := json.Compact(&compact, choice.Record)
	choice.Record = compact.Bytes()
	return err
}

// checkNamed tells a misspelt stream from one without dead letters.
func (s *Server) checkNamed(ctx context.Context, name string, found int) error {
	if found > 0 {
		return nil
	}
	if _, err := s.config.Catalog.Lookup(ctx, name); errors.Is(err, catalog.ErrNoStream) {
		return err
	}
	return nil
}

func (s *Server) purgeDeadLetters(r *request) error {
	q := r.query(append([]string{"dry_run"}, letterFilters...)...)
	filter, dryRun := letterFilter(r, q), q.flag("dry_run")
	if q.err != nil {
		return q.err
	}
	if hasBody(r.Ctx) {
		return api.NewProblem(http.StatusBadRequest, "a purge takes its filters in the query, as ?id= or ?code=, and no body")
	}
	s.settleLetters(filter.Stream)
	ctx, cancel := context.WithTimeout(s.running, bulkLimit)
	defer cancel()
	purge := s.deleteLetters
	if dryRun {
		purge = s.config.Writer.CountDeadLetters
	}
	purged, err := purge(ctx, filter)
	if err = cmp.Or(err, s.checkNamed(ctx, filter.Stream, purged)); err != nil {
		return err
	}
	return r.JSON(api.Purged{Purged: purged, DryRun: dryRun})
}

func (s *Server) deleteLetters(ctx context.Context, filter sink.DeadLetterFilter) (int, error) {
	return s.config.Writer.DeleteDeadLetters(ctx, filter, func(ids []string) { s.config.Partitions.ReleaseLetters(ctx, filter.Stream, ids) })
}
