package journal

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"testing"
)

type sample struct {
	number       int64
	flag         bool
	large, small []byte
	absent       *string
	names        []*string
}

func (s *sample) layout(c *Codec) {
	c.Version("a sample", new(1))
	Int(c, &s.number)
	c.Bool(&s.flag)
	c.Bytes(&s.large)
	c.Bytes(&s.small)
	Optional(c, &s.absent, c.String)
	var names Shared[string]
	Slice(c, &s.names, func(name **string) { names.Code(c, name, c.String) })
}

func newSample() *sample {
	twice := new("twice")
	return &sample{math.MinInt64, true, bytes.Repeat([]byte("x"), lendFrom), []byte("y"), nil, []*string{twice, new("once"), twice}}
}

func written() []byte {
	c := NewWriter(nil)
	newSample().layout(c)
	return c.Written()
}

func read(c *Codec) (*sample, error) {
	s := new(sample)
	s.layout(c)
	return s, c.Finish()
}

func TestWhatIsWrittenReadsBackWithItsSharing(t *testing.T) {
	data := written()
	got, err := read(NewCopyingReader(data))
	clear(data)
	if err != nil || !reflect.DeepEqual(got, newSample()) || got.names[0] != got.names[2] {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAChunkedWriterLendsLargeSlices(t *testing.T) {
	s, c := newSample(), NewLendingWriter()
	s.layout(c)
	if buffers := c.Buffers(); !bytes.Equal(bytes.Join(buffers, nil), written()) || &buffers[1][0] != &s.large[0] {
		t.Errorf("got the buffers %q", buffers)
	}
}

func TestDataOfAnyOtherLengthIsCorrupt(t *testing.T) {
	whole := written()
	for size := range len(whole) {
		if _, err := read(NewReader(whole[:size])); !errors.Is(err, ErrCorrupt) {
			t.Fatalf("%d of %d bytes: %v", size, len(whole), err)
		}
	}
	if _, err := read(NewReader(append(whole, 0))); !errors.Is(err, ErrCorrupt) {
		t.Errorf("a byte too many: %v", err)
	}
}
