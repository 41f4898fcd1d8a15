package writing_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

const storedDir = "testdata/stored"

var store = flag.String("store", "", "save a data directory of this build as "+storedDir+"/`NAME`.zip")

// Each archive is the data directory of a node that was killed with work of every kind unfinished.
// A release that changes a stored format adds one, and never replaces those of earlier releases:
//
//	go test ./e2e/writing -run TestStoredData -store v2
func TestStoredDataOfEveryReleaseOpens(t *testing.T) {
	t.Parallel()
	if *store != "" {
		t.Run("store", func(t *testing.T) { storeData(t, filepath.Join(storedDir, *store+".zip")) })
	}
	archives, _ := filepath.Glob(filepath.Join(storedDir, "*.zip"))
	if len(archives) == 0 {
		t.Fatal("there is no archive in " + storedDir)
	}
	for _, path := range archives {
		t.Run(filepath.Base(path), func(t *testing.T) { checkStoredData(t, path) })
	}
}

// storedTargets makes the empty tables of the stored streams.
func storedTargets(t *testing.T) (queued, ordered target) {
	s := newSite(t, nil, kudutest.Shared(t))
	table := func(name string) target {
		must(t, s.admin.CreateTable(t.Context(), kudu.TableSpec{Name: name, Columns: []kudu.Column{idColumn, nameColumn, ageColumn}}))
		return target{s, name, "/v1/streams/" + name}
	}
	return table("stored_queued"), table("stored_ordered")
}

func dropTables(targets ...target) {
	for _, s := range targets {
		must(s.t, s.admin.DeleteTable(s.t.Context(), s.name))
	}
}

func storeData(t *testing.T, path string) {
	queued, ordered := storedTargets(t)
	defer dropTables(queued, ordered)
	// Dead letters stay in the log while a table of other columns has their table's name.
	letters := kudutest.TableName(t)
	must(t, queued.admin.CreateTable(t.Context(), kudu.TableSpec{Name: letters, Columns: []kudu.Column{idColumn}}))
	node := startSite(t, gatewaytest.Options{Flags: []string{"--dead-letter-table", letters}})
	queued.site, ordered.site = node, node

	queued.put(manual).is(http.StatusCreated)
	node.register(personSchema)
	queued.post("flush=true&"+untilFinal, mixedBatch, keyHeader, "finished").failed(3, mixedErrors...)
	queued.post("", people(10, 500), keyHeader, "queued").queued(490)
	queued.call(http.MethodPost, queued.path+"/pause", "").is(http.StatusOK)

	ordered.put(`"sequence": {"column": "age", "start": 100}, "enforce_order": {"order": "id"}`).is(http.StatusCreated)
	ordered.write(people(0, 2)).written(2)
	ordered.post("wait=0s", people(3, 5), keyHeader, "waiting").counts(http.StatusAccepted, verdict.Counts{Waiting: 2})

	must(t, node.node.Kill())
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	must(t, errors.Join(writer.AddFS(os.DirFS(node.node.DataDir)), writer.Close(), os.MkdirAll(storedDir, 0o755)))
	must(t, os.WriteFile(path, archive.Bytes(), 0o644))
}

func checkStoredData(t *testing.T, path string) {
	archive, err := zip.OpenReader(path)
	must(t, err)
	defer archive.Close()
	queued, ordered := storedTargets(t)
	defer dropTables(queued, ordered)
	node := startSite(t, gatewaytest.Options{
		Flags:   []string{"--dead-letter-table", kudutest.TableName(t)},
		Prepare: func(node *gatewaytest.Node) error { return os.CopyFS(node.DataDir, archive) },
	})
	queued.site, ordered.site = node, node

	if !queued.status().Paused {
		t.Error("the stream is no longer paused")
	}
	queued.write(mixedBatch, keyHeader, "finished").failed(3, mixedErrors...)
	queued.post("", people(10, 500), keyHeader, "queued").queued(490)
	queued.post("", people(10, 11), keyHeader, "queued").is(http.StatusUnprocessableEntity)
	queued.call(http.MethodPost, queued.path+"/resume", "").is(http.StatusOK)
	queued.post("schema=e27d0c66f72d41df&flush=true&"+untilFinal, personDatums(t, 500, 510)).written(10)
	queued.receipt("queued").written(490)
	queued.holds(peopleRows(10, 510)...)
	queued.hasLetters("", mixedErrors...)

	ordered.write(people(2, 3)).written(1)
	ordered.receipt("waiting").written(2)
	ordered.holds(person(2, "p2", "102"), person(3, "p3", "103"), person(4, "p4", "104"))
}
