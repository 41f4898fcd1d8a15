package split_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kudugateway/kudu-gateway/internal/local/samples"
	"github.com/kudugateway/kudu-gateway/internal/split"
)

// largeSamples are longer than any buffer, and have records of many sizes.
func largeSamples() []samples.Sample {
	lines, array, csv := []byte{}, []byte("["), []byte("Title\r\nid;full_name\r\n")
	for id := range 12_000 {
		text := strings.Repeat("é", id%300)
		lines = fmt.Appendf(lines, "{\"id\": %d, \"full_name\": \"%s\\u00e9\"}\n", id, text)
		array = fmt.Appendf(array, "\n {\"id\": %d,\n \"full_name\": \"%s\"}, %d, true,", id, text, id)
		csv = fmt.Appendf(csv, "%d;\"%s\r\n\"\"\"\r\n%s", id, text, strings.Repeat(";\r\n", id%3))
	}
	return []samples.Sample{
		{File: "large.jsonl", Content: lines}, {File: "large.json", Content: append(array, "null]"...)}, {File: "large.csv", Content: csv},
	}
}

// A source's cursor counts chunks, and a load's state file holds their digests. So if this test fails, a file
// that is half loaded during an upgrade would lose or repeat records. Never change the golden file: add a version.
func TestVersion1CutsAsItAlwaysHas(t *testing.T) {
	files := map[string]samples.Sample{}
	for _, sample := range append(samples.All(t), largeSamples()...) {
		files[sample.File] = sample
	}
	for want := range strings.Lines(string(must(os.ReadFile("../../codecs/testdata/chunks-v1.txt")))) {
		var name string
		var records, size int
		must(fmt.Sscan(want, &name, &records, &size))
		got, err := describeChunks(new(files[name]), records, size)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v (-golden +got):\n%s", name, err, diff)
		}
	}
}

// describeChunks gives a line of the golden file: the file, the limits of a chunk, the number of chunks, and a
// digest of their bytes and positions.
func describeChunks(sample *samples.Sample, records, size int) (string, error) {
	d := definition(strings.TrimSuffix(", "+sample.Members(), ", "))
	chunks, err := chunksOf(bytes.NewReader(sample.Content), split.Options{Name: sample.File, Definition: d, ChunkRecords: records, ChunkBytes: size})
	digest := sha256.New()
	for _, chunk := range chunks {
		fmt.Fprintf(digest, "%d %d %d %q\n", chunk.Number, chunk.FirstRecord, chunk.Records, chunk.Data)
	}
	return fmt.Sprintf("%s %d %d %d %x\n", sample.File, records, size, len(chunks), digest.Sum(nil)[:12]), err
}
