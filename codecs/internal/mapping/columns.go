package mapping

import (
	"github.com/kudugateway/kudu-gateway/codecs/internal/value"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// Columns returns the table's columns, which must not be modified.
func (l *Layout) Columns() []kudu.Column { return l.columns }

// ColumnOf returns the index of a column that a field of the record fills, or -1.
func (l *Layout) ColumnOf(field []byte) int {
	if node := l.Root.Child(field); node != nil {
		for _, t := range node.targets {
			if t.slot < len(l.columns) {
				return t.slot
			}
		}
	}
	return none
}

// Cell converts a value for a column that the table does not have yet. It returns nil if that cannot be done.
func (l *Layout) Cell(column kudu.Column, v *value.Value) []byte {
	column.Name = "new"
	schema, err := kudu.NewSchema([]kudu.Column{column})
	if err != nil || v.Kind <= value.Null {
		return nil
	}
	rules, row := l.common, kudu.NewRowBuilder(schema)
	rules.Type = column.Type
	if converter := (value.Converter{Rules: []value.Rules{rules}}); converter.Set(row, 0, &column, v) != nil {
		return nil
	}
	return append([]byte{}, row.Cell(0)...) // nil would be no cell, where this is empty text
}

// Takes reports whether the column that a field fills can hold a value. It is called before Build.
func (f *Frame) Takes(field []byte, v *value.Value) bool {
	col := f.layout.ColumnOf(field)
	return col != none && f.converter.Set(f.builder, col, &f.layout.columns[col], v) == nil
}

// LacksField reports whether the record has no field at all for a column outside the key.
func (f *Frame) LacksField(column string) bool {
	col := f.layout.column(column)
	return col >= f.layout.table.KeyCount() && f.Slots[col].Kind == value.Absent
}
