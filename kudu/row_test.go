package kudu_test

import (
	"errors"
	"math"
	"testing"

	"github.com/kudugateway/kudu-gateway/kudu"
)

// offline stands in for a table where only its schema is needed.
type offline struct{ schema *kudu.Schema }

func (o offline) Schema() *kudu.Schema { return o.schema }

func schemaOf(t testing.TB, columns []kudu.Column) offline {
	t.Helper()
	schema, err := kudu.NewSchema(columns)
	check(t, err)
	return offline{schema}
}

func TestStoredLayoutsNeverChange(t *testing.T) {
	table := schemaOf(t, []kudu.Column{
		{ID: 1, Name: "id", Type: kudu.Int16, Key: true},
		{ID: 2, Name: "s", Type: kudu.Varchar, Length: 9, Default: []byte{}, Comment: "c", Immutable: true},
		{ID: 4, Name: "d", Type: kudu.Decimal, Precision: 4, Scale: 1, Nullable: true},
	})
	same(t, row(table, kudu.Upsert, 258, "hi", nil), kudu.Row{3, 0b111, 0b100, 2, 1, 2, 'h', 'i'})
	same(t, row(table, kudu.DeleteIgnore, 258, "hi", nil), kudu.Row{8, 0b001, 0, 2, 1})
	same(t, row(table, kudu.Insert, 1, unset{}, small(-2)), kudu.Row{1, 0b101, 0, 1, 0, 0xfe, 0xff, 0xff, 0xff})

	const stored = "\x01" + `[{"id":1,"name":"id","type":3,"key":true},` +
		`{"id":2,"name":"s","type":13,"immutable":true,"length":9,"default":"","comment":"c"},` +
		`{"id":4,"name":"d","type":12,"nullable":true,"precision":4,"scale":1}]`
	data, err := table.schema.MarshalBinary()
	check(t, err)
	same(t, string(data), stored)
	restored, err := kudu.UnmarshalSchema(data)
	check(t, err)
	same(t, restored.Equal(table.schema), true)
	_, err = kudu.UnmarshalSchema([]byte("\x02[]"))
	mentions(t, err, "version 2")
}

func TestNamesRoundTrip(t *testing.T) {
	for op := kudu.Insert; op <= kudu.DeleteIgnore; op++ {
		parsed, _ := kudu.ParseOp(op.String())
		same(t, parsed, op)
	}
	for kind := kudu.Bool; kind <= kudu.Varchar; kind++ {
		parsed, _ := kudu.ParseType(kind.String())
		same(t, parsed, kind)
	}
	_, isOp := kudu.ParseOp("")
	_, isType := kudu.ParseType("UINT8")
	same(t, isOp || isType, false)
}

func TestABadSchemaNamesItsFault(t *testing.T) {
	key := kudu.Column{Name: "k", Type: kudu.Int64, Key: true}
	for fault, columns := range map[string][]kudu.Column{
		"no name":            {{Type: kudu.Bool}},
		"not a column type":  {{Name: "a"}},
		"two columns":        {key, key},
		"must come before":   {{Name: "a", Type: kudu.Bool}, key},
		"cannot be nullable": {{Name: "a", Type: kudu.Int8, Key: true, Nullable: true}},
		"DECIMAL(39,0)":      {{Name: "a", Type: kudu.Decimal, Precision: 39}},
		"VARCHAR(0)":         {{Name: "a", Type: kudu.Varchar}},
		"default has 8":      {{Name: "a", Type: kudu.Int32, Default: kudu.Int64Cell(1)}},
	} {
		_, err := kudu.NewSchema(columns)
		mentions(t, err, fault)
	}
}

func TestSettersRefuseWhatAColumnCannotHold(t *testing.T) {
	schema := schemaOf(t, everyType()).schema
	b := kudu.NewRowBuilder(schema)
	at := func(name string) int {
		col, _ := schema.Index(name)
		return col
	}
	for _, c := range []struct {
		column string
		err    error
	}{
		{"i8", b.SetInt(at("i8"), 128)}, {"i16", b.SetInt(at("i16"), -32769)}, {"id", b.SetInt(at("id"), 1<<31)},
		{"day", b.SetInt(at("day"), 2932897)}, {"day", b.SetCell(at("day"), []byte{0, 0, 0, 0x80})},
		{"f", b.SetFloat(at("f"), 1e39)}, {"b", b.SetCell(at("b"), []byte{2})}, {"i64", b.SetCell(at("i64"), []byte{1})},
		{"d9", b.SetDecimal(at("d9"), 0, 1e9)}, {"d18", b.SetDecimal(at("d18"), -1, 1<<64-1e18)},
		{"d38", b.SetDecimal(at("d38"), math.MinInt64, 0)}, {"d38", b.SetDecimal(at("d38"), 0x4b3b4ca85a86c47a, 0x098a224000000000)},
		{"s", b.SetBytes(at("s"), []byte{0xff})}, {"v", b.SetBytes(at("v"), []byte("four"))},
		{"s", b.SetInt(at("s"), 0)}, {"i8", b.SetBool(at("i8"), true)}, {"i64", b.SetFloat(at("i64"), 1)},
		{"d", b.SetDecimal(at("d"), 0, 1)}, {"ts", b.SetBytes(at("ts"), nil)},
	} {
		refusal, ok := errors.AsType[*kudu.ColumnError](c.err)
		if !ok || refusal.Column != c.column || b.IsSet(at(c.column)) {
			t.Errorf("%s: got %v, want a refusal that leaves it unset", c.column, c.err)
		}
	}
	check(t, b.SetBytes(at("v"), []byte("äöü")))
	check(t, b.SetFloat(at("f"), math.Inf(-1)))
}

func TestALoadedRowCanBeChangedWithoutHarm(t *testing.T) {
	table := schemaOf(t, everyType())
	values := []any{1, true, -2, nil, unset{}, 0.5, -0.25, "", "bytes", 9, 10, "v", small(-3), small(4), decimal{-5, 6}}
	original := row(table, kudu.Insert, values...)
	b := kudu.NewRowBuilder(table.schema)
	check(t, b.Load(original))
	hi, lo := b.Decimal(14)
	same(t, []any{b.Bool(1), b.Int(2), b.IsNull(3), b.IsSet(4), b.Float(5), b.Float(6), b.Cell(7), b.Cell(3), hi, lo},
		[]any{true, int64(-2), true, false, 0.5, -0.25, []byte{}, []byte(nil), int64(-5), uint64(6)})

	check(t, b.SetInt(3, 7))
	check(t, b.SetInt(0, 8))
	check(t, b.SetCell(7, b.Cell(8)))
	b.Unset(8)
	same(t, original, row(table, kudu.Insert, values...))
	values[0], values[3], values[7], values[8] = 8, 7, "bytes", unset{}
	same(t, b.AppendRow([]byte("x"), kudu.Update)[1:], row(table, kudu.Update, values...))
}

func FuzzRow(f *testing.F) {
	table := schemaOf(f, everyType())
	f.Add([]byte(row(table, kudu.Insert, 1, true, 2, nil, 4, 0.5, 0.5, "text", "", 9, 10, "v", small(-3), small(4), decimal{-5, 6})))
	f.Add([]byte(row(table, kudu.Delete, 1)))
	f.Add([]byte("\x01\x80\x00\x00\x00\x80\x00"))                                 // a padded length
	f.Add([]byte("\x01\x80\x00\x00\x00\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01")) // a huge one
	f.Add([]byte("\x01\x00\x80\x00\x00"))                                         // a column past the last
	f.Add([]byte("\x07\x02\x00\x02\x00"))                                         // a delete with more than its key
	b := kudu.NewRowBuilder(table.schema)
	f.Fuzz(func(t *testing.T, data []byte) {
		if b.Load(data) == nil {
			_ = b.Check(kudu.Row(data).Op())
			same(t, b.AppendRow(nil, kudu.Row(data).Op()), data)
		}
	})
}

func FuzzUnmarshalSchema(f *testing.F) {
	for _, columns := range [][]kudu.Column{everyType(), autoIncrementing().Columns, nil} {
		data, err := schemaOf(f, columns).schema.MarshalBinary()
		check(f, err)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		schema, err := kudu.UnmarshalSchema(data)
		if err != nil {
			return
		}
		data, err = schema.MarshalBinary()
		check(t, err)
		again, err := kudu.UnmarshalSchema(data)
		check(t, err)
		same(t, again.Equal(schema), true)
	})
}
