package avro

import (
	"bytes"

	"github.com/kudugateway/kudu-gateway/internal/badbody"
)

// The first bytes of each framing.
const (
	ContainerMagic    = "Obj\x01"
	SingleObjectMagic = "\xc3\x01"
	ConfluentMagic    = "\x00"
)

const syncSize = 16

// Container walks the blocks of an object container file.
type Container struct {
	Schema []byte

	reader Reader
	codec  []byte
	sync   []byte
	blocks int
}

var metadata = &Type{Kind: Map}

// OpenContainer reads the header of a file that starts with ContainerMagic.
func OpenContainer(data []byte) (Container, error) {
	c := Container{reader: NewReader(1)}
	r := &c.reader
	r.Feed(data)
	r.Take(int64(len(ContainerMagic)))
	r.Members(metadata, func(key []byte, _ *Type) {
		switch content := r.Sized(); string(key) {
		case "avro.schema":
			c.Schema = content
		case "avro.codec":
			c.codec = content
		}
	})
	c.sync = r.Take(syncSize)
	if r.Err != nil {
		return c, badbody.Malformed("the Avro file's header is cut off or corrupt; send the whole file")
	}
	if c.Schema == nil {
		return c, badbody.Malformed("the Avro file's header has no avro.schema")
	}
	return c, nil
}

// More reports whether a block is left.
func (c *Container) More() bool { return c.reader.Pos < len(c.reader.Data) }

// Next returns the next block's datums and their count. They are valid until the inflater is used again.
func (c *Container) Next(inflater *Inflater) (datums []byte, count int64, err error) {
	c.blocks++
	count = c.reader.Long()
	stored := c.reader.Sized()
	sync := c.reader.Take(syncSize)
	if c.reader.Err != nil {
		return nil, 0, badbody.Malformed("the Avro file is cut off or corrupt in block %d; send the whole file", c.blocks)
	}
	if !bytes.Equal(sync, c.sync) {
		return nil, 0, badbody.Malformed("the Avro file is corrupt: block %d does not end with the file's sync marker", c.blocks)
	}
	if datums, err = inflater.inflate(c.codec, stored); err != nil {
		return nil, 0, err
	}
	if count < 0 || count > int64(len(datums)) {
		return nil, 0, badbody.Malformed("the Avro file is corrupt: block %d claims %d records in %d bytes", c.blocks, count, len(datums))
	}
	return datums, count, nil
}
