//go:build system

// Package console_test uses the console in headless Chromium, against real nodes and real Kudu.
package console_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

func TestMain(m *testing.M) { os.Exit(gatewaytest.Main(m)) }

var columns = []api.Column{
	{Name: "id", Type: "INT64", Key: true},
	{Name: "note", Type: "STRING", Nullable: true},
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// putStream makes a stream of that name on a new table, and returns the table's name.
func putStream(t *testing.T, gateway *client.Client, name, settings string) string {
	t.Helper()
	table := kudutest.TableName(t)
	must(gateway.CreateTable(t.Context(), api.Table{Name: table, Columns: columns}))
	must(gateway.PutStream(t.Context(), name, fmt.Appendf(nil, `{"table": %q %s}`, table, settings)))
	return table
}

func send(t *testing.T, gateway *client.Client, stream, records string) client.Answer {
	t.Helper()
	return must(gateway.Send(t.Context(), stream, client.Batch{Body: []byte(records)}))
}

// awaitRows asks Kudu's own tool what the table holds.
func awaitRows(t *testing.T, table string, want int) (rows []string) {
	t.Helper()
	gatewaytest.Eventually(t, func() error {
		if rows = kudutest.Scan(t, kudutest.Shared(t), table); len(rows) != want {
			return fmt.Errorf("the table holds %q, want %d rows", rows, want)
		}
		return nil
	})
	return rows
}
