package raftcluster

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kudugateway/kudu-gateway/raftcluster/internal/datadir"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/layout"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/wire"
)

const (
	controlVersion = 1
	maxItemBytes   = 16 << 20
	// A write is recognised as a repeat until this many others have followed it.
	rememberedWrites = 4096
)

// Item is an entry of the key-value store that every node has a copy of. Do not modify Value.
type Item struct {
	Key     string
	Value   []byte
	Version uint64 // rises with every write
}

// Get reads this node's copy of the store. It may be behind until Ready, or after a network fault.
func (n *Node) Get(key string) (Item, bool) {
	n.store.mu.RLock()
	defer n.store.mu.RUnlock()
	item, found := n.store.items[key]
	return item, found
}

// List returns the items whose keys start with prefix, in key order, from this node's copy.
func (n *Node) List(prefix string) []Item {
	var items []Item
	n.store.mu.RLock()
	for key, item := range n.store.items {
		if strings.HasPrefix(key, prefix) {
			items = append(items, item)
		}
	}
	n.store.mu.RUnlock()
	slices.SortFunc(items, func(a, b Item) int { return strings.Compare(a.Key, b.Key) })
	return items
}

// Changed returns a channel that is closed at the next change of this node's copy.
func (n *Node) Changed() <-chan struct{} { return n.store.changed.wait() }

// Sync waits until this node's copy has every write that was made before the call.
func (n *Node) Sync(ctx context.Context) error {
	answer, err := n.order(ctx, order{Action: actionSync})
	if err != nil {
		return err
	}
	return n.awaitRevision(ctx, answer.Revision)
}

// Put writes an item if its version is still ifVersion, 0 standing for an item that does not exist.
// Otherwise it returns ErrConflict. Either way, Get then sees the outcome.
func (n *Node) Put(ctx context.Context, key string, value []byte, ifVersion uint64) (Item, error) {
	if size := len(key) + len(value); size > maxItemBytes {
		return Item{}, fmt.Errorf("%w: an item of %d bytes is over the limit of %d", ErrInvalid, size, maxItemBytes)
	}
	version, err := n.write(ctx, write{Key: []byte(key), Value: value}, ifVersion)
	if err != nil {
		return Item{}, err
	}
	return Item{Key: key, Value: value, Version: version}, nil
}

// Delete removes an item, on the same terms as Put.
func (n *Node) Delete(ctx context.Context, key string, ifVersion uint64) error {
	_, err := n.write(ctx, write{Key: []byte(key), Delete: true}, ifVersion)
	return err
}

func (n *Node) write(ctx context.Context, w write, ifVersion uint64) (uint64, error) {
	w.Token = datadir.NewID()
	answer, err := n.order(ctx, order{Action: actionWrite, Write: &w, IfVersion: ifVersion})
	if err == nil {
		err = n.awaitRevision(ctx, answer.Revision)
	}
	if err == nil && answer.Conflict {
		err = fmt.Errorf("%w: %q was changed by someone else", ErrConflict, w.Key)
	}
	return answer.Revision, err
}

func (n *Node) awaitRevision(ctx context.Context, revision uint64) error {
	for {
		changed := n.Changed()
		if n.store.currentRevision() >= revision {
			return nil
		}
		if !n.sleep(ctx, changed, time.Minute) {
			return fmt.Errorf("%w: this node has not caught up with the coordinator", ErrUnavailable)
		}
	}
}

// write is a change to the store. Its key is bytes because JSON would mangle a string that is not UTF-8.
type write struct {
	Token  string `json:"token,omitempty"` // the same when a write is sent again
	Key    []byte `json:"key"`
	Value  []byte `json:"value,omitempty"`
	Delete bool   `json:"delete,omitempty"`
}

// controlEntry is a command of the control group. The coordinator has checked it, so it cannot fail.
type controlEntry struct {
	Version  int            `json:"version"`
	Write    *write         `json:"write,omitempty"`
	Layout   *layout.Layout `json:"layout,omitempty"`
	Contacts []wire.Contact `json:"contacts,omitempty"`
}

type controlSnapshot struct {
	Version  int            `json:"version"`
	Revision uint64         `json:"revision"`
	Items    []storedItem   `json:"items"`
	Tokens   []string       `json:"tokens"`
	Layout   *layout.Layout `json:"layout,omitempty"`
}

type storedItem struct {
	Key     []byte `json:"key"`
	Value   []byte `json:"value"`
	Version uint64 `json:"version"`
}

// store is the control group's state.
type store struct {
	onLayout func(*layout.Layout, ...wire.Contact)
	changed  signal

	mu       sync.RWMutex
	revision uint64 // counts writes
	items    map[string]Item
	tokens   []string // of the latest writes, oldest first
	layout   *layout.Layout
}

func newStore(onLayout func(*layout.Layout, ...wire.Contact)) *store {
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
		s.items[key] = Item{Key: key, Value: w.Value, Version: s.revision}
	}
}

func (s *store) Snapshot() io.WriterTo {
	s.mu.RLock()
	defer s.mu.RUnlock()
	snapshot := &controlSnapshot{Version: controlVersion, Revision: s.revision, Tokens: slices.Clone(s.tokens), Layout: s.layout}
	for item := range maps.Values(s.items) {
		snapshot.Items = append(snapshot.Items, storedItem{Key: []byte(item.Key), Value: item.Value, Version: item.Version})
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
		items[string(item.Key)] = Item{Key: string(item.Key), Value: item.Value, Version: item.Version}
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
