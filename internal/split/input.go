package split

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"mime"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	readBuffer    = 64 << 10
	maxZstdWindow = 128 << 20 // what the zstd program itself accepts by default
	byteOrderMark = "\ufeff"
)

var (
	typeOfExtension = map[string]string{
		".avro": avroType, ".avsc": jsonType, ".json": jsonType, ".jsonl": jsonType, ".ndjson": jsonType,
		".csv": csvType, ".tsv": tsvType, ".tab": tsvType,
	}
	otherFormats = map[string]string{
		"PAR1": "Parquet", "PK\x03\x04": "a ZIP archive or a spreadsheet", "\xd0\xcf\x11\xe0": "a spreadsheet",
		"\xfd7zXZ": "compressed with xz", "BZh91AY": "compressed with bzip2",
	}
)

// stickyReader repeats its first error, which a bufio.Reader reports only once.
type stickyReader struct {
	source io.Reader
	err    error
}

func (r *stickyReader) Read(into []byte) (n int, err error) {
	if r.err == nil {
		n, r.err = r.source.Read(into)
	}
	return n, r.err
}

func (r *stickyReader) failure() error {
	if errors.Is(r.err, io.EOF) {
		return nil
	}
	return r.err
}

// input is a file's content, with any compression undone.
type input struct {
	*bufio.Reader
	file, inflated stickyReader
	compression    string
}

func openInput(file io.Reader) (*input, error) {
	in := &input{file: stickyReader{source: file}}
	in.Reader = bufio.NewReaderSize(&in.file, readBuffer)
	switch {
	case hasPrefix(in.Reader, "\x1f\x8b"):
		in.compression = "gzip"
		in.inflated.source, in.inflated.err = gzip.NewReader(in.Reader)
	case hasPrefix(in.Reader, "\x28\xb5\x2f\xfd"):
		// With no concurrency the decoder starts no goroutine, and needs no closing.
		in.compression = "zstd"
		in.inflated.source, in.inflated.err = zstd.NewReader(in.Reader, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	default:
		return in, nil
	}
	in.Reader = bufio.NewReaderSize(&in.inflated, readBuffer)
	return in, in.explain(in.inflated.err)
}

// explain blames the lowest layer that failed, since the layers above see only that their input ended.
func (in *input) explain(err error) error {
	switch inflating := in.inflated.failure(); {
	case in.file.failure() != nil:
		return in.file.failure()
	case errors.Is(inflating, io.ErrUnexpectedEOF):
		return malformed("the %s file is cut off", in.compression)
	case inflating != nil:
		return malformed("the %s file is corrupt: %v", in.compression, inflating)
	}
	return err
}

func hasPrefix(in *bufio.Reader, prefix string) bool {
	ahead, _ := in.Peek(len(prefix)) // the next read repeats any error
	return string(ahead) == prefix
}

func typeOfName(name string) string {
	name = strings.ToLower(name)
	for _, compressed := range []string{".gz", ".gzip", ".zst", ".zstd"} {
		name = strings.TrimSuffix(name, compressed)
	}
	return typeOfExtension[filepath.Ext(name)]
}

func parseContentType(options Options) (media, charset string, err error) {
	if options.ContentType == "" {
		return typeOfName(options.Name), "", nil
	}
	media, parameters, err := mime.ParseMediaType(options.ContentType)
	switch {
	case err == nil && strings.Contains(media, "avro"):
		media = avroType
	case err == nil && strings.Contains(media, "json"):
		media = jsonType
	case err != nil || media != csvType && media != tsvType:
		return "", "", malformed("the content type %q is not one of %s, %s, %s and %s", options.ContentType, avroType, jsonType, csvType, tsvType)
	}
	return media, parameters["charset"], nil
}

func chooseFormat(in *bufio.Reader, options Options) (format, error) {
	media, charset, err := parseContentType(options)
	if err != nil {
		return format{}, err
	}
	for magic, what := range otherFormats {
		if hasPrefix(in, magic) {
			return format{}, malformed("the file is %s; give Avro, JSON or CSV, plain or compressed with gzip or zstd", what)
		}
	}
	if media == avroType || hasPrefix(in, containerMagic) || hasPrefix(in, singleObjectMagic) {
		return avroFormat(in)
	}
	if media == "" && startsAsJSON(in) {
		media = jsonType
	}
	if media != jsonType {
		charset = cmp.Or(charset, options.Definition.CSV.Encoding)
	}
	text, transcoded, err := toUTF8(in, cmp.Or(charset, "utf-8"))
	if err != nil {
		return format{}, err
	}
	var chosen format
	if media == jsonType {
		chosen = jsonFormat(text, options)
	} else if chosen, err = csvFormat(text, cmp.Or(media, csvType), options); err != nil {
		return format{}, err
	}
	if transcoded {
		chosen.next = refuseReplaced(chosen.next)
	}
	return chosen, nil
}

func startsAsJSON(in *bufio.Reader) bool {
	ahead, _ := in.Peek(readBuffer)
	ahead = bytes.TrimLeftFunc(ahead, func(r rune) bool { return strings.ContainsRune(byteOrderMark+"\ufffd\x00 \t\r\n", r) })
	return len(ahead) > 0 && (ahead[0] == '{' || ahead[0] == '[')
}

// toUTF8 goes by the byte order mark, or else the charset. It leaves UTF-8 as it is, bad bytes included.
func toUTF8(in *bufio.Reader, charset string) (text *bufio.Reader, transcoded bool, err error) {
	named, err := htmlindex.Get(charset)
	switch {
	case err != nil:
		return nil, false, malformed("%q is not a charset such as utf-8, windows-1252 or euc-kr", charset)
	case hasPrefix(in, byteOrderMark):
		_, err = in.Discard(len(byteOrderMark))
		return in, false, err
	case named == unicode.UTF8 && !hasPrefix(in, "\xff\xfe") && !hasPrefix(in, "\xfe\xff"):
		return in, false, nil
	}
	return bufio.NewReaderSize(transform.NewReader(in, unicode.BOMOverride(named.NewDecoder())), readBuffer), true, nil
}

// refuseReplaced catches the U+FFFD that a charset's decoder puts for what it cannot read.
func refuseReplaced(next func() (piece, error)) func() (piece, error) {
	return func() (piece, error) {
		p, err := next()
		if at := bytes.Index(p.data, []byte(string(utf8.RuneError))); at >= 0 {
			return piece{}, malformed("line %d is not valid in the file's charset; name the charset that it really has",
				max(p.line, 1)+bytes.Count(p.data[:at], newline))
		}
		return p, err
	}
}
