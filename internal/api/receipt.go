package api

import "github.com/kudugateway/kudu-gateway/internal/verdict"

// Receipt answers a write, and GET /v1/streams/{s}/batches/{id}.
type Receipt struct {
	Batch string `json:"batch"`
	verdict.Counts
	Errors  []RecordError    `json:"errors"`
	Results []verdict.Result `json:"results,omitempty"`
	// DryRun receipts accept nothing: they count the valid records as queued.
	DryRun bool `json:"dry_run,omitempty"`
}

// RecordError is why one record became a dead letter.
type RecordError struct {
	Batch string `json:"batch,omitempty"` // only where errors of several batches are listed
	Index int    `json:"index"`
	Table string `json:"table,omitempty"` // in a stream of many tables
	verdict.Reason
}

// Flushed answers POST /v1/streams/{s}/flush. Queued counts the rows that were
// still not written when the wait ended.
type Flushed struct {
	Written int           `json:"written"`
	Failed  int           `json:"failed"`
	Queued  int           `json:"queued"`
	Errors  []RecordError `json:"errors"`
}
