package avro

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"
)

var errXZFraming = errors.New("the stream is cut off, or has a filter other than LZMA2")

// fromXZ first lowers each block's dictionary to the size of its contents, which is all that it can use.
// The xz package would allocate the size that the header names, up to 4 GiB.
func (f *Inflater) fromXZ(stored []byte) ([]byte, error) {
	if len(stored) < xz.HeaderLen {
		return nil, errXZFraming
	}
	stream := bytes.Clone(stored)
	checkSize := 0
	if check := int(stream[7] & 15); check > 0 {
		checkSize = 4 << ((check - 1) / 3)
	}
	r := Reader{Data: stream, Pos: xz.HeaderLen}
	total := 0
	for r.Pos < len(stream) && stream[r.Pos] != 0 { // 0 starts the index
		header := r.Take(4 * (int64(stream[r.Pos]) + 1))
		size := skipLZMA2(&r)
		r.Take(int64(-r.Pos&3 + checkSize))
		if r.Err != nil || !shrinkDictionary(header, size) {
			return nil, errXZFraming
		}
		total += max(size, lzma.MinDictCap)
	}
	if !f.allow(total) || !f.hold(len(stream)+3*total) {
		return nil, f.refusal
	}
	f.source.Reset(stream)
	reader, err := xz.ReaderConfig{DictCap: lzma.MinDictCap, SingleStream: true}.NewReader(&f.source)
	if err != nil {
		return nil, err
	}
	return f.readAllSlowly(reader)
}

// skipLZMA2 passes over a block's chunks and returns the size that they unpack to.
func skipLZMA2(r *Reader) (unpacked int) {
	size := func() int {
		if b := r.Take(2); b != nil {
			return int(binary.BigEndian.Uint16(b)) + 1
		}
		return 0
	}
	for control := r.Take(1); control != nil && control[0] != 0; control = r.Take(1) {
		packed := size()
		unpacked += packed
		if control[0] >= 0x80 { // compressed
			unpacked += int(control[0]&0x1f) << 16
			packed = size()
		}
		if control[0] >= 0xc0 { // with a byte of properties
			packed++
		}
		r.Take(int64(packed))
	}
	return unpacked
}

func shrinkDictionary(header []byte, size int) bool {
	const lzma2Filter = "\x21\x01"
	fields, checksum := header[:len(header)-crc32.Size], header[len(header)-crc32.Size:]
	flags := fields[1]
	if crc32.ChecksumIEEE(fields) != binary.LittleEndian.Uint32(checksum) || flags&3 != 0 {
		return false
	}
	r := Reader{Data: fields, Pos: 2}
	for _, hasSize := range [...]byte{0x40, 0x80} {
		if flags&hasSize != 0 {
			r.Long()
		}
	}
	filter := r.Take(int64(len(lzma2Filter)) + 1)
	if !bytes.HasPrefix(filter, []byte(lzma2Filter)) {
		return false
	}
	filter[2] = min(filter[2], lzma.EncodeDictCap(int64(size)))
	binary.LittleEndian.PutUint32(checksum, crc32.ChecksumIEEE(fields))
	return true
}
