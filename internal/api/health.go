package api

import "time"

// The states of a stream, worst first. A stream is in the worst state that one of its findings gives it.
const (
	StreamRefusing = "refusing" // new records are turned away
	StreamStalled  = "stalled"  // records, dead letters or a source do not move
	StreamUnknown  = "unknown"  // a partition did not answer
	StreamPaused   = "paused"   // by an admin
	StreamWarning  = "warning"  // records move, but something needs an admin
	StreamRunning  = "running"
)

// StreamStates lists them, worst first.
var StreamStates = []string{StreamRefusing, StreamStalled, StreamUnknown, StreamPaused, StreamWarning, StreamRunning}

// The codes of a stream's findings. It can also have FindingLowDisk.
const (
	FindingPaused            = "paused"
	FindingClosing           = "being_deleted"
	FindingSilentPartition   = "silent_partition"
	FindingNotWriting        = "kudu_not_writing"
	FindingMissingTable      = "missing_table"
	FindingMisfit            = "table_changed"
	FindingMissingRange      = "missing_range"
	FindingRangeUpkeep       = "range_upkeep"
	FindingDeadLetterTable   = "dead_letter_table"
	FindingHalted            = "stopped_on_error"
	FindingRecordsFailing    = "records_failing"
	FindingWaiting           = "records_waiting"
	FindingGap               = "order_gap"
	FindingBehind            = "behind"
	FindingUnflushed         = "unflushed"
	FindingQueueFull         = "queue_full"
	FindingWaitingFull       = "waiting_full"
	FindingReceiptsFull      = "receipts_full"
	FindingGroupsFull        = "groups_full"
	FindingMemoryFull        = "memory_full"
	FindingWritesUnavailable = "writes_unavailable"
	FindingWritesRejected    = "writes_rejected"
	FindingSourceHeld        = "source_held_up"
	FindingKafkaStopped      = "kafka_stopped"
)

// Health says whether a stream's records move and, if they do not, why and what to type.
type Health struct {
	State string `json:"state"`
	// Findings are the doctor's for this stream, worst first. A running stream has notes at most.
	Findings []Finding `json:"findings"`
	Refused  Refusals  `json:"refused"`
}

// Refusals counts the writes to a stream that were answered with an error, on the nodes that are up, since each started.
type Refusals struct {
	Rejected    int64    `json:"rejected"`    // 4xx: sending the same again will not help
	Unavailable int64    `json:"unavailable"` // 503
	Last        *Refusal `json:"last,omitempty"`
}

// Refusal is one answer with an error.
type Refusal struct {
	Time   time.Time `json:"time"`
	Status int       `json:"status"`
	Reason string    `json:"reason"`
}
