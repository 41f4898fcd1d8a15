package ingest

import (
	"math"

	"github.com/kudugateway/kudu-gateway/internal/stream"
)

// advanceTarget returns where a group must go for its waiting records to be written, or nil if no number will do.
// batch_output holds records until their group is complete, so there it gives up every number that is missing.
func advanceTarget(definition *stream.Definition, group *stream.GroupState) *int64 {
	if definition.Outbound != stream.BatchOutput {
		return group.Lowest
	}
	if group.Waiting == 0 || group.Maximum == nil || *group.Maximum == math.MaxInt64 {
		return nil
	}
	return new(*group.Maximum + 1)
}
