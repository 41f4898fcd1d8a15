package avro

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"

	"github.com/kudugateway/kudu-gateway/codecs/internal/badbody"
)

const (
	// freeBuffer holds the blocks that writers make by default. It is kept between bodies, and needs no reservation.
	freeBuffer = 256 << 10
	// slowCodecCharge is the least that a bzip2 or xz block counts against the limit, as each sets up large tables.
	slowCodecCharge = 8 << 10
	bzip2Tables     = 4 << 20
	// maxSnappyRatio is more than the format can reach: its best is 64 bytes from 3.
	maxSnappyRatio = 32
	// zstandardBlockRoom is the format's largest block, and more than the decoder writes past its end.
	zstandardBlockRoom = 129 << 10
)

// Inflater decompresses the blocks of one body after another, within a limit on each body's total.
type Inflater struct {
	limit, left int64
	reserve     func(int64) error
	reserved    int64
	refusal     error // of the limit or the reservation, to tell them from a codec's errors

	buffer  []byte
	source  bytes.Reader
	deflate io.ReadCloser
}

// Reset starts on a body. reserve, which may be nil, is asked before memory is taken.
func (f *Inflater) Reset(limit int64, reserve func(int64) error) {
	f.limit, f.left, f.reserve, f.reserved, f.refusal = limit, limit, reserve, freeBuffer, nil
	f.source.Reset(nil)
	if cap(f.buffer) > freeBuffer {
		f.buffer = nil
	}
}

func (f *Inflater) inflate(codec, stored []byte) (datums []byte, err error) {
	switch string(codec) {
	case "", "null":
		return stored, nil
	case "deflate":
		datums, err = f.fromDeflate(stored)
	case "snappy":
		datums, err = f.fromSnappy(stored)
	case "zstandard":
		datums, err = f.fromZstandard(stored)
	case "bzip2":
		datums, err = f.fromBzip2(stored)
	case "xz":
		datums, err = f.fromXZ(stored)
	default:
		return nil, badbody.Unsupported("the Avro codec %s is not one of null, deflate, snappy, zstandard, bzip2 and xz", badbody.Quote(codec))
	}
	if err == nil && f.allow(len(datums)) {
		f.left -= int64(len(datums))
		return datums, nil
	}
	if f.refusal != nil {
		return nil, f.refusal
	}
	return nil, badbody.Malformed("a block of the Avro file is not valid %s data: %v", codec, err)
}

func (f *Inflater) allow(size int) bool {
	if int64(size) > f.left {
		f.refusal = badbody.TooLarge("the Avro file inflates to more than %d bytes; send it in smaller files", f.limit)
	}
	return f.refusal == nil
}

// hold makes sure that size bytes in all are reserved.
func (f *Inflater) hold(size int) bool {
	if more := int64(size) - f.reserved; more > 0 && f.reserve != nil {
		f.reserved, f.refusal = int64(size), f.reserve(more)
	}
	return f.refusal == nil
}

// makeRoom gives the buffer room for size bytes, keeping its contents. One byte past the limit shows that it was passed.
func (f *Inflater) makeRoom(size int) bool {
	if !f.allow(size - 1) {
		return false
	}
	if size <= cap(f.buffer) {
		return true
	}
	size = max(freeBuffer, size, int(min(2*int64(cap(f.buffer)), f.left+1)))
	if !f.hold(size) {
		return false
	}
	f.buffer = append(make([]byte, 0, size), f.buffer...)
	return true
}

func (f *Inflater) readAll(r io.Reader) ([]byte, error) {
	f.buffer = f.buffer[:0]
	for f.makeRoom(len(f.buffer) + 1) {
		n, err := r.Read(f.buffer[len(f.buffer):cap(f.buffer)])
		f.buffer = f.buffer[:len(f.buffer)+n]
		if errors.Is(err, io.EOF) {
			return f.buffer, nil
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, f.refusal
}

func (f *Inflater) readAllSlowly(r io.Reader) ([]byte, error) {
	datums, err := f.readAll(r)
	f.left -= int64(max(0, slowCodecCharge-len(datums)))
	return datums, err
}

func (f *Inflater) fromDeflate(stored []byte) ([]byte, error) {
	f.source.Reset(stored)
	if reusable, ok := f.deflate.(flate.Resetter); !ok || reusable.Reset(&f.source, nil) != nil {
		f.deflate = flate.NewReader(&f.source)
	}
	return f.readAll(f.deflate)
}

func (f *Inflater) fromBzip2(stored []byte) ([]byte, error) {
	if !f.hold(bzip2Tables + cap(f.buffer)) {
		return nil, f.refusal
	}
	f.source.Reset(stored)
	return f.readAllSlowly(bzip2.NewReader(&f.source))
}

func (f *Inflater) fromSnappy(stored []byte) ([]byte, error) {
	if len(stored) < crc32.Size {
		return nil, io.ErrUnexpectedEOF
	}
	compressed, checksum := stored[:len(stored)-crc32.Size], stored[len(stored)-crc32.Size:]
	size, err := snappy.DecodedLen(compressed)
	if err != nil || size > maxSnappyRatio*len(compressed) {
		return nil, snappy.ErrCorrupt
	}
	if f.buffer = f.buffer[:0]; !f.makeRoom(size) {
		return nil, f.refusal
	}
	datums, err := snappy.DecodeStrict(f.buffer[:size], compressed)
	if err == nil && crc32.ChecksumIEEE(datums) != binary.BigEndian.Uint32(checksum) {
		err = errors.New("the checksum does not match")
	}
	return datums, err
}

// zstandard decodes only into the room it is given, whatever size or window a frame claims.
var zstandard = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0))
})

func (f *Inflater) fromZstandard(stored []byte) ([]byte, error) {
	decoder, err := zstandard()
	if err != nil {
		return nil, err
	}
	f.buffer = f.buffer[:0]
	for size := 1; f.makeRoom(size); size = cap(f.buffer) + 1 {
		datums, err := decoder.DecodeAll(stored, f.buffer)
		// The library reports a lack of room in the middle of a block as corruption.
		cramped := errors.Is(err, zstd.ErrDecoderSizeExceeded) || cap(f.buffer)-len(datums) < zstandardBlockRoom
		if err == nil || !cramped {
			return datums, err
		}
	}
	return nil, f.refusal
}
