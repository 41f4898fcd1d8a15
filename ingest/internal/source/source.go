// Package source loads the files of a directory into a stream, on the primary.
//
// Before a file's first record is sent, the control group records how the file
// is cut into chunks and which numbers they get. A partition takes each number
// once, so any later primary can send the same chunks again.
package source

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/kudugateway/kudu-gateway/ingest/internal/budget"
	"github.com/kudugateway/kudu-gateway/ingest/internal/intake"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/raftcluster"
)

// Sources runs and describes the sources of all streams.
type Sources struct {
	Root    string // --source-root
	Cluster *raftcluster.Node
	Catalog *catalog.Catalog
	Intake  *intake.Intake
	Memory  *budget.Budget
	Logger  *slog.Logger
}

// Check says why a stream's source cannot work, if it cannot.
func (s *Sources) Check(name string, source *stream.Source) error {
	if source == nil || source.Kafka != nil {
		return nil
	}
	dir, err := openDirectory(s.Root, source.Directory)
	if err != nil {
		return err
	}
	defer dir.close()
	streams, _, _ := s.Catalog.Streams()
	for _, each := range streams {
		other := each.Definition.Directory()
		if each.Name == name || other == nil || other.After == stream.Keep && source.After == stream.Keep {
			continue
		}
		overlap := other.Pattern == source.Pattern || other.Pattern == "*" || source.Pattern == "*"
		if path, _ := underRoot(s.Root, other.Directory); overlap && (reaches(path, other, dir.path) || reaches(dir.path, source, path)) {
			return fmt.Errorf("stream %q reads the same files, so both need source.after: keep, or patterns of their own", each.Name)
		}
	}
	return nil
}

// reaches reports whether a source in a directory reads the files of another.
func reaches(directory string, source *stream.Source, other string) bool {
	between, err := filepath.Rel(directory, other)
	if err != nil || between == "." {
		return err == nil
	}
	// Going up takes "..", which is not entered either.
	return source.Recursive && !slices.ContainsFunc(strings.Split(between, "/"), func(folder string) bool { return !isEntered(folder) })
}

// Status returns nil for a stream without a directory.
func (s *Sources) Status(of *catalog.Stream) *api.SourceStatus {
	if of.Definition.Directory() == nil {
		return nil
	}
	state, err := s.stateStore(of.Incarnation).read()
	if err != nil {
		return &api.SourceStatus{Error: err.Error()}
	}
	status := &api.SourceStatus{Loaded: state.Loaded, SetAside: state.SetAside, LastSetAside: state.LastSetAside, Error: state.Obstacle}
	if state.Current != nil {
		status.File = state.Current.label()
	}
	return status
}

// Run keeps a loader going for each stream with a source, until ctx ends.
func (s *Sources) Run(ctx context.Context) {
	var background sync.WaitGroup
	defer background.Wait()
	sweep := make(chan struct{}, 1)
	sweep <- struct{}{}
	background.Go(func() { s.sweepStates(ctx, sweep) })
	running, count := map[uint64]*loader{}, 0
	for {
		streams, changed, _ := s.Catalog.Streams()
		if len(streams) < count { // one may have had a Kafka source
			signal(sweep)
		}
		count = len(streams)
		for incarnation, l := range running {
			if now := streams[l.name]; now == nil || now.Incarnation != incarnation {
				l.stop()
				delete(running, incarnation)
				signal(sweep)
			} else if now.Generation != l.generation {
				l.generation = now.Generation
				signal(l.redefined)
			}
		}
		for _, each := range streams {
			if each.Definition.Directory() != nil && running[each.Incarnation] == nil {
				running[each.Incarnation] = s.startLoader(ctx, each, &background)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
	}
}

func signal(to chan struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}
