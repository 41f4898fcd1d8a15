package codecs

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/samples"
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
// that is half loaded during an upgrade would lose or repeat records. Never change a golden file: add a version.
func TestEachVersionCutsAsItAlwaysHas(t *testing.T) {
	files := map[string]samples.Sample{}
	for _, sample := range append(samples.All(t), largeSamples()...) {
		files[sample.File] = sample
	}
	for version := 1; version <= CutterVersion; version++ {
		for want := range strings.Lines(string(must(os.ReadFile(fmt.Sprintf("testdata/chunks-v%d.txt", version))))) {
			var name string
			options := CutOptions{Version: version}
			must(fmt.Sscan(want, &name, &options.ChunkRecords, &options.ChunkBytes))
			if got, err := describeChunks(t, new(files[name]), options); err != nil || got != want {
				t.Errorf("version %d gives %q, %v; want %q", version, got, err, want)
			}
		}
	}
}

// describeChunks gives a line of the golden file: the file, the limits of a chunk, the number of chunks, and a
// digest of their bytes and positions.
func describeChunks(t *testing.T, sample *samples.Sample, options CutOptions) (string, error) {
	options.Definition = definition(t, sample.Members())
	chunks, err := cutAll(File{Content: bytes.NewReader(sample.Content), Name: sample.File}, options)
	digest := sha256.New()
	for _, chunk := range chunks {
		fmt.Fprintf(digest, "%d %d %d %q\n", chunk.Number, chunk.FirstRecord, chunk.Records, chunk.Data)
	}
	return fmt.Sprintf("%s %d %d %d %x\n", sample.File, options.ChunkRecords, options.ChunkBytes, len(chunks), digest.Sum(nil)[:12]), err
}
