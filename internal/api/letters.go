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
	Table string `json:"table,omitempty"` // of a many-table stream
	verdict.Reason
	Operation string          `json:"operation,omitempty"`
	Group     string          `json:"group,omitempty"`
	Sequence  *int64          `json:"sequence,omitempty"`
	Record    json.RawMessage `json:"record"`
	Time      time.Time       `json:"time"`
}

// DeadLetters answers GET /v1/streams/{s}/dead-letters. DELETE and replay take the same filters.
type DeadLetters struct {
	DeadLetters []DeadLetter `json:"dead_letters"`
	Next        string       `json:"next,omitempty"`
}

// Causes answers GET /v1/streams/{s}/dead-letters/causes.
type Causes struct {
	Causes []Cause `json:"causes"` // the 100 commonest, the latest first
	Total  int     `json:"total"`  // letters, of these causes and any others
}

// Cause counts the dead letters that share a table, a code and a column. Its message is the newest one's.
type Cause struct {
	Table string `json:"table,omitempty"`
	verdict.Reason
	Count  int       `json:"count"`
	Oldest time.Time `json:"oldest"`
	Newest time.Time `json:"newest"`
}

// DeadLetterChoice is the optional body of replay, beside the query's filters.
type DeadLetterChoice struct {
	IDs   []string `json:"ids,omitempty"`
	Code  string   `json:"code,omitempty"`
	Batch string   `json:"batch,omitempty"`
	// Record is sent in place of the record of the one letter in IDs.
	Record json.RawMessage `json:"record,omitempty"`
}

// Replayed answers POST /v1/streams/{s}/dead-letters/replay. A record that is
// still invalid keeps its dead letter; one that Kudu rejects gets a new one.
type Replayed struct {
	Replayed int `json:"replayed"`
	// Superseded letters stay, as their keys may have been written since. Counts leaves them out.
	Superseded int `json:"superseded"`
	verdict.Counts
	Errors []RecordError `json:"errors"`
	// A DryRun changes nothing. It counts the records that would be sent as queued, and lists the first errors only.
	DryRun bool `json:"dry_run,omitempty"`
}

// Purged answers DELETE /v1/streams/{s}/dead-letters.
type Purged struct {
	Purged int  `json:"purged"`
	DryRun bool `json:"dry_run,omitempty"`
}
