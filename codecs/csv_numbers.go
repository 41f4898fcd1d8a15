package codecs

import (
	"bytes"
	"regexp"

	"github.com/kudugateway/kudu-gateway/codecs/internal/badbody"
	"github.com/kudugateway/kudu-gateway/codecs/internal/value"
)

var (
	anyDecimalComma = regexp.MustCompile(`^[-+]?[\d.]*\d,\d+$`)
	// In a text column, only a well-formed number is a sign.
	decimalComma   = regexp.MustCompile(`^[-+]?(\d+|\d{1,3}(\.\d{3})+),\d+$`)
	thousandsPoint = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}\.\d{3}$`)
)

// numberStyle refuses a file of semicolons that has 1,5 for a number. Such a file's 12.000 means twelve thousand,
// and would be read as twelve without complaint.
type numberStyle struct {
	anyColumn    bool // there is no table yet, so any column may turn out numeric
	comma, point sighting
}

type sighting struct {
	text string
	line int
}

func (s *numberStyle) check(row *csvReader) error {
	const remedy = "save it with decimal points and no thousands separators"
	if row.Delimiter != ';' {
		return nil
	}
	for i, cell := range row.Cells {
		text, numeric := bytes.TrimSpace(cell.Text), i < len(row.columns) && value.IsNumeric(row.columns[i].columnType())
		switch hasComma := bytes.IndexByte(text, ',') > 0; {
		case hasComma && numeric && anyDecimalComma.Match(text):
			return badbody.Malformed("line %d of the CSV has the number %s, so a point in its other numbers is ambiguous; %s",
				row.Line, badbody.Quote(text), remedy)
		case hasComma && s.comma.line == 0 && !cell.Quoted && decimalComma.Match(text):
			s.comma = sighting{badbody.Quote(text), row.Line}
		case s.point.line == 0 && (numeric || s.anyColumn) && len(text) > 4 && text[len(text)-4] == '.' && thousandsPoint.Match(text):
			s.point = sighting{badbody.Quote(text), row.Line}
		}
	}
	if s.comma.line > 0 && s.point.line > 0 {
		return badbody.Malformed("line %d of the CSV has %s, so the point of %s in line %d may separate thousands; %s, or put the first in quotes if it is text",
			s.comma.line, s.comma.text, s.point.text, s.point.line, remedy)
	}
	return nil
}
