package codecs

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/kudugateway/kudu-gateway/codecs/internal/avro"
	"github.com/kudugateway/kudu-gateway/codecs/internal/value"
)

// avroAsConnect translates an Avro schema, so that an event in Avro is read, and kept in its dead letter, as the same
// event in JSON would be.
type avroAsConnect struct {
	typesLeft int // below 0 once the schema has shown that Connect did not make it
}

const (
	maxConnectTypes = 10_000
	maxConnectDepth = 12 // a dead letter nests twice as deep, and must stay within --max-depth
)

// connectSchemaOf returns nil for a schema that Connect could not have, such as one that contains itself.
func (d *Decoder) connectSchemaOf(record *avro.Type) []byte {
	root := *record
	if d.debezium {
		root.Fields = slices.DeleteFunc(slices.Clone(root.Fields), func(field avro.Field) bool { return !isImage(string(field.Name)) })
	}
	translation := avroAsConnect{typesLeft: maxConnectTypes}
	text, err := json.Marshal(translation.of(&root, 0))
	if err != nil || translation.typesLeft < 0 || len(text) > avro.MaxSchemaBytes {
		return nil
	}
	return text
}

var connectTypeOfAvro = map[avro.Kind]string{
	avro.Boolean: "boolean", avro.Int: "int32", avro.Long: "int64", avro.Float: "float", avro.Double: "double", avro.Bytes: "bytes",
	avro.Fixed: "bytes", avro.String: "string", avro.Enum: "string", avro.Record: "struct", avro.Array: "array", avro.Map: "map",
}

func (a *avroAsConnect) of(t *avro.Type, depth int) connectType {
	if t.Kind == avro.Union {
		branches := slices.DeleteFunc(slices.Clone(t.Branches), func(branch *avro.Type) bool { return branch.Kind == avro.Null })
		if len(branches) == 1 {
			t = branches[0]
		}
	}
	if a.typesLeft--; a.typesLeft < 0 || depth > maxConnectDepth || t.Kind == avro.Union {
		a.typesLeft = -1
		return connectType{}
	}
	c := connectType{Type: connectTypeOfAvro[t.Kind], Name: t.ConnectName, Parameters: t.ConnectParameters}
	c.Default = t.ConnectDefault
	switch t.Kind {
	case avro.Record:
		c.Name = t.Name
		for _, field := range t.Fields {
			c.Fields = append(c.Fields, a.of(field.Type, depth+1))
			c.Fields[len(c.Fields)-1].Field = string(field.Name)
		}
	case avro.Array:
		c.Items = new(a.of(t.Item, depth+1))
	case avro.Map:
		c.Values = new(a.of(t.Item, depth+1))
	default:
		nameScalar(&c, t)
	}
	return c
}

// nameScalar describes a scalar as avro.Reader writes it with AsConnect.
func nameScalar(c *connectType, t *avro.Type) {
	_, isNamed := namedTypes[c.Name]
	switch logical := t.Logical; {
	case isNamed, value.ConnectType(c.Name).Kind.IsInteger():
	case logical.Kind == value.Instant:
		c.Name = avroInstantName
	case logical.Kind == value.String:
		c.Name = avroStringName
	case logical.Kind == value.UUID || logical.Kind == value.Duration:
		c.Type = "string"
	case logical.Kind == value.Decimal:
		c.Name = value.ConnectName(value.Logical{Kind: value.Decimal})
		c.Parameters = map[string]string{"scale": strconv.Itoa(int(logical.Scale)), "connect.decimal.precision": strconv.Itoa(logical.Precision)}
	default:
		c.Name = value.ConnectName(logical)
	}
}
