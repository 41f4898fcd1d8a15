package kudu

import (
	"bytes"
	"slices"

	"github.com/kudugateway/kudu-gateway/kudu/internal/pb"
)

// Predicate is a condition on one column, which tablet servers apply. Its values are cells.
// NULL meets no condition but IsNull.
type Predicate struct {
	column string
	kind   predicateKind
	cells  [][]byte
}

type predicateKind uint8

const (
	oneOf predicateKind = iota
	atLeast
	greater
	less
	isNull
	isNotNull
)

// Equal matches a column with this value.
func Equal(column string, cell []byte) Predicate { return In(column, cell) }

// In matches a column with any of these values.
func In(column string, cells ...[]byte) Predicate { return Predicate{column, oneOf, cells} }

// AtLeast matches a column with this value or a higher one.
func AtLeast(column string, cell []byte) Predicate { return Predicate{column, atLeast, [][]byte{cell}} }

// Greater matches a column with a higher value. It is for text and bytes: with numbers, use AtLeast.
func Greater(column string, cell []byte) Predicate { return Predicate{column, greater, [][]byte{cell}} }

// Less matches a column with a lower value.
func Less(column string, cell []byte) Predicate { return Predicate{column, less, [][]byte{cell}} }

// IsNull matches a column without a value.
func IsNull(column string) Predicate { return Predicate{column: column, kind: isNull} }

// IsNotNull matches a column with any value.
func IsNotNull(column string) Predicate { return Predicate{column: column, kind: isNotNull} }

func (p Predicate) toWire(schema *Schema) (*pb.Predicate, error) {
	col, err := schema.find(p.column)
	if err != nil {
		return nil, err
	}
	c := &schema.columns[col]
	if width := c.width(); width > 0 {
		if p.kind == greater {
			return nil, c.refuse("Greater is for text and bytes; use AtLeast for %s", c.Type)
		}
		if slices.ContainsFunc(p.cells, func(cell []byte) bool { return len(cell) != width }) {
			return nil, c.refuse("a predicate on %s needs cells of %d bytes", c.Type, width)
		}
	}
	wire := &pb.Predicate{Column: &p.column}
	switch p.kind {
	case oneOf:
		wire.In = &pb.Predicate_In{Values: p.cells}
	case atLeast:
		wire.Range = &pb.Predicate_Range{Lower: append([]byte{}, p.cells[0]...)} // nil would mean unbounded
	case greater:
		wire.Range = &pb.Predicate_Range{Lower: append(bytes.Clone(p.cells[0]), 0)}
	case less:
		wire.Range = &pb.Predicate_Range{Upper: append([]byte{}, p.cells[0]...)}
	case isNull:
		wire.Null = &pb.Empty{}
	case isNotNull:
		wire.NotNull = &pb.Empty{}
	}
	return wire, nil
}
