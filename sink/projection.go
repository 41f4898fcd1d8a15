package sink

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kudugateway/kudu-gateway/kudu"
)

const noColumn = -1

// projection turns a flush's rows into rows for the table as it is now.
//
// Kudu reports a row error by its place in the request, and may answer from its memory of a request that was
// built under another schema. So a row is left out only for a reason that no change to the table can alter.
type projection struct {
	flush    *Flush
	table    *kudu.Schema
	remade   bool  // the table has the flush's name, but is another
	targets  []int // for each of the flush's columns; nil if the schema is unchanged
	sequence int   // among the flush's columns

	source, target *kudu.RowBuilder
	buffer         []byte
	misfits        map[int]error // by position: why a placeholder went in a row's place
}

func newProjection(flush *Flush, table *kudu.Table) *projection {
	p := &projection{flush: flush, table: table.Schema(), remade: table.ID() != flush.TableID, sequence: noColumn}
	p.source = kudu.NewRowBuilder(flush.Schema)
	if column, ok := flush.Schema.Index(flush.SequenceColumn); ok {
		p.sequence = column
	}
	if flush.Schema.Equal(p.table) {
		return p
	}
	p.target, p.misfits = kudu.NewRowBuilder(p.table), map[int]error{}
	for _, column := range flush.Schema.Columns() {
		p.targets = append(p.targets, p.find(column))
	}
	return p
}

// find follows a column through renames by its id. Where the id is gone, as in a table that was made again, it
// takes the new column of that name.
func (p *projection) find(column kudu.Column) int {
	if !p.remade {
		if i := indexOfID(p.table, column.ID); i != noColumn {
			return i
		}
	}
	i, found := p.table.Index(column.Name)
	if !found || !p.remade && indexOfID(p.flush.Schema, p.table.Columns()[i].ID) != noColumn {
		return noColumn // a column that was renamed to this name has values of its own
	}
	return i
}

func indexOfID(schema *kudu.Schema, id int32) int {
	return slices.IndexFunc(schema.Columns(), func(c kudu.Column) bool { return c.ID == id })
}

// row returns what to send for a position, valid until the next call. An error is that row's verdict.
func (p *projection) row(position int) (kudu.Row, error) {
	row := &p.flush.Rows[position]
	if !row.Numbered && p.targets == nil && len(row.Data) <= maxRowBytes {
		return row.Data, nil
	}
	op := row.Data.Op()
	if err := p.load(row); err != nil {
		return nil, err
	}
	result := p.source
	if p.targets != nil {
		if err := p.source.Check(op); err != nil {
			return nil, err
		}
		if err := p.copyRow(op); err != nil {
			return p.placeholder(position, err)
		}
		result = p.target
	}
	p.buffer = result.AppendRow(p.buffer[:0], op)
	return p.buffer, nil
}

// load puts the row, with its sequence number, into p.source.
func (p *projection) load(row *Row) error {
	if err := p.source.Load(row.Data); err != nil {
		return err
	}
	if len(row.Data) > maxRowBytes {
		return p.tooLarge()
	}
	switch op := row.Data.Op(); {
	case !row.Numbered:
		return nil
	case p.sequence == noColumn:
		return &kudu.ColumnError{Column: p.flush.SequenceColumn, Missing: true, Reason: "the table has no such column for the sequence number"}
	case (op == kudu.Delete || op == kudu.DeleteIgnore) && p.sequence >= p.flush.Schema.KeyCount():
		return nil
	}
	return p.source.SetInt(p.sequence, row.Sequence)
}

func (p *projection) tooLarge() error {
	columns, largest := p.flush.Schema.Columns(), 0
	for i := range columns {
		if len(p.source.Cell(i)) > len(p.source.Cell(largest)) {
			largest = i
		}
	}
	reason := fmt.Sprintf("%d bytes are too many: Kudu stores up to 64 KiB in a cell", len(p.source.Cell(largest)))
	return &kudu.ColumnError{Column: columns[largest].Name, Reason: reason}
}

// copyRow fills p.target from p.source. It can fail only where a table or a column was made again.
func (p *projection) copyRow(op kudu.Op) error {
	p.target.Reset()
	var first error
	for from, to := range p.targets {
		if err := p.copyCell(from, to); first == nil {
			first = err // but go on: a placeholder needs the key
		}
	}
	if first != nil {
		return first
	}
	return p.target.Check(op)
}

func (p *projection) copyCell(from, to int) error {
	was := &p.flush.Schema.Columns()[from]
	switch {
	case !p.source.IsSet(from):
		return nil
	case to == noColumn && slices.Contains(p.table.Unsupported(), was.Name):
		return &kudu.ColumnError{Column: was.Name, Reason: "the column was made again with a type that the gateway cannot write"}
	case to == noColumn && p.remade && !p.source.IsNull(from):
		return &unknownColumnError{was.Name}
	case to == noColumn:
		return nil // as if the row had been written just before the column was dropped
	case p.source.IsNull(from):
		p.target.SetNull(to)
		return nil
	}
	switch is := &p.table.Columns()[to]; {
	case was.Type == kudu.Decimal && is.Type == kudu.Decimal && was.Scale == is.Scale:
		hi, lo := p.source.Decimal(from)
		return p.target.SetDecimal(to, hi, lo)
	case was.Type == is.Type && was.Scale == is.Scale, isText(was.Type) && isText(is.Type):
		return p.target.SetCell(to, p.source.Cell(from))
	case isInteger(was.Type) && isInteger(is.Type):
		return p.target.SetInt(to, p.source.Int(from))
	default:
		reason := fmt.Sprintf("the column was made again as %s, after the value was accepted as %s", is.Type, was.Type)
		return &kudu.ColumnError{Column: is.Name, Reason: reason}
	}
}

// placeholder keeps the place of a row that does not fit the table, since it may fit after the next change or may
// have fitted before the last. It is an update of no column, which Kudu fails without touching anything.
func (p *projection) placeholder(position int, misfit error) (kudu.Row, error) {
	for i, column := range p.table.Columns() {
		if !column.Key {
			p.target.Unset(i)
		} else if column.AutoIncrement {
			_ = p.target.SetInt(i, 1) // any value will do, and this one fits
		}
	}
	if p.target.Check(kudu.Update) != nil {
		return nil, misfit // without a key it belongs to no tablet
	}
	p.misfits[position] = misfit
	p.buffer = p.target.AppendRow(p.buffer[:0], kudu.Update)
	return p.buffer, nil
}

// isToBlame reports whether the Batcher refused a row for a fault of its own, and not for want of a lookup.
func (p *projection) isToBlame(row kudu.Row, err error) bool {
	var refused *kudu.ColumnError
	return errors.As(err, &refused) || errors.Is(err, errors.ErrUnsupported) || kudu.NewRowBuilder(p.table).Load(row) != nil
}

type unknownColumnError struct{ name string }

func (e *unknownColumnError) Error() string {
	return "the table was made again without this column"
}

func isText(t kudu.Type) bool { return t == kudu.String || t == kudu.Varchar }

func isInteger(t kudu.Type) bool {
	return t == kudu.Int8 || t == kudu.Int16 || t == kudu.Int32 || t == kudu.Int64
}
