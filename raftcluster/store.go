package raftcluster

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/kudugateway/kudu-gateway/raftcluster/internal/layout"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/transport"
)

const (
	controlVersion = 1
	// A write is recognised as a repeat until this many others have followed it.
	rememberedWrites = 4096
)

// write is a change to the store. Its key is bytes because JSON would mangle a string that is not UTF-8.
type write struct {
	Token  string `json:"token,omitempty"` // the same when a write is sent again
	Key    []byte `json:"key"`
	Value  []byte `json:"value,omitempty"`
	Delete bool   `json:"delete,omitempty"`
}

// controlEntry is a command of the control group. The coordinator has checked it, so it cannot fail.
type controlEntry struct {
	Version  int                 `json:"version"`
	Write    *write              `json:"write,omitempty"`
	Layout   *layout.Layout      `json:"layout,omitempty"`
	Contacts []transport.Contact `json:"contacts,omitempty"`
}

type controlSnapshot struct {
	Version  int            `json:"version"`
	Revision uint64         `json:"revision"`
	Items    []storedItem   `json:"items"`
	Tokens   []string       `json:"tokens"`
	Layout   *layout.Layout `json:"layout,omitempty"`
}

type storedItem struct {
	Key      []byte `json:"key"`
	Value    []byte `json:"value"`
	Revision uint64 `json:"version"`
}

// store is the control group's state.
type store struct {
	onLayout func(*layout.Layout, ...transport.Contact)
	changed  signal

	mu       sync.RWMutex
	revision uint64 // counts writes
	items    map[string]Item
	tokens   []string // of the latest writes, oldest first
	layout   *layout.Layout
}

func newStore(onLayout func(*layout.Layout, ...transport.Contact)) *store {
	return &store{onLayout: onLayout, items: map[string]Item{}}
}

func (s *store) currentRevision() uint64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.revision
}

// revisionOf finds a recent write by its token.
func (s *store) revisionOf(token string) (uint64, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	at := slices.Index(s.tokens, token)
	return s.revision - uint64(len(s.tokens)-1-at), at >= 0
}

func checkControlVersion(version int, err error) error {
	if version != controlVersion && (err == nil || version != 0) {
		return fmt.Errorf("the control group's data has format version %d, and this gateway reads version %d", version, controlVersion)
	}
	return err
}

func (s *store) Apply(command []byte) error {
	var entry controlEntry
	err := json.Unmarshal(command, &entry)
	if err := checkControlVersion(entry.Version, err); err != nil {
		return err
	}
	if entry.Write != nil {
		s.applyWrite(entry.Write)
		s.changed.raise()
	}
	if entry.Layout != nil {
		s.layout = entry.Layout
		s.onLayout(entry.Layout, entry.Contacts...)
	}
	return nil
}

func (s *store) applyWrite(w *write) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.revision++
	s.tokens = append(s.tokens[max(0, len(s.tokens)+1-rememberedWrites):], w.Token)
	if key := string(w.Key); w.Delete {
		delete(s.items, key)
	} else {
		s.items[key] = Item{Key: key, Value: w.Value, Revision: s.revision}
	}
}

func (s *store) Snapshot() io.WriterTo {
	s.mu.RLock()
	defer s.mu.RUnlock()
	snapshot := &controlSnapshot{Version: controlVersion, Revision: s.revision, Tokens: slices.Clone(s.tokens), Layout: s.layout}
	for item := range maps.Values(s.items) {
		snapshot.Items = append(snapshot.Items, storedItem{Key: []byte(item.Key), Value: item.Value, Revision: item.Revision})
	}
	return snapshot
}

func (s *controlSnapshot) WriteTo(w io.Writer) (int64, error) {
	text, err := json.Marshal(s)
	if err != nil {
		return 0, err
	}
	return bytes.NewReader(text).WriteTo(w)
}

func (s *store) Restore(r io.Reader) error {
	var snapshot controlSnapshot
	err := json.NewDecoder(r).Decode(&snapshot)
	if err := checkControlVersion(snapshot.Version, err); err != nil {
		return err
	}
	items := make(map[string]Item, len(snapshot.Items))
	for _, item := range snapshot.Items {
		items[string(item.Key)] = Item{Key: string(item.Key), Value: item.Value, Revision: item.Revision}
	}
	s.mu.Lock()
	s.revision, s.items, s.tokens, s.layout = snapshot.Revision, items, snapshot.Tokens, snapshot.Layout
	s.mu.Unlock()
	s.changed.raise()
	if snapshot.Layout != nil {
		s.onLayout(snapshot.Layout)
	}
	return nil
}
