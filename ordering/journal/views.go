package journal

import (
	"errors"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/stream"
)

// Why a partition refuses a command.
var (
	ErrStale     = errors.New("the stream's settings have changed")
	ErrFull      = errors.New("the stream is full")
	ErrClosing   = errors.New("the stream is being deleted")
	ErrKeyReused = errors.New("the key was used for another request")
	ErrNoGroup   = errors.New("there is no such group")
	ErrConflict  = errors.New("that change is not possible")
)

// The codes with which a receipt skips a replayed record. They never reach users.
const (
	// CodeSuperseded: its key may have been written since.
	CodeSuperseded = "superseded"
	// CodeClaimed: another replay has taken its letter.
	CodeClaimed = "claimed"
)

// Backlog is the state of a stream's queue on one partition. Rows are numbered
// by their place in the queue: Finished <= Taken <= Enqueued.
type Backlog struct {
	Finished, Taken, Enqueued uint64
	Forced                    uint64        // rows up to this place were asked to be flushed
	Since                     time.Duration // the clock when the first uncut row was queued
	Bytes                     int64
	Full                      bool
	Stopped                   bool // paused, by an admin or by on_error
	OpenFlush                 uint64
	OpenLetters               uint64 // the numbers of the open flushes; 0: none
	Letters                   int
}

// SpilledBatches are unfinished batches on disk. Their rows all come after that place in the queue.
type SpilledBatches struct {
	After   uint64
	Batches []string
}

// Flush is an open flush: the same rows in the same order on every replica.
type Flush struct {
	Number, Writer uint64
	WallMicros     int64
	Table          *Table
	Rows           int
	// Marked says that no rows go to a tablet unless the marks that they need are logged. Version 1 has no marks.
	Marked bool
	// Sorted says that each tablet's rows are sent by key, as they are since version 5.
	Sorted bool
	// Reached has the number of the writer's last write to a tablet, if that was logged and is recent.
	Reached map[string]uint64
	Blind   []string // as in Mark
}

// Row is one row of a flush.
type Row struct {
	Data     []byte
	Sequence int64
	Numbered bool
	Settled  bool
}

// Letter is a failed record on its way to the dead-letter table.
type Letter struct {
	Serial     uint64
	WallMicros int64
	Batch      string
	Index      int
	Group      string
	Sequence   *int64
	// Fault.Source is a row of Table, or the producer's record if Table is nil.
	Fault
	Table *Table
}

// Outcome is what applying one command gave.
type Outcome struct {
	Err   error
	Group stream.GroupState // after Adjust
	Count int               // after Forget
	// Bookmark is set after Move. It must not be modified.
	Bookmark *Bookmark
}
