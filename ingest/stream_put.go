package ingest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/kudugateway/kudu-gateway/ingest/internal/intake"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/raftcluster"
	"github.com/kudugateway/kudu-gateway/sink"
)

// parseDefinition also takes what GET answers, so that it can be edited and put back.
func parseDefinition(name string, data []byte) (*stream.Definition, error) {
	if len(data) > maxDefinitionLen {
		return nil, errors.New("a stream's definition cannot be larger than 64KiB")
	}
	var keys map[string]json.RawMessage
	if err := cmp.Or(stream.CheckName(name), stream.DecodeStrict(data, &keys)); err != nil {
		return nil, err
	}
	var named string
	if keys["name"] != nil && (json.Unmarshal(keys["name"], &named) != nil || named != name) {
		return nil, fmt.Errorf("the definition names the stream %s, but the path names %q", keys["name"], name)
	}
	delete(keys, "name")
	delete(keys, "status")
	data, err := json.Marshal(keys)
	if err != nil {
		return nil, err
	}
	return stream.Parse(data)
}

func (s *Server) putStream(r *request) error {
	name := r.param("stream")
	data, err := s.readSmall(r)
	q := r.query("dry_run")
	dryRun := q.flag("dry_run")
	if err = cmp.Or(err, q.err); err != nil {
		return err
	}
	definition, err := parseDefinition(name, data)
	if err != nil {
		return badRequest(err)
	}
	if sink.IsDeadLetterTable(s.config.Settings.DeadLetterTable, definition.Table) {
		return api.Problemf(http.StatusBadRequest, "table %q holds the dead letters; no stream can write to it", definition.Table)
	}
	ctx, cancel := held()
	defer cancel()
	for {
		current, err := s.config.Catalog.Latest(ctx, name)
		if err != nil && !errors.Is(err, catalog.ErrNoStream) {
			return err
		}
		next, err := s.define(ctx, name, current, new(*definition))
		if err != nil {
			return err
		}
		applied := describeChange(current, next.Definition)
		if dryRun {
			if err := s.config.Catalog.CheckSave(ctx, next); err != nil {
				return err
			}
			return r.JSON(applied)
		}
		saved, err := s.config.Catalog.Save(ctx, next)
		switch {
		case errors.Is(err, raftcluster.ErrConflict):
			continue
		case err != nil:
			return err
		case current == nil:
			r.Status(http.StatusCreated)
		}
		s.kafka.Begin(ctx, saved)
		auditChange(r, applied, saved.Definition)
		described := s.describeOnceInForce(r, saved)
		described.Status.Applied = applied
		return r.JSON(described)
	}
}

// define checks a definition against the stream so far and against the live table.
func (s *Server) define(ctx context.Context, name string, current *catalog.Stream, definition *stream.Definition) (*catalog.Stream, error) {
	if current != nil {
		if err := current.Definition.CheckChange(definition); err != nil {
			return nil, api.NewProblem(http.StatusConflict, err.Error())
		}
	}
	if err := unmask(current, definition); err != nil {
		return nil, err
	}
	if err := cmp.Or(s.sources.Check(name, definition.Source), s.kafka.Check(definition.Kafka())); err != nil {
		return nil, badRequest(err)
	}
	if definition.HasManyTables() {
		return s.defineParent(name, current, definition)
	}
	opening, cancel := context.WithTimeout(ctx, kuduPatience)
	defer cancel()
	table, err := s.config.Kudu.OpenTable(opening, definition.Table)
	switch {
	case current != nil && definition.Table != current.Definition.Table:
		if err := s.checkRenamed(current, table, err); err != nil {
			return nil, err
		}
	case err == nil, current != nil:
		// A stream that exists can be changed during an outage, against the schema last seen.
	case errors.Is(err, kudu.ErrTableNotFound):
		return nil, api.Problemf(http.StatusBadRequest, "Kudu has no table %q; make it first, as with `gateway table create`", definition.Table)
	default:
		return nil, fmt.Errorf("the definition cannot be checked against its table: %w", err)
	}
	next, err := catalog.Define(name, current, definition, table)
	if err != nil {
		return nil, err
	}
	if err := intake.Check(next); err != nil {
		return nil, badRequest(err)
	}
	if current != nil {
		if err := intake.CheckChange(current, next); err != nil {
			return nil, api.NewProblem(http.StatusConflict, err.Error())
		}
	}
	return next, checkRanges(opening, current, definition, table)
}

// checkRenamed lets a stream follow its table to a new name. Another table will not do: it would get the rest of a
// flush that is half written, and receipts would speak for rows that it lacks.
func (s *Server) checkRenamed(current *catalog.Stream, table *kudu.Table, openErr error) error {
	switch {
	case errors.Is(openErr, kudu.ErrTableNotFound), openErr == nil && table.ID() != current.TableID:
		return api.NewProblem(http.StatusConflict,
			"table is fixed for a stream's life, unless that same table has been renamed: delete the stream and make it again")
	case openErr != nil:
		return fmt.Errorf("the definition cannot be checked against its table: %w", openErr)
	}
	return s.requireVersion(2, "following a renamed table")
}
