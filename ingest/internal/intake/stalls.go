package intake

import (
	"context"

	"github.com/kudugateway/kudu-gateway/internal/catalog"
)

// A producer that waits for each answer would send to all of a stream's tables at the pace of a broken one. So a
// request does not wait for a table that is stalled, unless it asks to. Its receipt counts those records as queued.

// isSuspect reports whether a table was stalled when a request last looked.
func (in *Intake) isSuspect(name string) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.suspects[name]
}

// leaveStalled marks the parts that are unsettled because their table is stalled.
func (in *Intake) leaveStalled(ctx context.Context, parent *catalog.Stream, all *receipts) {
	var stalled func(name string) bool
	if len(all.unsettled(false)) > 0 {
		ctx, cancel := context.WithTimeout(ctx, answerGrace)
		defer cancel()
		stats, _ := in.Partitions.Stats(ctx, nil)
		stalled = func(name string) bool { return name != parent.Name && stats[name].Stall != "" }
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	for i := range all.parts {
		part := &all.parts[i]
		if part.isLeft = stalled != nil && stalled(part.stream); part.isLeft {
			in.suspects[part.stream] = true
		} else {
			delete(in.suspects, part.stream)
		}
	}
}
