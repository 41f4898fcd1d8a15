package ingest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/ingest/internal/intake"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/raftcluster"
)

const (
	// statusPatience is short, since a status is wanted most when something is down.
	statusPatience   = 2 * time.Second
	kuduPatience     = 5 * time.Second
	maxDefinitionLen = 64 << 10
)

// latestStream returns the stream that the request names, if its query is good.
func (s *Server) latestStream(r *request, q *query) (*catalog.Stream, error) {
	if q.err != nil {
		return nil, q.err
	}
	ctx, cancel := held()
	defer cancel()
	return s.config.Catalog.Latest(ctx, r.param("stream"))
}

// visibleStreams returns the latest streams or, without a coordinator, the last known ones.
func (s *Server) visibleStreams() (streams map[string]*catalog.Stream, syncErr error) {
	ctx, cancel := context.WithTimeout(context.Background(), statusPatience)
	defer cancel()
	syncErr = s.config.Catalog.Sync(ctx)
	streams, _, _ = s.config.Catalog.Streams()
	return streams, syncErr
}

func (s *Server) listStreams(r *request) error {
	if q := r.query(); q.err != nil {
		return q.err
	}
	streams, _ := s.visibleStreams()
	ctx, cancel := context.WithTimeout(context.Background(), statusPatience)
	defer cancel()
	loads, unreachable := s.config.Partitions.Loads(ctx, nil)
	list := api.Streams{Streams: []api.Stream{}}
	for _, name := range slices.Sorted(maps.Keys(streams)) {
		list.Streams = append(list.Streams, s.describeStream(streams[name], loads[name], unreachable))
	}
	return r.JSON(list)
}

func (s *Server) getStream(r *request) error {
	if q := r.query(); q.err != nil {
		return q.err
	}
	name := r.param("stream")
	streams, err := s.visibleStreams()
	if streams[name] == nil {
		return cmp.Or(err, fmt.Errorf("%w: %q", catalog.ErrNoStream, name))
	}
	return s.sendStream(r, streams[name])
}

// sendStream answers once the partitions have the stream's generation, so that
// a change is in force by the time it is confirmed.
func (s *Server) sendStream(r *request, current *catalog.Stream) error {
	ctx, cancel := context.WithTimeout(context.Background(), statusPatience)
	defer cancel()
	loads, unreachable := s.config.Partitions.Loads(ctx, current)
	return r.JSON(s.describeStream(current, loads[current.Name], unreachable))
}

func (s *Server) describeStream(current *catalog.Stream, load api.Load, unreachable []int) api.Stream {
	if err := s.intake.Misfit(current); err != nil {
		load.Stall = err.Error()
	}
	definition := *current.Definition
	definition.SchemaRegistry = withoutSecrets(definition.SchemaRegistry)
	return api.Stream{Name: current.Name, Definition: &definition, Status: api.StreamStatus{
		ID: fmt.Sprintf("%016x", current.Incarnation), Paused: current.Paused, Load: load,
		Unreachable: unreachable, Source: s.sources.Status(current),
	}}
}

// withoutSecrets hides a password, a key that stands as the user's name, and a query.
func withoutSecrets(address string) string {
	const hidden = "xxxxx" // as url.Redacted has it
	parsed, err := url.Parse(address)
	if err != nil {
		return hidden
	}
	if _, hasPassword := parsed.User.Password(); parsed.User != nil && !hasPassword {
		parsed.User = url.User(hidden)
	}
	if parsed.RawQuery != "" {
		parsed.RawQuery = hidden
	}
	return parsed.Redacted()
}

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
	if err = cmp.Or(err, r.query().err); err != nil {
		return err
	}
	definition, err := parseDefinition(name, data)
	if err != nil {
		return badRequest(err)
	}
	if definition.Table == s.config.Settings.DeadLetterTable {
		return api.Problemf(http.StatusBadRequest, "table %q holds the dead letters; no stream can write to it", definition.Table)
	}
	ctx, cancel := held()
	defer cancel()
	for {
		current, err := s.config.Catalog.Latest(ctx, name)
		if err != nil && !errors.Is(err, catalog.ErrNoStream) {
			return err
		}
		next, err := s.define(ctx, name, current, definition)
		if err != nil {
			return err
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
		return s.sendStream(r, saved)
	}
}

// define checks a definition against the stream so far and against the live table.
func (s *Server) define(ctx context.Context, name string, current *catalog.Stream, definition *stream.Definition) (*catalog.Stream, error) {
	if current != nil {
		if err := current.Definition.CheckChange(definition); err != nil {
			return nil, api.NewProblem(http.StatusConflict, err.Error())
		}
		if withoutSecrets(current.Definition.SchemaRegistry) == definition.SchemaRegistry {
			definition.SchemaRegistry = current.Definition.SchemaRegistry
		}
	}
	if err := s.sources.Check(name, definition.Source); err != nil {
		return nil, badRequest(err)
	}
	opening, cancel := context.WithTimeout(ctx, kuduPatience)
	defer cancel()
	table, err := s.config.Kudu.OpenTable(opening, definition.Table)
	switch {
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
	return next, nil
}

// deleteStream first has every partition stop accepting, so that no record can
// slip in between the check and the delete.
func (s *Server) deleteStream(r *request) error {
	q := r.query("force")
	force := q.flag("force")
	if q.err != nil {
		return q.err
	}
	ctx, cancel := held()
	defer cancel()
	closing, err := s.config.Catalog.Update(ctx, r.param("stream"), func(record *catalog.Record) { record.Closing = true })
	if err != nil {
		return err
	}
	if !force {
		err = s.checkEmpty(ctx, closing)
	}
	if err == nil {
		err = s.config.Catalog.Delete(ctx, closing)
	}
	if err == nil {
		return r.SendStatus(http.StatusNoContent)
	}
	reopening, cancel := held()
	defer cancel()
	_, reopenErr := s.config.Catalog.Update(reopening, closing.Name, func(record *catalog.Record) { record.Closing = false })
	return cmp.Or(reopenErr, err)
}

// checkEmpty gives dead letters a moment, since they follow a 207 unasked.
func (s *Server) checkEmpty(ctx context.Context, closing *catalog.Stream) error {
	for patience := time.Now().Add(statusPatience); ; time.Sleep(statusPatience / 40) {
		loads, unreachable := s.config.Partitions.Loads(ctx, closing)
		switch load := loads[closing.Name]; {
		case len(unreachable) > 0:
			return fmt.Errorf("partitions %v cannot say whether they hold records: %w", unreachable, raftcluster.ErrUnavailable)
		case load.Unfinished() == 0:
			return nil
		case load.Unfinished() > load.DeadLettersQueued || time.Now().After(patience):
			return api.Problemf(http.StatusConflict,
				"deleting the stream would drop %d queued and %d waiting records and %d unwritten dead letters; flush it first, or add ?force=true",
				load.Totals.Queued, load.Totals.Waiting, load.DeadLettersQueued)
		}
	}
}

func (s *Server) pauseStream(r *request) error {
	return s.updateStream(r, func(record *catalog.Record) { record.Paused = true })
}

func (s *Server) resumeStream(r *request) error {
	return s.updateStream(r, func(record *catalog.Record) { record.Paused, record.Resumes = false, record.Resumes+1 })
}

func (s *Server) updateStream(r *request, change func(*catalog.Record)) error {
	if q := r.query(); q.err != nil {
		return q.err
	}
	ctx, cancel := held()
	defer cancel()
	updated, err := s.config.Catalog.Update(ctx, r.param("stream"), change)
	if err != nil {
		return err
	}
	return s.sendStream(r, updated)
}
