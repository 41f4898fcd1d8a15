package sink

import (
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// BenchmarkWrite upserts 10,000 rows into four tablets. Allocations are for the whole flush.
func BenchmarkWrite(b *testing.B) {
	for _, kind := range []string{"plain", "numbered", "projected"} {
		b.Run(kind, func(b *testing.B) {
			f := newFixture(b, kudutest.Shared(b), hashed(tableOf(idColumn, nameColumn, kudu.Column{Name: "seq", Type: kudu.Int64, Nullable: true}), 4))
			flush := f.cut()
			flush.SequenceColumn = "seq"
			for i := range 10_000 {
				row := f.row(kudu.Upsert, i, "a short name")
				row.Numbered = kind == "numbered"
				flush.Rows = append(flush.Rows, row)
			}
			if kind == "projected" {
				f.alter(kudu.RenameColumn("name", "title"))
			}
			b.ReportAllocs()
			for b.Loop() {
				flush.ID = f.nextID()
				f.must(f.writer.Write(b.Context(), flush, &recorder{}))
			}
		})
	}
}
