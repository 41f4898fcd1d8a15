package ingest

import (
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/google/go-cmp/cmp"

	"github.com/kudugateway/kudu-gateway/internal/api"
)

func TestOpenAPISchemasHaveTheFieldsOfTheGoShapes(t *testing.T) {
	schemas := loadOpenAPI(t).Components.Schemas
	for name, shape := range map[string]reflect.Type{
		"Problem": reflect.TypeFor[api.Problem](), "Receipt": reflect.TypeFor[api.Receipt](), "Flushed": reflect.TypeFor[api.Flushed](),
		"Streams": reflect.TypeFor[api.Streams](), "Groups": reflect.TypeFor[api.Groups](), "GroupChange": reflect.TypeFor[api.GroupChange](),
		"DeadLetters": reflect.TypeFor[api.DeadLetters](), "DeadLetterChoice": reflect.TypeFor[api.DeadLetterChoice](),
		"Replayed": reflect.TypeFor[api.Replayed](), "Purged": reflect.TypeFor[api.Purged](), "SchemaID": reflect.TypeFor[api.Schema](),
		"Causes": reflect.TypeFor[api.Causes](), "Caller": reflect.TypeFor[api.Caller](), "Preview": reflect.TypeFor[api.Preview](),
		"Table": reflect.TypeFor[api.Table](), "Tables": reflect.TypeFor[api.Tables](), "Rows": reflect.TypeFor[api.Rows](),
		"TableChange": reflect.TypeFor[api.TableChange](), "Count": reflect.TypeFor[api.Count](),
		"Ranges": reflect.TypeFor[api.Ranges](), "RangeChange": reflect.TypeFor[api.RangeChange](),
		"Seek": reflect.TypeFor[api.Seek](), "Sought": reflect.TypeFor[api.Sought](), "KafkaPartition": reflect.TypeFor[api.KafkaPartition](),
		"Cluster": reflect.TypeFor[api.Cluster](), "Transfer": reflect.TypeFor[api.Transfer](), "Finding": reflect.TypeFor[api.Finding](),
	} {
		checkShape(t, name, shape, schemas[name].Value)
	}
}

func checkShape(t *testing.T, at string, shape reflect.Type, schema *openapi3.Schema) {
	scalars := map[reflect.Kind]string{
		reflect.String: "string", reflect.Bool: "boolean", reflect.Float64: "number",
		reflect.Int: "integer", reflect.Int32: "integer", reflect.Int64: "integer", reflect.Uint64: "integer",
	}
	switch kind := shape.Kind(); {
	case shape.Implements(reflect.TypeFor[json.Marshaler]()):
		// It chooses its own JSON, which the tests of real replies check.
	case kind == reflect.Pointer:
		checkShape(t, at, shape.Elem(), schema)
	case kind == reflect.Struct:
		checkFields(t, at, shape, schema)
	case kind == reflect.Slice && schema.Items != nil:
		checkShape(t, at+"[]", shape.Elem(), schema.Items.Value)
	case kind == reflect.Map && schema.AdditionalProperties.Schema != nil:
		checkShape(t, at+".*", shape.Elem(), schema.AdditionalProperties.Schema.Value)
	case !schema.Type.Is(scalars[kind]):
		t.Errorf("%s is %s in Go and %v in the document", at, shape, schema.Type)
	}
}

func checkFields(t *testing.T, at string, shape reflect.Type, schema *openapi3.Schema) {
	properties, required := members(schema)
	for _, field := range reflect.VisibleFields(shape) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous || !field.IsExported() || name == "-":
		case properties[name] == nil:
			t.Errorf("the document lacks %s.%s", at, name)
		case options != "" && slices.Contains(required, name):
			t.Errorf("the document requires %s.%s, which Go can leave out", at, name)
		default:
			checkShape(t, at+"."+name, field.Type, properties[name].Value)
		}
		delete(properties, name)
	}
	for name := range maps.Keys(properties) {
		t.Errorf("Go lacks %s.%s", at, name)
	}
}

// apiConstants reads the values of the constants with that prefix from the source, so that a new one is noticed.
func apiConstants(t *testing.T, file, prefix string) (values []string) {
	t.Helper()
	source, err := os.ReadFile("../internal/" + file)
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile(`(?m)^\t`+prefix+`\w+ += "(\w+)"`).FindAllSubmatch(source, -1) {
		values = append(values, string(match[1]))
	}
	if len(values) == 0 {
		t.Fatalf("%s has no constants that start with %s", file, prefix)
	}
	return slices.Sorted(slices.Values(values))
}

func enumOf(schema *openapi3.Schema) (values []string) {
	for _, value := range schema.Enum {
		values = append(values, value.(string))
	}
	return slices.Sorted(slices.Values(values))
}

func TestOpenAPIEnumsAreTheGoConstants(t *testing.T) {
	schemas := loadOpenAPI(t).Components.Schemas
	for _, each := range []struct{ schema, property, file, prefix string }{
		{"RecordError", "code", "verdict/verdict.go", "Code"},
		{"Result", "status", "verdict/verdict.go", "Status"},
		{"Node", "state", "api/cluster.go", "Node"},
		{"Transfer", "role", "api/cluster.go", "Role"},
		{"Finding", "severity", "api/cluster.go", "Severity"},
	} {
		documented := enumOf(schemas[each.schema].Value.Properties[each.property].Value)
		if diff := cmp.Diff(apiConstants(t, each.file, each.prefix), documented); diff != "" {
			t.Errorf("%s.%s, -Go +documented:\n%s", each.schema, each.property, diff)
		}
	}
}
