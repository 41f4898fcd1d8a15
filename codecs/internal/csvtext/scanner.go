// Package csvtext splits CSV (RFC 4180) into cells. Unlike encoding/csv it allocates nothing for a row,
// and tells an empty cell from a quoted empty string.
package csvtext

import (
	"bytes"

	"github.com/kudugateway/kudu-gateway/codecs/internal/badbody"
)

// MaxCells is the most cells in a row, which is what a spreadsheet can have.
const MaxCells = 16384

const ifNotQuoted = "if its writer never quotes cells, set csv.quote: none"

// Cell is one cell, unquoted.
type Cell struct {
	Text   []byte
	Quoted bool
}

// Scanner reads rows that end in LF, CRLF or CR.
type Scanner struct {
	Data      []byte
	Delimiter byte
	Padded    bool // a space follows each delimiter
	NoQuotes  bool // a quote is a character like any other. Reset keeps this

	Cells []Cell // of the last row, valid until the next
	Line  int    // where the last row started
	Err   error

	start, pos int
	breaks     int
	crlf       bool // the last row ended in CRLF
	unquoted   []byte
}

// Reset starts on new text.
func (s *Scanner) Reset(data []byte, delimiter byte) {
	clear(s.Cells[:cap(s.Cells)])
	*s = Scanner{Data: data, Delimiter: delimiter, NoQuotes: s.NoQuotes, Cells: s.Cells[:0], unquoted: s.unquoted[:0]}
}

// Next reads the next row that is not blank.
func (s *Scanner) Next() bool {
	for s.pos < len(s.Data) && s.Err == nil {
		s.row()
		for _, cell := range s.Cells {
			if len(bytes.TrimSpace(cell.Text)) > 0 {
				return s.Err == nil
			}
		}
	}
	return false
}

// Slide goes back to the last row, and on in data, which starts with that row.
func (s *Scanner) Slide(data []byte) {
	s.Data, s.Err, s.start, s.pos, s.breaks = data, nil, 0, 0, max(s.Line-1, 0)
}

// RanOut reports whether the last row reaches the end of Data, so that more text might change it.
func (s *Scanner) RanOut() bool { return s.pos == len(s.Data) }

// RowStart returns the position of the last row.
func (s *Scanner) RowStart() int { return s.start }

// Row returns the last row as it is written.
func (s *Scanner) Row() []byte { return s.Data[s.start:s.pos] }

func (s *Scanner) row() {
	s.Cells, s.unquoted, s.Line, s.start = s.Cells[:0], s.unquoted[:0], s.breaks+1, s.pos
	for s.Err == nil {
		if len(s.Cells) == MaxCells {
			s.Err = badbody.TooLarge("line %d of the CSV has more than %d cells", s.Line, MaxCells)
			return
		}
		s.Cells = append(s.Cells, s.cell())
		if !s.accept(s.Delimiter) {
			break
		}
		if s.Padded {
			s.accept(' ')
		}
	}
	cr, lf := s.accept('\r'), s.accept('\n')
	s.crlf = cr && lf
	s.breaks++
}

func (s *Scanner) accept(c byte) bool {
	if s.pos < len(s.Data) && s.Data[s.pos] == c {
		s.pos++
		return true
	}
	return false
}

func (s *Scanner) cell() Cell {
	start := s.pos
	for s.Delimiter != ' ' && s.accept(' ') {
		continue
	}
	if !s.NoQuotes && s.accept('"') {
		return Cell{Text: s.quoted(), Quoted: true}
	}
	return Cell{Text: s.Data[start:s.endOfCell()]}
}

func (s *Scanner) endOfCell() int {
	data, at, delimiter := s.Data, s.pos, s.Delimiter
	for ; at < len(data); at++ {
		if c := data[at]; c == delimiter || c == '\n' || c == '\r' {
			break
		}
	}
	s.pos = at
	return at
}

func (s *Scanner) quoted() []byte {
	start, doubled := s.pos, false
	for {
		length := bytes.IndexByte(s.Data[s.pos:], '"')
		if length < 0 {
			s.Err = badbody.Malformed("a quote on line %d of the CSV is never closed: the text is cut off, or a quote is not doubled; "+
				ifNotQuoted, s.breaks+1)
			s.pos = len(s.Data)
			return nil
		}
		s.pos += length + 1
		if !s.accept('"') {
			break
		}
		doubled = true
	}
	text, after := s.Data[start:s.pos-1], s.pos
	if len(bytes.TrimSpace(s.Data[after:s.endOfCell()])) > 0 {
		s.Err = badbody.Malformed("line %d of the CSV has text after a closing quote; double each quote inside a quoted cell; "+
			ifNotQuoted, s.breaks+1)
	}
	breaks := bytes.Count(text, []byte{'\n'})
	s.breaks += breaks
	if doubled || breaks > 0 && s.crlf {
		return s.unquote(text)
	}
	return text
}

// unquote also reads CRLF as LF in a file whose rows end that way, so that converting its line ends changes no value.
func (s *Scanner) unquote(text []byte) []byte {
	start := len(s.unquoted)
	for i := 0; i < len(text); i++ {
		if text[i] == '"' || s.crlf && bytes.HasPrefix(text[i:], []byte("\r\n")) {
			i++
		}
		s.unquoted = append(s.unquoted, text[i])
	}
	return s.unquoted[start:]
}
