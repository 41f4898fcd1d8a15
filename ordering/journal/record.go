package journal

import (
	"encoding/binary"

	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

// Flags say what a record holds. The values are stored.
type Flags uint8

// The flags of a record.
const (
	// Invalid: the payload is a Fault, not a row.
	Invalid Flags = 1 << iota
	// Dropped: there is nothing to write, as for a tombstone.
	Dropped
	// Uncounted: the producer did not send it, so no receipt counts it. It is the
	// delete of a changed key, or stands in for an empty request's order number.
	Uncounted
	HasGroup
	HasOrder
	HasInitial
	HasMaximum
	// HasSequence: a replayed record that keeps its number.
	HasSequence
)

// Record is one record of a part. Parts hold records packed end to end, so that
// a record costs no allocation on its way to Kudu.
type Record struct {
	Flags    Flags
	Index    int
	Group    []byte
	Order    int64
	Initial  int64
	Maximum  int64
	Sequence int64
	Payload  []byte
}

// Is reports whether the record has any of the flags.
func (r *Record) Is(flags Flags) bool { return r.Flags&flags != 0 }

// Append packs the record.
func (r *Record) Append(packed []byte) []byte {
	packed = binary.AppendUvarint(append(packed, byte(r.Flags)), uint64(r.Index))
	if r.Is(HasGroup) {
		packed = append(binary.AppendUvarint(packed, uint64(len(r.Group))), r.Group...)
	}
	if r.Flags >= HasOrder {
		for i, number := range [...]int64{r.Order, r.Initial, r.Maximum, r.Sequence} {
			if r.Is(HasOrder << i) {
				packed = binary.AppendVarint(packed, number)
			}
		}
	}
	return append(binary.AppendUvarint(packed, uint64(len(r.Payload))), r.Payload...)
}

// Read unpacks the first record of packed and returns its size, or 0 if there
// is no whole record. A number that the flags leave out reads as 0.
func (r *Record) Read(packed []byte) int {
	if len(packed) == 0 {
		return 0
	}
	flags := Flags(packed[0])
	index, at := uvarint(packed, 1)
	r.Flags, r.Index, r.Group = flags, int(index), nil
	if flags&HasGroup != 0 {
		length, start := uvarint(packed, at)
		if start > len(packed) || length > uint64(len(packed)-start) {
			return 0
		}
		at = start + int(length)
		r.Group = packed[start:at:at]
	}
	var order, initial, maximum, sequence uint64
	if flags&HasOrder != 0 {
		order, at = uvarint(packed, at)
	}
	if flags&HasInitial != 0 {
		initial, at = uvarint(packed, at)
	}
	if flags&HasMaximum != 0 {
		maximum, at = uvarint(packed, at)
	}
	if flags&HasSequence != 0 {
		sequence, at = uvarint(packed, at)
	}
	r.Order, r.Initial, r.Maximum, r.Sequence = signed(order), signed(initial), signed(maximum), signed(sequence)
	length, start := uvarint(packed, at)
	if start > len(packed) || length > uint64(len(packed)-start) {
		return 0
	}
	at = start + int(length)
	r.Payload = packed[start:at:at]
	return at
}

// uvarint returns the number at a place and the place after it, which is beyond
// packed if the number is cut short. So Read, the hottest code of a partition,
// needs no check after each number.
func uvarint(packed []byte, at int) (value uint64, next int) {
	for shift := uint(0); uint(at) < uint(len(packed)); shift += 7 {
		part := packed[at]
		at++
		value |= uint64(part&0x7f) << (shift & 63)
		if part < 0x80 {
			return value, at
		}
	}
	return 0, len(packed) + 1
}

func signed(zigzag uint64) int64 { return int64(zigzag>>1) ^ -int64(zigzag&1) }

// Each calls visit with every record of packed and its bytes. It reports
// whether packed was whole. The record is reused between calls.
func Each(packed []byte, visit func(record *Record, bytes []byte)) bool {
	var record Record
	for len(packed) > 0 {
		size := record.Read(packed)
		if size == 0 {
			return false
		}
		visit(&record, packed[:size])
		packed = packed[size:]
	}
	return true
}

// ReasonLayout describes a reason to c.
func ReasonLayout(c *Codec, r *verdict.Reason) {
	c.String(&r.Code)
	c.String(&r.Column)
	c.String(&r.Message)
}

// Fault is the payload of an invalid record: why, and enough to replay it.
type Fault struct {
	verdict.Reason
	Operation string
	Source    []byte // the producer's record, as JSON
}

// Layout describes the fault to c.
func (f *Fault) Layout(c *Codec) {
	ReasonLayout(c, &f.Reason)
	c.String(&f.Operation)
	c.Bytes(&f.Source)
}

// InvalidPayload returns what an invalid record carries. key is a row with the record's primary key, or nil if that
// cannot be read. It follows the fault, where a build of version 1 does not look.
func InvalidPayload(fault *Fault, key []byte) []byte {
	c := NewWriter(nil)
	fault.Layout(c)
	return append(c.Written(), key...)
}

// ReadInvalid is the reverse of InvalidPayload.
func ReadInvalid(payload []byte) (fault Fault, key []byte) {
	c := NewReader(payload)
	fault.Layout(c)
	return fault, c.buffer
}
