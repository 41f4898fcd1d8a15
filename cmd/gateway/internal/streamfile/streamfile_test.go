package streamfile

import (
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/kudugateway/kudu-gateway/internal/stream"
)

func describe(text string) string {
	documents, err := Read(strings.NewReader(text))
	if err != nil {
		return "error: " + err.Error()
	}
	var parts []string
	for _, document := range documents {
		parts = append(parts, document.Name+"="+string(document.Definition))
	}
	return strings.Join(parts, " ")
}

func TestFilesAreReadAsPeopleSaveThem(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("table: 주문\r\n")
	const two = `a={"table":"t"} b={"table":"u"}`
	for _, c := range [][2]string{
		{"\ufeff# orders\r\ntable: t\r\n", `={"table":"t"}`},
		{utf16, `={"table":"주문"}`},
		{"{table: t}", `={"table":"t"}`},
		{"\ufeff{\n\t\"table\": \"a\\/\\ud83d\\ude00\", \"name\": \"n\", \"status\": {}}", `n={"table":"a\/\ud83d\ude00"}`},
		{"---\nname: a\ntable: t\n---\n---\nname: b\ntable: u\n", two},
		{"- {name: a, table: t}\n- {name: b, table: u}\n", two},
		{`{"streams": [{"name": "a", "table": "t"}, {"name": "b", "table": "u"}]}`, two},
		{`{"name": "a", "table": "t"} {"name": "b", "table": "u"}`, two},
		{"- &base {name: a, table: t}\n- {<<: *base, name: b, table: u}\n", two},
		{"name: 007\ntable: 2026-01-31\ncsv: {null: NULL}", `007={"csv":{"null":"NULL"},"table":"2026-01-31"}`},
		{"table: t\nsequence: {column: no, start: 9007199254740993}", `={"sequence":{"column":"no","start":9007199254740993},"table":"t"}`},
	} {
		if got := describe(c[0]); got != c[1] {
			t.Errorf("%q:\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing\n":                                "defines no stream",
		"table: t\nflush: {mod: x}":                  `unknown key "mod"`,
		"table: t\ntable: u":                         "already defined",
		"{\"table\": \"t\",\n\"table\": \"u\"}":      "line 2 is not valid JSON",
		`{"table": "t"`:                              "line 1 is not valid JSON",
		"table: t\n---\noperation: upsert":           "stream 2 of 2: table is missing",
		"table: t\nsequence: {group: ${device}}":     "line 2 needs its template in quotes",
		"table: t\nflush:\n\tmode: x":                "line 3 is indented with a tab",
		"table:\u00a0t\noperation: upsert":           "line 1 has a no-break space",
		"```yaml\ntable: t\n```":                     "line 1 is a Markdown fence",
		"// orders\n{\n\"table\": \"t\"}":            "line 1 is a // comment",
		"just words":                                 "a set of keys",
		"table: t\n#" + strings.Repeat("x", 4<<20+1): "at most 4MiB",
	} {
		if got := describe(text); !strings.HasPrefix(got, "error: ") || !strings.Contains(got, want) {
			t.Errorf("%.50q: got %s, want an error with %q", text, got, want)
		}
	}
}

func TestAFormattedStreamReadsBackTheSame(t *testing.T) {
	want, err := stream.Parse([]byte(`{"table": "007", "columns": {"no": "yes", "1": "2024-01-31"},
		"csv": {"null": "null", "delimiter": "\t", "columns": ["a: b", "~", "서울"]},
		"sequence": {"column": "n", "group": "${g}", "start": 4611686018427387903}}`))
	if err != nil {
		t.Fatal(err)
	}
	text, err := Format("true", want)
	if err != nil {
		t.Fatal(err)
	}
	documents, err := Read(strings.NewReader(text))
	if err != nil || len(documents) != 1 || documents[0].Name != "true" {
		t.Fatalf("%s\nreads as %+v, %v", text, documents, err)
	}
	if got, err := stream.Parse(documents[0].Definition); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%s\nreads as %+v, %v", text, got, err)
	}
}
