package sink

import (
	"time"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// planCut says whether a flush is due, and of what size. arriving counts rows
// that the same log entry may add. If no flush is due yet but time alone will
// make one so, dueIn says when.
func planCut(def *stream.Definition, backlog journal.Backlog, arriving int, clock time.Duration) (cut *journal.Cut, dueIn time.Duration) {
	uncut := int(backlog.Enqueued-backlog.Taken) + arriving
	if uncut == 0 || backlog.Stopped {
		return nil, 0
	}
	cut = &journal.Cut{
		MaxRows:    def.Flush.BatchSize,
		OneRequest: def.Concurrency == stream.SingleRequestPerNode,
		WholeUnits: def.Outbound == stream.BatchOutput,
	}
	dueIn = time.Duration(def.Flush.Interval) - (clock - backlog.Since)
	timed := def.Flush.Mode == stream.AutoFlushBackground && backlog.Enqueued > backlog.Taken
	switch {
	case def.Flush.Mode == stream.AutoFlushSync, cut.WholeUnits, backlog.Full, timed && dueIn <= 0:
	case backlog.Forced > backlog.Taken:
		cut.MaxRows = min(cut.MaxRows, int(backlog.Forced-backlog.Taken))
	case uncut >= def.Flush.BatchSize:
		// Arriving records may be invalid or wait for their turn, so the log has the last word.
		cut.MinRows = def.Flush.BatchSize
	case timed:
		return nil, dueIn
	default:
		return nil, 0
	}
	return cut, 0
}
