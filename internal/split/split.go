// Package split cuts a file of any size into request bodies that each stand
// alone. The same file and options always give the same chunks.
package split

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/kudugateway/kudu-gateway/internal/stream"
)

// The defaults and limits of a chunk.
const (
	DefaultChunkBytes   = 2 << 20
	DefaultChunkRecords = 10_000
	// MaxPieceBytes bounds what cannot be cut: a record, an Avro block, a file that goes whole.
	MaxPieceBytes = 64 << 20
)

// ErrMalformed is wrapped by the errors that the file's content causes, as opposed to reading it.
var ErrMalformed = errors.New("the file cannot be loaded")

type malformedError struct{ message string }

func (e malformedError) Error() string { return e.message }
func (malformedError) Unwrap() error   { return ErrMalformed }

func malformed(format string, args ...any) error {
	return malformedError{fmt.Sprintf(format, args...)}
}

func tooLarge(what string) error {
	return malformed("%s is larger than %s, and cannot be cut into requests", what, stream.Size(MaxPieceBytes))
}

// Options say how to read a file, and how much goes in a chunk.
type Options struct {
	Name        string             // its extension tells CSV from JSON; without one, the first bytes do
	ContentType string             // overrides Name, and may have a charset
	Definition  *stream.Definition // of the stream that the chunks are for; may be nil
	Columns     []string           // the table's, which tell a CSV header from a title above it
	// NumericColumns are those of Columns in which a CSV number with a decimal comma is refused.
	NumericColumns []string
	// A chunk ends with the record, or Avro block, that reaches either of these.
	ChunkBytes, ChunkRecords int
	Whole                    bool // make one chunk

	sampling bool
}

// Chunk is one request body. It shares no memory with other chunks.
type Chunk struct {
	Number      int // from 0
	Data        []byte
	ContentType string
	FirstRecord int64 // how many records of the file come before it
	Records     int   // 0 if only the decoder can count them, as under records_path
	Lines       Lines
}

// Line returns the file's line on which the chunk's record starts, or 0 if it has none.
func (c *Chunk) Line(index int) int { return c.Lines.Of(index) }

// piece is what a format cannot cut: a record, or a block of them.
type piece struct {
	data    []byte // valid until the next piece is read
	records int
	line    int
}

// format reads a file's pieces. A body is prefix, pieces with separators between them, and suffix.
type format struct {
	contentType               string
	prefix, separator, suffix []byte
	next                      func() (piece, error) // io.EOF after the last
}

// Splitter yields a file's chunks in order.
type Splitter struct {
	options  Options
	input    *input
	format   format
	chunks   int
	records  int64
	lastSize int
	err      error
}

// New reads the start of a file, which may be compressed with gzip or zstd.
func New(file io.Reader, options Options) (*Splitter, error) {
	options.ChunkBytes = cmp.Or(options.ChunkBytes, DefaultChunkBytes)
	options.ChunkRecords = cmp.Or(options.ChunkRecords, DefaultChunkRecords)
	options.Definition = cmp.Or(options.Definition, stream.Default(""))
	in, err := openInput(file)
	if err != nil {
		return nil, err
	}
	s := &Splitter{options: options, input: in}
	if s.format, err = chooseFormat(in.Reader, options); err != nil {
		return nil, in.explain(err)
	}
	return s, nil
}

// Sample returns the first records of a file whose table does not exist yet, with whatever stands above them.
func Sample(file io.Reader, options Options) (*Chunk, error) {
	options.sampling = true
	s, err := New(file, options)
	if err != nil {
		return nil, err
	}
	chunk, err := s.Next()
	if errors.Is(err, io.EOF) && s.format.prefix != nil { // an Avro container with only its schema
		return &Chunk{Data: s.format.prefix, ContentType: s.format.contentType}, nil
	}
	if errors.Is(err, io.EOF) {
		return nil, malformed("the file holds no record")
	}
	return chunk, err
}

// Next returns the next chunk, or io.EOF after the last. A chunk that holds a
// fault, such as the end of a cut-off file, is not returned in part.
func (s *Splitter) Next() (*Chunk, error) {
	chunk := &Chunk{Number: s.chunks, ContentType: s.format.contentType, FirstRecord: s.records}
	pieces := 0
	for s.err == nil && (pieces == 0 || !s.isFull(chunk)) {
		var next piece
		if next, s.err = s.format.next(); s.err != nil {
			break
		}
		s.add(chunk, next, pieces == 0)
		pieces++
		if s.options.Whole && len(chunk.Data) > MaxPieceBytes {
			s.err = tooLarge("the file, which has to go in one request,")
		}
	}
	if s.err != nil {
		s.err = s.input.explain(s.err)
		if !errors.Is(s.err, io.EOF) || pieces == 0 {
			return nil, s.err
		}
	}
	chunk.Data = append(chunk.Data, s.format.suffix...)
	s.chunks, s.records, s.lastSize = s.chunks+1, s.records+int64(chunk.Records), len(chunk.Data)
	return chunk, nil
}

func (s *Splitter) isFull(chunk *Chunk) bool {
	return !s.options.Whole && (chunk.Records >= s.options.ChunkRecords || len(chunk.Data) >= s.options.ChunkBytes)
}

func (s *Splitter) add(chunk *Chunk, next piece, first bool) {
	if first {
		chunk.Data = append(make([]byte, 0, s.lastSize+s.lastSize/8), s.format.prefix...)
	} else {
		chunk.Data = append(chunk.Data, s.format.separator...)
	}
	chunk.Data = append(chunk.Data, next.data...)
	if next.line > 0 {
		chunk.Lines.add(next.line)
	}
	chunk.Records += next.records
}

// wholeFormat gives a file as one piece, for the decoder to find the records in.
func wholeFormat(in io.Reader, contentType, why string) format {
	return format{contentType: contentType, next: func() (piece, error) {
		data, err := io.ReadAll(io.LimitReader(in, MaxPieceBytes+1))
		switch {
		case err != nil:
			return piece{}, err
		case len(data) == 0:
			return piece{}, io.EOF
		case len(data) > MaxPieceBytes:
			return piece{}, tooLarge("the file, " + why + ",")
		}
		return piece{data: data}, nil
	}}
}
