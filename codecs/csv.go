package codecs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/kudugateway/kudu-gateway/codecs/internal/badbody"
	"github.com/kudugateway/kudu-gateway/codecs/internal/csvtext"
	"github.com/kudugateway/kudu-gateway/codecs/internal/mapping"
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

const (
	csvType = "text/csv"
	tsvType = "text/tab-separated-values"
	// Files named .tsv often hold commas.
	tsvDelimiters = "\t,;|"
)

// csvFormat is rows of cells under a header, with any one-byte delimiter.
type csvFormat struct{}

type csvSettings struct {
	delimiter          string
	null               string
	nullIsDefault      bool
	nullEscapeIsListed bool // under nulls
	dialect            csvtext.Dialect
	decimal            byte // 0 unless csv.decimal is set
	// exactWidth keeps the delimiter that the cutter's first two versions chose for rows that end with one.
	exactWidth bool
	columns    []csvtext.Cell // in place of a header
	charset    encoding.Encoding
}

var quotings = map[string]csvtext.Quoting{stream.None: csvtext.NoQuotes, stream.Double: csvtext.DoubleQuotes}

func newCSVSettings(all *stream.Definition) (s csvSettings, err error) {
	def := all.CSV
	if s.delimiter = def.Delimiter; s.delimiter == `\t` {
		s.delimiter = "\t"
	}
	if s.delimiter != "" && !isDelimiter(s.delimiter) {
		return s, fmt.Errorf("csv.delimiter %q must be one ASCII character, other than a quote or a line break", def.Delimiter)
	}
	if s.nullIsDefault = def.Null == nil; def.Null != nil {
		s.null = *def.Null
	}
	s.nullEscapeIsListed = slices.Contains(all.Nulls, csvtext.NullEscape)
	s.dialect = csvtext.Dialect{Quoting: quotings[def.Quote], Escapes: def.Escape == stream.Backslash}
	if def.Decimal != "" {
		s.decimal = def.Decimal[0]
	}
	for _, name := range def.Columns {
		s.columns = append(s.columns, csvtext.Cell{Text: []byte(name)})
	}
	if def.Encoding != "" {
		if s.charset, err = htmlindex.Get(def.Encoding); err != nil {
			return s, fmt.Errorf("csv.encoding %q is not a charset such as utf-8, windows-1252 or euc-kr", def.Encoding)
		}
	}
	return s, nil
}

func isDelimiter(text string) bool { return len(text) == 1 && !strings.ContainsAny(text, "\"\r\n") }

func (csvFormat) decode(ctx context.Context, r *run, m media) error {
	if r.debezium {
		return badbody.Unsupported("CSV cannot carry a Debezium envelope; send JSON or Avro")
	}
	if err := r.input.toUTF8(cmp.Or(m.charset, r.csv.charset), r.body.Reserve); err != nil {
		return err
	}
	r.format, r.origin.Numbers = csvFormat{}, mapping.Numbers{Mark: r.csv.decimal}
	m.anyHeader = r.routing != nil
	err := r.rows.open(&r.input, m, &r.csv, &r.layout.Root)
	for err == nil {
		if err = r.rows.next(); errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			r.csvRecord()
			err = r.deliver(ctx, r.frame)
		}
	}
	return err
}

// cut puts the header, but no title above it, at the start of every chunk.
func (csvFormat) cut(in *window, m media, options *CutOptions) (*pieces, error) {
	fields, fieldsErr := &noFields, error(nil)
	if m.anyHeader = options.Definition.HasManyTables(); !m.anyHeader {
		if len(options.Columns) == 0 {
			return nil, ErrNoColumns
		}
		fields, fieldsErr = mapping.Fields(options.Definition, options.Columns)
	}
	settings, settingsErr := newCSVSettings(options.Definition)
	settings.exactWidth = options.Version == 1 || options.Version == 2
	if err := cmp.Or(settingsErr, fieldsErr, in.toUTF8(cmp.Or(m.charset, settings.charset), nil)); err != nil {
		return nil, err
	}
	mediaType, parameters := csvType, map[string]string{"charset": "utf-8"}
	if options.Version == 1 && m.delimiters == tsvDelimiters {
		mediaType, m.delimiters = tsvType, "\t"
	}
	var rows csvReader
	if err := rows.open(in, m, &settings, fields); err != nil {
		return nil, err
	}
	if options.Version != 1 {
		if parameters["delimiter"] = string(rows.Delimiter); rows.header == nil {
			parameters["header"] = "absent"
		}
	}
	return &pieces{contentType: mime.FormatMediaType(mediaType, parameters), prefix: rows.header, next: func() (piece, error) {
		err := rows.next()
		return piece{data: rows.Row(), records: 1, line: rows.Line}, err
	}}, nil
}
