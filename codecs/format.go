package codecs

import (
	"bytes"
	"context"
	"io"
	"mime"
	"regexp"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/kudugateway/kudu-gateway/codecs/internal/avro"
	"github.com/kudugateway/kudu-gateway/codecs/internal/badbody"
)

// format is one kind of file. Its methods share one parser, so a file gives the same records whether it is sent
// whole or cut into chunks. A new format is one more of these, with its names in mediaTypes and typeOfExtension.
type format interface {
	// decode emits the records of a body, which r.input holds whole.
	decode(ctx context.Context, r *run, m media) error
	// source returns the record that r has in hand as JSON, for its dead letter.
	source(r *run) []byte
	// cut starts on a file, and says how to make bodies of it that each stand alone.
	cut(in *window, m media, options *CutOptions) (*pieces, error)
	// survey adds a file's fields to a survey.
	survey(in *window, m media, s *Survey) error
}

// media is what a Content-Type says. Without a format, the first bytes decide.
type media struct {
	format  format
	charset encoding.Encoding

	// For CSV. A chunk is too short to show what the start of its file did, so the cutter says it in parameters.
	delimiters string // to try, in place of the stream's csv.delimiter
	noHeader   bool   // the first row is a record, whatever it holds
	anyHeader  bool   // the rows pick their tables, so the header is known by its look, and not by the columns that it names

	// atRest gives a file in a form that can be read at any offset, as Parquet must be.
	atRest func(in *window) (*io.SectionReader, error)
}

var mediaTypes = map[string]media{
	"application/avro": {format: avroFormat{}}, "avro/binary": {format: avroFormat{}}, "avro/bytes": {format: avroFormat{}},
	"application/avro-binary": {format: avroFormat{}}, // NiFi's

	"application/json": {format: jsonFormat{}}, "application/x-ndjson": {format: jsonFormat{}},
	"application/ndjson": {format: jsonFormat{}}, "application/jsonl": {format: jsonFormat{}},

	parquetType: {format: parquetFormat{}}, "application/x-parquet": {format: parquetFormat{}},

	"text/csv":                  {format: csvFormat{}},
	"text/tab-separated-values": {format: csvFormat{}, delimiters: tsvDelimiters},

	"": {}, "application/octet-stream": {}, "application/x-www-form-urlencoded": {},
	"text/plain": {}, // Telegraf's, whatever it sends
}

// otherFormats are recognised only to be refused by name. No text starts with any of these.
var otherFormats = []struct{ magic, name string }{
	{"PK\x03\x04", "a ZIP archive or a spreadsheet"}, {"\xd0\xcf\x11\xe0", "a spreadsheet"},
	{"\xfd7zXZ", "compressed with xz"}, {"BZh91AY", "compressed with bzip2"},
}

const (
	gzipMagic    = "\x1f\x8b"
	zstdMagic    = "\x28\xb5\x2f\xfd"
	longestMagic = len("BZh91AY")
	sniffBytes   = 64 << 10
)

func hasPrefix(data []byte, prefix string) bool {
	return len(data) >= len(prefix) && string(data[:len(prefix)]) == prefix
}

// identify leaves the format nil if neither the content type nor the first bytes show one, as for CSV.
func identify(contentType string, in *window) (m media, err error) {
	m, known := mediaTypes[contentType]
	if !known {
		if m, err = parseMedia(contentType); err != nil {
			return m, err
		}
	}
	in.lookAhead(longestMagic)
	for _, other := range otherFormats {
		if len(in.data) > 0 && in.data[0] == other.magic[0] && hasPrefix(in.data, other.magic) { // each Kafka message comes this way
			return m, badbody.Unsupported("the data is %s; give Avro, JSON, CSV or Parquet, plain or compressed with gzip or zstd", other.name)
		}
	}
	switch {
	case hasPrefix(in.data, gzipMagic), hasPrefix(in.data, zstdMagic):
		return m, badbody.Malformed("the body is compressed; name gzip or zstd in Content-Encoding")
	case hasPrefix(in.data, avro.ContainerMagic), hasPrefix(in.data, avro.SingleObjectMagic):
		m.format = avroFormat{}
	case hasPrefix(in.data, parquetMagic):
		m.format = parquetFormat{}
	case m.format == nil:
		in.lookAhead(sniffBytes)
		m.format = sniff(in.data, m.charset != nil)
	}
	return m, nil
}

// CheckContentType refuses one that no body could be read with.
func CheckContentType(contentType string) (err error) {
	if contentType != "" {
		_, err = parseMedia(contentType)
	}
	return err
}

func parseMedia(contentType string) (media, error) {
	name, parameters, err := mime.ParseMediaType(contentType)
	if strings.HasPrefix(name, "application/") && strings.HasSuffix(name, "+json") {
		name = "application/json"
	}
	m, known := mediaTypes[name]
	if err != nil || !known {
		return m, badbody.Unsupported("the Content-Type %s is not supported; "+
			"use application/avro, application/json, application/x-ndjson, text/csv, text/tab-separated-values or %s",
			badbody.Quote(contentType), parquetType)
	}
	if charset := parameters["charset"]; charset != "" && m.format != (avroFormat{}) {
		if m.charset, err = htmlindex.Get(charset); err != nil {
			return m, badbody.Unsupported("the charset %s is not supported; send UTF-8", badbody.Quote(charset))
		}
	}
	if delimiter := parameters["delimiter"]; isDelimiter(delimiter) {
		m.delimiters = delimiter
	}
	m.noHeader = strings.EqualFold(parameters["header"], "absent")
	return m, nil
}

var startsAsJSON = regexp.MustCompile(`^([{[]|null(\s|$)|$)`)

func sniff(data []byte, hasCharset bool) format {
	if hasPrefix(data, avro.ConfluentMagic) && !hasCharset {
		return avroFormat{}
	}
	// In UTF-16, each of these characters has a zero byte beside it.
	text := bytes.TrimLeft(data, byteOrderMark+" \t\r\n\x00")
	if isUTF16(data) {
		text = bytes.TrimLeft(data[2:], " \t\r\n\x00")
	}
	if startsAsJSON.Match(text) {
		return jsonFormat{}
	}
	return nil
}
