package raftcluster

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/kudugateway/kudu-gateway/raftcluster/internal/layout"
	"github.com/kudugateway/kudu-gateway/raftcluster/internal/transport"
)

// The files in testdata/v1 stand for data on users' disks, so they never change: a new format gets new files.
// These are the values in them, which set every stored field.
var (
	goldenLayout = &layout.Layout{
		Revision: 7,
		Members: []layout.Member{
			{Identity: "id-1", Name: "n1"},
			{Identity: "id-2", Name: "n2", Drained: true},
			{Identity: "id-3", Name: "n3", Leaving: true},
		},
		Voters: [][]string{{"id-1", "id-2", "id-3"}, {"id-2", "id-1"}},
		Held:   map[int]int64{1: 1700000600},
	}
	goldenContacts = []transport.Contact{
		{Identity: "id-3", Name: "n3", Address: "host3:8081", URL: "https://host3:8080", Started: 1700000000000000001},
	}
	goldenCommands = []controlEntry{
		{Write: &write{Token: "t1", Key: []byte("a/\xff"), Value: []byte("old")}},
		{Write: &write{Token: "t2", Key: []byte("gone"), Value: []byte("soon")}},
		{Layout: goldenLayout, Contacts: goldenContacts},
		{Write: &write{Token: "t3", Key: []byte("a/\xff"), Value: []byte("\x00\xfe")}},
		{Write: &write{Token: "t4", Key: []byte("gone"), Delete: true}},
		{Write: &write{Token: "t5", Key: []byte("empty")}},
	}
	goldenItems = map[string]Item{
		"a/\xff": {Key: "a/\xff", Value: []byte("\x00\xfe"), Revision: 3},
		"empty":  {Key: "empty", Revision: 5},
	}
)

func readGolden(t *testing.T, name string) []byte {
	t.Helper()
	stored, err := os.ReadFile("testdata/v1/" + name)
	must(t, err)
	return stored
}

func same[Value any](t *testing.T, what string, got, want Value) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// openGolden fills a new store, checks its state, and returns the contacts that it announced.
func openGolden(t *testing.T, fill func(*store)) (contacts []transport.Contact) {
	t.Helper()
	var announced *layout.Layout
	s := newStore(func(l *layout.Layout, c ...transport.Contact) { announced, contacts = l, c })
	fill(s)
	same(t, "revision", s.revision, 5)
	same(t, "items", s.items, goldenItems)
	same(t, "tokens", s.tokens, []string{"t1", "t2", "t3", "t4", "t5"})
	same(t, "layout", s.layout, goldenLayout)
	same(t, "announced layout", announced, goldenLayout)
	return contacts
}

func TestAVersion1ControlLogReplaysWhole(t *testing.T) {
	contacts := openGolden(t, func(s *store) {
		for command := range bytes.Lines(readGolden(t, "commands.jsonl")) {
			must(t, s.Apply(command))
		}
	})
	same(t, "announced contacts", contacts, goldenContacts)
}

func TestAVersion1ControlSnapshotOpensWhole(t *testing.T) {
	openGolden(t, func(s *store) { must(t, s.Restore(bytes.NewReader(readGolden(t, "snapshot.json")))) })
}

func TestTheControlFormatChangesOnlyWithItsVersion(t *testing.T) {
	s := newStore(func(*layout.Layout, ...transport.Contact) {})
	var log, written bytes.Buffer
	for _, entry := range goldenCommands {
		entry.Version = controlVersion
		command, err := json.Marshal(entry)
		must(t, err)
		must(t, s.Apply(command))
		log.Write(append(command, '\n'))
	}
	same(t, "commands", log.String(), string(readGolden(t, "commands.jsonl")))

	snapshot := s.Snapshot().(*controlSnapshot)
	// The order of the items is not part of the format.
	slices.SortFunc(snapshot.Items, func(a, b storedItem) int { return bytes.Compare(a.Key, b.Key) })
	_, err := snapshot.WriteTo(&written)
	must(t, err)
	same(t, "snapshot", written.String()+"\n", string(readGolden(t, "snapshot.json")))
}
