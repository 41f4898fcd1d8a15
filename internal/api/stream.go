package api

import (
	"cmp"
	"encoding/json"
	"time"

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
	Load
	// Unreachable lists the partitions that did not answer, and so are not counted.
	Unreachable []int         `json:"unreachable_partitions,omitempty"`
	Source      *SourceStatus `json:"source,omitempty"`
}

// Load is what a stream holds now and has done since it was made.
type Load struct {
	Totals            Counts  `json:"records"`
	QueuedBytes       int64   `json:"queued_bytes"`
	WaitingBytes      int64   `json:"waiting_bytes"`
	DeadLettersQueued int     `json:"dead_letters_queued"`
	Groups            int     `json:"groups"`
	OldestSeconds     float64 `json:"oldest_seconds"`
	// Flushes and FlushSeconds count from each partition's last change of owner.
	Flushes      int     `json:"flushes"`
	FlushSeconds float64 `json:"flush_seconds"`
	Stall        string  `json:"stall,omitempty"`
}

// Unfinished counts the records that are in neither of their tables yet.
func (l *Load) Unfinished() int { return l.Totals.Queued + l.Totals.Waiting + l.DeadLettersQueued }

// Add adds another partition's load to l.
func (l *Load) Add(other Load) {
	l.Totals.Add(other.Totals)
	l.QueuedBytes += other.QueuedBytes
	l.WaitingBytes += other.WaitingBytes
	l.DeadLettersQueued += other.DeadLettersQueued
	l.Groups += other.Groups
	l.OldestSeconds = max(l.OldestSeconds, other.OldestSeconds)
	l.Flushes += other.Flushes
	l.FlushSeconds += other.FlushSeconds
	l.Stall = cmp.Or(l.Stall, other.Stall)
}

// SourceStatus is what a stream's directory source is doing.
type SourceStatus struct {
	File         string `json:"file,omitempty"`
	Loaded       int    `json:"files_loaded"`
	SetAside     int    `json:"files_set_aside"`
	LastSetAside string `json:"last_set_aside,omitempty"` // its name and the reason
	Error        string `json:"error,omitempty"`
}

// Group is an order group, a counter, or both.
type Group struct {
	Group        string     `json:"group"`
	Partition    int        `json:"partition"`
	Expected     *int64     `json:"expected,omitempty"`
	Maximum      *int64     `json:"maximum,omitempty"`
	Closed       bool       `json:"closed,omitempty"`
	Waiting      int        `json:"waiting"`
	Lowest       *int64     `json:"lowest_waiting,omitempty"`
	WaitingSince *time.Time `json:"waiting_since,omitempty"`
	NextSequence *int64     `json:"next_sequence,omitempty"`
}

// Groups answers GET /v1/streams/{s}/groups?stalled=true&limit=&after=.
type Groups struct {
	Groups []Group `json:"groups"`
	Next   string  `json:"next,omitempty"`
}

// GroupChange is the body of POST .../groups/advance and .../groups/reset, which
// answer with the Group. Advance without To goes to the lowest waiting number;
// reset without To forgets the group. Counter chooses the sequence counter on a
// stream that has enforce_order too.
type GroupChange struct {
	Group   string `json:"group"`
	To      *int64 `json:"to,omitempty"`
	Counter bool   `json:"counter,omitempty"`
}

// DeadLetter is a record that did not reach its table.
type DeadLetter struct {
	ID        string          `json:"id"`
	Batch     string          `json:"batch"`
	Index     int             `json:"index"`
	Code      string          `json:"code"`
	Column    string          `json:"column,omitempty"`
	Message   string          `json:"message"`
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
	Counts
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
