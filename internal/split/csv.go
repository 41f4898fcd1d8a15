package split

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kudugateway/kudu-gateway/internal/csvtext"
)

const (
	csvType = "text/csv"
	tsvType = "text/tab-separated-values"
	// csvWindow is as far as the decoder looks for a header.
	csvWindow = 1 << 20
)

// ErrNoColumns means that a CSV file's header cannot be found without Options.Columns.
var ErrNoColumns = errors.New("the table's columns are needed to find a CSV header")

// csvFile reads rows through a window, and leaves out those that the decoder would give no index.
type csvFile struct {
	text      io.Reader
	window    []byte
	firstLine int // of the window
	atEnd     bool
	rows      csvtext.Scanner

	headings  [][]byte
	hasHeader bool
	records   int
	numbers   *numberStyle // only in a file of semicolons
}

func csvFormat(text io.Reader, media string, options Options) (format, error) {
	settings := options.Definition.CSV
	delimiters := cmp.Or(strings.ReplaceAll(settings.Delimiter, `\t`, "\t"), csvtext.Delimiters)
	if media == tsvType {
		delimiters = "\t"
	}
	f := &csvFile{text: text, firstLine: 1}
	result := format{contentType: media + "; charset=utf-8", next: f.record}
	err := f.fill()
	switch {
	case err != nil:
	case bytes.IndexByte(f.window[:min(len(f.window), 4)], 0) >= 0: // UTF-16 without a byte order mark
		err = notUTF8(1)
	case len(bytes.TrimSpace(f.window)) == 0:
		f.rows.Reset(f.window, delimiters[0])
	case options.sampling:
		_, _ = f.rows.FindHeader(f.window, delimiters, csvtext.Filled) // only for its delimiter
		f.rows.Reset(f.window, f.rows.Delimiter)
	case settings.Columns != nil:
		f.useColumns(settings.Columns, delimiters)
	default:
		result.prefix, err = f.findHeader(delimiters, options)
	}
	if f.rows.Delimiter == ';' {
		f.numbers = newNumberStyle(f.headings, options)
	}
	return result, err
}

func notUTF8(line int) error {
	return malformed("line %d is not UTF-8; name the file's charset in its content type (text/csv; charset=windows-1252) "+
		"or in the stream's csv.encoding", line)
}

func (f *csvFile) useColumns(columns []string, delimiters string) {
	for _, name := range columns {
		f.headings = append(f.headings, bytes.TrimSpace([]byte(name)))
	}
	fitting := strings.IndexFunc(delimiters, func(delimiter rune) bool {
		f.rows.Reset(f.window, byte(delimiter))
		return f.rows.Next() && len(f.rows.Cells) == len(columns)
	})
	f.rows.Reset(f.window, delimiters[max(fitting, 0)])
}

func (f *csvFile) findHeader(delimiters string, options Options) ([]byte, error) {
	if len(options.Columns) == 0 {
		return nil, ErrNoColumns
	}
	known := knownNames(options)
	found, err := f.rows.FindHeader(f.window, delimiters, func(cells []csvtext.Cell) (score int) {
		for _, cell := range cells {
			if known[foldName(string(cell.Text))] {
				score++
			}
		}
		return score
	})
	switch {
	case err != nil:
		return nil, malformed("%v", err)
	case !utf8.Valid(f.rows.Row()):
		return nil, notUTF8(f.rows.Line)
	case !found:
		return nil, malformed("read as CSV, the file has no header row that names a column; " +
			"add one, or set csv.columns, or set csv.delimiter if it is not a comma, semicolon, tab or bar")
	case f.rows.Offset() == len(f.window) && !f.atEnd:
		return nil, malformed("the CSV header does not end within the file's first MiB")
	}
	for _, cell := range f.rows.Cells {
		f.headings = append(f.headings, bytes.Clone(bytes.TrimSpace(cell.Text)))
	}
	for len(f.headings[len(f.headings)-1]) == 0 {
		f.headings = f.headings[:len(f.headings)-1]
	}
	f.hasHeader = true
	return bytes.Clone(f.rows.Row()), nil
}

// knownNames holds the columns, and the fields that the stream's settings name.
func knownNames(options Options) map[string]bool {
	d := options.Definition
	names := slices.Concat(options.Columns, slices.Collect(maps.Values(d.Columns)), d.Routing.Key, d.Group().Names(), []string{d.OperationField})
	if order := d.EnforceOrder; order != nil {
		names = slices.Concat(names, []string{order.Order}, order.Initial.Names(), order.Maximum.Names())
	}
	known := map[string]bool{}
	for _, name := range names {
		known[foldName(name)] = foldName(name) != ""
	}
	return known
}

func foldName(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '-' || unicode.IsSpace(r) }), "_")
}

func (f *csvFile) record() (piece, error) {
	for {
		found := f.rows.Next()
		line := f.firstLine + max(f.rows.Line, 1) - 1
		// A row that touches the window's end, or has an open quote, may go on.
		unfinished := !f.atEnd && (!found || f.rows.Offset() == len(f.window))
		switch {
		case unfinished && len(f.window)-f.rowStart() < MaxPieceBytes:
			if err := f.slide(line); err != nil {
				return piece{}, err
			}
		case f.rows.Err != nil && len(f.rows.Cells) < csvtext.MaxCells:
			return piece{}, malformed("the row at line %d has a quote that is never closed, or text after a closing one: "+
				"the file is cut off, or a quote inside a cell is not doubled", line)
		case f.rows.Err != nil:
			return piece{}, malformed("the row at line %d has more than %d cells", line, csvtext.MaxCells)
		case unfinished:
			return piece{}, tooLarge("a CSV row")
		case !found:
			return piece{}, io.EOF
		case !utf8.Valid(f.rows.Row()):
			return piece{}, notUTF8(line)
		case !f.repeatsHeader():
			f.records++
			if f.numbers != nil {
				if err := f.numbers.check(f.rows.Cells, line); err != nil {
					return piece{}, err
				}
			}
			return piece{data: f.rows.Row(), records: 1, line: line}, nil
		}
	}
}

func (f *csvFile) rowStart() int { return f.rows.Offset() - len(f.rows.Row()) }

// slide moves the window to the start of the last row, which is at that line, and reads on.
func (f *csvFile) slide(line int) error {
	f.window = append(f.window[:0], f.window[f.rowStart():]...)
	f.firstLine = line
	err := f.fill()
	padded := f.rows.Padded
	f.rows.Reset(f.window, f.rows.Delimiter)
	f.rows.Padded = padded
	return err
}

// fill at least doubles what the window holds, so that a long row is not scanned too often.
func (f *csvFile) fill() error {
	held := bytes.NewBuffer(f.window)
	_, err := io.CopyN(held, f.text, int64(max(csvWindow-held.Len(), held.Len())))
	f.window = held.Bytes()
	if f.atEnd = errors.Is(err, io.EOF); f.atEnd {
		return nil
	}
	return err
}

// repeatsHeader finds the header of a file that was joined to the one before, or that csv.columns describes.
func (f *csvFile) repeatsHeader() bool {
	cells := f.rows.Cells
	if len(f.headings) == 0 || len(cells) < len(f.headings) || len(f.headings) == 1 && (f.records > 0 || f.hasHeader) {
		return false
	}
	for i, heading := range f.headings {
		if !bytes.EqualFold(bytes.TrimSpace(bytes.TrimPrefix(cells[i].Text, []byte(byteOrderMark))), heading) {
			return false
		}
	}
	return true
}
