package split_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"
	"github.com/linkedin/goavro/v2"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/unicode"

	"github.com/kudugateway/kudu-gateway/codecs"
	"github.com/kudugateway/kudu-gateway/internal/split"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/kudu"
)

var columns = []string{"id", "full_name", "amount"}

type record struct {
	Line    int
	Content string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func definition(settings string) *stream.Definition {
	return must(stream.Parse([]byte(`{"table": "t"` + settings + `}`)))
}

// decode reads a body as the gateway does.
func decode(t testing.TB, d *stream.Definition, data []byte, contentType string) ([]record, error) {
	schema := must(kudu.NewSchema([]kudu.Column{{Name: "id", Type: kudu.Int64, Key: true}, {Name: "full_name", Type: kudu.String, Nullable: true}}))
	var records []record
	err := must(codecs.NewDecoder(d, schema, nil)).Decode(t.Context(), codecs.Body{Data: data, ContentType: contentType}, func(r *codecs.Record) error {
		content := fmt.Sprintf("%q", r.Row)
		if r.Problem != nil {
			content = r.Problem.Code
		}
		records = append(records, record{r.Line, content})
		return nil
	})
	return records, err
}

func chunksOf(file io.Reader, options split.Options) ([]*split.Chunk, error) {
	options.Columns = columns
	splitter, err := split.New(file, options)
	var chunks []*split.Chunk
	for err == nil {
		var chunk *split.Chunk
		if chunk, err = splitter.Next(); err == nil {
			chunks = append(chunks, chunk)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return chunks, err
}

func recordsOf(t testing.TB, d *stream.Definition, chunks []*split.Chunk) []record {
	t.Helper()
	var all []record
	for number, chunk := range chunks {
		records, err := decode(t, d, chunk.Data, chunk.ContentType)
		if err != nil {
			t.Fatalf("chunk %d, %.200q, does not stand alone: %v", number, chunk.Data, err)
		}
		if chunk.Number != number || chunk.FirstRecord != int64(len(all)) || chunk.Records != len(records) {
			t.Fatalf("chunk %d has %d records after %d, but says %d, %d and %d", number, len(records), len(all), chunk.Number, chunk.Records, chunk.FirstRecord)
		}
		for index, r := range records {
			all = append(all, record{chunk.Line(index), r.Content})
		}
	}
	return all
}

func encoded(charset encoding.Encoding, text string) string {
	return must(charset.NewEncoder().String(text))
}

func gzipped(data []byte) []byte {
	var file bytes.Buffer
	writer := gzip.NewWriter(&file)
	must(0, errors.Join(func() error { _, err := writer.Write(data); return err }(), writer.Close()))
	return file.Bytes()
}

func zstdCompressed(data []byte) []byte { return must(zstd.NewWriter(nil)).EncodeAll(data, nil) }

func avroFile(codec string, blocks, perBlock int) []byte {
	var file bytes.Buffer
	writer := must(goavro.NewOCFWriter(goavro.OCFConfig{W: &file, CompressionName: codec,
		Schema: `{"type": "record", "name": "r", "fields": [{"name": "id", "type": "long"}, {"name": "full_name", "type": "string"}]}`}))
	for block := range blocks {
		var records []map[string]any
		for i := range perBlock {
			records = append(records, map[string]any{"id": block*perBlock + i, "full_name": "x"})
		}
		must(0, writer.Append(records))
	}
	return file.Bytes()
}

var utf16 = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)

var examples = []struct {
	name, contentType, settings, content string
	lines                                []int
}{
	{"lines.json", "application/json", "", "{\"id\":1}\n\n{\"id\":\"x\"}\r\n{\"id\":3}", []int{1, 3, 4}},
	{"array.json", "application/json", "", "\ufeff[\n {\"id\":1},\n {\"id\":2,\n \"full_name\":\"],[\"}, 7,\n[{\"id\":4}]]\n", []int{2, 3, 4, 5}},
	{"pretty.json", "application/json", "", "{\n \"id\": 1\n}\n{\n \"id\": 2\n}\n", []int{1, 4}},
	{"joined.json", "application/json", "", "\ufeff{\"id\":1}\n\ufeff[{\"id\":2},{\"id\":3}]\n[]\n{\"id\":4,\"id\":5}", []int{1, 2, 2, 4}},
	{"utf16.json", "application/json", "", encoded(utf16, "{\"id\":1,\"full_name\":\"é\"}\r\n{\"id\":2}\r\n"), []int{1, 2}},
	{"no-extension", "application/json", "", "  {\"id\":1}\n{\"id\":2}", []int{1, 2}},
	{"plain.csv", "text/csv", "", "id,full_name\n1,a\n2,b\nx,c", []int{2, 3, 4}},
	{"quoted.csv", "text/csv", "", "id,full_name\r\n1,\"a\r\n\"\"b\"\"\"\r\n2,5\" disk\r\n3,\"\"\r\n", []int{2, 4, 5}},
	{"title.csv", "text/csv", "", "\ufeffExport of today\n\nID;Full Name;\n1;a,b;\n;;\n\n2;\"c\nd\";\n3\n", []int{4, 7, 9}},
	{"padded.csv", "text/csv", "", "id, full_name\n1, a\n2, \"b\nc\"\n3, d\n", []int{2, 3, 5}},
	{"joined.csv", "text/csv", "", "id,full_name\n1,a\n\ufeffid,full_name\n2,b\n", []int{2, 4}},
	{"mac.csv", "text/csv", "", "id,full_name\r1,a\r2,b\r", []int{2, 3}},
	{"utf16.tsv", "text/tab-separated-values", "", encoded(utf16, "id\tfull_name\r\n1\t서울, 한국\r\n2\tb\r\n"), []int{2, 3}},
	{"korean.csv", "text/csv", `, "csv": {"encoding": "euc-kr"}`, encoded(korean.EUCKR, "id,full_name\n1,서울\n2,부산\n"), []int{2, 3}},
	{"bare.csv", "text/csv", `, "csv": {"columns": ["id", "full_name"]}`, "1|a\n2|\"b\n\"\n3|c\n", []int{1, 2, 4}},
	{"mapped.csv", "text/csv", `, "columns": {"id": "No", "full_name": "Who"}`, "Title\nNo,Who\n1,a\n2,b\n", []int{3, 4}},
	{"null.avro", "application/avro", "", string(avroFile("null", 3, 2)), make([]int, 6)},
	{"snappy.bin", "application/avro", "", string(avroFile("snappy", 2, 1)), make([]int, 2)},
}

func TestChunksGiveTheRecordsAndLinesOfTheWholeFile(t *testing.T) {
	for _, sample := range examples {
		t.Run(sample.name, func(t *testing.T) {
			d, content := definition(sample.settings), []byte(sample.content)
			want := must(decode(t, d, content, sample.contentType))
			var lines []int
			for _, r := range want {
				lines = append(lines, r.Line)
			}
			if !slices.Equal(lines, sample.lines) {
				t.Fatalf("the whole file has records on lines %v, want %v", lines, sample.lines)
			}
			for suffix, file := range map[string][]byte{"": content, ".gz": gzipped(content), ".zst": zstdCompressed(content)} {
				for _, size := range []int{1, 2, 100} {
					options := split.Options{Name: sample.name + suffix, Definition: d, ChunkRecords: size}
					chunks := must(chunksOf(bytes.NewReader(file), options))
					if diff := cmp.Diff(want, recordsOf(t, d, chunks)); diff != "" {
						t.Errorf("%s in chunks of %d (-whole +chunks):\n%s", options.Name, size, diff)
					}
					again := must(chunksOf(iotest.OneByteReader(bytes.NewReader(file)), options))
					if !slices.EqualFunc(chunks, again, func(a, b *split.Chunk) bool { return bytes.Equal(a.Data, b.Data) }) {
						t.Errorf("%s: the chunks depend on how the file is read", options.Name)
					}
				}
			}
		})
	}
}

func TestRowsThatStraddleTheReadWindowStayWhole(t *testing.T) {
	var file strings.Builder
	file.WriteString("id,full_name\r\n")
	for id := 0; file.Len() < 3<<20; id++ {
		fmt.Fprintf(&file, "%d,\"%s\"\r\n%s", id, strings.Repeat("a\"\"\r\n", id%500), strings.Repeat(",\r\n", id%3))
	}
	fmt.Fprintf(&file, "-1,\"%s\"\r\n-2,end", strings.Repeat("long\r\n", 300_000))
	d := definition("")
	chunks := must(chunksOf(strings.NewReader(file.String()), split.Options{ChunkBytes: 100_000}))
	if want := must(decode(t, d, []byte(file.String()), "text/csv")); !slices.Equal(want, recordsOf(t, d, chunks)) {
		t.Error("the chunks' records differ from the whole file's")
	}
	for _, chunk := range chunks[:len(chunks)-2] {
		if len(chunk.Data) < 100_000 || len(chunk.Data) > 103_000 {
			t.Fatalf("chunk %d has %d bytes", chunk.Number, len(chunk.Data))
		}
	}
}

func TestFilesThatMustStayOneRequestGoWhole(t *testing.T) {
	const nested = `{"metrics": [{"id": 1}, {"id": 2}]}`
	chunks := must(chunksOf(strings.NewReader(nested), split.Options{Definition: definition(`, "records_path": "metrics"`), ChunkBytes: 1}))
	if len(chunks) != 1 || string(chunks[0].Data) != nested {
		t.Errorf("under records_path: %d chunks", len(chunks))
	}
	chunks = must(chunksOf(strings.NewReader("id\n1\n2\n3\n"), split.Options{Whole: true, ChunkRecords: 1}))
	if len(chunks) != 1 || chunks[0].Records != 3 || chunks[0].Line(2) != 4 {
		t.Errorf("with Whole: %+v", chunks)
	}
}

func TestBrokenFilesAreRefusedWithTheCause(t *testing.T) {
	avro, lines := avroFile("null", 2, 2), gzipped([]byte("id\n1\n2\n3\n"))
	for _, c := range []struct{ name, content, want string }{
		{"a.json", "{\"id\":1}\n{\"id\":", "cut off in line 2"},
		{"a.json", "[{\"id\":1},\n{\"id\":2}\n", "cut off"},
		{"a.json", "{\"id\":1}\n{\"id\":2,}\n", "line 2 is not valid JSON"},
		{"a.json", "{\"id\":1}\n\n17\n", "line 3: expected a JSON object"},
		{"a.csv", "id,full_name\n1,a\n2,\"b\n3,c\n", "line 3 has a quote"},
		{"a.csv", "id,full_name\n1,caf\xe9\n", "line 2 is not UTF-8"},
		{"a.csv", "1,a\n2,b\n", "no header row"},
		{"a.csv", encoded(utf16, "id\n1\n")[2:], "not UTF-8"},
		{"a.csv", encoded(utf16, "id\n1\n") + "2", "line 3 is not valid in the file's charset"},
		{"a.avro", string(avro[:len(avro)-1]), "cut off in block 2"},
		{"a.avro", string(avro[:30]), "cut off in the header"},
		{"a.avro", string(avro) + string(avro), "another Avro file starts after block 2"},
		{"a.avro", "", "cut off in the header"},
		{"a.avro", string(avro[:len(avro)-1]) + string([]byte{^avro[len(avro)-1]}), "corrupt in block 2"},
		{"a.avro", "Obj\x01\x02\xfe\xff\xff\xff\x7f", "larger than 64MiB"},
		{"a.csv.gz", string(lines[:len(lines)-4]), "gzip file is cut off"},
		{"a.csv.gz", string(lines[:5]), "gzip file is cut off"},
		{"a.json.zst", string(zstdCompressed([]byte("{\"id\":1}\n"))[:12]), "zstd file is cut off"},
		{"a.parquet", "PAR1....", "is Parquet"},
	} {
		chunks, err := chunksOf(strings.NewReader(c.content), split.Options{Name: c.name})
		if !errors.Is(err, split.ErrMalformed) || !strings.Contains(err.Error(), c.want) || len(chunks) > 0 {
			t.Errorf("%s %.40q: got %d chunks and %v, want none and %q", c.name, c.content, len(chunks), err, c.want)
		}
	}
}

func TestAReadErrorIsNotBlamedOnTheFile(t *testing.T) {
	failure := errors.New("the disk is gone")
	for _, sample := range examples {
		for _, content := range [][]byte{[]byte(sample.content), gzipped([]byte(sample.content))} {
			file := io.MultiReader(bytes.NewReader(content[:len(content)-2]), iotest.ErrReader(failure))
			_, err := chunksOf(file, split.Options{Name: sample.name, Definition: definition(sample.settings)})
			if !errors.Is(err, failure) || errors.Is(err, split.ErrMalformed) {
				t.Errorf("%s: got %v", sample.name, err)
			}
		}
	}
}

// endless repeats a text for ever, and counts what is read.
type endless struct {
	text string
	read int
}

func (e *endless) Read(into []byte) (int, error) {
	n := copy(into, e.text[e.read%len(e.text):])
	e.read += n
	return n, nil
}

func TestAChunkNeedsOnlyItsOwnPartOfTheFile(t *testing.T) {
	for start, row := range map[string]string{"[": `{"id": 1},`, "id,full_name\n": "1,a\n"} {
		rest := &endless{text: strings.Repeat(row, 100)}
		splitter := must(split.New(io.MultiReader(strings.NewReader(start), rest), split.Options{Columns: columns}))
		if chunk := must(splitter.Next()); chunk.Records != split.DefaultChunkRecords || rest.read > 2<<20 {
			t.Errorf("after %q: %d records from %d bytes", start, chunk.Records, rest.read)
		}
	}
}

func TestARecordWithoutEndIsRefusedAtTheLimit(t *testing.T) {
	for _, start := range []string{`{"id": "`, "id,full_name\n1,\""} {
		rest := &endless{text: strings.Repeat("a", 1<<16)}
		_, err := chunksOf(io.MultiReader(strings.NewReader(start), rest), split.Options{})
		if !errors.Is(err, split.ErrMalformed) || rest.read > 2*split.MaxPieceBytes {
			t.Errorf("after %q: %v, having read %d bytes", start, err, rest.read)
		}
	}
}

// FuzzChunksAgreeWithTheDecoder holds the splitter against the gateway's own reading of a file.
func FuzzChunksAgreeWithTheDecoder(f *testing.F) {
	contentTypes := []string{"application/json", "text/csv", "text/tab-separated-values", "application/avro"}
	for _, sample := range examples {
		f.Add([]byte(sample.content), uint8(slices.Index(contentTypes, sample.contentType)))
	}
	d := definition("")
	f.Fuzz(func(t *testing.T, content []byte, kind uint8) {
		contentType := contentTypes[int(kind)%len(contentTypes)]
		chunks, err := chunksOf(bytes.NewReader(content), split.Options{ContentType: contentType, ChunkRecords: 2})
		if err != nil && !errors.Is(err, split.ErrMalformed) {
			t.Fatalf("the error does not blame the file: %v", err)
		}
		want, refusal := decode(t, d, content, contentType)
		if err != nil || refusal != nil || len(chunks) == 1 && chunks[0].Records == 0 {
			return
		}
		sameLine := func(a, b record) bool { return a.Line == b.Line }
		if got := recordsOf(t, d, chunks); !slices.EqualFunc(want, got, sameLine) {
			t.Fatalf("the whole file gives %v, and its chunks %v", want, got)
		}
	})
}
