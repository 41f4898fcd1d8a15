package kudu

import (
	"cmp"
	"fmt"

	"github.com/kudugateway/kudu-gateway/kudu/internal/partition"
	"github.com/kudugateway/kudu-gateway/kudu/internal/pb"
	"github.com/kudugateway/kudu-gateway/kudu/internal/rpc"
)

var errMalformedPage = fmt.Errorf("kudu: %w: a scan's rows do not fit its columns", rpc.ErrMalformed)

// projection is the layout of scanned rows: a slot for every column, then a null bitmap if any is nullable.
type projection struct {
	columns    []int
	references []*pb.Column
	cellsSize  int
	rowSize    int
}

func newProjection(schema *Schema, columns []int) projection {
	p := projection{columns: columns}
	for _, col := range columns {
		c := &schema.columns[col]
		p.references = append(p.references, c.reference())
		p.cellsSize += slotSize(c.width())
		if c.Nullable {
			p.rowSize = bitmapSize(len(columns))
		}
	}
	p.rowSize += p.cellsSize
	return p
}

func slotSize(width int) int { return cmp.Or(width, partition.IndirectSize) }

// page is the unread rows of one scan response.
type page struct {
	rowBlock
	remaining int
}

func newPage(p *projection, block *pb.ScanResponse_Block, sidecars [][]byte) (page, error) {
	if block == nil {
		return page{}, nil
	}
	sidecar := func(index *int32) []byte {
		if index == nil || *index < 0 || int(*index) >= len(sidecars) {
			return nil
		}
		return sidecars[*index]
	}
	g := page{rowBlock{rows: sidecar(block.RowsSidecar), indirect: sidecar(block.IndirectSidecar)}, int(block.GetRowCount())}
	if g.remaining < 0 || int64(len(g.rows)) != int64(g.remaining)*int64(p.rowSize) {
		return page{}, errMalformedPage
	}
	return g, nil
}

// next reads a row. Values are not checked, since other clients can store text that SetBytes would refuse.
func (g *page) next(p *projection, row *RowBuilder) error {
	slots, nulls := g.rows[:p.cellsSize], g.rows[p.cellsSize:p.rowSize]
	g.rows, g.remaining = g.rows[p.rowSize:], g.remaining-1
	row.Reset()
	for i, col := range p.columns {
		width := row.layout[col].width
		if row.schema.columns[col].Nullable && hasBit(nulls, i) {
			row.SetNull(col)
			slots = slots[slotSize(width):]
			continue
		}
		cell, rest, ok := partition.CutCell(slots, g.indirect, width)
		if !ok {
			return errMalformedPage
		}
		row.store(col, cell)
		slots = rest
	}
	return nil
}
