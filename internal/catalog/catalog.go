// Package catalog keeps stream definitions, the table schemas last seen and
// Avro schemas in the cluster's control group, so that every node can accept
// records while Kudu is down.
package catalog

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/raftcluster"
)

const (
	streamPrefix = "stream/"
	maxStreams   = 1000
)

// Errors of a catalog.
var (
	ErrNoStream = errors.New("there is no such stream")
	ErrLimit    = errors.New("the cluster is at a limit")
)

// Record is the stored form of a stream.
type Record struct {
	Format      int             `json:"format"` // the version that its definition needs
	Incarnation uint64          `json:"incarnation"`
	Settings    json.RawMessage `json:"definition"`
	TableID     string          `json:"table_id"`
	TableSchema []byte          `json:"table_schema"`
	Paused      bool            `json:"paused,omitempty"`
	Resumes     uint64          `json:"resumes,omitempty"`
	Closing     bool            `json:"closing,omitempty"`
	// SourceTable is the table of the first change event that the stream took. Without debezium.source_tables, it takes no other.
	SourceTable string `json:"source_table,omitempty"`
}

// Stream is one generation of a stream. It never changes.
type Stream struct {
	Record
	Name       string
	Generation uint64
	Definition *stream.Definition
	Schema     *kudu.Schema
	// Parent names the stream of many tables that this one writes a table for. See children.go.
	Parent string

	parent   *Stream
	key      string // of a child's item
	revision uint64
}

// Catalog is safe for concurrent use.
type Catalog struct {
	cluster *raftcluster.Node
	kudu    *kudu.Client
	logger  *slog.Logger
	tables  tableHealth
	checks  checks

	mu       sync.Mutex
	changed  <-chan struct{} // closed once streams is out of date
	streams  map[string]*Stream
	broken   error
	children map[string][]*Stream // by parent
	orphans  []raftcluster.Item
}

// New returns the catalog of a cluster.
func New(cluster *raftcluster.Node, client *kudu.Client, logger *slog.Logger) *Catalog {
	outdated := make(chan struct{})
	close(outdated)
	return &Catalog{cluster: cluster, kudu: client, logger: logger, tables: tableHealth{silentAt: map[string]time.Time{}, missingAt: map[string]time.Time{}}, changed: outdated}
}

// Streams returns this node's view of all streams, which must not be modified,
// and a channel that is closed when it is out of date. With an error, some
// stream is stored in a form that this build cannot read, and is left out.
func (c *Catalog) Streams() (map[string]*Stream, <-chan struct{}, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refresh()
	return c.streams, c.changed, c.broken
}

func (c *Catalog) refresh() {
	if !ended(c.changed) {
		return
	}
	known := map[string]*Stream{}
	for _, s := range c.streams {
		known[cmp.Or(s.key, streamPrefix+s.Name)] = s
	}
	c.changed, c.broken, c.orphans = c.cluster.Changed(), nil, nil
	c.streams, c.children = map[string]*Stream{}, map[string][]*Stream{}
	// A parent's key is a prefix of its children's, so it is listed before them.
	for _, item := range c.cluster.List(streamPrefix) {
		s, err := c.read(item, known[item.Key])
		switch {
		case err != nil:
			name := strings.TrimPrefix(item.Key, streamPrefix)
			c.broken = fmt.Errorf("stream %q cannot be read: %w", name, err)
			c.logger.Error("a stored stream cannot be read", "stream", name, "error", err)
		case s == nil:
			if c.broken == nil {
				c.orphans = append(c.orphans, item)
			}
		case s.Parent != "":
			c.streams[s.Name], c.children[s.Parent] = s, append(c.children[s.Parent], s)
		default:
			c.streams[s.Name] = s
		}
	}
	for _, children := range c.children {
		slices.SortFunc(children, func(a, b *Stream) int { return strings.Compare(a.Name, b.Name) })
	}
}

// read returns known if that is still the item's stream, and nil for the child of a deleted stream.
func (c *Catalog) read(item raftcluster.Item, known *Stream) (*Stream, error) {
	name, slot := SplitName(strings.TrimPrefix(item.Key, streamPrefix))
	switch parent := c.streams[name]; {
	case slot == "" && known != nil && known.Generation == item.Revision:
		return known, nil
	case slot == "":
		return parse(name, item)
	case parent == nil || !strings.HasPrefix(item.Key, parent.childPrefix()):
		return nil, nil
	case known != nil && known.parent == parent && known.revision == item.Revision:
		return known, nil
	default:
		return parseChild(parent, item)
	}
}

func parse(name string, item raftcluster.Item) (*Stream, error) {
	parsed := &Stream{Name: name, Generation: item.Revision, Definition: new(stream.Definition)}
	err := json.Unmarshal(item.Value, &parsed.Record)
	// The version comes first: another one may give the other fields other types.
	if err := cmp.Or(checkFormat(parsed.Format), err); err != nil {
		return nil, err
	}
	parsed.Schema, err = kudu.UnmarshalSchema(parsed.TableSchema)
	return parsed, errors.Join(err, json.Unmarshal(parsed.Settings, parsed.Definition))
}

func checkFormat(format int) error {
	if format < 1 || format > raftcluster.LatestVersion {
		return fmt.Errorf("it has format version %d, and this build reads up to version %d: upgrade it", format, raftcluster.LatestVersion)
	}
	return nil
}

// Users returns this node's view of the streams that users made, by name. It leaves out the children.
func (c *Catalog) Users() []*Stream {
	streams, _, _ := c.Streams()
	made := slices.DeleteFunc(slices.Collect(maps.Values(streams)), func(s *Stream) bool { return s.Parent != "" })
	slices.SortFunc(made, func(a, b *Stream) int { return strings.Compare(a.Name, b.Name) })
	return made
}

// Sync catches up with the coordinator.
func (c *Catalog) Sync(ctx context.Context) error { return c.cluster.Sync(ctx) }

// Lookup returns a stream. It asks the coordinator before it says ErrNoStream,
// since another node may just have made it.
func (c *Catalog) Lookup(ctx context.Context, name string) (*Stream, error) {
	if streams, _, _ := c.Streams(); streams[name] != nil {
		return streams[name], nil
	}
	return c.Latest(ctx, name)
}

// Latest returns a stream as the coordinator has it.
func (c *Catalog) Latest(ctx context.Context, name string) (*Stream, error) {
	if err := c.Sync(ctx); err != nil {
		return nil, err
	}
	streams, _, err := c.Streams()
	if streams[name] != nil {
		return streams[name], nil
	}
	if _, stored := c.cluster.Get(streamPrefix + name); stored && err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("%w: %q", ErrNoStream, name)
}

// Define returns the next generation of current, or a new stream if that is nil.
// A nil table keeps the schema last seen. Nothing is stored until Save.
func Define(name string, current *Stream, definition *stream.Definition, table *kudu.Table) (*Stream, error) {
	next := Stream{Name: name, Record: Record{Incarnation: rand.Uint64()}}
	if current != nil {
		next = *current
	}
	next.Definition, next.Closing = definition, false
	next.Format, _ = definition.Needs()
	var err error
	switch next.Settings, err = json.Marshal(definition); {
	case err != nil:
	case definition.HasManyTables():
		next.Schema = noTable
		next.TableSchema, err = noTable.MarshalBinary()
	case table != nil:
		err = next.setTable(table)
	}
	return &next, err
}

func (s *Stream) setTable(table *kudu.Table) (err error) {
	s.TableID, s.Schema = table.ID(), table.Schema()
	s.TableSchema, err = table.Schema().MarshalBinary()
	return err
}

// Save stores a changed copy of a stream. It returns raftcluster.ErrConflict if
// the stream has changed since that generation, and raftcluster.ErrOldMembers
// if some node could not read the definition.
func (c *Catalog) Save(ctx context.Context, next *Stream) (*Stream, error) {
	if next.Parent != "" {
		return c.saveChild(ctx, next)
	}
	if err := c.CheckSave(ctx, next); err != nil {
		return nil, err
	}
	value, err := json.Marshal(next.Record)
	if err != nil {
		return nil, err
	}
	item, _ := c.cluster.Get(streamPrefix + next.Name)
	if item.Revision != next.Generation || !bytes.Equal(item.Value, value) {
		if item, err = c.cluster.Put(ctx, streamPrefix+next.Name, value, next.Generation); err != nil {
			return nil, err
		}
	}
	return parse(next.Name, item)
}

// CheckSave says why the cluster cannot store a stream, if it cannot.
func (c *Catalog) CheckSave(ctx context.Context, next *Stream) error {
	if next.Generation == 0 && len(c.Users()) >= maxStreams {
		return fmt.Errorf("%w of %d streams: delete one first", ErrLimit, maxStreams)
	}
	if err := c.cluster.RequireVersion(ctx, next.Format); err != nil {
		_, settings := next.Definition.Needs()
		return fmt.Errorf("format version %d is needed for %s, but %w", next.Format, strings.Join(settings, ", "), err)
	}
	return nil
}

// Update applies change to the latest record of a stream.
func (c *Catalog) Update(ctx context.Context, name string, change func(*Record)) (*Stream, error) {
	for {
		current, err := c.Latest(ctx, name)
		if err != nil {
			return nil, err
		}
		next := *current
		change(&next.Record)
		if saved, err := c.Save(ctx, &next); !errors.Is(err, raftcluster.ErrConflict) {
			return saved, err
		}
	}
}

// Delete removes a stream, unless it has changed since that generation.
func (c *Catalog) Delete(ctx context.Context, s *Stream) error {
	return c.cluster.Delete(ctx, streamPrefix+s.Name, s.Generation)
}
