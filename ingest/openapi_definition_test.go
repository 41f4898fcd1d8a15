package ingest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/kudugateway/kudu-gateway/internal/stream"
)

// sparsest has every section, and only what each requires.
const sparsest = `{"table": "t${a}", "sequence": {"column": "c"}, "enforce_order": {"order": "o"}, "source": {"directory": "d"}, "ranges": {"every": "1d"}}`

// streamSettings maps each setting, such as flush.mode, to its schema.
func streamSettings(t *testing.T) map[string]*openapi3.Schema {
	settings := map[string]*openapi3.Schema{}
	for name, property := range loadOpenAPI(t).Components.Schemas["Definition"].Value.Properties {
		if name == "name" || name == "status" {
			continue
		}
		if len(property.Value.Properties) == 0 {
			settings[name] = property.Value
		}
		for inner, setting := range property.Value.Properties {
			settings[name+"."+inner] = setting.Value
		}
	}
	return settings
}

// flatten maps each setting of a definition to its value.
func flatten(t *testing.T, definition []byte) map[string]string {
	t.Helper()
	var sections map[string]json.RawMessage
	if err := json.Unmarshal(definition, &sections); err != nil {
		t.Fatal(err)
	}
	values := map[string]string{}
	for name, value := range sections {
		if value[0] != '{' {
			values[name] = strings.Trim(string(value), `"`)
			continue
		}
		for inner, text := range flatten(t, value) {
			values[name+"."+inner] = text
		}
	}
	return values
}

func TestOpenAPIGivesEachSettingsDefault(t *testing.T) {
	definition, err := stream.Parse([]byte(sparsest))
	if err != nil {
		t.Fatal(err)
	}
	spelled, err := json.Marshal(definition)
	if err != nil {
		t.Fatal(err)
	}
	given, filled := flatten(t, []byte(sparsest)), flatten(t, spelled)
	for name, schema := range streamSettings(t) {
		want := filled[name]
		if want == "" && schema.Type.Is("boolean") {
			want = "false"
		}
		if got := defaultText(schema); got != want && given[name] == "" {
			t.Errorf("%s defaults to %q, and the document says %q", name, want, got)
		}
	}
}

func defaultText(schema *openapi3.Schema) string {
	if schema.Default == nil {
		return ""
	}
	return fmt.Sprint(schema.Default)
}

// A refusal lists the words that the setting takes.
func TestOpenAPIGivesEachSettingsWords(t *testing.T) {
	for name, schema := range streamSettings(t) {
		if !schema.Type.Is("string") {
			continue
		}
		member := fmt.Sprintf(`%q: "?"`, name)
		if section, inner, nested := strings.Cut(name, "."); nested {
			needed := map[string]string{"enforce_order": `"order": "o", `, "source": `"directory": "d", `}[section]
			member = fmt.Sprintf(`%q: {%s%q: "?"}`, section, needed, inner)
		}
		_, err := stream.Parse([]byte(`{"table": "t", ` + member + `}`))
		var words []string
		if _, list, found := strings.Cut(fmt.Sprint(err), "it must be one of "); found {
			words = slices.Sorted(strings.SplitSeq(list, ", "))
		}
		if !slices.Equal(words, enumOf(schema)) {
			t.Errorf("%s takes %q, and the document says %q", name, words, enumOf(schema))
		}
	}
}
