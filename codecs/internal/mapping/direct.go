package mapping

import (
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/kudugateway/kudu-gateway/codecs/internal/value"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// directCell says which values are already what a column stores.
type directCell struct {
	min, max int64      // of the value's Bits; min > max if none will do
	kind     value.Kind // of such a value
	scale    int32
	width    int  // of its cell
	maxText  int  // in bytes, of text that surely fits; -1 for other columns
	variable bool // the cell has a length before it
	required bool
}

func newDirectCell(column *kudu.Column) directCell {
	integer := func(width int) directCell {
		return directCell{kind: value.Int, width: width, min: -1 << (8*width - 1), max: math.MaxInt64 >> (64 - 8*width), maxText: -1}
	}
	cell := directCell{min: 1, maxText: -1}
	switch column.Type {
	case kudu.Int8, kudu.Int16, kudu.Int32, kudu.Int64:
		cell = integer(1 << (column.Type - kudu.Int8))
	case kudu.Double:
		cell = integer(8)
		cell.kind = value.Float64
	case kudu.Timestamp:
		cell.kind, cell.scale, cell.width, cell.min, cell.max = value.Instant, 6, 8, value.MinMicros, value.MaxMicros
	case kudu.String:
		cell.variable, cell.maxText = true, math.MaxInt
	case kudu.Varchar:
		cell.variable, cell.maxText = true, column.Length
	case kudu.Binary:
		cell.variable = true
	default:
	}
	return cell
}

// buildDirectly writes a faultless record in kudu.Row's layout, sparing most cells the converter and the row builder,
// which would double the cost of an Avro record. It reports false at the first doubt, and the careful way then decides.
func (f *Frame) buildDirectly() bool {
	cells := f.layout.direct
	slots, bitmap := f.Slots[:len(cells)], (len(cells)+7)/8
	row := f.rowBytes[:0]
	row = append(row, f.layout.allSet...)
	row[0] = byte(f.Op)
	f.builder.Reset()
	for col := range cells {
		switch v, cell := &slots[col], &cells[col]; {
		case v.Kind == cell.kind && v.Bits >= cell.min && v.Bits <= cell.max && v.Scale == cell.scale:
			row = binary.LittleEndian.AppendUint64(row, uint64(v.Bits))[:len(row)+cell.width]
		case (v.Kind == value.String || v.Kind == value.Text) && len(v.Bytes) <= cell.maxText && (isASCII(v.Bytes) || utf8.Valid(v.Bytes)):
			row = append(binary.AppendUvarint(row, uint64(len(v.Bytes))), v.Bytes...)
		case v.Kind > value.Null:
			if col == f.layout.sequence || f.converter.Set(f.builder, col, &f.layout.columns[col], v) != nil {
				return false
			}
			converted := f.builder.Cell(col)
			if cell.variable {
				row = binary.AppendUvarint(row, uint64(len(converted)))
			}
			row = append(row, converted...)
		case v.Kind == value.Null && !f.layout.ignoreNulls:
			if !f.layout.columns[col].Nullable || col == f.layout.sequence {
				return false
			}
			row[1+bitmap+col/8] |= 1 << (col % 8)
		case cell.required && (f.Op < kudu.Update || f.layout.columns[col].Key):
			return false
		default:
			row[1+col/8] &^= 1 << (col % 8)
		}
	}
	f.rowBytes, f.Row = row, row
	return true
}

// isASCII is quicker than utf8.Valid on short text. It leaves text of under eight bytes to that.
func isASCII(text []byte) bool {
	if len(text) < 8 {
		return false
	}
	all := binary.LittleEndian.Uint64(text[len(text)-8:])
	for ; len(text) > 8; text = text[8:] {
		all |= binary.LittleEndian.Uint64(text)
	}
	return all&0x8080808080808080 == 0
}

// planDirect leaves a table with an auto-incrementing column, whose rules depend on the operation, to the careful way.
func (l *Layout) planDirect() {
	if slices.ContainsFunc(l.columns, func(column kudu.Column) bool { return column.AutoIncrement }) {
		return
	}
	l.allSet = make([]byte, 1+2*((len(l.columns)+7)/8))
	for col := range l.columns {
		cell := newDirectCell(&l.columns[col])
		if col == l.sequence {
			cell.min, cell.max = 1, 0
		} else {
			cell.required = l.columns[col].Key || slices.Contains(l.required, col)
		}
		l.direct = append(l.direct, cell)
		l.allSet[1+col/8] |= 1 << (col % 8)
	}
}
