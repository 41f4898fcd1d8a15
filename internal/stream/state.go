package stream

import (
	"cmp"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

// Stats is what a stream holds now and has done since it was made.
type Stats struct {
	Totals            verdict.Counts `json:"records"`
	QueuedBytes       int64          `json:"queued_bytes"`
	WaitingBytes      int64          `json:"waiting_bytes"`
	DeadLettersQueued int            `json:"dead_letters_queued"`
	Groups            int            `json:"groups"`
	OldestSeconds     float64        `json:"oldest_seconds"`
	// Flushes and FlushSeconds count from each partition's last change of owner.
	Flushes      int     `json:"flushes"`
	FlushSeconds float64 `json:"flush_seconds"`
	Stall        string  `json:"stall,omitempty"`
}

// Unfinished counts the records that are in neither of their tables yet.
func (s *Stats) Unfinished() int { return s.Totals.Queued + s.Totals.Waiting + s.DeadLettersQueued }

// Add adds another partition's stats to s.
func (s *Stats) Add(other Stats) {
	s.Totals.Add(other.Totals)
	s.QueuedBytes += other.QueuedBytes
	s.WaitingBytes += other.WaitingBytes
	s.DeadLettersQueued += other.DeadLettersQueued
	s.Groups += other.Groups
	s.OldestSeconds = max(s.OldestSeconds, other.OldestSeconds)
	s.Flushes += other.Flushes
	s.FlushSeconds += other.FlushSeconds
	s.Stall = cmp.Or(s.Stall, other.Stall)
}

// GroupState describes an order group, a counter, or both.
type GroupState struct {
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
