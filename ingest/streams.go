package ingest

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/stream"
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
	return r.JSON(s.describeStreams(r))
}

// describeStreams also serves the doctor and the metrics, whose request has nothing but a caller.
func (s *Server) describeStreams(r *request) api.Streams {
	_, _ = s.visibleStreams() // to catch up
	ctx, cancel := context.WithTimeout(context.Background(), statusPatience)
	defer cancel()
	byStream, unreachable := s.config.Partitions.Stats(ctx, nil)
	list := api.Streams{Streams: []api.Stream{}}
	for _, current := range s.config.Catalog.Users() {
		list.Streams = append(list.Streams, s.describeStream(r, current, byStream, unreachable))
	}
	return list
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

func (s *Server) sendStream(r *request, current *catalog.Stream) error {
	return r.JSON(s.describeOnceInForce(r, current))
}

// describeOnceInForce waits until the partitions have the stream's generation, so that
// a change is in force by the time it is confirmed.
func (s *Server) describeOnceInForce(r *request, current *catalog.Stream) api.Stream {
	ctx, cancel := context.WithTimeout(context.Background(), statusPatience)
	defer cancel()
	byStream, unreachable := s.config.Partitions.Stats(ctx, current)
	return s.describeStream(r, current, byStream, unreachable)
}

func (s *Server) describeStream(r *request, current *catalog.Stream, byStream map[string]stream.Stats, unreachable []int) api.Stream {
	stats := byStream[current.Name]
	tables := s.describeTables(current, byStream, &stats)
	if err := s.intake.Misfit(current); err != nil {
		stats.Stall = err.Error()
	}
	definition := *current.Definition
	definition.SchemaRegistry = withoutSecrets(definition.SchemaRegistry)
	status := api.StreamStatus{
		ID: fmt.Sprintf("%016x", current.Incarnation), Paused: current.Paused, Stats: stats,
		Unreachable: unreachable, Source: s.sourceStatus(r, current), Tables: tables,
	}
	status.Health = s.judge(r, current, &status)
	if !r.caller.MayRead(current.Name) {
		withholdRecords(&status)
	}
	return api.Stream{Name: current.Name, Definition: &definition, Status: status}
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
