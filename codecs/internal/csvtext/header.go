package csvtext

import (
	"bytes"

	"github.com/kudugateway/kudu-gateway/codecs/internal/badbody"
)

// Delimiters are those that are tried when none is given.
const Delimiters = ",;\t|"

// How far into the text a header is looked for.
const (
	maxTitleRows = 20
	HeaderBytes  = 1 << 20
)

// FindHeader starts on new text and reads up to its header: the row that scores highest, with any of the delimiters.
// The first row wins a tie, and a row that scores a point for each of two or more cells ends the search.
// It reports false if no row scores.
func (s *Scanner) FindHeader(data []byte, delimiters string, score func([]Cell) int) (bool, error) {
	delimiter, row, found := s.bestRow(data[:min(len(data), HeaderBytes)], delimiters, score)
	s.Reset(data, delimiter)
	if !found {
		s.Next()
		return false, s.Err
	}
	widest, widestLine := 0, 0
	for ; s.Next() && row > 0; row-- {
		if width := Filled(s.Cells); width > widest {
			widest, widestLine = width, s.Line
		}
	}
	if s.Err != nil {
		return false, s.Err
	}
	if widest >= Filled(s.Cells) {
		return false, badbody.Malformed("line %d of the CSV looks like the header, but line %d above it may be a record; "+
			"remove the lines above the header", s.Line, widestLine)
	}
	s.Padded = isPadded(s.Cells)
	return true, nil
}

func (s *Scanner) bestRow(data []byte, delimiters string, score func([]Cell) int) (delimiter byte, row int, found bool) {
	delimiter = delimiters[0]
	best := 0
	for _, candidate := range []byte(delimiters) {
		s.Reset(data, candidate)
		for i := 0; i <= maxTitleRows && s.Next(); i++ {
			points := score(s.Cells)
			if points > best || points == best && i < row {
				delimiter, row, best = candidate, i, points
			}
			if points == best && points > 1 && points == len(s.Cells) && i == 0 {
				return delimiter, row, true
			}
		}
	}
	return delimiter, row, best > 0
}

// Filled counts the cells that are not blank.
func Filled(cells []Cell) (count int) {
	for _, cell := range cells {
		if len(bytes.TrimSpace(cell.Text)) > 0 {
			count++
		}
	}
	return count
}

func isPadded(header []Cell) bool {
	padded := false
	for _, cell := range header[1:] {
		if cell.Quoted || len(cell.Text) == 0 {
			continue
		}
		if padded = cell.Text[0] == ' '; !padded {
			break
		}
	}
	return padded
}
