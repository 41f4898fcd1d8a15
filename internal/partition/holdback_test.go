package partition

import (
	"slices"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

func appendTask(stream string, size int) *task {
	return &task{command: journal.Command{Stream: stream, Append: &journal.Part{Records: make([]byte, size)}}}
}

func TestOnlyPartsBehindAFreshFlushLinger(t *testing.T) {
	// A flush dated ahead stays fresh however slowly the test runs.
	fresh, inFlight := time.Now().Add(time.Hour), flushState{started: 2, finished: 1}
	streams := map[string]*ownedStream{
		"flushing": {rows: inFlight, flushBegan: fresh},
		"stalled":  {rows: inFlight, flushBegan: time.Now().Add(-lingerLimit)},
		"idle":     {rows: flushState{started: 2, finished: 2}, flushBegan: fresh},
	}
	part := appendTask("flushing", 10)
	for _, c := range []struct {
		name      string
		producers int
		tasks     []*task
		lingers   bool
	}{
		{"among many producers", busyFrom, []*task{part, part}, true},
		{"among few", busyFrom - 1, []*task{part}, false},
		{"behind an old flush", busyFrom, []*task{part, appendTask("stalled", 10)}, false},
		{"beside an idle stream's", busyFrom, []*task{part, appendTask("idle", 10)}, false},
		{"beside a deleted stream's", busyFrom, []*task{part, appendTask("gone", 10)}, false},
		{"beside an admin's command", busyFrom, []*task{part, {command: journal.Command{Stream: "flushing", Force: true}}}, false},
		{"that fill an entry", busyFrom, []*task{part, appendTask("flushing", entryBytes)}, false},
		{"that are very many", busyFrom, slices.Repeat([]*task{part}, lingerTasks), false},
	} {
		o := &owner{replica: new(replica), streams: streams, tasks: c.tasks}
		for range c.producers {
			o.arrive()
		}
		if !o.busyUntil.IsZero() {
			o.busyUntil = fresh
		}
		if left := o.linger(); left > 0 != c.lingers || left > lingerLimit {
			t.Errorf("parts %s linger for %v", c.name, left)
		}
	}
}
