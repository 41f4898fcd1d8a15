package intake

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func TestATabletIsWrittenByOnePartition(t *testing.T) {
	const partitions, buckets, rows = 4, 8, 500
	client, err := kudu.NewClient(kudu.Config{Masters: kudutest.Start(t, kudutest.Options{Fast: true}).MasterAddresses()})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	number, text := kudu.Column{Name: "n", Type: kudu.Int64, Key: true}, kudu.Column{Name: "s", Type: kudu.String, Key: true}
	for _, key := range [][]kudu.Column{{number}, {text}, {text, number}, {number, text}} {
		spec := kudu.TableSpec{Name: kudutest.TableName(t), Columns: key, Hash: []kudu.HashRule{{Buckets: buckets}}}
		for _, column := range key {
			spec.Hash[0].Columns = append(spec.Hash[0].Columns, column.Name)
		}
		if err := client.CreateTable(t.Context(), spec); err != nil {
			t.Fatal(err)
		}
		table, err := client.OpenTable(t.Context(), spec.Name)
		if err != nil {
			t.Fatal(err)
		}
		random, batcher, routed := rand.New(rand.NewPCG(1, 2)), table.NewBatcher(), make([]int, rows)
		for position := range routed {
			row, encoded := randomKey(t, table.Schema(), random)
			routed[position] = partitionOfKey(encoded, partitions)
			if err := batcher.Add(t.Context(), row, position); err != nil {
				t.Fatal(err)
			}
		}
		for _, batch := range batcher.Batches() {
			// Kudu refuses a request with a row of another tablet.
			if _, err := batch.Send(t.Context(), kudu.SendOptions{}); err != nil {
				t.Fatal(err)
			}
			for _, position := range batch.Positions() {
				if first := routed[batch.Positions()[0]]; routed[position] != first {
					t.Fatalf("hashed on %v, one tablet has rows of partitions %d and %d", spec.Hash[0].Columns, first, routed[position])
				}
			}
		}
	}
}

// randomKey returns a row and its routing key.
func randomKey(t *testing.T, schema *kudu.Schema, random *rand.Rand) (row kudu.Row, key []byte) {
	t.Helper()
	builder, columns := kudu.NewRowBuilder(schema), schema.Columns()
	for col, column := range columns {
		var err error
		number := int64(random.Uint64()) >> random.IntN(64)
		value := strconv.AppendInt(nil, number, 10)
		if column.Type == kudu.String {
			value = append(value, "-서울"...)
			err = builder.SetBytes(col, value)
		} else {
			err = builder.SetInt(col, number)
		}
		if err != nil {
			t.Fatal(err)
		}
		key = appendKeyValue(key, value, col == len(columns)-1)
	}
	return builder.AppendRow(nil, kudu.Insert), key
}
