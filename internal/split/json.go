package split

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

const jsonType = "application/json"

var newline = []byte("\n")

// jsonFile reads a run of values, and the elements of the arrays among them.
type jsonFile struct {
	decoder *jsontext.Decoder
	text    *lineCounter
}

func jsonFormat(text *bufio.Reader, options Options) format {
	if options.Definition.RecordsPath != "" {
		return wholeFormat(text, jsonType, "whose records lie under records_path")
	}
	f := &jsonFile{text: &lineCounter{source: text, line: 1}}
	// Repeated names and broken text are for the gateway to judge, record by record.
	f.decoder = jsontext.NewDecoder(f.text, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if options.sampling { // the one value may be an Avro schema
		return format{contentType: jsonType, separator: newline, next: f.record}
	}
	return format{contentType: jsonType, prefix: []byte("["), separator: []byte(",\n"), suffix: []byte("]\n"), next: f.record}
}

func (f *jsonFile) record() (piece, error) {
	for {
		kind, inArray := f.decoder.PeekKind(), f.decoder.StackDepth() > 0
		if kind == '{' || kind == 'n' || inArray && kind != ']' {
			break
		}
		if _, err := f.decoder.ReadToken(); err != nil {
			return piece{}, f.explain(err)
		}
		if line := f.text.lineAt(f.decoder.InputOffset()); kind != '[' && kind != ']' {
			return piece{}, malformed("line %d: expected a JSON object or an array of them", line)
		}
	}
	value, err := f.decoder.ReadValue()
	if err != nil {
		return piece{}, f.explain(err)
	}
	return piece{data: value, records: 1, line: f.text.lineAt(f.decoder.InputOffset() - int64(len(value)))}, nil
}

func (f *jsonFile) explain(err error) error {
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, bytes.ErrTooLarge):
		return tooLarge(fmt.Sprintf("the JSON record after line %d", f.text.line))
	case !isSyntax:
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return malformed("the JSON is cut off in line %d", f.text.lineAt(syntax.ByteOffset))
	}
	return malformed("line %d is not valid JSON: %v", f.text.lineAt(syntax.ByteOffset), syntax.Err)
}

// lineCounter turns the rising offsets of what was read through it into line numbers.
type lineCounter struct {
	source      *bufio.Reader
	atLineStart bool
	uncounted   bytes.Buffer // from offset on
	offset      int64
	line        int
}

func (c *lineCounter) Read(into []byte) (int, error) {
	if c.uncounted.Len() > MaxPieceBytes {
		return 0, bytes.ErrTooLarge
	}
	// Files that were joined keep their byte order marks, so a read stops before what may be one.
	if c.atLineStart && hasPrefix(c.source, byteOrderMark) {
		_, _ = c.source.Discard(len(byteOrderMark))
	}
	if _, err := c.source.Peek(1); err != nil {
		return 0, err
	}
	ahead, _ := c.source.Peek(min(len(into), c.source.Buffered()))
	if at := bytes.Index(ahead, []byte("\n"+byteOrderMark[:1])); at >= 0 {
		ahead = ahead[:at+1]
	}
	c.uncounted.Write(ahead)
	c.atLineStart = bytes.HasSuffix(ahead, newline)
	return c.source.Discard(copy(into, ahead))
}

func (c *lineCounter) lineAt(offset int64) int {
	passed := c.uncounted.Next(int(max(0, offset-c.offset)))
	c.offset += int64(len(passed))
	c.line += bytes.Count(passed, newline)
	return c.line
}
