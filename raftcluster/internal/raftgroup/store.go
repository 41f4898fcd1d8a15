package raftgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
)

const (
	logFile = "log.db"
	termKey = "CurrentTerm" // Raft's own name for it
)

// store is a replica's disk. After one failed write it refuses all others: what a failed
// sync left behind is unknown, so only a restart can carry on safely.
type store struct {
	bolt      *raftboltdb.BoltStore
	snapshots *snapshotStore
	onFailure func(error)
	failure   atomic.Pointer[error]
}

func openStore(dir string, logger hclog.Logger, onFailure func(error)) (*store, error) {
	// A crash leaves unfinished snapshots behind, and Raft never clears them.
	if err := removeUnfinished(filepath.Join(dir, "snapshots")); err != nil {
		return nil, err
	}
	files, err := raft.NewFileSnapshotStoreWithLogger(dir, 1, logger)
	if err != nil {
		return nil, err
	}
	s := &store{onFailure: onFailure}
	s.snapshots = &snapshotStore{FileSnapshotStore: files, store: s}
	if err := s.snapshots.noteLatest(); err != nil {
		return nil, err
	}
	s.bolt, err = raftboltdb.New(raftboltdb.Options{
		Path:                    filepath.Join(dir, logFile),
		MsgpackUseNewTimeFormat: true,
		BoltOptions:             &bbolt.Options{Timeout: time.Second, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType},
	})
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", filepath.Join(dir, logFile), err)
	}
	return s, nil
}

func removeUnfinished(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".tmp" {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

func (s *store) failed() error {
	if err := s.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (s *store) write(write func() error) error {
	if err := s.failed(); err != nil {
		return err
	}
	err := write()
	if err != nil {
		wrapped := fmt.Errorf("writing to the data directory (if its disk is full, make room and start again): %w", err)
		if s.failure.CompareAndSwap(nil, &wrapped) {
			s.onFailure(wrapped)
		}
	}
	return err
}

func (s *store) Close() error { return s.bolt.Close() }

func (s *store) Get(key []byte) ([]byte, error) { return s.bolt.Get(key) }

func (s *store) GetUint64(key []byte) (uint64, error) { return s.bolt.GetUint64(key) }

func (s *store) Set(key, value []byte) error {
	return s.write(func() error { return s.bolt.Set(key, value) })
}

// SetUint64 hides a failure to save the term, at which Raft would panic. That is safe because
// a replica whose store has failed neither sends nor answers anything.
func (s *store) SetUint64(key []byte, value uint64) error {
	if old, err := s.GetUint64(key); err == nil && old == value {
		return nil
	}
	err := s.write(func() error { return s.bolt.SetUint64(key, value) })
	if string(key) == termKey {
		return nil
	}
	return err
}

// snapshotStore knows its latest snapshot, and fails the store when it cannot write one.
type snapshotStore struct {
	*raft.FileSnapshotStore
	store  *store
	latest atomic.Pointer[raft.SnapshotMeta]
}

func (s *snapshotStore) noteLatest() error {
	list, err := s.List()
	s.latest.Store(append(list, &raft.SnapshotMeta{})[0])
	return err
}

func (s *snapshotStore) Create(version raft.SnapshotVersion, index, term uint64, members raft.Configuration,
	membersIndex uint64, transport raft.Transport,
) (raft.SnapshotSink, error) {
	sink := &snapshotSink{snapshots: s}
	err := s.store.write(func() (err error) {
		sink.SnapshotSink, err = s.FileSnapshotStore.Create(version, index, term, members, membersIndex, transport)
		return err
	})
	return sink, err
}

type snapshotSink struct {
	raft.SnapshotSink
	snapshots *snapshotStore
}

func (s *snapshotSink) Write(data []byte) (written int, err error) {
	err = s.snapshots.store.write(func() error {
		written, err = s.SnapshotSink.Write(data)
		return err
	})
	return written, err
}

func (s *snapshotSink) Close() error {
	return s.snapshots.store.write(func() error {
		if err := s.SnapshotSink.Close(); err != nil {
			return err
		}
		return s.snapshots.noteLatest()
	})
}
