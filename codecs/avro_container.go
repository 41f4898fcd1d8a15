package codecs

import (
	"io"

	"github.com/kudugateway/kudu-gateway/codecs/internal/avro"
)

// containerReader reads an Avro container file from a window.
type containerReader struct {
	avro.Container
	in *window
}

// open returns the header as it is written.
func (c *containerReader) open(in *window) ([]byte, error) {
	c.in = in
	return c.take("the Avro file's header is corrupt, or it", c.ReadHeader)
}

// next returns a block, and its bytes as they are written, or io.EOF after the last.
func (c *containerReader) next() (block avro.Block, written []byte, err error) {
	if c.in.fill(1); len(c.in.data) == 0 && c.in.atEnd() {
		return block, nil, io.EOF
	}
	written, err = c.take("a block of the Avro file is corrupt, or it", func(data []byte) (size int, err error) {
		block, size, err = c.ReadBlock(data)
		return size, err
	})
	return block, written, err
}

// take has read try the front of the window, until there is enough, and removes what it used.
func (c *containerReader) take(what string, read func([]byte) (int, error)) ([]byte, error) {
	for {
		size, err := read(c.in.data)
		if !c.RanOut || c.in.atEnd() {
			taken := c.in.data[:size]
			c.in.data = c.in.data[size:]
			return taken, err
		}
		if err := c.in.slide(0, what); err != nil {
			return nil, err
		}
	}
}
