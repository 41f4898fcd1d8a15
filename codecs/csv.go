package codecs

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/kudugateway/kudu-gateway/codecs/internal/mapping"
	"github.com/kudugateway/kudu-gateway/internal/badbody"
	"github.com/kudugateway/kudu-gateway/internal/csvtext"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/kudu"
)

type csvSettings struct {
	delimiter     string
	null          string
	nullIsDefault bool
	columns       []csvtext.Cell // in place of a header
	charset       encoding.Encoding
}

// csvColumn is one position of the rows.
type csvColumn struct {
	heading []byte
	name    []byte        // as a JSON field would have it; empty if the heading is
	node    *mapping.Node // nil if it is unknown
	quoted  bool          // the heading is
}

func (c *csvColumn) columnType() kudu.Type {
	if c.node == nil {
		return 0
	}
	return c.node.ColumnType
}

func newCSVSettings(def stream.CSV) (s csvSettings, err error) {
	if s.delimiter = def.Delimiter; s.delimiter == `\t` {
		s.delimiter = "\t"
	}
	if len(s.delimiter) > 1 || strings.ContainsAny(s.delimiter, "\"\r\n") {
		return s, fmt.Errorf("csv.delimiter %q must be one ASCII character, other than a quote or a line break", def.Delimiter)
	}
	if s.nullIsDefault = def.Null == nil; def.Null != nil {
		s.null = *def.Null
	}
	for _, name := range def.Columns {
		s.columns = append(s.columns, csvtext.Cell{Text: []byte(name)})
	}
	if def.Encoding != "" {
		if s.charset, err = htmlindex.Get(def.Encoding); err != nil {
			return s, fmt.Errorf("csv.encoding %q is not a charset such as utf-8, windows-1252 or euc-kr", def.Encoding)
		}
	}
	return s, nil
}

// checkCSVText refuses a file in a charset that nobody named, which would otherwise be misread in places.
func checkCSVText(text []byte) error {
	at := bytes.IndexByte(text[:min(len(text), 4)], 0) // UTF-16 without a byte order mark
	if at < 0 && utf8.Valid(text) {
		return nil
	}
	for i := 0; at < 0; {
		r, size := utf8.DecodeRune(text[i:])
		if r == utf8.RuneError && size == 1 {
			at = i
		}
		i += size
	}
	return badbody.Malformed("line %d of the CSV is not UTF-8; name its charset in Content-Type "+
		"(text/csv; charset=windows-1252) or in csv.encoding", lineAt(text, at))
}

func (r *run) csvBody(ctx context.Context, text []byte, delimiters string) error {
	if len(bytes.TrimSpace(text)) == 0 {
		return r.emptyBody(ctx)
	}
	if err := checkCSVText(text); err != nil {
		return err
	}
	if delimiters == csvtext.Delimiters {
		delimiters = cmp.Or(r.csv.delimiter, delimiters)
	}
	if err := r.csvHeader(text, delimiters); err != nil {
		return err
	}
	r.format = formatCSV
	for r.rows.Next() {
		if r.repeatsHeader() {
			continue
		}
		r.csvRecord()
		if err := r.checkDecimalComma(); err != nil {
			return err
		}
		if err := r.deliver(ctx, r.frame); err != nil {
			return err
		}
	}
	return r.rows.Err
}

func (r *run) csvHeader(text []byte, delimiters string) error {
	if r.csv.columns != nil {
		r.rows.Reset(text, fittingDelimiter(&r.rows, text, delimiters, len(r.csv.columns)))
		return r.setCSVColumns(r.csv.columns)
	}
	found, err := r.rows.FindHeader(text, delimiters, func(cells []csvtext.Cell) (known int) {
		for _, cell := range cells {
			if r.layout.Root.Heading(cell.Text) != nil {
				known++
			}
		}
		return known
	})
	if err != nil {
		return err
	}
	if !found {
		return badbody.Malformed("the CSV has no header row that names a column; " +
			"add one, or set csv.columns, or set csv.delimiter if it is not a comma, semicolon, tab or bar")
	}
	return r.setCSVColumns(r.rows.Cells)
}

// fittingDelimiter returns the first delimiter that splits the first row into so many cells.
func fittingDelimiter(rows *csvtext.Scanner, text []byte, delimiters string, cells int) byte {
	for _, delimiter := range []byte(delimiters) {
		if rows.Reset(text, delimiter); rows.Next() && len(rows.Cells) == cells {
			return delimiter
		}
	}
	return delimiters[0]
}

func (r *run) setCSVColumns(header []csvtext.Cell) error {
	r.columns = r.columns[:0]
	for _, cell := range header {
		heading := bytes.TrimSpace(cell.Text)
		if cell.Quoted {
			heading = bytes.Clone(heading) // the scanner may reuse its bytes
		}
		column := csvColumn{quoted: cell.Quoted, heading: heading, name: heading, node: r.layout.Root.Heading(heading)}
		if bytes.ContainsAny(heading, " -") && r.layout.Root.Child(heading) == nil {
			column.name = []byte(mapping.ColumnName(string(heading)))
		}
		if column.node != nil && slices.ContainsFunc(r.columns, func(other csvColumn) bool { return other.node == column.node }) {
			return badbody.Malformed("the CSV header has %s twice; rename or remove one", badbody.Quote(heading))
		}
		r.columns = append(r.columns, column)
	}
	// Spreadsheets pad rows with empty cells.
	for len(r.columns) > 1 && len(r.columns[len(r.columns)-1].heading) == 0 {
		r.columns = r.columns[:len(r.columns)-1]
	}
	return nil
}

// repeatsHeader finds the header of a file that was joined to the one before, or that csv.columns describes.
func (r *run) repeatsHeader() bool {
	cells := r.rows.Cells
	if len(cells) < len(r.columns) || len(r.columns) == 1 && (r.count > 0 || r.csv.columns == nil) {
		return false
	}
	for i, column := range r.columns {
		if !bytes.EqualFold(bytes.TrimSpace(bytes.TrimPrefix(cells[i].Text, []byte(byteOrderMark))), column.heading) {
			return false
		}
	}
	return true
}
