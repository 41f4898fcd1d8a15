// Package journal is the stored format of a partition's log, and the binary codec that
// its entries, its snapshots and the calls to its owner are written in.
package journal

import (
	"bytes"
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

const formatVersion = 1

// Entry is what an owner proposes at once. Without commands it is a tick.
type Entry struct {
	// Clock is the last entry's clock plus the owner's monotonic time since, so
	// neither a clock jump nor an outage fires timers.
	Clock time.Duration
	// WallMicros is the owner's wall clock. No timer depends on it.
	WallMicros int64
	// Crowded says that since the last entry, the owner has had no memory for streams with a queue.
	Crowded  bool
	Commands []Command
}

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
}

// Configure makes a stream's settings take effect on a partition.
type Configure struct {
	Incarnation uint64 // tells a stream from a deleted one of the same name
	Generation  uint64
	Definition  []byte // JSON
	Table       Table
	QueueBytes  int64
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
}

// Cut fixes the next flush of a stream's rows, or of its dead letters. It does
// nothing while one is open, or when fewer than MinRows are queued.
type Cut struct {
	Letters          bool
	Writer           uint64
	MinRows, MaxRows int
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

// Encode returns the entry's stored form.
func (e *Entry) Encode() []byte { return e.Append(nil) }

// Append adds the entry's stored form to buffer.
func (e *Entry) Append(buffer []byte) []byte {
	size := 64
	for i := range e.Commands {
		size += 128
		if part := e.Commands[i].Append; part != nil {
			size += len(part.Records) + 32*len(part.Answered)
		}
	}
	c := NewWriter(slices.Grow(buffer, size))
	e.layout(c)
	return c.Written()
}

// Decode reads an entry, whose byte slices point into data.
func Decode(data []byte) (*Entry, error) {
	entry, c := new(Entry), NewReader(data)
	entry.layout(c)
	return entry, c.Finish()
}

func (e *Entry) layout(c *Codec) {
	c.Version("a log entry", formatVersion)
	Int(c, &e.Clock)
	Int(c, &e.WallMicros)
	c.Bool(&e.Crowded)
	Slice(c, &e.Commands, func(command *Command) {
		c.String(&command.Stream)
		Optional(c, &command.Configure, func(configure *Configure) { configure.Layout(c) })
		c.Bool(&command.Close)
		Optional(c, &command.Append, func(part *Part) { part.Layout(c) })
		c.Bool(&command.Force)
		Optional(c, &command.Cut, func(cut *Cut) { cut.layout(c) })
		Optional(c, &command.Done, func(done *Done) { done.layout(c) })
		Optional(c, &command.Adjust, func(adjust *Adjust) { adjust.layout(c) })
		Slice(c, &command.Renew, c.String)
	})
}

// Layout describes the settings to c.
func (s *Configure) Layout(c *Codec) {
	c.Uint64(&s.Incarnation)
	c.Uint64(&s.Generation)
	c.Bytes(&s.Definition)
	s.Table.Layout(c)
	Int(c, &s.QueueBytes)
	c.Bool(&s.Paused)
	c.Uint64(&s.Resumes)
	c.Bool(&s.Closing)
}

// Layout describes the table to c.
func (t *Table) Layout(c *Codec) {
	c.String(&t.ID)
	c.Bytes(&t.Schema)
	c.String(&t.SequenceColumn)
	Int(c, &t.RowOverhead)
}

// Equal reports whether rows of one can share a flush with rows of the other.
func (t *Table) Equal(other *Table) bool {
	return t.ID == other.ID && t.SequenceColumn == other.SequenceColumn && bytes.Equal(t.Schema, other.Schema)
}

// Layout describes the part to c. Reading checks that the records are whole.
func (p *Part) Layout(c *Codec) {
	c.Uint64(&p.Generation)
	c.String(&p.Batch)
	c.String(&p.Digest)
	Int(c, &p.Total)
	c.Bool(&p.Detailed)
	c.Bool(&p.WholeRequest)
	c.Bool(&p.Replay)
	Slice(c, &p.Answered, c.String)
	c.Uint64(&p.Cursor)
	c.Bytes(&p.Records)
	if c.Reading() && !Each(p.Records, func(*Record, []byte) {}) {
		c.Fail(ErrCorrupt)
	}
}

func (t *Cut) layout(c *Codec) {
	c.Bool(&t.Letters)
	c.Uint64(&t.Writer)
	Int(c, &t.MinRows)
	Int(c, &t.MaxRows)
	c.Bool(&t.OneRequest)
	c.Bool(&t.WholeUnits)
}

func (d *Done) layout(c *Codec) {
	c.Bool(&d.Letters)
	c.Uint64(&d.Number)
	Slice(c, &d.Positions, func(position *int) { Int(c, position) })
	Slice(c, &d.Failures, func(failure *Failure) {
		Int(c, &failure.Position)
		ReasonLayout(c, &failure.Reason)
	})
}

func (a *Adjust) layout(c *Codec) {
	c.String(&a.Group)
	c.Bool(&a.Reset)
	c.Bool(&a.Counter)
	Optional(c, &a.To, func(to *int64) { Int(c, to) })
}
