package codecs

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/kudugateway/kudu-gateway/codecs/internal/avro"
	"github.com/kudugateway/kudu-gateway/codecs/internal/jsonscan"
	"github.com/kudugateway/kudu-gateway/codecs/internal/mapping"
	"github.com/kudugateway/kudu-gateway/codecs/internal/value"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// draftDepth bounds how far a path under `columns` is followed into a record, whose schema may contain itself.
const draftDepth = 4

var errNoEventSchema = errors.New("the change event has no schema, and without one a date or a decimal cannot be told from a number or a text; " +
	"set schemas.enable=true in Debezium's JSON converter, or make the table with `gateway table create`")

// Columns returns the columns of a table that would take the record under a stream's settings. All are nullable, since
// a source may drop a column or its NOT NULL, and Kudu cannot make a column nullable later.
func (r *Record) Columns(def *stream.Definition) ([]kudu.Column, error) {
	fields, err := r.run.fieldsInHand(def)
	if err != nil {
		return nil, err
	}
	return shapeColumns(def, fields), nil
}

// draftField is a field of a record, and the column that would hold it. Its Type is 0 if nothing shows one.
type draftField struct {
	kudu.Column
	// inside returns the members of a nested value. It may be nil.
	inside func() []draftField
}

func (r *run) fieldsInHand(def *stream.Definition) ([]draftField, error) {
	switch e := &r.envelope; {
	case r.format == avroFormat{}:
		return avroFields(r.plan.schema), nil
	case r.format == csvFormat{}:
		// One row cannot show that 1234 is a number, and the next row's 01234 a postal code. Text holds both.
		var fields []draftField
		for _, column := range r.rows.columns {
			if name := mapping.ColumnName(string(column.name)); name != "" {
				fields = append(fields, draftField{Column: kudu.Column{Name: name, Type: kudu.String}})
			}
		}
		return fields, nil
	case r.debezium && string(e.op) == `"t"`:
		return nil, errors.New("the event says only that the source table was truncated; its first row will make the table")
	case r.enveloped && r.connectSchemaFor(e.schema) != nil:
		return r.connectFields(r.rowSchema(e.schema)), nil
	case r.debezium:
		return nil, errNoEventSchema
	case r.enveloped:
		return guessFields(e.after), nil
	case def.JSON.Unions == stream.Wrapped:
		return guessFields(r.unwrapped), nil
	}
	return guessFields(r.raw), nil
}

func avroFields(t *avro.Type) (fields []draftField) {
	if i := slices.IndexFunc(t.Branches, func(branch *avro.Type) bool { return branch.Kind == avro.Record }); i >= 0 {
		t = t.Branches[i]
	}
	for _, field := range t.Fields {
		column := field.Type.Column()
		column.Name = string(field.Name)
		fields = append(fields, draftField{column, func() []draftField { return avroFields(field.Type) }})
	}
	return fields
}

func (d *Decoder) connectFields(t *connectType) (fields []draftField) {
	for i := range t.Fields {
		member := &t.Fields[i]
		column := d.describe(member).column
		column.Name, column.Type, column.Comment = member.Field, cmp.Or(column.Type, kudu.String), followsType
		fields = append(fields, draftField{column, func() []draftField { return d.connectFields(member) }})
	}
	return fields
}

// guessFields judges each member by its value, as unknown_fields: add_columns does.
func guessFields(object []byte) (fields []draftField) {
	var in jsonscan.Scanner
	if in.Reset(object, deepestLimit); in.Peek() != '{' {
		return nil
	}
	for more := in.Enter(); more && len(fields) < maxFields; more = in.Next('}') {
		var v value.Value
		name := string(in.Name())
		readJSON(&in, &v)
		field := draftField{Column: value.Guess(&v, false)}
		if field.Name = name; v.Kind == value.Nested {
			field.inside = func() []draftField { return guessFields(v.Bytes) }
		}
		if name != originField {
			fields = append(fields, field)
		}
	}
	return fields
}

// fieldAt returns the field at a path, and the index of the field that it lies in, or -1.
func fieldAt(fields []draftField, path string, depth int) (kudu.Column, int) {
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		if i := slices.IndexFunc(fields, func(f draftField) bool { return same(f.Name, path) }); i >= 0 {
			return fields[i].Column, i
		}
	}
	for i, f := range fields {
		if len(path) <= len(f.Name) || !strings.EqualFold(path[:len(f.Name)], f.Name) || path[len(f.Name)] != '.' && path[len(f.Name)] != '[' {
			continue
		}
		var column kudu.Column
		if f.inside != nil && depth < draftDepth {
			column, _ = fieldAt(f.inside(), path[len(f.Name)+1:], depth+1)
		}
		return column, i
	}
	return kudu.Column{}, -1
}

// typeOfSetName has the values of `set` that are not fields, and not text.
var typeOfSetName = map[string]kudu.Type{
	"gateway.time": kudu.Timestamp, "kafka.time": kudu.Timestamp, "kafka.partition": kudu.Int32, "kafka.offset": kudu.Int64,
	"source.lsn": kudu.Int64, "source.txId": kudu.Int64, "source.pos": kudu.Int64, "source.ts_ms": kudu.Int64, "source.ts_us": kudu.Int64,
}

// shapeColumns applies `columns`, `set`, `sequence` and `read`. Where no type is known it takes text, which holds any value.
func shapeColumns(def *stream.Definition, fields []draftField) (columns []kudu.Column) {
	var named []kudu.Column
	add := func(name string, like kudu.Column) {
		named = append(named, kudu.Column{Name: name, Type: cmp.Or(like.Type, kudu.String), Precision: like.Precision, Scale: like.Scale})
	}
	taken := map[int]bool{}
	for _, name := range slices.Sorted(maps.Keys(def.Columns)) {
		if column, at := fieldAt(fields, def.Columns[name], 0); at >= 0 {
			taken[at] = true
			add(name, column)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(def.Set)) {
		var column kudu.Column
		if pieces, _ := def.Set[name].Template.Pieces(); len(pieces) == 1 && pieces[0].IsName {
			column, _ = fieldAt(fields, pieces[0].Text, 0)
			column.Type = cmp.Or(typeOfSetName[pieces[0].Text], column.Type)
		}
		add(name, column)
	}
	if def.Sequence != nil {
		add(def.Sequence.Column, kudu.Column{Type: kudu.Int64})
	}
	for i, f := range fields {
		replaced := slices.ContainsFunc(named, func(c kudu.Column) bool { return strings.EqualFold(c.Name, f.Name) })
		if f.Type != 0 && !taken[i] && !replaced && !strings.EqualFold(f.Name, def.OperationField) {
			columns = append(columns, f.Column)
		}
	}
	columns = append(columns, named...)
	for i := range columns {
		columns[i].Nullable = true
		for name, read := range def.Read {
			if strings.EqualFold(name, columns[i].Name) {
				retype(&columns[i], read)
			}
		}
	}
	return columns
}

// retype gives a column a type that its setting under `read` has a meaning for.
func retype(column *kudu.Column, read stream.Read) {
	like := kudu.Column{Name: column.Name, Nullable: true, Type: kudu.Timestamp}
	hasTime := slices.ContainsFunc([]string{"%H", "%I", "%T", "%R", "%s"}, func(part string) bool { return strings.Contains(read.Format, part) })
	switch {
	case read.Encoding != "":
		like.Type = kudu.Binary
	case read.Unit == "d", read.Format != "" && !hasTime:
		like.Type = kudu.Date
	}
	*column = like
}

// rowSchema returns the part of a Connect schema that describes the row. It has no fields if there is none.
func (d *Decoder) rowSchema(text []byte) *connectType {
	root := new(connectType)
	if json.Unmarshal(text, root) != nil {
		return new(connectType)
	}
	if !d.debezium {
		return root
	}
	row := new(connectType)
	for i, image := range root.Fields {
		if isImage(image.Field) && len(image.Fields) > 0 {
			row = &root.Fields[i]
		}
	}
	return row
}
