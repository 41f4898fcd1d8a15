package codecs

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"

	"github.com/kudugateway/kudu-gateway/codecs/internal/avro"
	"github.com/kudugateway/kudu-gateway/codecs/internal/jsonscan"
	"github.com/kudugateway/kudu-gateway/codecs/internal/mapping"
	"github.com/kudugateway/kudu-gateway/codecs/internal/value"
	"github.com/kudugateway/kudu-gateway/internal/badbody"
	"github.com/kudugateway/kudu-gateway/internal/csvtext"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// InferColumns proposes columns, none of them a key, for an Avro schema, an Avro container file, or sample records
// in JSON or CSV. Without a content type it tells them apart itself. A schema says which columns are nullable;
// samples cannot, so all of theirs are.
func InferColumns(data []byte, contentType string) ([]kudu.Column, error) {
	if hasPrefix(data, avro.ContainerMagic) {
		file, err := avro.OpenContainer(data)
		if err != nil {
			return nil, err
		}
		return columnsOfSchema(file.Schema)
	}
	m, err := identify(contentType, data)
	if err != nil && (contentType != "" || !errors.Is(err, ErrUnsupported)) {
		return nil, err
	}
	text, err := toUTF8(data, m.charset, nil)
	if err != nil {
		return nil, err
	}
	samples := sampler{index: map[string]int{}}
	switch start := bytes.TrimSpace(text); {
	case m.format == formatAvro || m.format == formatJSON && isAvroSchema(text):
		return columnsOfSchema(text)
	case m.format != formatCSV && (hasPrefix(start, "{") || hasPrefix(start, "[")):
		err = samples.readJSON(text)
	default:
		err = samples.readCSV(text, cmp.Or(m.delimiters, csvtext.Delimiters))
	}
	if err != nil {
		return nil, err
	}
	return finishColumns(samples.columns)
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
	columns []kudu.Column
	index   map[string]int
}

func (s *sampler) observe(name string, seen kudu.Column) {
	i, found := s.index[mapping.Fold(name)]
	if !found {
		i = len(s.columns)
		s.index[mapping.Fold(name)] = i
		s.columns = append(s.columns, kudu.Column{Name: name, Nullable: true})
	}
	s.columns[i].Type = value.Widen(s.columns[i], seen).Type
}

func (s *sampler) readJSON(text []byte) error {
	var in jsonscan.Scanner
	in.Reset(text, defaultMaxDepth)
	return eachJSON(&in, func() error {
		if in.Forget(); in.Peek() != '{' {
			in.Expected("an object")
			return in.Err
		}
		for more := in.Enter(); more; more = in.Next('}') {
			var v value.Value
			name := string(in.Name())
			readJSON(&in, &v)
			s.observe(name, value.Guess(&v, false))
		}
		return in.Err
	})
}

func (s *sampler) readCSV(text []byte, delimiters string) error {
	if err := checkCSVText(text); err != nil {
		return err
	}
	var rows csvtext.Scanner
	if found, err := rows.FindHeader(text, delimiters, headingsIn); !found {
		return cmp.Or(err, badbody.Malformed("the CSV has no header row; add one that names the columns"))
	}
	var names []string
	for _, cell := range rows.Cells {
		name := mapping.ColumnName(string(cell.Text))
		if _, taken := s.index[mapping.Fold(name)]; taken {
			return badbody.Malformed("the CSV header has %s twice; rename or remove one", badbody.Quote(name))
		}
		if names = append(names, name); name != "" {
			s.observe(name, kudu.Column{})
		}
	}
	for rows.Next() {
		for i, cell := range rows.Cells[:min(len(names), len(rows.Cells))] {
			if names[i] != "" && len(bytes.TrimSpace(cell.Text)) > 0 {
				s.observe(names[i], value.Guess(&value.Value{Kind: value.Text, Bytes: cell.Text}, true))
			}
		}
	}
	return rows.Err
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
