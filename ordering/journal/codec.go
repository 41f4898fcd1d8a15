package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

// ErrCorrupt means that the bytes are cut short or are not what was written.
var ErrCorrupt = errors.New("the data is cut short or corrupt")

// lendFrom is the size from which a lending writer refers to a slice and does not copy it.
const lendFrom = 4 << 10

// Codec either writes or reads. A type describes its layout once, in a method that serves
// both directions, so that writer and reader cannot drift apart. After its first error, reading yields zero values.
type Codec struct {
	buffer  []byte
	buffers [][]byte
	reading bool
	lending bool
	copying bool
	version int
	err     error
}

// NewWriter returns a Codec that appends to buffer.
func NewWriter(buffer []byte) *Codec { return &Codec{buffer: buffer} }

// NewLendingWriter returns a Codec whose Buffers refer to the large slices it was given.
func NewLendingWriter() *Codec { return &Codec{lending: true} }

// NewReader returns a Codec whose byte slices point into data.
func NewReader(data []byte) *Codec { return &Codec{buffer: data, reading: true} }

// NewCopyingReader returns a Codec whose results do not keep data alive.
func NewCopyingReader(data []byte) *Codec { return &Codec{buffer: data, reading: true, copying: true} }

// Reading reports the direction.
func (c *Codec) Reading() bool { return c.reading }

// Written returns what a plain writer wrote.
func (c *Codec) Written() []byte { return c.buffer }

// Buffers returns what a lending writer wrote.
func (c *Codec) Buffers() [][]byte { return append(c.buffers, c.buffer) }

// Fail records err, unless an earlier error stands.
func (c *Codec) Fail(err error) {
	if c.err == nil && err != nil {
		c.err, c.buffer = err, nil
	}
}

// Failed reports whether reading has met an error.
func (c *Codec) Failed() bool { return c.err != nil }

// Finish returns the first error of a read, which must have used every byte.
func (c *Codec) Finish() error {
	if len(c.buffer) > 0 {
		c.Fail(ErrCorrupt)
	}
	return c.err
}

// LatestVersion is the highest version of entries and snapshots.
const LatestVersion = 5

// VersionFor returns the version of the entries of a cluster that has a format version.
func VersionFor(cluster int) int {
	if cluster < 2 {
		return 1
	}
	return LatestVersion
}

// Version opens a format with its version, which Has then answers by. To a writer, 0 means 1.
func (c *Codec) Version(format string, version *int) {
	c.version = max(1, *version)
	Int(c, &c.version)
	if c.version < 1 || c.version > LatestVersion {
		c.Fail(fmt.Errorf("%s has format version %d, and this build reads up to version %d: upgrade it", format, c.version, LatestVersion))
	}
	if c.reading {
		*version = c.version
	}
}

// Has reports whether the format has the fields that came with a version.
func (c *Codec) Has(version int) bool { return c.version >= version }

// Uint64 codes a number that may use all its bits.
func (c *Codec) Uint64(value *uint64) {
	if !c.reading {
		c.buffer = binary.AppendUvarint(c.buffer, *value)
		return
	}
	read, size := binary.Uvarint(c.buffer)
	if size <= 0 {
		*value = 0
		c.Fail(ErrCorrupt)
		return
	}
	*value, c.buffer = read, c.buffer[size:]
}

// Int codes a signed number in zigzag form.
func Int[T ~int | ~int64](c *Codec, value *T) {
	zigzag := uint64(int64(*value)<<1 ^ int64(*value)>>63)
	c.Uint64(&zigzag)
	if c.reading {
		*value = T(int64(zigzag>>1) ^ -int64(zigzag&1))
	}
}

// Bool codes a flag.
func (c *Codec) Bool(value *bool) {
	var bit uint64
	if *value {
		bit = 1
	}
	c.Uint64(&bit)
	if c.reading {
		*value = bit != 0
	}
}

// Count codes how many items follow. Each takes at least a byte, which bounds
// what a corrupt count can make a reader allocate.
func (c *Codec) Count(count int) int {
	coded := uint64(count)
	c.Uint64(&coded)
	if c.reading && coded > uint64(len(c.buffer)) {
		c.Fail(ErrCorrupt)
		return 0
	}
	return int(coded)
}

func (c *Codec) take(size int) []byte {
	taken := c.buffer[:size:size]
	c.buffer = c.buffer[size:]
	return taken
}

// Bytes codes a byte slice.
func (c *Codec) Bytes(value *[]byte) {
	size := c.Count(len(*value))
	switch {
	case c.reading && c.copying:
		*value = bytes.Clone(c.take(size))
	case c.reading:
		*value = c.take(size)
	case c.lending && size >= lendFrom:
		c.buffers = append(c.buffers, c.buffer, *value)
		c.buffer = c.buffer[len(c.buffer):]
	default:
		c.buffer = append(c.buffer, *value...)
	}
}

// String codes text.
func (c *Codec) String(value *string) {
	size := c.Count(len(*value))
	if c.reading {
		*value = string(c.take(size))
	} else {
		c.buffer = append(c.buffer, *value...)
	}
}

// Slice codes each item with code.
func Slice[T any](c *Codec, items *[]T, code func(*T)) {
	count := c.Count(len(*items))
	if c.reading {
		*items = nil
	}
	for i := 0; i < count && c.err == nil; i++ {
		if c.reading {
			*items = append(*items, *new(T))
		}
		code(&(*items)[i])
	}
}

// Optional codes a pointer that may be nil.
func Optional[T any](c *Codec, pointer **T, code func(*T)) {
	present := *pointer != nil
	c.Bool(&present)
	if !present {
		return
	}
	if c.reading {
		*pointer = new(T)
	}
	code(*pointer)
}

// Shared codes pointers of which many may point to one value. The value is
// written where it first occurs.
type Shared[T any] struct {
	numbers map[*T]int
	values  []*T
}

// Code codes one pointer, which must not be nil. After an error it reads a zero value.
func (s *Shared[T]) Code(c *Codec, pointer **T, code func(*T)) {
	number, known := s.numbers[*pointer]
	if !known {
		number = len(s.values)
	}
	Int(c, &number)
	switch {
	case number < 0 || number > len(s.values) || c.err != nil:
		c.Fail(ErrCorrupt)
		*pointer = new(T)
		return
	case number < len(s.values):
		if c.reading {
			*pointer = s.values[number]
		}
		return
	case c.reading:
		*pointer = new(T)
	case s.numbers == nil:
		s.numbers = map[*T]int{*pointer: number}
	default:
		s.numbers[*pointer] = number
	}
	s.values = append(s.values, *pointer)
	code(*pointer)
}
