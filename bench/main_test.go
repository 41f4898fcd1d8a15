package main

import (
	"encoding/json"
	"encoding/xml"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func TestMain(m *testing.M) { os.Exit(gatewaytest.Main(m)) }

func bench(t *testing.T, arguments ...string) (stdout, stderr, out string, err error) {
	var printed, logged strings.Builder
	out = t.TempDir()
	err = run(t.Context(), append(arguments, "--out", out), &printed, &logged)
	return printed.String(), logged.String(), out, err
}

func read(t *testing.T, dir, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil || len(data) == 0 {
		t.Fatalf("%s has %d bytes: %v", name, len(data), err)
	}
	return data
}

func TestASmallRunWritesEveryOutput(t *testing.T) {
	want := map[string]int{
		"limit": 2500, "direct-lone": 3, "loadgen": 2500, "go-structs": 2500, "go-scan": 2500,
		"sync": 2500, "manual": 2500, "json": 2500, "csv": 2500, "numbered": 2500, "ordered-groups": 2500, "wide": 250,
		"sync-random": 2500, "loadgen-random": 2500, "load-csv": 2500, "load-parquet": 2500, "kafka": 2500,
	}
	var only []string
	for name := range want {
		only = append(only, name)
	}
	stdout, stderr, out, err := bench(t, "--only", strings.Join(only, "|"), "--rows=2500", "--runs=1", "--markdown", "--binary", gatewaytest.Binary(t))
	if err != nil {
		t.Fatalf("%v\n%s", err, stderr)
	}

	var found report
	if err := json.Unmarshal(read(t, out, jsonFile), &found); err != nil {
		t.Fatal(err)
	}
	got := map[string]int{}
	for _, r := range found.Results {
		got[r.Name] = r.Rows
		if len(r.Runs) != 1 || r.Median.RowsPerSecond <= 0 || (r.Median.DiskMiB > 0) != (r.Family == familyGateway) {
			t.Errorf("unlikely figures: %+v", r)
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("the cases wrote %v, want %v", got, want)
	}
	if stdout != string(read(t, out, markdownFile)) || !strings.Contains(stdout, "| json | rows/s | sync | at least 0.75 |") {
		t.Errorf("the tables differ from the file, or lack a target:\n%s", stdout)
	}
	var chart struct {
		Labels []string `xml:"g>g>text"`
	}
	if err := xml.Unmarshal(read(t, out, chartFile), &chart); err != nil || !strings.Contains(strings.Join(chart.Labels, "\n"), "Gateway, MANUAL_FLUSH") {
		t.Errorf("the chart's labels are %q: %v", chart.Labels, err)
	}
}

func TestAnOutsideKuduKeepsNoTableEvenAfterAFailure(t *testing.T) {
	masters := kudutest.Shared(t).MasterAddresses()
	stdout, _, _, err := bench(t, "--only=limit|sync", "--rows=10", "--runs=2", "--binary", gatewaytest.Binary(t),
		"--kudu-masters", strings.Join(masters, ","), `--stream={"operation": "update_ignore"}`)
	if err == nil || !strings.Contains(err.Error(), "sync: the table holds 0 rows, not 10") {
		t.Errorf("a writer that inserts nothing gave: %v", err)
	}
	if !strings.Contains(stdout, "limit") || strings.Contains(stdout, "sync") {
		t.Errorf("want the results of limit alone:\n%s", stdout)
	}
	client, err := kudu.NewClient(kudu.Config{Masters: masters})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if tables, err := client.ListTables(t.Context()); err != nil || len(tables) > 0 {
		t.Errorf("tables left: %v, %v", tables, err)
	}
}

func TestJavaPeersAreLeftOutWithoutAJDK(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, stderr, _, err := bench(t, "--only=java-.*|nifi-.*"); err == nil || !strings.Contains(stderr, "they need a JDK") {
		t.Errorf("got %v, after %q", err, stderr)
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	for argument, want := range map[string]string{
		"--only=syn": "matches the whole name of no case", "--only=(": "--only", "--runs=0": "--runs", "--connections=-1": "--connections",
		"--stream=[]": "--stream", `--stream={"table": "t"}`: "cannot set table", "sync": "--only",
	} {
		if err := run(t.Context(), []string{argument}, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", argument, err, want)
		}
	}
}
