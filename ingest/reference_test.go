package ingest

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/kudugateway/kudu-gateway/internal/settings"
)

// checkReference holds a table of docs/reference.md to what the code has: a row for each
// key and no other, and in each row the key's words.
func checkReference(t *testing.T, heading string, want map[string][]string) {
	t.Helper()
	page, err := os.ReadFile("../docs/reference.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	rows := map[string]string{}
	for line := range strings.Lines(section) {
		if rest, isRow := strings.CutPrefix(line, "| `"); isRow {
			key, cells, _ := strings.Cut(rest, "`")
			rows[key] = cells
		}
	}
	for _, key := range slices.Sorted(maps.Keys(want)) {
		cells, listed := rows[key]
		delete(rows, key)
		if !listed {
			t.Errorf("%s lacks a row for %s", heading, key)
			continue
		}
		for _, word := range want[key] {
			if !strings.Contains(cells, word) {
				t.Errorf("in %s, the row for %s lacks %s", heading, key, word)
			}
		}
	}
	for key := range rows {
		t.Errorf("%s has a row for %s, which does not exist", heading, key)
	}
}

func TestReferenceListsTheRoutes(t *testing.T) {
	want := map[string][]string{}
	for route, role := range servedRoles() {
		want[route] = []string{"| " + role + " |"}
	}
	checkReference(t, "Routes", want)
}

func TestReferenceListsTheStreamSettings(t *testing.T) {
	want := map[string][]string{}
	for name, schema := range streamSettings(t) {
		want[name] = nil
		if schema.Default != nil {
			want[name] = []string{"| `" + defaultText(schema) + "` |"}
		}
		for _, word := range enumOf(schema) {
			want[name] = append(want[name], "`"+word+"`")
		}
	}
	checkReference(t, "Stream settings", want)
}

func TestReferenceListsTheWriteOptionsAndStatuses(t *testing.T) {
	write := loadOpenAPI(t).Paths.Value("/v1/streams/{stream}/records").Post
	options := map[string][]string{"Content-Type": slices.Collect(maps.Keys(write.RequestBody.Value.Content))}
	for _, parameter := range write.Parameters {
		options[strings.Replace(parameter.Value.Name, attributeQuery, attributeQuery+"NAME", 1)] = []string{"| " + parameter.Value.In + " |"}
	}
	checkReference(t, "Write options", options)

	statuses := map[string][]string{"405": nil, "431": nil} // of no operation
	for _, item := range loadOpenAPI(t).Paths.Map() {
		for _, operation := range item.Operations() {
			for status := range operation.Responses.Map() {
				statuses[status] = nil
			}
		}
	}
	checkReference(t, "Statuses", statuses)
}

func TestReferenceListsTheRecordCodes(t *testing.T) {
	want := map[string][]string{}
	for _, code := range apiConstants(t, "verdict/verdict.go", "Code") {
		want[code] = nil
	}
	checkReference(t, "Record codes", want)
}

func TestReferenceListsTheServeSettings(t *testing.T) {
	flags, want := pflag.NewFlagSet("serve", pflag.ContinueOnError), map[string][]string{}
	settings.Define(flags)
	flags.VisitAll(func(flag *pflag.Flag) {
		want["--"+flag.Name] = nil
		if flag.DefValue != "" && flag.DefValue != "[]" {
			want["--"+flag.Name] = []string{"| `" + flag.DefValue + "` |"}
		}
	})
	checkReference(t, "Node settings", want)
}

// A scrape would show only the metrics that have a series, so this reads the source.
func TestReferenceListsTheMetrics(t *testing.T) {
	files, err := filepath.Glob("../internal/metrics/*.go")
	if err != nil {
		t.Fatal(err)
	}
	want := map[string][]string{}
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(`(counter|histogram|gauge)\("(gateway_\w+)"`).FindAllSubmatch(source, -1) {
			want[string(match[2])] = []string{"| " + string(match[1]) + " |"}
		}
	}
	checkReference(t, "Metrics", want)
}
