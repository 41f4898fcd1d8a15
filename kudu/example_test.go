package kudu_test

import (
	"context"
	"fmt"

	"github.com/kudugateway/kudu-gateway/internal/local/localkudu"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func Example() {
	ctx := context.Background()
	cluster, err := localkudu.Start(ctx, localkudu.Options{Fast: true}) // your program has a cluster already
	must(err)
	defer cluster.Close()

	client, err := kudu.NewClient(kudu.Config{Masters: cluster.MasterAddresses()})
	must(err)
	defer client.Close()

	must(client.CreateTable(ctx, kudu.TableSpec{
		Name:    "cities",
		Columns: []kudu.Column{{Name: "id", Type: kudu.Int64, Key: true}, {Name: "name", Type: kudu.String}},
		Hash:    []kudu.HashRule{{Columns: []string{"id"}, Buckets: 4}},
	}))
	table, err := client.OpenTable(ctx, "cities")
	must(err)

	var rows []kudu.Row
	builder := kudu.NewRowBuilder(table.Schema())
	for id, name := range []string{"Lagos", "Lima", "Lyon"} {
		must(builder.SetInt(0, int64(id%2)))
		must(builder.SetBytes(1, []byte(name)))
		rows = append(rows, builder.AppendRow(nil, kudu.Insert))
	}
	rowErrors, err := table.Write(ctx, rows)
	must(err)
	for _, e := range rowErrors {
		fmt.Println("row", e.Position, "failed:", e.Code)
	}

	must(table.Scan(ctx, kudu.ScanSpec{Ordered: true}, func(row *kudu.RowBuilder) error {
		fmt.Println(row.Int(0), string(row.Cell(1)))
		return nil
	}))
	// Output:
	// row 2 failed: already_present
	// 0 Lagos
	// 1 Lima
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
