package raftcluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kudugateway/kudu-gateway/raftcluster/internal/datadir"
)

const maxItemBytes = 16 << 20

// Item is an entry of the key-value store that every node has a copy of. Do not modify Value.
type Item struct {
	Key      string
	Value    []byte
	Revision uint64 // rises with every write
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
	answer, err := n.askCoordinator(ctx, question{Action: actionSync})
	if err != nil {
		return err
	}
	return n.awaitRevision(ctx, answer.Revision)
}

// Put writes an item if its revision is still ifRevision, 0 standing for an item that does not exist.
// Otherwise it returns ErrConflict. Either way, Get then sees the outcome.
func (n *Node) Put(ctx context.Context, key string, value []byte, ifRevision uint64) (Item, error) {
	if size := len(key) + len(value); size > maxItemBytes {
		return Item{}, fmt.Errorf("%w: an item of %d bytes is over the limit of %d", ErrInvalid, size, maxItemBytes)
	}
	revision, err := n.write(ctx, write{Key: []byte(key), Value: value}, ifRevision)
	if err != nil {
		return Item{}, err
	}
	return Item{Key: key, Value: value, Revision: revision}, nil
}

// Delete removes an item, on the same terms as Put.
func (n *Node) Delete(ctx context.Context, key string, ifRevision uint64) error {
	_, err := n.write(ctx, write{Key: []byte(key), Delete: true}, ifRevision)
	return err
}

func (n *Node) write(ctx context.Context, w write, ifRevision uint64) (uint64, error) {
	w.Token = datadir.NewID()
	answer, err := n.askCoordinator(ctx, question{Action: actionWrite, Write: &w, IfRevision: ifRevision})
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
