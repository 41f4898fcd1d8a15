package ingest

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	gocmp "github.com/google/go-cmp/cmp"

	"github.com/kudugateway/kudu-gateway/internal/metrics"
)

func loadOpenAPI(t *testing.T) *openapi3.T {
	t.Helper()
	document, err := openapi3.NewLoader().LoadFromData(openAPI)
	if err != nil {
		t.Fatal(err)
	}
	return document
}

// servedRoles maps each route, spelled as in the documents, to the role that it needs.
func servedRoles() map[string]string {
	parameter := regexp.MustCompile(`:(\w+)`)
	roles := map[string]string{}
	for _, each := range (&Server{config: Config{Metrics: metrics.New()}}).routes() {
		path := strings.Replace(parameter.ReplaceAllString(each.path, "{$1}"), "*", "{profile}", 1)
		roles[each.method+" "+path] = cmp.Or(each.needs.role, "none")
	}
	return roles
}

func TestOpenAPIIsValid(t *testing.T) {
	if err := loadOpenAPI(t).Validate(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func TestOpenAPIHasExactlyTheRoutesAndTheirRoles(t *testing.T) {
	documented := map[string]string{}
	for path, item := range loadOpenAPI(t).Paths.Map() {
		for method, operation := range item.Operations() {
			role, _ := operation.Extensions["x-role"].(string)
			documented[method+" "+path] = role
			if open := operation.Security != nil && len(*operation.Security) == 0; open != (role == "none") {
				t.Errorf("%s %s: its security does not fit its role, %q", method, path, role)
			}
		}
	}
	if diff := gocmp.Diff(servedRoles(), documented); diff != "" {
		t.Errorf("-served +documented:\n%s", diff)
	}
}

// members gathers an object's properties, and those it requires, through allOf.
func members(schema *openapi3.Schema) (properties openapi3.Schemas, required []string) {
	properties, required = openapi3.Schemas{}, slices.Clone(schema.Required)
	maps.Copy(properties, schema.Properties)
	for _, part := range schema.AllOf {
		more, moreRequired := members(part.Value)
		maps.Copy(properties, more)
		required = append(required, moreRequired...)
	}
	return properties, required
}
