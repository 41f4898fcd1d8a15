package mapping

import (
	"encoding/binary"
	"encoding/hex"
	"time"

	"github.com/kudugateway/kudu-gateway/codecs/internal/value"
)

// The places in Origin.values. The layout's attributes follow.
const (
	originTime = iota
	originID
	originIDBytes
	firstAttribute
)

// HiveNull is what Hive and Spark put in the name of a folder for null.
const HiveNull = "__HIVE_DEFAULT_PARTITION__"

// Numbers says how a body's text spells numbers.
type Numbers struct {
	Mark byte // the decimal mark, if the other separates thousands; 0 if they are as in JSON
	// Unsure says that they may also be as in JSON. One that has both meanings is refused.
	Unsure bool
}

// Origin is what a record's row depends on besides its fields.
type Origin struct {
	Micros  int64    // when its request was accepted
	ID      [16]byte // of the record in hand
	Numbers Numbers

	values []value.Value
	idText []byte // empty if nothing reads it
}

// Start is called before a body's first record.
func (o *Origin) Start(l *Layout, attributes map[string]string, at time.Time, id [16]byte, numbers Numbers) {
	o.Micros, o.ID, o.Numbers = at.UnixMicro(), id, numbers
	if l.shape == nil {
		return
	}
	idBytes := value.Value{Kind: value.UUID, Bytes: o.ID[:]}
	if o.idText = o.idText[:0]; l.shape.readsID {
		o.idText = idBytes.AppendText(o.idText)
	}
	o.values = append(o.values[:0], value.Value{Kind: value.Instant, Scale: 6, Bits: o.Micros}, value.Value{Kind: value.String, Bytes: o.idText}, idBytes)
	for _, name := range l.shape.attributes {
		switch text, given := attributes[name]; {
		case !given:
			o.values = append(o.values, value.Value{})
		case text == HiveNull:
			o.values = append(o.values, value.Value{Kind: value.Null})
		default:
			o.values = append(o.values, value.Value{Kind: value.Text, Bytes: []byte(text)})
		}
	}
}

// MoveTo moves on to the record of this body that has an id.
func (o *Origin) MoveTo(id [16]byte) {
	if o.ID = id; len(o.idText) > 0 {
		hex.Encode(o.idText[len(o.idText)-8:], o.ID[12:])
	}
}

// Next moves on to the next record, whose id counts on in its last four bytes.
func (o *Origin) Next() {
	binary.BigEndian.PutUint32(o.ID[12:], binary.BigEndian.Uint32(o.ID[12:])+1)
	o.MoveTo(o.ID)
}
