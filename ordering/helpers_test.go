package ordering

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

const streamName = "s"

// encode makes an entry of commands for the tests' one stream. The wall clock starts in 1970.
func encode(clock time.Duration, commands ...journal.Command) []byte {
	return entryOf(clock, commands).Encode()
}

func entryOf(clock time.Duration, commands []journal.Command) *journal.Entry {
	for i := range commands {
		commands[i].Stream = streamName
	}
	return &journal.Entry{Clock: clock, WallMicros: clock.Microseconds(), Commands: commands}
}

func settingsFor(t testing.TB, text string, queueBytes int64) *journal.Configure {
	t.Helper()
	definition, err := stream.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	stored, err := json.Marshal(definition)
	if err != nil {
		t.Fatal(err)
	}
	return &journal.Configure{
		Incarnation: 1, Generation: 1, Definition: stored, QueueBytes: queueBytes,
		Table: journal.Table{ID: "id", Schema: []byte("v1"), RowOverhead: 16},
	}
}

// apply overwrites the entry's bytes afterwards, as an owner that reuses its buffer does.
func apply(t testing.TB, m *Machine, entry []byte) []journal.Outcome {
	buffer := bytes.Clone(entry)
	defer clear(buffer)
	return applyInPlace(t, m, buffer)
}

func applyInPlace(t testing.TB, m *Machine, entry []byte) []journal.Outcome {
	outcomes, err := m.Apply(entry)
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
	return outcomes
}

func snapshotOf(m *Machine) []byte { return bytes.Join(m.Snapshot(), nil) }

func restored(t testing.TB, snapshot []byte) *Machine {
	t.Helper()
	m := new(Machine)
	if err := m.Restore(snapshot); err != nil {
		t.Fatal(err)
	}
	return m
}

// invalidPayload is what a record that could not be converted carries in place of a row.
func invalidPayload(source string) []byte {
	c := journal.NewWriter(nil)
	(&journal.Fault{Reason: verdict.Reason{Code: verdict.CodeInvalidValue, Column: "c", Message: "bad"}, Source: []byte(source)}).Layout(c)
	return c.Written()
}

// nameOf returns what the tests put at the start of a row.
func nameOf(row []byte) string {
	name, _, _ := strings.Cut(string(row), "/")
	return name
}
