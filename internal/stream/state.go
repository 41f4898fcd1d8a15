package stream

import (
	"cmp"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

// Stats is what a stream holds now and has done since it was made.
type Stats struct {
	Totals            verdict.Counts `json:"records"`
	Replayed          int            `json:"replayed,omitempty"` // dead letters sent again; Totals counts each a second time
	QueuedBytes       int64          `json:"queued_bytes"`
	SpilledBytes      int64          `json:"spilled_bytes,omitempty"` // the part of QueuedBytes that is on disk
	WaitingBytes      int64          `json:"waiting_bytes"`
	DeadLettersQueued int            `json:"dead_letters_queued"`
	Groups            int            `json:"groups"`
	OldestSeconds     float64        `json:"oldest_seconds"`
	// Flushes and FlushSeconds count from each partition's last change of owner.
	Flushes      int     `json:"flushes"`
	FlushSeconds float64 `json:"flush_seconds"`
	Stall        string  `json:"stall,omitempty"`
	Budgets      Budgets `json:"budgets,omitzero"`
}

// Budget is a limit past which records are refused.
type Budget struct {
	UsedBytes  int64 `json:"used_bytes"`
	LimitBytes int64 `json:"limit_bytes"`
}

// Fuller returns the one of two budgets that has less of its limit left.
func (b Budget) Fuller(other Budget) Budget {
	if b.LimitBytes == 0 || float64(other.UsedBytes)*float64(b.LimitBytes) > float64(b.UsedBytes)*float64(other.LimitBytes) {
		return other
	}
	return b
}

// Budgets are a stream's. Each partition has its own, and the fullest refuses first, so that one is given.
type Budgets struct {
	Queue    Budget `json:"queue"`
	Waiting  Budget `json:"waiting"`
	Receipts Budget `json:"receipts"`
	Groups   Budget `json:"groups"`
	// Memory is all that the stream holds in memory, against its share and what is left of the pool.
	Memory Budget `json:"memory"`
}

// ByName returns the budgets under the names that they have in JSON.
func (b *Budgets) ByName() map[string]*Budget {
	return map[string]*Budget{"queue": &b.Queue, "waiting": &b.Waiting, "receipts": &b.Receipts, "groups": &b.Groups, "memory": &b.Memory}
}

// Unfinished counts the records that are in neither of their tables yet.
func (s *Stats) Unfinished() int { return s.Totals.Queued + s.Totals.Waiting + s.DeadLettersQueued }

// Add adds another partition's stats to s.
func (s *Stats) Add(other Stats) {
	s.Totals.Add(other.Totals)
	s.Replayed += other.Replayed
	s.QueuedBytes += other.QueuedBytes
	s.SpilledBytes += other.SpilledBytes
	s.WaitingBytes += other.WaitingBytes
	s.DeadLettersQueued += other.DeadLettersQueued
	s.Groups += other.Groups
	s.OldestSeconds = max(s.OldestSeconds, other.OldestSeconds)
	s.Flushes += other.Flushes
	s.FlushSeconds += other.FlushSeconds
	s.Stall = cmp.Or(s.Stall, other.Stall)
	others := other.Budgets.ByName()
	for name, budget := range s.Budgets.ByName() {
		*budget = budget.Fuller(*others[name])
	}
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
