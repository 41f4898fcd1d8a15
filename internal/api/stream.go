package api

import (
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

// Stream answers GET and PUT /v1/streams/{s}, and pause and resume. It is flat:
// the definition's keys stand beside name and status.
type Stream struct {
	Name string `json:"name"`
	*stream.Definition
	Status StreamStatus `json:"status"`
}

// Streams answers GET /v1/streams.
type Streams struct {
	Streams []Stream `json:"streams"`
}

// StreamStatus sums a stream's partitions.
type StreamStatus struct {
	ID     string `json:"id"` // differs from that of any earlier stream of the name
	Paused bool   `json:"paused"`
	Health Health `json:"health"`
	// Applied is only in the answer to a PUT.
	Applied *Applied `json:"applied,omitempty"`
	stream.Stats
	// Unreachable lists the partitions that did not answer, and so are not counted.
	Unreachable []int         `json:"unreachable_partitions,omitempty"`
	Source      *SourceStatus `json:"source,omitempty"`
	// Tables is for a stream of many tables. The stream's own stats are the sum of these, and of the records that picked none.
	Tables []TableStatus `json:"tables,omitempty"`
}

// TableStatus is one of a stream's many tables.
type TableStatus struct {
	Table string `json:"table"`
	stream.Stats
}

// Groups answers GET /v1/streams/{s}/groups?stalled=true&limit=&after=.
type Groups struct {
	Groups []stream.GroupState `json:"groups"`
	Next   string              `json:"next,omitempty"`
}

// GroupChange is the body of POST .../groups/advance and .../groups/reset, which
// answer with the group's state. Advance without To goes to the lowest waiting number;
// reset without To forgets the group. Counter chooses the sequence counter on a
// stream that has enforce_order too.
type GroupChange struct {
	Group   string `json:"group"`
	To      *int64 `json:"to,omitempty"`
	Counter bool   `json:"counter,omitempty"`
}

// CounterChoice is the body of POST .../groups/forget. It has one of the two.
type CounterChoice struct {
	Group string           `json:"group,omitempty"`
	Idle  *stream.Duration `json:"idle,omitempty"`
}

// Forgotten answers it.
type Forgotten struct {
	Forgotten int `json:"forgotten"`
}

// Schema answers POST /v1/schemas.
type Schema struct {
	ID string `json:"id"`
}
