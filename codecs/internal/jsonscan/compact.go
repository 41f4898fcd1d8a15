package jsonscan

import (
	"unicode/utf8"

	"github.com/kudugateway/kudu-gateway/internal/rowjson"
)

// AppendCompact appends valid JSON without white space or needless escapes, so that the result does not depend
// on how it was laid out. It resets the scanner, and reports whether every string was UTF-8.
func (s *Scanner) AppendCompact(dst, valid []byte) (_ []byte, isUTF8 bool) {
	s.Reset(valid, 0)
	isUTF8 = true
	for s.More() {
		if c := s.Data[s.Pos]; c != '"' {
			dst = append(dst, c)
			s.Pos++
			continue
		}
		text := s.text()
		isUTF8 = isUTF8 && utf8.Valid(text)
		dst = rowjson.AppendString(dst, text)
		s.Forget()
	}
	s.Data = nil
	return dst, isUTF8
}
