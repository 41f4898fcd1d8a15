package split

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
)

const (
	avroType          = "application/avro"
	containerMagic    = "Obj\x01"
	singleObjectMagic = "\xc3\x01"
	syncSize          = 16
)

var errCorrupt = errors.New("corrupt")

// container copies an Avro container's blocks as they are, still compressed.
type container struct {
	in     *bufio.Reader
	copied bytes.Buffer // what has been read of the header, or of the current block
	err    error        // the first; later reads do nothing
	sync   []byte
	blocks int
}

func avroFormat(in *bufio.Reader) (format, error) {
	if ahead, err := in.Peek(len(containerMagic)); err == nil && string(ahead) != containerMagic {
		return wholeFormat(in, avroType, "which is not an Avro container"), nil
	}
	c := &container{in: in}
	c.copy(int64(len(containerMagic)))
	for entries := c.long(); entries != 0 && c.err == nil; entries = c.long() {
		if entries < 0 {
			entries = -entries
			c.long()
		}
		for ; entries > 0 && c.err == nil; entries-- {
			c.copy(c.long())
			c.copy(c.long())
		}
	}
	c.copy(syncSize)
	if c.err != nil {
		return format{}, c.explain("the header")
	}
	header := bytes.Clone(c.copied.Bytes())
	c.sync = header[len(header)-syncSize:]
	return format{contentType: avroType, prefix: header, next: c.block}, nil
}

func (c *container) block() (piece, error) {
	if _, err := c.in.Peek(1); err != nil {
		return piece{}, err
	}
	if hasPrefix(c.in, containerMagic) { // as a block, this would have a negative count
		return piece{}, malformed("another Avro file starts after block %d; containers cannot be joined, so give each by itself", c.blocks)
	}
	c.blocks++
	c.copied.Reset()
	records := c.long()
	c.copy(c.long())
	c.copy(syncSize)
	if c.err == nil && (records < 0 || records > math.MaxInt32 || !bytes.HasSuffix(c.copied.Bytes(), c.sync)) {
		c.err = errCorrupt
	}
	if c.err != nil {
		return piece{}, c.explain(fmt.Sprintf("block %d", c.blocks))
	}
	return piece{data: c.copied.Bytes(), records: int(records)}, nil
}

func (c *container) long() int64 {
	if c.err != nil {
		return 0
	}
	ahead, err := c.in.Peek(binary.MaxVarintLen64)
	value, size := binary.Varint(ahead)
	switch {
	case size > 0:
		c.copy(int64(size))
	case size == 0 && err != nil:
		c.err = err
	default:
		c.err = errCorrupt
	}
	return value
}

func (c *container) copy(size int64) {
	switch {
	case c.err != nil:
	case size < 0:
		c.err = errCorrupt
	case size > int64(MaxPieceBytes-c.copied.Len()):
		c.err = bytes.ErrTooLarge
	default:
		_, c.err = io.CopyN(&c.copied, c.in, size)
	}
}

func (c *container) explain(where string) error {
	switch {
	case errors.Is(c.err, io.EOF):
		return malformed("the Avro file is cut off in %s", where)
	case errors.Is(c.err, errCorrupt):
		return malformed("the Avro file is corrupt in %s", where)
	case errors.Is(c.err, bytes.ErrTooLarge):
		return tooLarge(where + " of the Avro file is corrupt, or it")
	}
	return c.err
}
