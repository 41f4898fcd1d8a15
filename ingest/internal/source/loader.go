package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/partition"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/raftcluster"
)

const (
	retryEvery = time.Second
	idleEvery  = time.Hour
)

// loader works through one stream's directory.
type loader struct {
	*Sources
	name        string
	incarnation uint64
	store       stateStore
	logger      *slog.Logger
	stop        context.CancelFunc
	redefined   chan struct{}
	generation  uint64 // belongs to Run

	// young is the file that the last round waited for, and since when it has been as it is.
	young      listed
	youngSince time.Time
}

func (s *Sources) startLoader(ctx context.Context, of *catalog.Stream, background *sync.WaitGroup) *loader {
	l := &loader{
		Sources: s, name: of.Name, incarnation: of.Incarnation, generation: of.Generation,
		store: s.stateStore(of.Incarnation), logger: s.Logger.With("stream", of.Name), redefined: make(chan struct{}, 1),
	}
	ctx, l.stop = context.WithCancel(ctx)
	background.Go(func() {
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-l.redefined:
			case <-time.After(l.round(ctx)):
			}
		}
	})
	return l
}

// round loads what is ready, and returns how long to rest.
func (l *loader) round(ctx context.Context) time.Duration {
	syncing, cancel := context.WithTimeout(ctx, partition.Hold)
	defer cancel()
	if l.Cluster.Sync(syncing) != nil {
		return retryEvery
	}
	current := l.current()
	state, err := l.store.read()
	if current == nil || err != nil {
		return idleEvery
	}
	every := time.Duration(current.Definition.Source.Every)
	if err = l.finishJob(ctx, state); err == nil {
		err = l.scan(ctx, current, state)
	}
	if errors.Is(err, raftcluster.ErrConflict) || ctx.Err() != nil {
		return retryEvery
	}
	// Read again, since a save that failed has left state ahead of the store.
	if state, readErr := l.store.read(); readErr == nil {
		l.report(ctx, state, err)
	}
	return every
}

// current returns nil once the stream is deleted or has no directory.
func (l *loader) current() *catalog.Stream {
	streams, _, _ := l.Catalog.Streams()
	if s := streams[l.name]; s != nil && s.Incarnation == l.incarnation && s.Definition.Directory() != nil {
		return s
	}
	return nil
}

// report shows on every node what holds the source up.
func (l *loader) report(ctx context.Context, state *progress, obstacle error) {
	var text string
	if obstacle != nil {
		text = obstacle.Error()
	}
	if text == state.Obstacle {
		return
	}
	if state.Obstacle = text; obstacle != nil {
		l.logger.Warn("the source is held up", "error", obstacle)
	}
	_ = l.store.save(ctx, state) // if another primary has the source now, the next save says so too
}

func (l *loader) scan(ctx context.Context, current *catalog.Stream, state *progress) error {
	source := current.Definition.Source
	dir, err := openDirectory(l.Root, source.Directory)
	if err != nil {
		return err
	}
	defer dir.close()
	files, err := dir.list(source)
	if err != nil {
		return err
	}
	for at, file := range files {
		earlier, err := l.store.recall(dir, file.name)
		switch {
		case err != nil:
			return err
		case file.Size == 0, earlier != nil && earlier.stamp == file.stamp:
			continue
		case current.Paused || l.current() != current:
			return nil
		case !l.oldEnough(file, time.Duration(source.MinAge)):
			return heldBack(file, len(files)-at-1)
		}
		if source.After == stream.Keep {
			if err := l.store.makeRoom(ctx, dir, files); err != nil {
				return err
			}
		}
		if err := l.load(ctx, current, state, dir, file, earlier); err != nil {
			return err
		}
	}
	return nil
}

func heldBack(young listed, later int) error {
	if later == 0 {
		return nil
	}
	return fmt.Errorf("%q is younger than source.min_age, and files after it in name order wait for it", young.name)
}

// oldEnough also goes by this node's own watch, or a file dated in the future would never load.
func (l *loader) oldEnough(file listed, minAge time.Duration) bool {
	if time.Since(time.Unix(0, file.Modified)) >= minAge {
		return true
	}
	if l.young != file {
		l.young, l.youngSince = file, time.Now()
	}
	return time.Since(l.youngSince) >= minAge
}

func (l *loader) load(ctx context.Context, current *catalog.Stream, state *progress, dir *directory, file listed, earlier *content) error {
	next := l.newJob(current, file)
	if earlier != nil && earlier.Digest != nil && earlier.Size > 0 {
		start, err := dir.digest(file.name, earlier.Size)
		switch {
		case err != nil:
			return err
		case !bytes.Equal(start, earlier.Digest):
		case file.Size == earlier.Size:
			return l.store.remember(ctx, dir, file.name, content{file.stamp, earlier.Digest})
		default:
			next.Broken = fmt.Sprintf("the file has grown since its first %d bytes were loaded; put the rest in a file of another name", earlier.Size)
		}
	}
	if next.Broken == "" {
		if err := l.examine(ctx, dir, next); err != nil {
			return err
		}
	}
	if now, err := dir.stamp(file.name); err != nil || now != file.stamp {
		return fmt.Errorf("%q changed while it was being read, so it is left for later", file.name)
	}
	state.Current, state.Obstacle = next, ""
	if err := l.store.save(ctx, state); err != nil {
		return err
	}
	return l.finishJob(ctx, state)
}

// finishJob carries the stored job, whichever primary began it, to its end.
func (l *loader) finishJob(ctx context.Context, state *progress) error {
	j := state.Current
	if j == nil {
		return nil
	}
	dir, err := openDirectory(l.Root, j.Directory)
	if err != nil {
		return err
	}
	defer dir.close()
	if j.Broken == "" && j.Accepted < j.Chunks {
		if err := l.send(ctx, dir, state); err != nil {
			return err
		}
		// Saved before the file is touched, so that a missing file is known to be finished.
		if err := l.store.save(ctx, state); err != nil {
			return err
		}
	}
	if err := l.putAway(ctx, dir, j); err != nil {
		return err
	}
	state.Cursor, state.Current, state.Obstacle = state.Cursor+uint64(j.Chunks), nil, ""
	if j.Broken != "" {
		state.SetAside, state.LastSetAside = state.SetAside+1, j.label()+": "+j.Broken
		l.logger.Warn("a file is set aside", "file", j.label(), "reason", j.Broken)
	} else {
		state.Loaded++
		l.logger.Info("a file is loaded", "file", j.label())
	}
	return l.store.save(ctx, state)
}

// putAway moves or deletes a finished file, or else remembers that it stays.
func (l *loader) putAway(ctx context.Context, dir *directory, j *job) error {
	definition, err := j.definition()
	if err != nil {
		return err
	}
	name, after := string(j.Name), definition.Source.After
	now, err := dir.stamp(name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && (j.Broken != "" || after != stream.Keep):
		return nil
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case now != j.stamp || j.Broken == "" && after == stream.Keep:
		return l.store.remember(ctx, dir, name, j.content)
	case j.Broken == "" && after == stream.Delete:
		return dir.root.Remove(name)
	case j.Broken == "":
		return dir.move(name, doneFolder, "")
	}
	if err := dir.move(name, failedFolder, j.Broken); err == nil || after != stream.Keep {
		return err
	}
	// Under after: keep the directory may be read-only.
	if earlier, _ := l.store.recall(dir, name); earlier != nil && earlier.Digest != nil {
		return fmt.Errorf("%q: %s, and remove this one", name, j.Broken)
	}
	return l.store.remember(ctx, dir, name, content{stamp: j.stamp})
}
