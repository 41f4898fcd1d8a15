package codecs

import (
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/kudugateway/kudu-gateway/codecs/internal/badbody"
)

const maxZstdWindow = 128 << 20 // what the zstd program itself accepts by default

var typeOfExtension = map[string]string{
	".avro": avroType, ".avsc": avroType, ".json": jsonType, ".jsonl": jsonType, ".ndjson": jsonType,
	".csv": csvType, ".tsv": tsvType, ".tab": tsvType,
}

// File is a file of any size, plain or compressed with gzip or zstd.
type File struct {
	Content     io.Reader
	Name        string // its extension gives the format; without a known one, the first bytes do
	ContentType string // overrides Name, and may have a charset
}

// open undoes any compression, and finds the format.
func (f File) open() (*window, media, error) {
	in := &window{rest: f.Content}
	switch in.fill(len(zstdMagic)); {
	case hasPrefix(in.data, gzipMagic):
		reader, err := gzip.NewReader(in)
		in = &window{rest: &inflater{file: in, name: "gzip", reader: reader, err: err}}
	case hasPrefix(in.data, zstdMagic):
		// With no concurrency the decoder starts no goroutine, and needs no closing.
		reader, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		in = &window{rest: &inflater{file: in, name: "zstd", reader: reader, err: err}}
	}
	m, err := identify(cmp.Or(f.ContentType, typeOfName(f.Name)), in)
	if m.format == nil {
		m.format = csvFormat{}
	}
	return in, m, err
}

func typeOfName(name string) string {
	name = strings.ToLower(name)
	for _, compressed := range []string{".gz", ".gzip", ".zst", ".zstd"} {
		name = strings.TrimSuffix(name, compressed)
	}
	return typeOfExtension[filepath.Ext(name)]
}

// inflater tells a broken archive from a file that cannot be read. To the decompressor they look alike.
type inflater struct {
	file   *window
	name   string
	reader io.Reader
	err    error
}

func (f *inflater) Read(into []byte) (read int, err error) {
	if f.err == nil {
		read, f.err = f.reader.Read(into)
	}
	switch {
	case f.err == nil || errors.Is(f.err, io.EOF):
		return read, f.err
	case f.file.err != nil:
		return read, f.file.err
	case errors.Is(f.err, io.ErrUnexpectedEOF):
		return read, badbody.Malformed("the %s file is cut off", f.name)
	}
	return read, badbody.Malformed("the %s file is corrupt: %v", f.name, f.err)
}
