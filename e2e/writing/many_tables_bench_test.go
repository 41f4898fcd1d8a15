package writing_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

const (
	benchTables = 50
	batchEvents = 2048 // Debezium's max.batch.size
	roundEvents = 96 * batchEvents
)

// eventSchema is as Debezium's connector for PostgreSQL has Connect's JSON converter write it.
func eventSchema(table int) string {
	field := func(name, kind string) string {
		return `{"type":"` + kind + `","optional":true,"field":"` + name + `"}`
	}
	row := `{"type":"struct","fields":[{"type":"int64","optional":false,"field":"id"},` + field("customer", "string") + "," + field("quantity", "int32") + "," +
		field("price", "double") + `,{"type":"int64","optional":true,"name":"io.debezium.time.MicroTimestamp","version":1,"field":"placed"}],` +
		fmt.Sprintf(`"optional":true,"name":"shop.public.t%d.Value","field":`, table)
	var source []string
	for _, name := range strings.Fields("version connector name snapshot db sequence schema table") {
		source = append(source, field(name, "string"))
	}
	for _, name := range strings.Fields("ts_ms ts_us ts_ns txId lsn xmin") {
		source = append(source, field(name, "int64"))
	}
	return `{"type":"struct","fields":[` + row + `"before"},` + row + `"after"},{"type":"struct","fields":[` + strings.Join(source, ",") +
		`],"optional":false,"name":"io.debezium.connector.postgresql.Source","field":"source"},` + field("op", "string") + "," + field("ts_ms", "int64") +
		fmt.Sprintf(`],"optional":false,"name":"shop.public.t%d.Envelope","version":2}`, table)
}

// changes returns the batches of a round. Each run of events is of one table, chosen at random.
func changes(firstID, run int) (batches [][]byte) {
	random, table, schemas := rand.New(rand.NewPCG(uint64(firstID), 1)), 0, map[int]string{}
	for i := range benchTables {
		schemas[i] = eventSchema(i)
	}
	for i := range roundEvents {
		if i%batchEvents == 0 {
			batches = append(batches, nil)
		}
		if i%run == 0 {
			table = random.IntN(benchTables)
		}
		batches[len(batches)-1] = fmt.Appendf(batches[len(batches)-1], `{"schema":%s,"payload":{"before":null,`+
			`"after":{"id":%d,"customer":"customer %[2]d","quantity":%d,"price":19.99,"placed":1700000000000000},`+
			`"source":{"version":"3.6.1.Final","connector":"postgresql","name":"shop","ts_ms":1700000000000,"snapshot":"false","db":"shop",`+
			`"sequence":"[null,\"%[2]d\"]","ts_us":1700000000000000,"ts_ns":1700000000000000000,"schema":"public","table":"t%[4]d","txId":7,"lsn":%[2]d,"xmin":null},`+
			`"op":"c","ts_ms":1700000000001}}`+"\n", schemas[table], firstID+i, i%7, table)
	}
	return batches
}

// BenchmarkManyTables writes the same change events into one table and into 50, in turn, and reports the ratio of their
// rows a second. Each batch is answered with Kudu's verdicts, or else the round ends with a flush.
func BenchmarkManyTables(b *testing.B) {
	cluster := kudutest.Start(b, kudutest.Options{})
	gateway := gatewaytest.Start(b, cluster, 1).Nodes()[0].Client()
	for _, load := range []struct {
		name             string
		run, connections int
		mode             string
	}{
		{"snapshot/1", 2 * batchEvents, 1, "AUTO_FLUSH_SYNC"},
		{"mixed/1", 1, 1, "AUTO_FLUSH_SYNC"},
		{"mixed/16", 1, 16, "AUTO_FLUSH_SYNC"},
		{"background/1", 1, 1, "AUTO_FLUSH_BACKGROUND"},
	} {
		b.Run(load.name, func(b *testing.B) {
			var names [2]string
			for i, picks := range []string{"", "${source.table}"} {
				names[i] = kudutest.TableName(b)
				putBenchStream(b, gateway, names[i], picks, load.mode)
			}
			send := func(name string, batches [][]byte) time.Duration {
				return sendAll(b, gateway, name, batches, load.connections)
			}
			warmUp := changes(0, 1)[:16]
			send(names[0], warmUp)
			send(names[1], warmUp)
			var took [2]time.Duration
			rounds := 0
			for ; b.Loop(); rounds++ {
				batches := changes((rounds+1)*roundEvents, load.run)
				for turn := range names {
					at := (rounds + turn) % 2
					took[at] += send(names[at], batches)
				}
			}
			b.ReportMetric(float64(rounds*roundEvents)/took[0].Seconds(), "one-rows/s")
			b.ReportMetric(float64(rounds*roundEvents)/took[1].Seconds(), "many-rows/s")
			b.ReportMetric(took[0].Seconds()/took[1].Seconds(), "many/one")
		})
	}
}

// putBenchStream makes a stream of many tables or, if nothing picks them, a plain one on a table like theirs.
func putBenchStream(b *testing.B, gateway *client.Client, name, picks, mode string) {
	settings := `"tables": {"create": true, "key": ["id"]}`
	if picks == "" {
		settings = `"debezium": {"source_tables": ["*"]}`
		columns := []api.Column{{Name: "id", Type: "INT64", Key: true}, {Name: "customer", Type: "STRING", Nullable: true},
			{Name: "quantity", Type: "INT32", Nullable: true}, {Name: "price", Type: "DOUBLE", Nullable: true}, {Name: "placed", Type: "UNIXTIME_MICROS", Nullable: true}}
		if _, err := gateway.CreateTable(b.Context(), api.Table{Name: name, Columns: columns}); err != nil {
			b.Fatal(err)
		}
	}
	definition := fmt.Appendf(nil, `{"table": %q, "envelope": "debezium", "flush": {"mode": %q, "interval": "1s"}, %s}`, name+picks, mode, settings)
	if _, err := gateway.PutStream(b.Context(), name, definition); err != nil {
		b.Fatal(err)
	}
}

// sendAll returns once Kudu has all the rows.
func sendAll(b *testing.B, gateway *client.Client, name string, batches [][]byte, connections int) time.Duration {
	started := time.Now()
	var senders sync.WaitGroup
	for first := range connections {
		senders.Go(func() {
			for i := first; i < len(batches); i += connections {
				if answer, err := gateway.Send(b.Context(), name, client.Batch{Body: batches[i]}); err != nil || answer.Written+answer.Queued != batchEvents {
					b.Errorf("got %+v, %v", answer.Counts, err)
				}
			}
		})
	}
	senders.Wait()
	if flushed, err := gateway.Flush(b.Context(), name, time.Minute); err != nil || flushed.Failed+flushed.Queued > 0 {
		b.Errorf("got %+v, %v", flushed, err)
	}
	return time.Since(started)
}
