package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/raftcluster"
)

// A stream of many tables is the parent of one stream for each table. A child stores only what it knows of its table.
// The rest is its parent's, so one write changes, pauses or deletes them all. It lives as long as its parent, since a
// retry must find the streams that its first attempt went to.

// maxChildren is for the whole cluster.
const maxChildren = 8192

// childRecord is the stored form of a child.
type childRecord struct {
	Format      int    `json:"format"`
	Incarnation uint64 `json:"incarnation"`
	Table       string `json:"table"`
	TableID     string `json:"table_id"`
	TableSchema []byte `json:"table_schema"`
	SourceTable string `json:"source_table,omitempty"`
}

// noTable is the schema of a parent, whose queue takes only the records that have no row.
var noTable, _ = kudu.NewSchema([]kudu.Column{{Name: "no table", Type: kudu.Int8, Key: true}})

// ChildName names the stream of one of a parent's tables. No user's stream has a slash in its name.
func ChildName(parent, table string) string { return parent + "/" + table }

// SplitName is the reverse of ChildName. For any other stream, table is empty.
func SplitName(name string) (parent, table string) {
	parent, table, _ = strings.Cut(name, "/")
	return parent, table
}

// childPrefix begins the keys of a parent's children. They lie among the streams, so that one listing has a parent and
// its children as they were at one time.
func (s *Stream) childPrefix() string {
	return fmt.Sprintf("%s%s/%016x-", streamPrefix, s.Name, s.Incarnation)
}

func parseChild(parent *Stream, item raftcluster.Item) (*Stream, error) {
	var stored childRecord
	err := json.Unmarshal(item.Value, &stored)
	if err := cmp.Or(checkFormat(stored.Format), err); err != nil {
		return nil, err
	}
	child, err := parent.child(stored)
	if err == nil {
		child.key, child.revision, child.Generation = item.Key, item.Revision, max(parent.Generation, item.Revision)
	}
	return child, err
}

func (s *Stream) child(stored childRecord) (child *Stream, err error) {
	child = &Stream{Record: s.Record, Name: ChildName(s.Name, stored.Table), Parent: s.Name, parent: s}
	child.Incarnation, child.TableID, child.TableSchema, child.SourceTable = stored.Incarnation, stored.TableID, stored.TableSchema, stored.SourceTable
	if child.Schema, err = kudu.UnmarshalSchema(stored.TableSchema); err != nil {
		return nil, err
	}
	child.Definition = s.Definition.ForTable(stored.Table, func(name string) bool {
		return slices.ContainsFunc(child.Schema.Columns(), func(column kudu.Column) bool { return strings.EqualFold(column.Name, name) })
	})
	child.Settings, err = json.Marshal(child.Definition)
	return child, err
}

// DefineChild returns the child that a table would have. Nothing is stored until AddChild.
func (s *Stream) DefineChild(table, tableID string, schema *kudu.Schema) (*Stream, error) {
	encoded, err := schema.MarshalBinary()
	if err != nil {
		return nil, err
	}
	return s.child(childRecord{Incarnation: rand.Uint64(), Table: table, TableID: tableID, TableSchema: encoded})
}

// Whole returns the parent that a child has its definition from, or else the stream itself.
func (s *Stream) Whole() *Stream { return cmp.Or(s.parent, s) }

// Children returns this node's view of a stream's children, by table.
func (c *Catalog) Children(parent *Stream) []*Stream {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refresh()
	if current := c.streams[parent.Name]; current == nil || current.Incarnation != parent.Incarnation {
		return nil
	}
	return c.children[parent.Name]
}

// Family returns a stream, and then its children.
func (c *Catalog) Family(s *Stream) []*Stream { return append([]*Stream{s}, c.Children(s)...) }

// Room returns how many more children a parent can have.
func (c *Catalog) Room(parent *Stream) int {
	streams, _, _ := c.Streams()
	return min(parent.Definition.Tables.Max-len(c.Children(parent)), maxChildren-len(streams))
}

// AddChild stores a child, unless its table has one. It returns ErrLimit if there is no Room.
func (c *Catalog) AddChild(ctx context.Context, child *Stream) error {
	for {
		// Keys count up, and each is written once. So whoever writes one has seen all the others, and no two nodes give
		// a table two children or pass tables.max together.
		siblings := c.Children(child.parent)
		if slices.ContainsFunc(siblings, func(other *Stream) bool { return other.Name == child.Name }) {
			return nil
		}
		if len(siblings) >= child.parent.Definition.Tables.Max || c.Room(child.parent) <= 0 {
			return fmt.Errorf("%w of tables", ErrLimit)
		}
		next := *child
		next.key = fmt.Sprintf("%s%04d", child.parent.childPrefix(), len(siblings))
		if _, err := c.saveChild(ctx, &next); !errors.Is(err, raftcluster.ErrConflict) {
			return err
		}
		latest, err := c.Latest(ctx, child.Parent)
		if _, _, unreadable := c.Streams(); err != nil || unreadable != nil {
			return cmp.Or(err, unreadable)
		}
		if latest.Incarnation != child.parent.Incarnation {
			return fmt.Errorf("%w: %q", ErrNoStream, child.Parent)
		}
	}
}

func (c *Catalog) saveChild(ctx context.Context, next *Stream) (*Stream, error) {
	value, err := json.Marshal(childRecord{
		Format: next.Format, Incarnation: next.Incarnation, Table: next.Definition.Table,
		TableID: next.TableID, TableSchema: next.TableSchema, SourceTable: next.SourceTable,
	})
	if err != nil {
		return nil, err
	}
	if _, err := c.cluster.Put(ctx, next.key, value, next.revision); err != nil {
		return nil, err
	}
	// The parent may have changed meanwhile, and the generation must stand for both.
	return c.Lookup(ctx, next.Name)
}

// removeOrphans deletes the children of deleted streams, which no view has.
func (c *Catalog) removeOrphans(ctx context.Context) {
	c.mu.Lock()
	orphans := c.orphans
	c.mu.Unlock()
	for _, item := range orphans {
		if c.cluster.Delete(ctx, item.Key, item.Revision) != nil {
			return
		}
	}
}
