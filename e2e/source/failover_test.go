package source_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
)

const (
	records = 100_000
	// A queue this small holds only a part of the file.
	smallQueue = `, "max_queue_bytes": "64KiB"`
)

func (f *feed) primary() *gatewaytest.Node {
	var primary *gatewaytest.Node
	gatewaytest.Eventually(f, func() error {
		view, err := f.client.Cluster(f.Context())
		if primary = f.cluster.Node(view.Primary); err == nil && (primary == nil || !primary.Running()) {
			err = os.ErrNotExist
		}
		return err
	})
	return primary
}

// stopMidFile has the source stand in the middle of a file, until the stream is resumed.
func (f *feed) stopMidFile(after string) {
	f.Helper()
	text := csv(0, records)
	// Kudu has no tablet for the first record, so the stream stops after its first flush.
	f.put("a.csv", strings.Replace(text, "\n", "\n-1,0\n", 1))
	f.start(atOnce+`, "after": "`+after+`"`, smallQueue+`, "on_error": "pause"`)
	status := f.awaitObstacle("full")
	if status.Source.File != "a.csv" || status.Totals.Received == 0 || status.Totals.Received >= records {
		f.Fatalf("the source is not in mid-file: %+v, %+v", status.Source, status.Totals)
	}
}

func (f *feed) resume() {
	f.Helper()
	gatewaytest.Eventually(f, func() error {
		_, err := f.client.Resume(f.Context(), f.name)
		return err
	})
}

func TestSourceCarriesOnAtANewPrimary(t *testing.T) {
	s := newSite(t, 3)
	for name, interrupt := range map[string]func(*feed) (mend func()){
		"kill": func(f *feed) func() {
			old := f.primary()
			f.must(old.Kill())
			return func() { f.must(f.cluster.Start(f.Context())) }
		},
		"transfer": func(f *feed) func() {
			f.must(f.client.Transfer(f.Context(), api.Transfer{Role: "primary"}))
			return func() {}
		},
		"kill of all": func(f *feed) func() {
			for _, node := range f.cluster.Nodes() {
				f.must(node.Kill())
			}
			f.must(f.cluster.Start(f.Context()))
			return func() {}
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := s.newFeed(t)
			f.stopMidFile("move")
			f.put("b.csv", csv(records, records+10))
			mend := interrupt(f)
			f.resume()
			status := f.awaitFiles(2, 0)
			mend()
			if status.Totals.Received != records+11 || status.Totals.Failed != 1 {
				t.Errorf("the stream counts %+v", status.Totals)
			}
			f.wantRows(records + 10)
			f.wantFiles("done/a.csv", "done/b.csv")
		})
	}
}

func TestFileThatGoesInMidLoadIsNotPassedOver(t *testing.T) {
	f := newSite(t, 1).newFeed(t)
	f.stopMidFile("keep")
	f.put("b.csv", "shard,n\n")
	f.must(f.primary().Kill())
	f.must(os.Remove(filepath.Join(f.dir, "a.csv")))
	f.must(f.cluster.Start(t.Context()))
	f.resume()
	if status := f.awaitObstacle("only partly loaded"); status.Source.Loaded != 0 {
		t.Errorf("the source went on to a later file: %+v", status.Source)
	}
	f.put("a.csv", "")
	if last := f.awaitFiles(1, 1).Source.LastSetAside; !strings.Contains(last, "some of its records may be in the table") {
		t.Errorf("the file was set aside as %q", last)
	}
}
