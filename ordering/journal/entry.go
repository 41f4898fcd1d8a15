// Package journal is the stored format of a partition's log, and the binary codec that
// its entries, its snapshots and the calls to its owner are written in.
package journal

import (
	"bytes"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

// Entry is what an owner proposes at once. Without commands it is a tick.
type Entry struct {
	// Version also decides what applying the entry does, so that old and new builds reach the same state.
	Version int
	// Clock is the last entry's clock plus the owner's monotonic time since, so
	// neither a clock jump nor an outage fires timers.
	Clock time.Duration
	// WallMicros is the owner's wall clock. No timer depends on it.
	WallMicros int64
	Pressure
	Commands []Command
}

// Pressure is what the owner has lacked since the last entry. Timers stand still for the streams that it refuses.
type Pressure struct {
	// Crowded says that there is no memory for streams that hold Share bytes or more.
	Crowded bool
	Share   int64     // since version 2
	Disk    DiskLevel // since version 3
}

// DiskLevel says whose records are refused for lack of disk.
type DiskLevel int

// The levels.
const (
	DiskRoomy DiskLevel = iota
	DiskTight           // those of streams with a backlog on disk
	DiskFull            // all
)

// Command is one change to one stream. Exactly one of its actions is set.
type Command struct {
	Stream    string
	Configure *Configure
	Close     bool
	Append    *Part
	Force     bool // flush all that is queued
	Cut       *Cut
	Done      *Done
	Adjust    *Adjust
	Renew     []string // batches that are unfinished on another partition, whose receipts must stay

	// Since version 2:
	Mark    *Mark
	Release []LetterID // letters that have left the dead-letter table
	Forget  *Forget

	// Since version 3:
	Spill *Spill
	// Hold goes with Renew. The other partition has unfinished batches of up to this age that it does not name.
	Hold time.Duration

	// Since version 4:
	Move *Move
}

// Spill says what leaves a stream's memory for the disk.
type Spill struct {
	Rows, Letters bool // those at the end of each queue
	Receipts      bool // of finished batches
	// PageBytes, unless 0, ends the pages of rows and letters sooner. A queue that drains holds one in memory.
	PageBytes int64
}

// Configure makes a stream's settings take effect on a partition.
type Configure struct {
	Incarnation uint64 // tells a stream from a deleted one of the same name
	Generation  uint64
	Definition  []byte // JSON
	Table       Table
	QueueBytes  int64 // bounds what must stay in memory: since version 3, that leaves out the queue
	Paused      bool
	Resumes     uint64 // a change ends a stop by on_error: pause
	Closing     bool   // a delete is checking that nothing is left, so nothing is accepted
}

// Table is the version of a Kudu table that rows were encoded for.
type Table struct {
	ID             string
	Schema         []byte
	SequenceColumn string
	RowOverhead    int // the most that a row grows on its way to Kudu
}

// Part is the records of a batch that go to one partition.
type Part struct {
	Generation uint64
	Batch      string
	Digest     string // of the request, to notice a key that is used for another one
	Total      int    // records in the whole request
	Detailed   bool   // keep a result for each record
	// WholeRequest makes the records of a group one unit, with one order number.
	WholeRequest bool
	// Replay lets the records pass without waiting for their turn.
	Replay bool
	// Answered lists earlier keyless batches that no producer will send again.
	Answered []string
	// Cursor numbers a source's chunks from 1. A partition takes each number once,
	// however late it comes again. 0: not from a source.
	Cursor  uint64
	Records []byte

	// Since version 2:
	Deletes bool    // some row is a delete
	Claims  *Claims // of a replay

	// Since version 4:
	Origin *Origin // of a part from Kafka
}

// FromSource reports whether the gateway itself fetched the records, so that no producer will send them again.
func (p *Part) FromSource() bool { return p.Cursor != 0 || p.Origin != nil }

// LetterID names a dead letter on its partition. Serials begin again with a stream that is made again.
type LetterID struct {
	WallMicros int64
	Serial     uint64
}

// Claims names the dead letters that the records of a replay come from.
type Claims struct {
	// ReadAt is a clock of this partition from before the letters were read.
	ReadAt time.Duration
	// LastDelete is when any partition of the stream last took a delete, in wall microseconds. 0: never.
	LastDelete int64
	Letters    []Claim // by ascending index
}

// Claim is one letter of a replay.
type Claim struct {
	LetterID
	Index int // of its record
	// Always writes the row whatever has been written since.
	Always bool
	// Provable says that every write of the row's key passes through this partition.
	Provable bool
}

// Mark is what the next owner must know before the open flush's rows go to a tablet.
type Mark struct {
	Number uint64 // of the flush
	Tablet string
	// Blind: the rows go again although Kudu may have applied and forgotten them.
	// Otherwise: the flush's writer has sent this tablet an empty write, under the number before the flush's.
	Blind bool
}

// Forget is an admin's removal of counters: one group's, or if Idle is set, all that have been unused that long.
type Forget struct {
	Group string
	Idle  *time.Duration
}

// Cut fixes the next flush of a stream's rows, or of its dead letters. It does
// nothing while one is open, or when fewer than MinRows are queued.
type Cut struct {
	Letters          bool
	Writer           uint64
	MinRows, MaxRows int
	MaxBytes         int  // unless 0, ends the flush sooner; since version 3
	OneRequest       bool // take the rows of one request only
	WholeUnits       bool // pass MaxRows rather than split a unit
}

// Done holds verdicts on the open flush.
type Done struct {
	Letters bool
	Number  uint64
	// Positions are the rows settled ahead of a stalled tablet's. None: all that remain.
	Positions []int
	Failures  []Failure
	// Reached lists tablets that the flush has been written to, as in Mark. Since version 2.
	Reached []string
}

// Failure is a row of a flush that did not succeed.
type Failure struct {
	Position int
	verdict.Reason
}

// Adjust is an admin's change to an order group or a counter.
type Adjust struct {
	Group   string
	Reset   bool // else advance
	Counter bool
	To      *int64
}

// Equal reports whether rows of one can share a flush with rows of the other.
func (t *Table) Equal(other *Table) bool {
	return t.ID == other.ID && t.SequenceColumn == other.SequenceColumn && bytes.Equal(t.Schema, other.Schema)
}
