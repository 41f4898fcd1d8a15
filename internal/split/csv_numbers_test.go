package split_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/split"
)

func TestAPointThatMaySeparateThousandsIsRefused(t *testing.T) {
	options := split.Options{
		Name: "f.csv", Columns: []string{"id", "amount", "note"}, NumericColumns: []string{"id", "amount"},
		Definition: definition(`, "columns": {"amount": "Sum due"}`), ChunkRecords: 1,
	}
	for rows, want := range map[string]string{
		"1;2;x\n2;3;x\n3;0,75;x\n":    `line 4 has the number "0,75"`,
		"1;\"1.234,50\";x\n":          `line 2 has the number "1.234,50"`,
		"1;2;2,25\n2;12.000;x\n":      `line 2 has "2,25", so the point of "12.000" in line 3`,
		"1;12.000;x\n2;2;2,25\n":      `line 3 has "2,25", so the point of "12.000" in line 2`,
		"1;12.000;\"2,25\"\n":         "",
		"1;12.000;a, b\n":             "",
		"1;0.125;2,25\n2;12.5;2,25\n": "",
		"1;2;12.000\n2;3;2,25\n":      "",
	} {
		_, err := chunksOf(strings.NewReader("id;sum due;note\n"+rows), options)
		if want == "" && err != nil || want != "" && (!errors.Is(err, split.ErrMalformed) || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: got %v, want %q", rows, err, want)
		}
	}
}
