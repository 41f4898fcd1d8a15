package codecs

import (
	"bytes"
	"io"
	"strconv"

	"github.com/kudugateway/kudu-gateway/codecs/internal/jsonscan"
)

// nextJSONRecord moves to the start of the next record, which the caller must read, and reports whether there is
// one. inArray is its memory between calls.
func nextJSONRecord(in *jsonscan.Scanner, inArray *bool) bool {
	found := *inArray && in.Next(']')
	for *inArray = found; !found && in.More(); {
		switch c := in.Peek(); {
		case c == '[':
			*inArray = in.Enter()
			found = *inArray
		case c == '{' || c == 'n':
			found = true
		case hasPrefix(in.Data[in.Pos:], byteOrderMark): // files that were joined keep theirs
			in.Pos += len(byteOrderMark)
		default:
			in.Expected("an object or an array")
		}
	}
	// The cutter puts records into arrays, so an array of records must not count as nesting.
	in.RestartDepth()
	return found
}

// jsonFile reads a file's records as they are written.
type jsonFile struct {
	text    *window
	in      jsonscan.Scanner
	inArray bool
	lines   lineCounter
}

func newJSONFile(text *window) *jsonFile {
	f := &jsonFile{text: text}
	f.in.Reset(text.data, deepestLimit) // the decoder applies --max-depth
	return f
}

func (f *jsonFile) next() (piece, error) {
	for {
		f.in.Forget()
		before, wasInArray := f.in, f.inArray
		var record []byte
		if nextJSONRecord(&f.in, &f.inArray) {
			record = f.in.Raw()
		}
		// In an array, a record that touches the window's end may be a number with more digits to come.
		unsure := f.in.RanOut() || f.in.Err == nil && (record == nil || f.inArray && f.in.Pos == len(f.in.Data))
		switch {
		case unsure && !f.text.atEnd():
			f.in, f.inArray = before, wasInArray
			if err := f.slide(); err != nil {
				return piece{}, err
			}
		case f.in.Err != nil:
			return piece{}, f.in.Err
		case record == nil:
			return piece{}, io.EOF
		default:
			return piece{data: record, records: 1, line: f.lines.lineAt(f.in.Data, f.in.Pos-len(record))}, nil
		}
	}
}

// slide moves the window to the end of the last record, and reads on.
func (f *jsonFile) slide() error {
	line := f.lines.lineAt(f.in.Data, f.in.Pos)
	err := f.text.slide(f.in.Pos, "the JSON record after line "+strconv.Itoa(line))
	f.in.Slide(f.text.data)
	f.lines.pos = 0
	return err
}

// lineCounter finds the lines of rising positions in one text.
type lineCounter struct{ pos, breaks int }

func (c *lineCounter) lineAt(text []byte, pos int) int {
	c.breaks += bytes.Count(text[c.pos:pos], []byte{'\n'})
	c.pos = pos
	return c.breaks + 1
}
