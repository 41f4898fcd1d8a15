package kudu_test

import (
	"errors"
	"testing"

	"github.com/kudugateway/kudu-gateway/kudu"
)

// BenchmarkRow times one row of ten columns at each stage on its way to a request.
func BenchmarkRow(b *testing.B) {
	f := onShared(b)
	spec := notes(4)
	for _, kind := range []kudu.Type{kudu.String, kudu.Binary, kudu.Int32, kudu.Int64, kudu.Timestamp, kudu.Double, kudu.Float, kudu.Bool} {
		spec.Columns = append(spec.Columns, kudu.Column{Name: "a_" + kind.String(), Type: kind})
	}
	table := f.create(spec)
	builder, text := kudu.NewRowBuilder(table.Schema()), []byte("eighteen bytes: ok")
	build := func(dst []byte, id int64) []byte {
		builder.Reset()
		if err := errors.Join(
			builder.SetInt(0, id), builder.SetBytes(1, text), builder.SetBytes(2, text), builder.SetBytes(3, text), builder.SetInt(4, 4),
			builder.SetInt(5, 5), builder.SetInt(6, 6), builder.SetFloat(7, 7), builder.SetFloat(8, 8), builder.SetBool(9, true),
		); err != nil {
			b.Fatal(err)
		}
		return builder.AppendRow(dst, kudu.Insert)
	}
	rows := make([]kudu.Row, 10_000)
	for i := range rows {
		rows[i] = build(nil, int64(i))
	}

	b.Run("Build", func(b *testing.B) {
		b.ReportAllocs()
		for buffer := []byte{}; b.Loop(); {
			buffer = build(buffer[:0], 1)
		}
	})
	b.Run("Load", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if err := builder.Load(rows[0]); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("Batcher", func(b *testing.B) {
		b.ReportAllocs()
		batcher := table.NewBatcher()
		for i := 0; b.Loop(); i++ {
			if i == len(rows) {
				batcher.Release()
				i = 0
			}
			if err := batcher.Add(f.ctx, rows[i], i); err != nil {
				b.Fatal(err)
			}
		}
	})
}
