package source

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"github.com/kudugateway/kudu-gateway/raftcluster"
)

const (
	formatVersion = 1
	keyPrefix     = "source/"
	// maxRemembered bounds the files left in place, for all streams together.
	maxRemembered = 100_000
)

// stamp tells cheaply that a file has not changed.
type stamp struct {
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"`
}

// content identifies what was loaded from a file. A file that was set aside has no digest.
type content struct {
	stamp
	Digest []byte `json:"sha256,omitempty"`
}

// job is one file on its way in. It fixes all that decides where chunks end.
type job struct {
	Directory string `json:"directory"`
	Name      []byte `json:"name"` // a file's name need not be UTF-8
	content

	Settings     json.RawMessage `json:"definition"`
	Columns      []string        `json:"columns"`
	Cutter       int             `json:"cutter,omitempty"` // its codecs.CutterVersion; absent means 1
	ChunkBytes   int             `json:"chunk_bytes"`
	ChunkRecords int             `json:"chunk_records"`

	Chunks   int `json:"chunks"`
	Accepted int `json:"accepted"` // at least this many chunks are in the log
	// Broken is why the file is to be set aside.
	Broken string `json:"broken,omitempty"`
}

func (j *job) label() string { return strings.ToValidUTF8(string(j.Name), "\ufffd") }

// progress is the stored state of one stream's source.
type progress struct {
	Format int `json:"format"`
	// Cursor is the last number used by the chunks of finished files.
	Cursor       uint64 `json:"cursor"`
	Current      *job   `json:"current,omitempty"`
	Loaded       int    `json:"loaded"`
	SetAside     int    `json:"set_aside"`
	LastSetAside string `json:"last_set_aside,omitempty"`
	Obstacle     string `json:"obstacle,omitempty"`

	revision uint64
}

// remembered is the stored form of a file that was left in place.
type remembered struct {
	Format int `json:"format"`
	content
}

// stateStore is one stream's keys in the control group's store.
type stateStore struct {
	cluster *raftcluster.Node
	key     string
}

func (s *Sources) stateStore(incarnation uint64) stateStore {
	return stateStore{s.Cluster, Key(incarnation)}
}

// Key begins the keys of a stream's source in the control group. They are removed after the stream.
func Key(incarnation uint64) string { return fmt.Sprintf("%s%016x", keyPrefix, incarnation) }

func checkFormat(format int, err error) error {
	if format != formatVersion && (err == nil || format != 0) {
		return fmt.Errorf("the source's state has format version %d, and this build reads version %d: upgrade it", format, formatVersion)
	}
	return err
}

func (s stateStore) read() (*progress, error) {
	item, found := s.cluster.Get(s.key)
	if !found {
		return &progress{Format: formatVersion}, nil
	}
	state := &progress{revision: item.Revision}
	err := json.Unmarshal(item.Value, state)
	return state, checkFormat(state.Format, err)
}

// save fails if another primary has saved since the state was read.
func (s stateStore) save(ctx context.Context, state *progress) error {
	value, err := json.Marshal(state)
	if err != nil {
		return err
	}
	item, err := s.cluster.Put(ctx, s.key, value, state.revision)
	if err == nil {
		state.revision = item.Revision
	}
	return err
}

func (s stateStore) fileKey(dir *directory, name string) string {
	return s.key + "/" + path.Join(dir.path, name)
}

// recall returns nil for a file that is new.
func (s stateStore) recall(dir *directory, name string) (*content, error) {
	item, found := s.cluster.Get(s.fileKey(dir, name))
	if !found {
		return nil, nil
	}
	var file remembered
	err := json.Unmarshal(item.Value, &file)
	return &file.content, checkFormat(file.Format, err)
}

func (s stateStore) remember(ctx context.Context, dir *directory, name string, known content) error {
	value, err := json.Marshal(remembered{formatVersion, known})
	if err != nil {
		return err
	}
	earlier, _ := s.cluster.Get(s.fileKey(dir, name))
	_, err = s.cluster.Put(ctx, s.fileKey(dir, name), value, earlier.Revision)
	return err
}

// makeRoom forgets files that are gone, but only when it must: a directory that
// is empty for a while, as an unmounted one is, must not have its files loaded again.
func (s stateStore) makeRoom(ctx context.Context, dir *directory, present []listed) error {
	items := s.cluster.List(keyPrefix)
	if len(items) < maxRemembered {
		return nil
	}
	needed := make(map[string]bool, len(present))
	for _, file := range present {
		needed[s.fileKey(dir, file.name)] = true
	}
	left := len(items)
	for _, item := range items {
		if left > maxRemembered*9/10 && strings.HasPrefix(item.Key, s.key+"/") && !needed[item.Key] {
			if err := s.cluster.Delete(ctx, item.Key, item.Revision); err != nil {
				return err
			}
			left--
		}
	}
	if left >= maxRemembered {
		return fmt.Errorf("the cluster remembers %d files left in place, which is its limit: remove loaded files, or use source.after: move", maxRemembered)
	}
	return nil
}

// sweepStates removes what deleted streams have left, each time that it is told to.
func (s *Sources) sweepStates(ctx context.Context, told <-chan struct{}) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-told:
		}
		// Listed first: the stream of any item seen here is then in the catalog, or deleted.
		items := s.Cluster.List(keyPrefix)
		streams, _, unreadable := s.Catalog.Streams()
		live := map[string]bool{}
		for _, each := range streams {
			live[s.stateStore(each.Incarnation).key] = true
		}
		keyLength := len(s.stateStore(0).key)
		for _, item := range items {
			if unreadable == nil && !live[item.Key[:keyLength]] && s.Cluster.Delete(ctx, item.Key, item.Revision) != nil {
				break // the next sweep finishes it
			}
		}
	}
}
