package ordering

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/journal"
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

const streamName = "s"

// encode makes an entry of commands for the tests' one stream. The wall clock starts in 1970.
func encode(clock time.Duration, commands ...journal.Command) []byte {
	for i := range commands {
		commands[i].Stream = streamName
	}
	return (&journal.Entry{Clock: clock, WallMicros: clock.Microseconds(), Commands: commands}).Encode()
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
