package codecs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/linkedin/goavro/v2"

	"github.com/kudugateway/kudu-gateway/kudu"
)

// fieldKind makes random values of one Avro type, and says how a cell agrees with what goavro decodes.
type fieldKind struct {
	schema, branch, column string
	random                 func(*rand.Rand) any
	agrees                 func(row *kudu.RowBuilder, col int, native any) bool
}

func anyLength(r *rand.Rand) int64 { return int64(r.Uint64()) >> r.IntN(64) }

func randomText(r *rand.Rand) string {
	letters := []rune("ab \"\\\n\x00é서😀")
	text := make([]rune, r.IntN(1<<r.IntN(8)))
	for i := range text {
		text[i] = letters[r.IntN(len(letters))]
	}
	return string(text)
}

func sameJSON(row *kudu.RowBuilder, col int, native any) bool {
	var got, want any
	encoded, err := json.Marshal(native)
	return err == nil && json.Unmarshal(encoded, &want) == nil && json.Unmarshal(row.Cell(col), &got) == nil && reflect.DeepEqual(got, want)
}

var fieldKinds = []fieldKind{
	{`"boolean"`, "boolean", "BOOL", func(r *rand.Rand) any { return r.IntN(2) == 0 },
		func(row *kudu.RowBuilder, col int, v any) bool { return row.Bool(col) == v }},
	{`"int"`, "int", "INT8", func(r *rand.Rand) any { return int32(int8(r.Int())) },
		func(row *kudu.RowBuilder, col int, v any) bool { return int32(row.Int(col)) == v }},
	{`"int"`, "int", "INT32", func(r *rand.Rand) any { return int32(anyLength(r)) },
		func(row *kudu.RowBuilder, col int, v any) bool { return int32(row.Int(col)) == v }},
	{`"long"`, "long", "INT64", func(r *rand.Rand) any { return anyLength(r) },
		func(row *kudu.RowBuilder, col int, v any) bool { return row.Int(col) == v }},
	{`"float"`, "float", "DOUBLE", func(r *rand.Rand) any { return float32(r.NormFloat64()) },
		func(row *kudu.RowBuilder, col int, v any) bool { return row.Float(col) == float64(v.(float32)) }},
	{`"double"`, "double", "DOUBLE", func(r *rand.Rand) any { return math.Ldexp(r.NormFloat64(), r.IntN(200)-100) },
		func(row *kudu.RowBuilder, col int, v any) bool { return row.Float(col) == v }},
	{`"string"`, "string", "STRING", func(r *rand.Rand) any { return randomText(r) },
		func(row *kudu.RowBuilder, col int, v any) bool { return string(row.Cell(col)) == v }},
	{`"bytes"`, "bytes", "BINARY", func(r *rand.Rand) any { return []byte(randomText(r) + "\xff") },
		func(row *kudu.RowBuilder, col int, v any) bool { return bytes.Equal(row.Cell(col), v.([]byte)) }},
	{`{"type":"long","logicalType":"timestamp-millis"}`, "long.timestamp-millis", "TIMESTAMP",
		func(r *rand.Rand) any { return time.UnixMilli(r.Int64N(8e12) - 4e12) },
		func(row *kudu.RowBuilder, col int, v any) bool { return row.Int(col) == v.(time.Time).UnixMicro() }},
	{`{"type":"int","logicalType":"date"}`, "int.date", "DATE", func(r *rand.Rand) any { return time.Unix(86400*(r.Int64N(1e5)-5e4), 0) },
		func(row *kudu.RowBuilder, col int, v any) bool { return row.Int(col)*86400 == v.(time.Time).Unix() }},
	{`{"type":"bytes","logicalType":"decimal","precision":20,"scale":3}`, "bytes.decimal", "DECIMAL(38,3)",
		func(r *rand.Rand) any { return big.NewRat(anyLength(r), 1000) },
		func(row *kudu.RowBuilder, col int, v any) bool {
			hi, lo := row.Decimal(col)
			return hi == int64(lo)>>63 && big.NewRat(int64(lo), 1000).Cmp(v.(*big.Rat)) == 0
		}},
	{`{"type":"map","values":{"type":"array","items":"string"}}`, "map", "STRING",
		func(r *rand.Rand) any {
			return map[string]any{randomText(r): []any{randomText(r), randomText(r)}, "none": []any{}}
		}, sameJSON},
}

func TestRandomRecordsAgreeWithGoavro(t *testing.T) {
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 0))
		fields, columns := []string{"id", `"long"`}, []string{}
		kinds, optional := make([]fieldKind, 1+r.IntN(20)), map[int]bool{}
		for i := range kinds {
			kinds[i], optional[i] = fieldKinds[r.IntN(len(fieldKinds))], r.IntN(2) == 0
			schema := kinds[i].schema
			if optional[i] {
				schema = `["null",` + schema + `]`
			}
			fields = append(fields, fmt.Sprint("f", i), schema)
			columns = append(columns, fmt.Sprint("f", i, " ", kinds[i].column))
		}
		r.Shuffle(len(columns), func(i, j int) { columns[i], columns[j] = columns[j], columns[i] })
		h := newHarness(t, "id INT64 key;"+strings.Join(columns[r.IntN(len(columns)):], ";"), `"unknown_fields":"ignore"`)
		codec, err := goavro.NewCodec(recordSchema(fields...))
		if err != nil {
			t.Fatal(err)
		}
		var data []byte
		for id := range 10 {
			if data, err = codec.BinaryFromNative(data, randomNative(r, id, kinds, optional)); err != nil {
				t.Fatal(err)
			}
		}
		compareWithGoavro(h, codec, datums(recordSchema(fields...), data), kinds, optional)
	}
}

func randomNative(r *rand.Rand, id int, kinds []fieldKind, optional map[int]bool) map[string]any {
	native := map[string]any{"id": id}
	for i, kind := range kinds {
		v := kind.random(r)
		if optional[i] {
			v = []any{nil, goavro.Union(kind.branch, v)}[r.IntN(2)]
		}
		native[fmt.Sprint("f", i)] = v
	}
	return native
}

func compareWithGoavro(h *harness, codec *goavro.Codec, body Body, kinds []fieldKind, optional map[int]bool) {
	row, rest := kudu.NewRowBuilder(h.table), body.Data
	err := h.decoder.Decode(h.t.Context(), body, func(record *Record) (err error) {
		var native any
		if native, rest, err = codec.NativeFromBinary(rest); err != nil || row.Load(record.Row) != nil {
			return fmt.Errorf("goavro: %w; problem: %v", err, record.Problem)
		}
		for i, kind := range kinds {
			col, inTable := h.table.Index(fmt.Sprint("f", i))
			want := native.(map[string]any)[fmt.Sprint("f", i)]
			if optional[i] && want != nil {
				want = want.(map[string]any)[kind.branch]
			}
			if inTable && (row.IsNull(col) != (want == nil) || want != nil && !kind.agrees(row, col, want)) {
				return fmt.Errorf("field f%d: cell %x, but goavro has %v", i, row.Cell(col), want)
			}
		}
		return nil
	})
	if err != nil || len(rest) > 0 {
		h.t.Fatalf("%s: %v, with %d bytes left", body.WriterSchema, err, len(rest))
	}
	records, _ := h.records(body)
	h.expect(body, texts(records)...)
}
