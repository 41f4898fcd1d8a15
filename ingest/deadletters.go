package ingest

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/sink"
)

// bulkLimit bounds a purge or a replay. One that is cut off can be run again.
const bulkLimit = 10 * time.Minute

var letterFilters = []string{"code", "batch", "id", "since", "until", "after", "limit"}

func letterFilter(r *request, q *query) sink.DeadLetterFilter {
	q.filter("id")
	return sink.DeadLetterFilter{
		Stream: r.param("stream"), Code: q.filter("code"), Batch: q.filter("batch"), IDs: q.values["id"],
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
	q := r.query(letterFilters...)
	filter := letterFilter(r, q)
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
			ID: letter.ID, Batch: letter.Batch, Index: letter.Index, Reason: letter.Reason,
			Operation: letter.Operation, Group: letter.Group, Sequence: letter.Sequence, Record: letter.Record, Time: letter.Time.UTC(),
		}
	}
	return r.JSON(page)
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
	q := r.query(letterFilters...)
	filter := letterFilter(r, q)
	if q.err != nil {
		return q.err
	}
	if hasBody(r.Ctx) {
		return api.NewProblem(http.StatusBadRequest, "a purge takes its filters in the query, as ?id= or ?code=, and no body")
	}
	s.settleLetters(filter.Stream)
	ctx, cancel := context.WithTimeout(s.running, bulkLimit)
	defer cancel()
	purged, err := s.deleteLetters(ctx, filter)
	if err = cmp.Or(err, s.checkNamed(ctx, filter.Stream, purged)); err != nil {
		return err
	}
	return r.JSON(api.Purged{Purged: purged})
}

func (s *Server) deleteLetters(ctx context.Context, filter sink.DeadLetterFilter) (int, error) {
	return s.config.Writer.DeleteDeadLetters(ctx, filter, func(ids []string) { s.config.Partitions.ReleaseLetters(ctx, filter.Stream, ids) })
}
