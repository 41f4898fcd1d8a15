package codecs

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/kudugateway/kudu-gateway/codecs/internal/avro"
	"github.com/kudugateway/kudu-gateway/codecs/internal/value"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// connectType is a Kafka Connect schema as JSON.
type connectType struct {
	Field      string            `json:"field,omitempty"`
	Type       string            `json:"type"`
	Name       string            `json:"name,omitempty"`
	Fields     []connectType     `json:"fields,omitempty"`
	Items      *connectType      `json:"items,omitempty"`
	Values     *connectType      `json:"values,omitempty"`
	Parameters map[string]string `json:"parameters,omitempty"`
	Default    json.RawMessage   `json:"default,omitempty"`
}

// spelling is how a value differs from the plain JSON of what it means.
type spelling uint8

const (
	plainValue    spelling = iota
	logicalValue           // an integer that counts time, or a decimal in base64
	variableScale          // {"scale": 2, "value": "base64"}
	bitString              // base64, lowest byte first
	wallClock              // text with a Z that its source did not have
	structured             // {"year": 2024, "month": 1, ...}
	container              // of values that are not all plain
	// These are plain inside a nested value.
	base64Bytes
	avroString
)

// connectField is what a schema says about a value.
type connectField struct {
	spelling  spelling
	logical   value.Logical
	column    kudu.Column // Type 0: go by the value
	bits      int
	isDecimal bool          // even if its column is text, for want of a precision
	fields    connectSchema // of a struct
	each      *connectField // of an array or map
	change    sourceChange
}

// connectSchema describes the fields of a row or struct.
type connectSchema map[string]*connectField

var undescribed = &connectField{}

func (s connectSchema) field(name []byte) *connectField {
	if field := s[string(name)]; field != nil {
		return field
	}
	return undescribed
}

// connectTimestamp is the one name whose meaning depends on who wrote it.
const connectTimestamp = "org.apache.kafka.connect.data.Timestamp"

// These names are ours, for what only Avro can say.
const (
	avroStringName  = "avro.String"
	avroInstantName = "avro.Timestamp"
)

var connectColumns = map[string]kudu.Type{
	"boolean": kudu.Bool, "int8": kudu.Int8, "int16": kudu.Int16, "int32": kudu.Int32, "int64": kudu.Int64,
	"float": kudu.Float, "double": kudu.Double, "string": kudu.String, "bytes": kudu.Binary,
	"struct": kudu.String, "array": kudu.String, "map": kudu.String,
}

// namedTypes has the names that value.ConnectType does not, since their values are not integers or decimals.
var namedTypes = map[string]struct {
	spelling spelling
	column   kudu.Type
}{
	"io.debezium.data.VariableScaleDecimal":     {variableScale, kudu.String},
	"io.debezium.data.Bits":                     {bitString, kudu.Binary},
	"io.debezium.time.ZonedTimestamp":           {plainValue, kudu.Timestamp},
	"io.debezium.time.IsoDate":                  {wallClock, kudu.Date},
	"io.debezium.time.IsoTime":                  {wallClock, kudu.String},
	"io.debezium.time.IsoTimestamp":             {wallClock, kudu.Timestamp},
	"io.debezium.time.StructuredDate":           {structured, kudu.Date},
	"io.debezium.time.StructuredTimestamp":      {structured, kudu.Timestamp},
	"io.debezium.time.StructuredZonedTimestamp": {structured, kudu.Timestamp},
	avroStringName:                              {avroString, kudu.String},
	avroInstantName:                             {plainValue, kudu.Timestamp},
}

// connectSchemaFor returns nil if there is no schema or it describes no row. The values are then judged without one.
func (d *Decoder) connectSchemaFor(text []byte) connectSchema {
	if text == nil || len(text) > avro.MaxSchemaBytes {
		return nil
	}
	types, found := d.connectSchemas.get(text)
	if found {
		return types
	}
	row := d.rowSchema(text)
	if types = d.describe(row).fields; types != nil {
		d.compareWithTable(row, types)
	}
	d.connectSchemas.put(text, types, len(text))
	return types
}

func isImage(name string) bool { return name == "before" || name == "after" }

func (d *Decoder) describe(t *connectType) *connectField {
	logical := value.ConnectType(t.Name)
	switch named, isNamed := namedTypes[t.Name]; {
	case isNamed:
		bits, _ := strconv.Atoi(t.Parameters["length"])
		return &connectField{spelling: named.spelling, column: kudu.Column{Type: named.column}, bits: bits}
	case logical.Kind == value.Absent:
		return d.describePlain(t)
	case logical.Kind == value.Decimal:
		scale, err := strconv.ParseInt(t.Parameters["scale"], 10, 32)
		if err != nil {
			return undescribed
		}
		logical.Scale = int32(scale)
		logical.Precision, _ = strconv.Atoi(t.Parameters["connect.decimal.precision"]) // optional
		if column, isDecimal := sourceDecimal(t); isDecimal && logical.Precision == 0 {
			logical.Precision = column.Precision
		}
	case t.Name == connectTimestamp && !d.debezium:
		logical.Kind = value.Instant // as Connect defines it. Debezium uses it for columns that have no zone
	}
	return &connectField{spelling: logicalValue, logical: logical, column: logical.Column()}
}

func (d *Decoder) describePlain(t *connectType) *connectField {
	field := &connectField{column: kudu.Column{Type: connectColumns[t.Type]}}
	if t.Type == "bytes" {
		field.spelling = base64Bytes
	}
	if column, isDecimal := sourceDecimal(t); isDecimal && t.Type == "string" {
		field.column, field.isDecimal = column, true
	}
	note := func(member *connectType) *connectField {
		described := d.describe(member)
		if described.spelling != plainValue && described.spelling <= container {
			field.spelling = container
		}
		return described
	}
	for i := range t.Fields {
		if field.fields == nil {
			field.fields = connectSchema{}
		}
		field.fields[t.Fields[i].Field] = note(&t.Fields[i])
	}
	if t.Items != nil {
		field.each = note(t.Items)
	} else if t.Values != nil {
		field.each = note(t.Values)
	}
	return field
}

// sourceDecimal reads the parameters that Debezium adds under datatype.propagate.source.type. Under
// decimal.handling.mode=string, nothing else tells a decimal from text.
func sourceDecimal(t *connectType) (column kudu.Column, isDecimal bool) {
	const prefix = "__debezium.source.column."
	precision, _ := strconv.Atoi(t.Parameters[prefix+"length"])
	scale, _ := strconv.ParseInt(t.Parameters[prefix+"scale"], 10, 32)
	switch strings.TrimSuffix(t.Parameters[prefix+"type"], " ZEROFILL") {
	case "NUMERIC", "DECIMAL", "DECIMAL UNSIGNED":
	case "BIGINT UNSIGNED":
		precision = 20
	case "MONEY": // 64 bits. PostgreSQL's has no scale of its own, and Debezium takes it for 2
		precision, scale = 19, cmp.Or(scale, 2)
	default:
		return column, false
	}
	return value.Logical{Kind: value.Decimal, Precision: precision, Scale: int32(scale)}.Column(), true
}
