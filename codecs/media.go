package codecs

import (
	"bytes"
	"mime"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kudugateway/kudu-gateway/codecs/internal/avro"
	"github.com/kudugateway/kudu-gateway/internal/badbody"
	"github.com/kudugateway/kudu-gateway/internal/csvtext"
)

type format uint8

const (
	formatAvro format = iota + 1
	formatJSON
	formatCSV
)

// media is what a Content-Type says. Without a format, the first bytes decide.
type media struct {
	format     format
	delimiters string
	charset    encoding.Encoding
}

var mediaTypes = map[string]media{
	"application/avro": {format: formatAvro}, "avro/binary": {format: formatAvro}, "avro/bytes": {format: formatAvro},
	"application/avro-binary": {format: formatAvro}, // NiFi's

	"application/json": {format: formatJSON}, "application/x-ndjson": {format: formatJSON},
	"application/ndjson": {format: formatJSON}, "application/jsonl": {format: formatJSON},

	"text/csv":                  {format: formatCSV, delimiters: csvtext.Delimiters},
	"text/tab-separated-values": {format: formatCSV, delimiters: "\t,;|"},

	"": {}, "application/octet-stream": {}, "application/x-www-form-urlencoded": {},
	"text/plain": {}, // Telegraf's, whatever it sends
}

const byteOrderMark = "\ufeff"

func hasPrefix(data []byte, prefix string) bool {
	return len(data) >= len(prefix) && string(data[:len(prefix)]) == prefix
}

func identify(contentType string, data []byte) (m media, err error) {
	m, known := mediaTypes[contentType]
	if !known {
		if m, err = parseMedia(contentType); err != nil {
			return m, err
		}
	}
	switch {
	case hasPrefix(data, "\x1f\x8b"), hasPrefix(data, "\x28\xb5\x2f\xfd"):
		return m, badbody.Malformed("the body is compressed; name gzip or zstd in Content-Encoding")
	case m.format == 0:
		m.format, err = sniff(data, m.charset != nil)
	case m.format != formatAvro && hasPrefix(data, avro.ContainerMagic):
		err = badbody.Malformed("the body is an Avro file; send it with Content-Type: application/avro")
	}
	return m, err
}

func parseMedia(contentType string) (media, error) {
	name, parameters, err := mime.ParseMediaType(contentType)
	if strings.HasPrefix(name, "application/") && strings.HasSuffix(name, "+json") {
		name = "application/json"
	}
	m, known := mediaTypes[name]
	if err != nil || !known {
		return m, badbody.Unsupported("the Content-Type %s is not supported; "+
			"use application/avro, application/json, application/x-ndjson, text/csv or text/tab-separated-values", badbody.Quote(contentType))
	}
	if charset := parameters["charset"]; charset != "" && m.format != formatAvro {
		if m.charset, err = htmlindex.Get(charset); err != nil {
			return m, badbody.Unsupported("the charset %s is not supported; send UTF-8", badbody.Quote(charset))
		}
	}
	return m, nil
}

func sniff(data []byte, hasCharset bool) (format, error) {
	text := bytes.TrimLeft(bytes.TrimPrefix(data, []byte(byteOrderMark)), " \t\r\n")
	switch {
	case len(text) == 0, text[0] == '{', text[0] == '[', hasPrefix(text, "null"), isUTF16(data):
		return formatJSON, nil
	case hasPrefix(data, avro.ContainerMagic), hasPrefix(data, avro.SingleObjectMagic), hasPrefix(data, avro.ConfluentMagic) && !hasCharset:
		return formatAvro, nil
	default:
		return 0, badbody.Unsupported("the body is neither Avro nor JSON; for CSV send Content-Type: text/csv, " +
			"and for bare Avro datums name their schema with ?schema=")
	}
}

func isUTF16(data []byte) bool { return hasPrefix(data, "\xff\xfe") || hasPrefix(data, "\xfe\xff") }

// toUTF8 decodes text by its byte order mark, or else its charset. It does not check text that should be UTF-8 already.
func toUTF8(data []byte, charset encoding.Encoding, reserve func(int64) error) ([]byte, error) {
	if charset == nil || hasPrefix(data, byteOrderMark) {
		charset = unicode.UTF8
	}
	if charset == unicode.UTF8 && !isUTF16(data) {
		return bytes.TrimPrefix(data, []byte(byteOrderMark)), nil
	}
	if reserve != nil {
		if err := reserve(3 * int64(len(data))); err != nil {
			return nil, err
		}
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(charset.NewDecoder()), data)
	// The decoders put U+FFFD for what they cannot read.
	if at := bytes.Index(text, []byte(string(utf8.RuneError))); at >= 0 || err != nil {
		return nil, badbody.Malformed("line %d is not valid in the body's charset; name the charset that it really has, or send UTF-8",
			lineAt(text, max(at, 0)))
	}
	return text, nil
}

func lineAt(text []byte, at int) int { return 1 + bytes.Count(text[:at], []byte{'\n'}) }
