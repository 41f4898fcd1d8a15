package codecs

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/kudugateway/kudu-gateway/codecs/internal/value"
	"github.com/kudugateway/kudu-gateway/internal/badbody"
	"github.com/kudugateway/kudu-gateway/internal/csvtext"
	"github.com/kudugateway/kudu-gateway/internal/rowjson"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

func (r *run) isRagged() bool {
	cells := r.rows.Cells
	return len(cells) < len(r.columns) || csvtext.Filled(cells[len(r.columns):]) > 0
}

func (r *run) csvRecord() {
	frame, cells := r.frame, r.rows.Cells
	frame.Reset()
	r.record.Line, r.raw = r.rows.Line, r.rows.Row()
	if r.isRagged() {
		frame.Refuse(verdict.CodeInvalidRecord, "", fmt.Sprintf(
			"the row has %d cells for %d columns; quote any cell that holds the delimiter", len(cells), len(r.columns)))
	}
	if r.csv.nullIsDefault && r.quotesEverything() {
		for i := range cells {
			cells[i].Quoted = false
		}
	}
	var v value.Value
	for i := range min(len(cells), len(r.columns)) {
		column := &r.columns[i]
		r.readCell(&v, cells[i], column)
		switch {
		case column.node != nil:
			frame.Put(column.node, &v)
		case r.layout.IgnoresUnknown, len(column.name) == 0 && v.Kind == value.Null:
		default:
			frame.Unknown(column.name, value.Guess(&v, true))
		}
	}
	frame.Build(r.op)
}

// quotesEverything reports whether the writer quoted the whole header and row, numbers included. Its "" is then how it spells null.
func (r *run) quotesEverything() (needlessly bool) {
	for i := range min(len(r.rows.Cells), len(r.columns)) {
		column := &r.columns[i]
		if !column.quoted || !r.rows.Cells[i].Quoted {
			return false
		}
		needlessly = needlessly || column.columnType() != 0 && !value.HoldsEmpty(column.columnType())
	}
	return needlessly
}

var decimalComma = regexp.MustCompile(`^\s*-?[0-9.]*[0-9],[0-9]+\s*$`)

// checkDecimalComma refuses a file that has 1,5 for a number. Its 1.234 would mean 1234, and be misread without complaint.
func (r *run) checkDecimalComma() error {
	if r.frame.Problem.Code != verdict.CodeInvalidValue || r.rows.Delimiter != ';' {
		return nil
	}
	for i := range r.columns {
		if text := r.rows.Cells[i].Text; value.IsNumeric(r.columns[i].columnType()) && decimalComma.Match(text) {
			return badbody.Malformed("line %d of the CSV has the number %s, so a point in its other numbers is ambiguous; "+
				"save it with decimal points and no thousands separators", r.rows.Line, badbody.Quote(text))
		}
	}
	return nil
}

func (r *run) readCell(v *value.Value, cell csvtext.Cell, column *csvColumn) {
	v.Kind, v.Bytes = value.Text, cell.Text
	isMarker := !cell.Quoted && string(cell.Text) == r.csv.null
	if isMarker || !value.HoldsEmpty(column.columnType()) && len(bytes.TrimSpace(cell.Text)) == 0 {
		v.Kind = value.Null
	}
}

// csvSource writes a ragged row as an array, because nothing says which cell is which. No replay accepts that.
func (r *run) csvSource() []byte {
	brackets, cells := "[]", r.rows.Cells
	ragged := r.isRagged()
	if !ragged {
		brackets, cells = "{}", cells[:len(r.columns)]
	}
	out := r.rendered[:0]
	out = append(out, brackets[0])
	for i, cell := range cells {
		v := value.Value{Kind: value.Text, Bytes: cell.Text}
		if !ragged {
			if r.readCell(&v, cell, &r.columns[i]); len(r.columns[i].name) == 0 && v.Kind == value.Null {
				continue
			}
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		if !ragged {
			out = append(rowjson.AppendString(out, r.columns[i].name), ':')
		}
		out = v.AppendJSON(out, 0)
	}
	out = append(out, brackets[1])
	r.rendered = out
	return out
}
