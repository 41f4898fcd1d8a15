package split

import (
	"bytes"
	"cmp"
	"regexp"

	"github.com/kudugateway/kudu-gateway/internal/csvtext"
)

var (
	decimalComma   = regexp.MustCompile(`^[-+]?(\d+|\d{1,3}(\.\d{3})+),\d+$`)
	thousandsPoint = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}\.\d{3}$`)
)

// numberStyle watches a file of semicolons for signs that its 12.000 means twelve
// thousand. The gateway sees one chunk at a time, and only its numeric columns.
type numberStyle struct {
	numeric      []bool // by cell
	sampling     bool   // any cell may turn out numeric
	comma, point sighting
}

type sighting struct {
	text string
	line int
}

func newNumberStyle(headings [][]byte, options Options) *numberStyle {
	fields := map[string]bool{}
	for _, column := range options.NumericColumns {
		fields[foldName(cmp.Or(options.Definition.Columns[column], column))] = true
	}
	style := &numberStyle{sampling: options.sampling}
	for _, heading := range headings {
		style.numeric = append(style.numeric, fields[foldName(string(heading))])
	}
	return style
}

func (s *numberStyle) check(cells []csvtext.Cell, line int) error {
	const remedy = "save the file with decimal points and no thousands separators"
	for i, cell := range cells {
		text, numeric := bytes.TrimSpace(cell.Text), i < len(s.numeric) && s.numeric[i]
		switch {
		case bytes.IndexByte(text, ',') > 0 && (numeric || !cell.Quoted) && decimalComma.Match(text):
			if numeric {
				return malformed("line %d has the number %.40q, so a point in other numbers is ambiguous; %s", line, text, remedy)
			}
			s.comma = sighting{string(text), line}
		case s.point.line == 0 && (numeric || s.sampling) && len(text) > 4 && text[len(text)-4] == '.' && thousandsPoint.Match(text):
			s.point = sighting{string(text), line}
		}
	}
	if s.comma.line > 0 && s.point.line > 0 {
		return malformed("line %d has %.40q, so the point of %q in line %d may separate thousands; %s, or put the first in quotes if it is text",
			s.comma.line, s.comma.text, s.point.text, s.point.line, remedy)
	}
	return nil
}
