package kudu

import (
	"bytes"
	"container/heap"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/kudu/internal/partition"
	"github.com/kudugateway/kudu-gateway/kudu/internal/pb"
)

const (
	scanPageSize = 1 << 20
	// An ordered scan holds a page of every tablet, so its pages shrink to share this much.
	scanMergeSize   = 16 << 20
	minScanPageSize = 16 << 10
)

// ScanSpec selects rows and columns. Its zero value selects everything.
type ScanSpec struct {
	Columns    []string    // none: all
	Predicates []Predicate // a row must meet them all
	Limit      int         // 0: no limit
	Ordered    bool        // by primary key, across all tablets; such a scan also survives the loss of a server
}

// scan is a ScanSpec, checked and made ready for one table.
type scan struct {
	ScanSpec
	table      *Table
	projection projection
	hidden     []int // key columns that are read only to merge by
	predicates []*pb.Predicate
	pageSize   int
}

// Scan calls visit for each row, and stops at its first error, which it returns as it is. The row is under
// the table's schema, with the columns that were not asked for unset, and is valid only during the call.
//
// Each tablet is read at a snapshot taken when the scan reaches it, which includes this client's finished writes.
func (t *Table) Scan(ctx context.Context, spec ScanSpec, visit func(*RowBuilder) error) error {
	s, err := t.newScan(spec)
	if err != nil {
		return err
	}
	cursors, err := s.cursors(ctx)
	if err != nil {
		return err
	}
	defer closeCursors(ctx, cursors)
	rows := s.concatenate
	if spec.Ordered {
		rows = s.merge
	}
	visited := 0
	err = rows(ctx, cursors, func(row *RowBuilder) error {
		for _, col := range s.hidden {
			row.Unset(col)
		}
		if err := visit(row); err != nil {
			return err
		}
		if visited++; visited == spec.Limit {
			return errLimitReached
		}
		return nil
	})
	if errors.Is(err, errLimitReached) {
		return nil
	}
	return err
}

var errLimitReached = errors.New("limit reached")

// Count returns the number of rows that meet all of the predicates, without fetching them.
func (t *Table) Count(ctx context.Context, predicates ...Predicate) (int64, error) {
	s, err := t.newScan(ScanSpec{Predicates: predicates})
	if err != nil {
		return 0, err
	}
	s.projection = newProjection(t.schema, nil)
	cursors, err := s.cursors(ctx)
	if err != nil {
		return 0, err
	}
	defer closeCursors(ctx, cursors)
	var count int64
	for _, c := range cursors {
		for !c.finished {
			if err := c.fetch(ctx); err != nil {
				return 0, err
			}
			count += int64(c.page.remaining)
		}
	}
	return count, nil
}

func (t *Table) newScan(spec ScanSpec) (*scan, error) {
	if spec.Limit < 0 {
		return nil, errors.New("kudu: a scan's limit cannot be negative")
	}
	s := &scan{ScanSpec: spec, table: t, pageSize: scanPageSize}
	for _, name := range spec.Columns {
		if _, err := t.schema.find(name); err != nil {
			return nil, err
		}
	}
	var columns []int
	for col, c := range t.schema.columns {
		if len(spec.Columns) == 0 || slices.Contains(spec.Columns, c.Name) {
			columns = append(columns, col)
		} else if spec.Ordered && c.Key {
			columns, s.hidden = append(columns, col), append(s.hidden, col)
		}
	}
	s.projection = newProjection(t.schema, columns)
	for _, predicate := range spec.Predicates {
		wire, err := predicate.toWire(t.schema)
		if err != nil {
			return nil, err
		}
		s.predicates = append(s.predicates, wire)
	}
	return s, nil
}

// cursors asks the master afresh, or a range added since the last lookup would be left out unnoticed.
func (s *scan) cursors(ctx context.Context) ([]*cursor, error) {
	located, err := s.table.locate(ctx, time.Now())
	if err != nil {
		return nil, err
	}
	cursors := make([]*cursor, len(located.Tablets))
	for i, tablet := range located.Tablets {
		cursors[i] = &cursor{scan: s, tabletID: tablet.ID, row: NewRowBuilder(s.table.schema)}
		if s.Ordered {
			s.pageSize = min(max(scanMergeSize/len(cursors), minScanPageSize), scanPageSize)
		}
	}
	return cursors, nil
}

func (s *scan) concatenate(ctx context.Context, cursors []*cursor, visit func(*RowBuilder) error) error {
	for _, c := range cursors {
		for {
			ok, err := c.next(ctx)
			if err != nil {
				return err
			}
			if !ok {
				break
			}
			if err := visit(c.row); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *scan) merge(ctx context.Context, cursors []*cursor, visit func(*RowBuilder) error) error {
	keyColumns := make([]partition.KeyColumn, s.table.schema.keyCount)
	for col := range keyColumns {
		keyColumns[col] = partition.KeyColumn{Index: col, Width: s.table.schema.layout[col].width}
	}
	cells := make([][]byte, len(keyColumns))
	var waiting cursorHeap
	advance := func(c *cursor) error {
		ok, err := c.next(ctx)
		if ok {
			for col := range cells {
				cells[col] = c.row.Cell(col)
			}
			c.key = partition.AppendKey(c.key[:0], keyColumns, cells)
			heap.Push(&waiting, c)
		}
		return err
	}
	for _, c := range cursors {
		if err := advance(c); err != nil {
			return err
		}
	}
	for len(waiting) > 0 {
		c := heap.Pop(&waiting).(*cursor)
		if err := visit(c.row); err != nil {
			return err
		}
		if err := advance(c); err != nil {
			return err
		}
	}
	return nil
}

type cursorHeap []*cursor

func (h cursorHeap) Len() int           { return len(h) }
func (h cursorHeap) Less(i, j int) bool { return bytes.Compare(h[i].key, h[j].key) < 0 }
func (h cursorHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *cursorHeap) Push(c any)        { *h = append(*h, c.(*cursor)) }

func (h *cursorHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
