package api

import (
	"encoding/json"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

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
