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

	version uint64
}

// remembered is the stored form of a file that was left in place.
type remembered struct {
	Format int `json:"format"`
	content
}

// ledger is one stream's share of the control group's store.
type ledger struct {
	cluster *raftcluster.Node
	key     string
}

func (s *Sources) ledger(incarnation uint64) ledger {
	return ledger{s.Cluster, fmt.Sprintf("%s%016x", keyPrefix, incarnation)}
}

func checkFormat(format int, err error) error {
	if format != formatVersion && (err == nil || format != 0) {
		return fmt.Errorf("the source's state has format version %d, and this build reads version %d: upgrade it", format, formatVersion)
	}
	return err
}

func (l ledger) read() (*progress, error) {
	item, found := l.cluster.Get(l.key)
	if !found {
		return &progress{Format: formatVersion}, nil
	}
	state := &progress{version: item.Version}
	err := json.Unmarshal(item.Value, state)
	return state, checkFormat(state.Format, err)
}

// save fails if another primary has saved since the state was read.
func (l ledger) save(ctx context.Context, state *progress) error {
	value, err := json.Marshal(state)
	if err != nil {
		return err
	}
	item, err := l.cluster.Put(ctx, l.key, value, state.version)
	if err == nil {
		state.version = item.Version
	}
	return err
}

func (l ledger) fileKey(dir *directory, name string) string {
	return l.key + "/" + path.Join(dir.path, name)
}

// recall returns nil for a file that is new.
func (l ledger) recall(dir *directory, name string) (*content, error) {
	item, found := l.cluster.Get(l.fileKey(dir, name))
	if !found {
		return nil, nil
	}
	var file remembered
	err := json.Unmarshal(item.Value, &file)
	return &file.content, checkFormat(file.Format, err)
}

func (l ledger) remember(ctx context.Context, dir *directory, name string, known content) error {
	value, err := json.Marshal(remembered{formatVersion, known})
	if err != nil {
		return err
	}
	earlier, _ := l.cluster.Get(l.fileKey(dir, name))
	_, err = l.cluster.Put(ctx, l.fileKey(dir, name), value, earlier.Version)
	return err
}

// makeRoom forgets files that are gone, but only when it must: a directory that
// is empty for a while, as an unmounted one is, must not have its files loaded again.
func (l ledger) makeRoom(ctx context.Context, dir *directory, present []listed) error {
	items := l.cluster.List(keyPrefix)
	if len(items) < maxRemembered {
		return nil
	}
	needed := make(map[string]bool, len(present))
	for _, file := range present {
		needed[l.fileKey(dir, file.name)] = true
	}
	left := len(items)
	for _, item := range items {
		if left > maxRemembered*9/10 && strings.HasPrefix(item.Key, l.key+"/") && !needed[item.Key] {
			if err := l.cluster.Delete(ctx, item.Key, item.Version); err != nil {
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

// sweepLedgers removes what deleted streams have left, each time that it is told to.
func (s *Sources) sweepLedgers(ctx context.Context, told <-chan struct{}) {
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
			live[s.ledger(each.Incarnation).key] = true
		}
		keyLength := len(s.ledger(0).key)
		for _, item := range items {
			if unreadable == nil && !live[item.Key[:keyLength]] && s.Cluster.Delete(ctx, item.Key, item.Version) != nil {
				break // the next sweep finishes it
			}
		}
	}
}
