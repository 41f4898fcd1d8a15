// Package avro reads Avro's schemas, binary encoding and container files. Whatever the input claims,
// it works in time and memory bounded by the input's real size.
package avro

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/kudugateway/kudu-gateway/codecs/internal/badbody"
	"github.com/kudugateway/kudu-gateway/codecs/internal/jsonscan"
	"github.com/kudugateway/kudu-gateway/codecs/internal/value"
)

const (
	// MaxSchemaBytes is the size of the largest schema.
	MaxSchemaBytes = 1 << 20
	maxSchemaDepth = 256
	maxNameBytes   = 1024
)

// Kind is how a type is encoded.
type Kind uint8

// The kinds of type. Those up to Fixed are scalars.
const (
	Null Kind = iota
	Boolean
	Int
	Long
	Float
	Double
	Bytes
	String
	Enum
	Fixed
	Record
	Array
	Map
	Union
)

var kindNames = [...]string{
	"null", "boolean", "int", "long", "float", "double", "bytes", "string", "enum", "fixed", "record", "array", "map",
}

// Type is a parsed schema. Named types are shared, so it may have cycles.
type Type struct {
	Kind     Kind
	Logical  value.Logical // what a scalar is read as
	Name     string        // in full
	Size     int           // of a Fixed
	Symbols  [][]byte
	Fields   []Field
	Branches []*Type
	Item     *Type // of an Array or Map

	// What Kafka Connect's converter says of a scalar.
	ConnectName       string
	ConnectParameters map[string]string
	ConnectDefault    []byte // as Connect's JSON converter would write it, or nil

	ownScale bool // a big-decimal, each value of which carries its scale
}

// Field is a field of a record.
type Field struct {
	Name    []byte
	Aliases []string
	Type    *Type
}

// IsScalar reports whether Reader.Scalar reads the type.
func (t *Type) IsScalar() bool { return t.Kind <= Fixed }

// Parse reads a schema. It may use the named types of the schemas before it, and the last is returned.
func Parse(schemas ...[]byte) (t *Type, err error) {
	p := parser{named: map[string]*Type{}}
	for _, text := range schemas {
		if len(text) > MaxSchemaBytes {
			return nil, badbody.TooLarge("the Avro schema has %d bytes; the limit is %d", len(text), MaxSchemaBytes)
		}
		if t, err = p.parseText(bytes.TrimPrefix(text, []byte("\ufeff"))); err != nil {
			return nil, badbody.Malformed("invalid Avro schema: %v", err)
		}
	}
	return t, nil
}

type parser struct{ named map[string]*Type }

// object is a JSON object of a schema. A schema is a string, an array or an object at every level, hence any.
type object map[string]any

func (o object) text(key string) string {
	text, _ := o[key].(string)
	return text
}

func (o object) count(key string) (int, bool) {
	n, ok := o[key].(float64)
	return int(n), ok && n >= 0 && n < 1<<31 && n == float64(int(n))
}

func (o object) texts(key string) (texts []string, ok bool) {
	list, ok := o[key].([]any)
	for _, item := range list {
		text, isText := item.(string)
		texts, ok = append(texts, text), ok && isText
	}
	return texts, ok
}

func (p *parser) parseText(text []byte) (*Type, error) {
	var scanner jsonscan.Scanner
	scanner.Reset(text, maxSchemaDepth)
	if scanner.Value(); scanner.Err != nil {
		return nil, scanner.Err
	}
	var tree any
	if err := json.Unmarshal(text, &tree); err != nil {
		return nil, err
	}
	return p.parse(tree, "")
}

func (p *parser) parse(tree any, namespace string) (*Type, error) {
	switch tree := tree.(type) {
	case string:
		return p.lookUp(tree, namespace)
	case []any:
		return p.union(tree, namespace)
	case map[string]any:
		return p.complex(tree, namespace)
	default:
		return nil, errors.New("a type is missing, or is not a name, an object or an array")
	}
}

var primitives = func() map[string]*Type {
	types := map[string]*Type{}
	for kind, readAs := range []value.Kind{
		value.Null, value.Bool, value.Int, value.Int, value.Float32, value.Float64, value.Bytes, value.String,
	} {
		types[kindNames[kind]] = &Type{Kind: Kind(kind), Logical: value.Logical{Kind: readAs}}
	}
	return types
}()

func (p *parser) lookUp(name, namespace string) (*Type, error) {
	if t := primitives[name]; t != nil {
		return t, nil
	}
	if t := p.named[fullName(name, namespace)]; t != nil {
		return t, nil
	}
	// Java also finds a type that has no namespace from inside one.
	if t := p.named[name]; t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("the type %s is not defined", badbody.Quote(name))
}

func fullName(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return strings.TrimPrefix(name, ".")
	}
	return namespace + "." + name
}

func (p *parser) union(branches []any, namespace string) (*Type, error) {
	t := &Type{Kind: Union}
	for _, tree := range branches {
		branch, err := p.parse(tree, namespace)
		if err != nil {
			return nil, err
		}
		if branch.Kind == Union {
			return nil, errors.New("a union cannot hold a union")
		}
		t.Branches = append(t.Branches, branch)
	}
	return t, nil
}

func (p *parser) complex(o object, namespace string) (*Type, error) {
	switch name := o.text("type"); name {
	case "record", "error":
		return p.record(o, namespace)
	case "enum":
		return p.enum(o, namespace)
	case "fixed":
		return p.fixed(o, namespace)
	case "array":
		item, err := p.parse(o["items"], namespace)
		return &Type{Kind: Array, Item: item}, err
	case "map":
		item, err := p.parse(o["values"], namespace)
		return &Type{Kind: Map, Item: item}, err
	default:
		if primitive := primitives[name]; primitive != nil {
			t := *primitive
			t.annotate(o)
			return &t, nil
		}
		return p.parse(o["type"], namespace)
	}
}

// define names a type, and returns the namespace of what is inside it.
func (p *parser) define(t *Type, o object, namespace string) (string, error) {
	if own, given := o["namespace"].(string); given {
		namespace = own
	}
	t.Name = fullName(o.text("name"), namespace)
	switch {
	case o.text("name") == "" || len(t.Name) > maxNameBytes:
		return "", fmt.Errorf("each %s needs a name of at most %d bytes", kindNames[t.Kind], maxNameBytes)
	case p.named[t.Name] != nil:
		return "", fmt.Errorf("the type %s is defined twice", badbody.Quote(t.Name))
	}
	p.named[t.Name] = t
	return t.Name[:max(0, strings.LastIndexByte(t.Name, '.'))], nil
}

func (p *parser) record(o object, namespace string) (*Type, error) {
	t := &Type{Kind: Record}
	namespace, err := p.define(t, o, namespace)
	if err != nil {
		return nil, err
	}
	fields, ok := o["fields"].([]any)
	if !ok {
		return nil, fmt.Errorf("the record %s has no list of fields", badbody.Quote(t.Name))
	}
	seen := map[string]bool{}
	for _, tree := range fields {
		var field object
		field, _ = tree.(map[string]any)
		name := field.text("name")
		if name == "" || len(name) > maxNameBytes || seen[name] {
			return nil, fmt.Errorf("each field of %s needs a name of its own, of at most %d bytes", badbody.Quote(t.Name), maxNameBytes)
		}
		seen[name] = true
		fieldType, err := p.parse(field["type"], namespace)
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", badbody.Quote(name), err)
		}
		aliases, _ := field.texts("aliases")
		t.Fields = append(t.Fields, Field{Name: []byte(name), Aliases: aliases, Type: fieldType})
	}
	return t, nil
}

func (p *parser) enum(o object, namespace string) (*Type, error) {
	t := &Type{Kind: Enum, Logical: value.Logical{Kind: value.String}}
	symbols, ok := o.texts("symbols")
	for _, symbol := range symbols {
		t.Symbols, ok = append(t.Symbols, []byte(symbol)), ok && len(symbol) <= maxNameBytes
	}
	if !ok {
		return nil, fmt.Errorf("the enum %s needs a list of symbols, each of at most %d bytes", badbody.Quote(o.text("name")), maxNameBytes)
	}
	_, err := p.define(t, o, namespace)
	return t, err
}

func (p *parser) fixed(o object, namespace string) (*Type, error) {
	size, ok := o.count("size")
	if !ok {
		return nil, fmt.Errorf("the fixed %s needs a size", badbody.Quote(o.text("name")))
	}
	t := &Type{Kind: Fixed, Size: size, Logical: value.Logical{Kind: value.Bytes}}
	t.annotate(o)
	_, err := p.define(t, o, namespace)
	return t, err
}
