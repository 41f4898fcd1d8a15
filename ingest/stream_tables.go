package ingest

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/kudugateway/kudu-gateway/ingest/internal/intake"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/partition"
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

// This file makes a stream of many tables, which the catalog has as a parent and its children, one stream to its users.

// refuseChildName keeps a child from being reached by its own name, which would pass by its parent's tokens and router.
func refuseChildName(r *request) error {
	if _, table := catalog.SplitName(r.param("stream")); table != "" {
		return badRequest(stream.CheckName(r.param("stream")))
	}
	return nil
}

// defineParent is define for a template in table. Its tables are checked as records pick them, but a change must fit those that it has.
func (s *Server) defineParent(name string, current *catalog.Stream, definition *stream.Definition) (*catalog.Stream, error) {
	next, err := catalog.Define(name, current, definition, nil)
	if err != nil {
		return nil, err
	}
	if err := intake.Check(next); err != nil {
		return nil, badRequest(err)
	}
	if current == nil {
		return next, nil
	}
	if err := intake.CheckChange(current, next); err != nil {
		return nil, api.NewProblem(http.StatusConflict, err.Error())
	}
	for _, child := range s.config.Catalog.Children(current) {
		changed, err := next.DefineChild(child.Definition.Table, child.TableID, child.Schema)
		if err != nil {
			return nil, err
		}
		if err := intake.Check(changed); err != nil && s.intake.Misfit(child) == nil {
			return nil, api.Problemf(http.StatusBadRequest, "for table %q: %v", child.Definition.Table, err)
		}
	}
	return next, nil
}

// describeTables lists a stream's many tables, and adds to its stats what stalls one that no longer fits.
func (s *Server) describeTables(current *catalog.Stream, byStream map[string]stream.Stats, whole *stream.Stats) (tables []api.TableStatus) {
	for _, child := range s.config.Catalog.Children(current) {
		status := api.TableStatus{Table: child.Definition.Table, Stats: byStream[child.Name]}
		if err := s.intake.Misfit(child); err != nil {
			status.Stall, whole.Stall = err.Error(), cmp.Or(whole.Stall, err.Error())
		}
		tables = append(tables, status)
	}
	return tables
}

// streamOfTable is latestStream for a route of groups. Each of many tables has its own, so ?table= must choose one.
func (s *Server) streamOfTable(r *request, q *query) (*catalog.Stream, error) {
	table := q.text("table")
	current, err := s.latestStream(r, q)
	switch {
	case err != nil:
		return nil, err
	case !current.Definition.HasManyTables() && (table == "" || table == current.Definition.Table):
		return current, nil
	case table == "":
		return nil, api.NewProblem(http.StatusBadRequest, "each of the stream's tables has its own groups: choose one with ?table=, or --table")
	}
	for _, child := range s.config.Catalog.Children(current) {
		if child.Definition.Table == table {
			return child, nil
		}
	}
	return nil, api.Problemf(http.StatusNotFound, "the stream has not written to a table %q; its status lists its tables", table)
}

// withoutIdleChildren is for dropping a table. A child lives as long as its parent, so it holds on to its table only
// while it has records for it. It is named as its parent.
func (s *Server) withoutIdleChildren(ctx context.Context, names []string) (busy []string) {
	byStream, unreachable := s.config.Partitions.Stats(ctx, nil)
	for _, name := range names {
		stats := byStream[name]
		if parent, table := catalog.SplitName(name); table == "" || stats.Unfinished() > 0 || len(unreachable) > 0 {
			busy = append(busy, parent)
		}
	}
	return busy
}

// eachOfFamily visits a stream and its children side by side, and keeps the results by name.
func eachOfFamily[T any](family []*catalog.Stream, visit func(*catalog.Stream) (T, error)) (results map[string]T, err error) {
	var mu sync.Mutex
	var visits sync.WaitGroup
	results = map[string]T{}
	for _, member := range family {
		visits.Go(func() {
			result, failure := visit(member)
			mu.Lock()
			defer mu.Unlock()
			results[member.Name], err = result, cmp.Or(err, failure)
		})
	}
	visits.Wait()
	return results, err
}

func (s *Server) histories(ctx context.Context, current *catalog.Stream) (map[string][]partition.History, error) {
	return eachOfFamily(s.config.Catalog.Family(current), func(member *catalog.Stream) ([]partition.History, error) {
		return s.config.Partitions.Histories(ctx, member)
	})
}

func (s *Server) flushAll(ctx context.Context, current *catalog.Stream, deadline time.Time) (api.Flushed, error) {
	results, err := eachOfFamily(s.config.Catalog.Family(current), func(member *catalog.Stream) (api.Flushed, error) {
		return s.config.Partitions.Flush(ctx, member, deadline)
	})
	return partition.SumFlushed(slices.Collect(maps.Values(results))), err
}
