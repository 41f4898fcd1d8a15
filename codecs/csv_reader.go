package codecs

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/kudugateway/kudu-gateway/codecs/internal/badbody"
	"github.com/kudugateway/kudu-gateway/codecs/internal/csvtext"
	"github.com/kudugateway/kudu-gateway/codecs/internal/mapping"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// csvReader finds a CSV's header and then its records. The Scanner holds the last row.
type csvReader struct {
	csvtext.Scanner
	text    *window
	header  []byte // as it is written; nil under csv.columns
	columns []csvColumn
	// mayBeHeader is set until the first record under csv.columns, since the file may have a header all the same.
	mayBeHeader bool
	doubts      doubts
}

// csvColumn is one position of the rows.
type csvColumn struct {
	heading []byte
	name    []byte        // as a JSON field would have it; empty if the heading is
	node    *mapping.Node // nil if it is unknown
	quoted  bool          // the heading is
	numeric bool          // the stream reads a number from it
}

func (c *csvColumn) columnType() kudu.Type {
	if c.node == nil {
		return 0
	}
	return c.node.ColumnType
}

func (c *csvColumn) holdsText() bool {
	return c.columnType() == kudu.String || c.columnType() == kudu.Varchar
}

// open reads up to the first record. fields are those that the stream has a use for, or nil if there is no
// stream yet.
func (c *csvReader) open(text *window, m media, settings *csvSettings, fields *mapping.Node) error {
	for text.lookAhead(csvtext.HeaderBytes); ; text.fill(len(text.data) + 1) {
		// A pipe may have paused under a title, or in the middle of the row that shows its delimiter.
		mayHaveMore := text.rest != nil && len(text.data) < csvtext.HeaderBytes
		if mayHaveMore && !bytes.ContainsAny(bytes.TrimLeft(text.data, " \r\n"), "\r\n") {
			continue
		}
		if err := c.openWithin(text, m, settings, fields); err == nil || !mayHaveMore {
			return err
		}
	}
}

// openWithin does that with what the window holds.
func (c *csvReader) openWithin(text *window, m media, settings *csvSettings, fields *mapping.Node) error {
	c.text, c.header, c.columns, c.mayBeHeader = text, nil, c.columns[:0], false
	c.Dialect, c.doubts = settings.dialect, doubts{settings: settings, anyColumn: fields == nil}
	delimiters := cmp.Or(m.delimiters, settings.delimiter, csvtext.Delimiters)
	switch {
	case bytes.IndexByte(text.data[:min(len(text.data), 4)], 0) >= 0: // UTF-16 without a byte order mark
		return notUTF8(1)
	case text.atEnd() && len(bytes.TrimSpace(text.data)) == 0:
		c.Reset(nil, delimiters[0])
		return nil
	case settings.columns != nil:
		c.Reset(text.data, c.fittingDelimiter(delimiters, settings))
		c.mayBeHeader = !m.noHeader
		return c.setColumns(settings.columns, fields)
	}
	if err := c.findHeader(delimiters, fields, m.anyHeader); err != nil {
		return err
	}
	c.header = c.Row()
	return c.setColumns(c.Cells, fields)
}

// release lets go of the text.
func (c *csvReader) release() {
	c.Reset(nil, 0)
	c.text, c.header = nil, nil
	clear(c.columns[:cap(c.columns)])
}

// notUTF8 refuses text in a charset that nobody named, which would otherwise be misread in places.
func notUTF8(line int) error {
	return badbody.Malformed("line %d of the CSV is not UTF-8; name its charset in its content type "+
		"(text/csv; charset=windows-1252) or in csv.encoding", line)
}

// fittingDelimiter returns the first delimiter that splits the first row into the cells of csv.columns; or else into
// those and empty ones, since some writers end each row with the delimiter.
func (c *csvReader) fittingDelimiter(delimiters string, settings *csvSettings) byte {
	width, padded := len(settings.columns), byte(0)
	for _, delimiter := range []byte(delimiters) {
		switch c.Reset(c.text.data, delimiter); {
		case !c.Next() || len(c.Cells) < width:
		case len(c.Cells) == width:
			return delimiter
		case csvtext.Filled(c.Cells[width:]) == 0 && !settings.exactWidth:
			padded = cmp.Or(padded, delimiter)
		}
	}
	return cmp.Or(padded, delimiters[0])
}

func (c *csvReader) findHeader(delimiters string, fields *mapping.Node, anyHeader bool) error {
	score, remedy := headingsIn, "add one"
	if fields != nil && !anyHeader {
		remedy = "add one, or set csv.columns, or set csv.delimiter if it is not a comma, semicolon, tab or bar"
		score = func(cells []csvtext.Cell) (known int) {
			for _, cell := range cells {
				if fields.Heading(cell.Text) != nil {
					known++
				}
			}
			return known
		}
	}
	found, err := c.FindHeader(c.text.data, delimiters, score)
	switch {
	case c.text.err != nil && (!found || c.RanOut()):
		return c.text.err
	case err != nil:
		return err
	case !utf8.Valid(c.Row()):
		return notUTF8(c.Line)
	case !found:
		return badbody.Malformed("the CSV has no header row that names a column; %s", remedy)
	case c.mayGoOn():
		return badbody.Malformed("the CSV header does not end within the file's first MiB")
	}
	return nil
}

func (c *csvReader) setColumns(header []csvtext.Cell, fields *mapping.Node) error {
	fields = cmp.Or(fields, &noFields)
	for i, cell := range header {
		heading := bytes.TrimSpace(cell.Text)
		if cell.Quoted || cell.Escaped {
			heading = bytes.Clone(heading) // the scanner may reuse its bytes
		}
		column := csvColumn{quoted: cell.Quoted, heading: heading, name: heading, node: fields.Heading(heading)}
		if bytes.ContainsAny(heading, " -") && fields.Child(heading) == nil {
			column.name = []byte(mapping.ColumnName(string(heading)))
		}
		if len(heading) == 0 { // as above the index that pandas and R write
			if name := fmt.Appendf(nil, "column_%d", i+1); fields.Child(name) != nil {
				column.name, column.node = name, fields.Child(name)
			}
		}
		column.numeric = column.node != nil && column.node.IsNumber
		if column.node != nil && slices.ContainsFunc(c.columns, func(other csvColumn) bool { return other.node == column.node }) {
			return headingTwice(heading)
		}
		c.columns = append(c.columns, column)
	}
	// Spreadsheets pad rows with empty cells.
	for len(c.columns) > 1 && len(c.columns[len(c.columns)-1].name) == 0 {
		c.columns = c.columns[:len(c.columns)-1]
	}
	return nil
}

var noFields mapping.Node

func headingTwice(heading []byte) error {
	return badbody.Malformed("the CSV header has %s twice; rename or remove one", badbody.Quote(heading))
}

// mayGoOn reports whether more text might change the last row. A pipe's row is not kept waiting for the next once a
// line feed has ended it.
func (c *csvReader) mayGoOn() bool {
	if !c.RanOut() || c.text.atEnd() {
		return false
	}
	line, hasEnded := bytes.CutSuffix(c.Row(), []byte("\n"))
	return !c.text.isPipe || c.Err != nil || !hasEnded || c.Escapes && bytes.HasSuffix(line, []byte(`\`))
}

// next reads the next record, or returns io.EOF.
func (c *csvReader) next() error {
	for {
		for c.RanOut() && !c.text.atEnd() { // the window ends with a row that has been dealt with
			if err := c.text.slide(c.RowStart(), "a CSV row"); err != nil {
				return err
			}
			c.Slide(c.text.data)
			c.Next()
		}
		switch found := c.Next(); {
		case c.mayGoOn() || !found && c.RanOut() && !c.text.atEnd():
			if err := c.text.slide(c.RowStart(), "a CSV row"); err != nil {
				// Short of a read error, a row that never ends has most likely an open quote.
				return cmp.Or(c.text.err, c.Err, err)
			}
			c.Slide(c.text.data)
		case !found:
			return cmp.Or(c.Err, io.EOF)
		case !utf8.Valid(c.Row()):
			return notUTF8(c.Line)
		case !c.repeatsHeader():
			c.mayBeHeader = false
			return c.doubts.check(c)
		}
	}
}

// repeatsHeader finds the header of a file that was joined to the one before, or that csv.columns describes.
// With one column that is too likely a value, so only a first row counts.
func (c *csvReader) repeatsHeader() bool {
	if len(c.Cells) < len(c.columns) || len(c.columns) == 1 && !c.mayBeHeader {
		return false
	}
	for i := range c.columns {
		if !bytes.EqualFold(bytes.TrimSpace(bytes.TrimPrefix(c.Cells[i].Text, []byte(byteOrderMark))), c.columns[i].heading) {
			return false
		}
	}
	return true
}
