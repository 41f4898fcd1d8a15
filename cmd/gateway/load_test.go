package main_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kudugateway/kudu-gateway/cmd/gateway/internal/load"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

type loadResult struct {
	verdict.Counts
	Files []load.Report
}

func gzipped(t *testing.T, text string) string {
	var file bytes.Buffer
	writer := gzip.NewWriter(&file)
	if _, err := io.WriteString(writer, text); errors.Join(err, writer.Close()) != nil {
		t.Fatal("compressing failed")
	}
	return file.String()
}

// numbers returns JSON lines with n from 1.
func numbers(count int) string {
	var text strings.Builder
	for n := 1; n <= count; n++ {
		fmt.Fprintf(&text, "{\"n\": %d}\n", n)
	}
	return text.String()
}

// setUpNumbered makes a stream on which a repeated or overtaking record changes the table.
func (u *user) setUpNumbered(settings string) {
	u.setUp("sequence: {column: seq}\n"+settings, "seq:INT64", "n:INT32")
}

func (u *user) kuduHasNumbers(count int) {
	u.Helper()
	var rows []string
	for n := 1; n <= count; n++ {
		rows = append(rows, fmt.Sprintf("(int64 seq=%d, int32 n=%d)", n, n))
	}
	u.kuduHas(rows...)
}

func TestLoadReportsFailuresByFileAndLineInEveryFlushMode(t *testing.T) {
	for _, mode := range []string{"AUTO_FLUSH_SYNC", "AUTO_FLUSH_BACKGROUND", "MANUAL_FLUSH"} {
		t.Run(mode, func(t *testing.T) {
			u := sharedGateway(t)
			u.setUp("flush: {mode: "+mode+"}", "id:INT64", "size:INT8", "note:STRING")
			printed := u.fails("3 records failed", "load", u.name, "--batch-records", "2",
				u.file("a.avro", avroItems(t, 1, 2, 300)),
				u.file("b.csv.gz", gzipped(t, "Sizes\r\n\r\nID;Size;Note\r\n4;4;\"a\r\nb\"\r\n5;5;\r\n\r\n1;6;\r\n")),
				u.file("c.json", "[\n{\"id\": 6},\n{\n\"id\": 7\n},\n{\"size\": 1}]"))
			u.sees(printed,
				"a.avro: record 3: invalid_value: column \"size\": ", "a.avro: 3 records: 2 written, 1 failed",
				"b.csv.gz:8: already_present: ", "c.json:6: missing_column: column \"id\"", "In all, 9 records: 6 written, 3 failed")
			u.sees(u.ok("table", "scan", u.name), `4 4 a\r\nb`, "1 1 NULL", "7 NULL NULL")
		})
	}
}

func TestLoadDoesNotTakeTwelveThousandForTwelve(t *testing.T) {
	u := sharedGateway(t)
	file := u.file("stock.csv", "id;price;count\n1;2,25;12.000\n")
	const cause = `the point of "12.000" in line 2 may separate thousands`
	u.fails(cause, "table", "create", u.name, "--from", file, "--key", "id")
	u.setUp("", "id:INT64", "price:STRING", "count:INT64")
	u.fails(cause, "load", u.name, file)
	u.kuduHas()
	u.fails("`gateway stream list` lists the streams", "load", "misspelt", file)
}

func TestLoadCountsEveryFailureAndListsTheFirst(t *testing.T) {
	u := sharedGateway(t)
	u.setUp("", "n:INT8")
	file := u.file("a.json", numbers(2000))
	result := parse[loadResult](u, u.fails("1,873 records failed", "load", u.name, file, "--batch-records", "50", "--parallel", "8", "--max-listed", "2", "--json"))
	report := result.Files[0]
	if result.Counts != (verdict.Counts{Received: 2000, Written: 127, Failed: 1873}) || !cmp.Equal(report.Codes, map[string]int{"invalid_value": 1873}) ||
		len(report.Failures) != 2 || report.Failures[0].Line != 128 || report.Failures[1].Line != 129 {
		t.Errorf("got %+v", result)
	}
	u.sees(u.fails("1,873 records failed", "load", u.name, file, "--max-listed", "2"), "and 1,871 more; in all 1,873 invalid_value", "nothing was sent")
}

func TestLoadKeepsTheFilesOrderWhereItMatters(t *testing.T) {
	u := sharedGateway(t)
	u.setUpNumbered("")
	u.ok("load", u.name, u.file("a.json", numbers(300)), "--batch-records", "10")
	u.kuduHasNumbers(300)
}

func TestLoadInOrderWithAnotherOperationFromStandardInput(t *testing.T) {
	u := sharedGateway(t)
	u.setUp("", "id:INT64", "n:INT32")
	u.stdin = strings.ReplaceAll(numbers(40), "{", `{"id": 1, `)
	u.sees(u.ok("load", u.name, "-", "--in-order", "--operation", "upsert", "--batch-records", "3"), "40 records: 40 written")
	u.kuduHas("(int64 id=1, int32 n=40)")
}

func TestADryRunFindsFaultsAndWritesNothing(t *testing.T) {
	u := sharedGateway(t)
	u.setUp("", "n:INT8")
	file := u.file("a.csv", "n\n1\n1.5\n")
	u.sees(u.fails("1 record would fail", "load", u.name, file, "--dry-run"), "a.csv:3: invalid_value: column \"n\"", "1 valid, 1 invalid")
	u.kuduHas()
	u.fails("1 record failed", "load", u.name, file)
	u.kuduHas("(int8 n=1)")
}

func TestAFileStaysOneRequestWhenAnAttributeOrdersIt(t *testing.T) {
	u := sharedGateway(t)
	u.setUpNumbered("enforce_order: {order: part}\nflush: {max_wait: 100ms}")
	u.sees(u.ok("load", u.name, u.file("b.csv", "n\n3\n4\n"), "--attr", "part=1", "--batch-records", "1", "--wait", "0"), "2 waiting")
	u.ok("load", u.name, u.file("a.csv", "n\n1\n2\n"), "--attr", "part=0", "--batch-records", "1")
	u.ok("stream", "flush", u.name)
	u.kuduHasNumbers(4)
}

func TestLoadFindsRecordsUnderRecordsPath(t *testing.T) {
	u := sharedGateway(t)
	u.setUp("records_path: data.rows", "n:INT8")
	file := u.file("a.json", `{"data": {"rows": [{"n": 1}, {"n": 999}]}}`)
	u.sees(u.fails("1 record failed", "load", u.name, file, "--batch-records", "1"), "a.json: record 2: invalid_value")
	u.kuduHas("(int8 n=1)")
}

func TestLoadFillsManyTables(t *testing.T) {
	u := sharedGateway(t)
	u.ok("stream", "apply", u.file(u.name+".yaml", fmt.Sprintf("table: %s_${kind}\ntables: {create: true, key: [id]}", u.name)))
	u.sees(u.ok("load", u.name, u.file("all.csv", "id,kind\n1,a\n2,b\n3,a\n"), "--batch-records", "2"), "3 written")
	u.sees(u.ok("table", "scan", u.name+"_a", "--format", "csv", "--columns", "id"), "id\n1\n3")
}
