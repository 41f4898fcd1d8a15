package source_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func TestMain(m *testing.M) { os.Exit(gatewaytest.Main(m)) }

// site is a cluster with a --source-root.
type site struct {
	cluster *gatewaytest.Cluster
	client  *client.Client
	root    string
}

func newSite(t *testing.T, nodes int) *site {
	root := t.TempDir()
	cluster := gatewaytest.Start(t, kudutest.Shared(t), nodes, "--source-root", root)
	return &site{cluster, cluster.Client(), root}
}

// feed is a table, a directory and, once started, a stream, all of one name. The
// table numbers its rows as they land, so it shows repeats and order.
type feed struct {
	*testing.T
	*site
	name, dir string
}

func (s *site) newFeed(t *testing.T) *feed {
	f := &feed{T: t, site: s, name: kudutest.TableName(t)}
	f.dir = filepath.Join(s.root, f.name)
	f.must(os.Mkdir(f.dir, 0o755))
	direct, err := kudu.NewClient(kudu.Config{Masters: kudutest.Shared(t).MasterAddresses()})
	f.must(err)
	defer direct.Close()
	err = direct.CreateTable(t.Context(), kudu.TableSpec{
		Name: f.name, RangeColumns: []string{"shard"}, Ranges: []kudu.Range{{Lower: [][]byte{make([]byte, 4)}}},
		Columns: []kudu.Column{
			{Name: "shard", Type: kudu.Int32, Key: true},
			{Name: kudu.AutoIncrementName, Type: kudu.Int64, Key: true, AutoIncrement: true},
			{Name: "n", Type: kudu.Int64},
		},
	})
	if !kudutest.Supported(t, kudutest.Shared(t), "1.17.0", "auto", err) {
		t.Skip("only an auto-incrementing column shows repeats and order, and this Kudu has refused one")
	}
	return f
}

func (f *feed) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *feed) define(source, settings string) error {
	definition := fmt.Sprintf(`{"table": %q, "source": {"directory": %q, "every": "50ms", %s} %s}`, f.name, f.dir, source, settings)
	_, err := f.client.PutStream(f.Context(), f.name, []byte(definition))
	return err
}

func (f *feed) start(source, settings string) {
	f.Helper()
	f.must(f.define(source, settings))
}

// put makes a file appear whole.
func (f *feed) put(name, text string) {
	f.Helper()
	draft := filepath.Join(f.root, f.name+".draft")
	f.must(os.WriteFile(draft, []byte(text), 0o644))
	f.must(os.Rename(draft, filepath.Join(f.dir, name)))
}

func (f *feed) files() (names []string) {
	f.must(filepath.WalkDir(f.dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, strings.TrimPrefix(path, f.dir+"/"))
		}
		return err
	}))
	return names
}

func (f *feed) await(what string, reached func(api.StreamStatus) bool) (status api.StreamStatus) {
	f.Helper()
	gatewaytest.Eventually(f, func() error {
		described, err := f.client.Stream(f.Context(), f.name)
		if status = described.Status; err == nil && (len(status.Unreachable) > 0 || !reached(status)) {
			err = fmt.Errorf("want %s, got %+v with the source at %+v", what, status, status.Source)
		}
		return err
	})
	return status
}

func (f *feed) awaitFiles(loaded, setAside int) api.StreamStatus {
	f.Helper()
	return f.await(fmt.Sprintf("%d files loaded and %d set aside", loaded, setAside), func(status api.StreamStatus) bool {
		return status.Source.Loaded == loaded && status.Source.SetAside == setAside && status.Unfinished() == 0
	})
}

func (f *feed) awaitObstacle(cause string) api.StreamStatus {
	f.Helper()
	return f.await(cause, func(status api.StreamStatus) bool { return strings.Contains(status.Source.Error, cause) })
}

const shards = 8

// csv holds the numbers from first up to end.
func csv(first, end int) string {
	var text strings.Builder
	text.WriteString("shard,n\n")
	for n := first; n < end; n++ {
		fmt.Fprintf(&text, "%d,%d\n", n%shards, n)
	}
	return text.String()
}

var rowPattern = regexp.MustCompile(`auto_incrementing_id=(\d+), int64 n=(\d+)`)

// wantRows checks that the table has each number below end once, in rising order for each key.
func (f *feed) wantRows(end int) {
	f.Helper()
	landed := make([]int, end)
	for _, row := range kudutest.Scan(f, kudutest.Shared(f), f.name) {
		fields := rowPattern.FindStringSubmatch(row)
		place, _ := strconv.Atoi(fields[1])
		n, _ := strconv.Atoi(fields[2])
		if n >= end || landed[n] != 0 {
			f.Fatalf("record %d is in the table once too often", n)
		}
		landed[n] = place
	}
	for n, place := range landed {
		if place == 0 || n >= shards && place < landed[n-shards] {
			f.Fatalf("record %d is missing or out of order: it landed as number %d", n, place)
		}
	}
}
