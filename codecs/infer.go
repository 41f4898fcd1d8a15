package codecs

import (
	"bytes"
	"cmp"
	"encoding/json"

	"github.com/kudugateway/kudu-gateway/codecs/internal/avro"
	"github.com/kudugateway/kudu-gateway/codecs/internal/badbody"
	"github.com/kudugateway/kudu-gateway/codecs/internal/csvtext"
	"github.com/kudugateway/kudu-gateway/codecs/internal/jsonscan"
	"github.com/kudugateway/kudu-gateway/codecs/internal/mapping"
	"github.com/kudugateway/kudu-gateway/codecs/internal/value"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// How much of a file is sampled.
const (
	sampleRecords = 100_000
	sampleBytes   = 16 << 20
)

// InferColumns proposes columns, none of them a key, for an Avro schema, an Avro container file, or sample records
// in JSON or CSV. A schema says which columns are nullable; samples cannot, so all of theirs are.
func InferColumns(file File) ([]kudu.Column, error) {
	in, m, err := file.open()
	if err != nil {
		return nil, err
	}
	return m.format.infer(in, m)
}

func isAvroSchema(text []byte) bool {
	var schema struct {
		Type   string
		Fields []json.RawMessage
	}
	return json.Unmarshal(text, &schema) == nil && schema.Type == "record" && schema.Fields != nil
}

func columnsOfSchema(text []byte) ([]kudu.Column, error) {
	schema, err := avro.Parse(text)
	if err != nil {
		return nil, err
	}
	if schema.Kind != avro.Record {
		return nil, badbody.Malformed("the Avro schema is not a record, so it has no fields to make columns of")
	}
	var columns []kudu.Column
	for _, field := range schema.Fields {
		column := field.Type.Column()
		column.Name, column.Nullable = string(field.Name), column.Nullable || column.Type == 0
		columns = append(columns, column)
	}
	return finishColumns(columns)
}

func finishColumns(columns []kudu.Column) ([]kudu.Column, error) {
	if len(columns) == 0 {
		return nil, badbody.Malformed("there is no field to make a column of")
	}
	for i := range columns {
		columns[i].Type = cmp.Or(columns[i].Type, kudu.String)
	}
	return columns, nil
}

// sampler widens its columns until they hold every value seen.
type sampler struct {
	columns        []kudu.Column
	index          map[string]int
	records, bytes int
}

func (s *sampler) wantsMore() bool { return s.records < sampleRecords && s.bytes < sampleBytes }

func (s *sampler) observe(name string, seen kudu.Column) {
	i, found := s.index[mapping.Fold(name)]
	if !found {
		if s.index == nil {
			s.index = map[string]int{}
		}
		i = len(s.columns)
		s.index[mapping.Fold(name)] = i
		s.columns = append(s.columns, kudu.Column{Name: name, Nullable: true})
	}
	s.columns[i].Type = value.Widen(s.columns[i], seen).Type
}

func (s *sampler) addJSON(record piece) error {
	s.records, s.bytes = s.records+1, s.bytes+len(record.data)
	var in jsonscan.Scanner
	if in.Reset(record.data, defaultMaxDepth); in.Peek() != '{' {
		return badbody.Malformed("line %d of the JSON: expected an object, found %s", record.line, badbody.Quote(record.data))
	}
	for more := in.Enter(); more; more = in.Next('}') {
		var v value.Value
		name := string(in.Name())
		readJSON(&in, &v)
		s.observe(name, value.Guess(&v, false))
	}
	return in.Err
}

func (s *sampler) addCSVHeader(columns []csvColumn) error {
	for i := range columns {
		name := mapping.ColumnName(string(columns[i].heading))
		if _, taken := s.index[mapping.Fold(name)]; taken {
			return headingTwice(columns[i].heading)
		}
		if columns[i].name = []byte(name); name != "" {
			s.observe(name, kudu.Column{})
		}
	}
	return nil
}

func (s *sampler) addCSVRow(row *csvReader) {
	s.records, s.bytes = s.records+1, s.bytes+len(row.Row())
	for i, cell := range row.Cells[:min(len(row.columns), len(row.Cells))] {
		if name := row.columns[i].name; len(name) > 0 && len(bytes.TrimSpace(cell.Text)) > 0 {
			s.observe(string(name), value.Guess(&value.Value{Kind: value.Text, Bytes: cell.Text}, true))
		}
	}
}

// headingsIn scores a row as a header when no names are known: by its cells, if any of them is a word.
// A cell that still holds a delimiter does not count, as the row was probably split at the wrong one.
func headingsIn(cells []csvtext.Cell) (count int) {
	hasWord := false
	for _, cell := range cells {
		if len(bytes.TrimSpace(cell.Text)) == 0 || !cell.Quoted && bytes.ContainsAny(cell.Text, csvtext.Delimiters) {
			continue
		}
		hasWord = hasWord || value.Guess(&value.Value{Kind: value.Text, Bytes: cell.Text}, true).Type == kudu.String
		count++
	}
	if !hasWord {
		return 0
	}
	return count
}
