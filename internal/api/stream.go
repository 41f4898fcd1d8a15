package api

import (
	"encoding/json"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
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
	stream.Stats
	// Unreachable lists the partitions that did not answer, and so are not counted.
	Unreachable []int         `json:"unreachable_partitions,omitempty"`
	Source      *SourceStatus `json:"source,omitempty"`
}

// SourceStatus is what a stream's directory source is doing.
type SourceStatus struct {
	File         string `json:"file,omitempty"`
	Loaded       int    `json:"files_loaded"`
	SetAside     int    `json:"files_set_aside"`
	LastSetAside string `json:"last_set_aside,omitempty"` // its name and the reason
	Error        string `json:"error,omitempty"`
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

// DeadLetter is a record that did not reach its table.
type DeadLetter struct {
	ID    string `json:"id"`
	Batch string `json:"batch"`
	Index int    `json:"index"`
	verdict.Reason
	Operation string          `json:"operation,omitempty"`
	Group     string          `json:"group,omitempty"`
	Sequence  *int64          `json:"sequence,omitempty"`
	Record    json.RawMessage `json:"record"`
	Time      time.Time       `json:"time"`
}

// DeadLetters answers GET /v1/streams/{s}/dead-letters?limit=&after=&code=&batch=&id=&since=&until=.
// DELETE and replay take the same filters.
type DeadLetters struct {
	DeadLetters []DeadLetter `json:"dead_letters"`
	Next        string       `json:"next,omitempty"`
}

// DeadLetterChoice is the optional body of replay, beside the query's filters.
type DeadLetterChoice struct {
	IDs   []string `json:"ids,omitempty"`
	Code  string   `json:"code,omitempty"`
	Batch string   `json:"batch,omitempty"`
}

// Replayed answers POST /v1/streams/{s}/dead-letters/replay. A record that is
// still invalid keeps its dead letter; one that Kudu rejects gets a new one.
type Replayed struct {
	Replayed int `json:"replayed"`
	// Superseded letters stay, as their keys may have been written since. Counts leaves them out.
	Superseded int `json:"superseded"`
	verdict.Counts
	Errors []RecordError `json:"errors"`
}

// Purged answers DELETE /v1/streams/{s}/dead-letters.
type Purged struct {
	Purged int `json:"purged"`
}

// Schema answers POST /v1/schemas.
type Schema struct {
	ID string `json:"id"`
}
