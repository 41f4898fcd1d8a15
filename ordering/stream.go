package ordering

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/ordering/internal/index"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// Stream is one stream's state on a partition. Its exported methods only read.
type Stream struct {
	name    string
	files   *files
	others  map[string]*Stream // all of the machine's
	slot    int                // among the machine's dues
	changed bool               // by the last entry

	settings   journal.Configure
	definition *stream.Definition
	table      *journal.Table
	now        moment
	// halted is why on_error: pause stopped this partition, or empty.
	halted string
	cursor uint64
	totals verdict.Counts
	// replayed counts the letters that replays have taken, since version 4. totals has each of them again.
	replayed int

	batches    batches
	room       room
	counters   index.Table[counter, *counter]
	groupBytes int64 // of order groups and counters
	queue      queue
	letters    letters
	history    history
	bookmarks  bookmarks
}

func readDefinition(settings *journal.Configure) (*stream.Definition, error) {
	definition := new(stream.Definition)
	return definition, json.Unmarshal(settings.Definition, definition)
}

func (s *Stream) configure(settings *journal.Configure, definition *stream.Definition) {
	if settings.Resumes != s.settings.Resumes {
		s.halted = ""
	}
	s.settings, s.definition = *settings, definition
	s.settings.Definition = bytes.Clone(settings.Definition)
	s.settings.Table.Schema = bytes.Clone(settings.Table.Schema)
	if table := s.settings.Table; s.table == nil || !s.table.Equal(&table) {
		s.table = &table
	}
}

func (s *Stream) stopped() bool { return s.settings.Paused || s.halted != "" }

func (s *Stream) queuedBytes() int64 { return s.queue.bytes + s.letters.bytes }

// queueLimit bounds the rows and letters together. Before version 3 they are all in memory.
func (s *Stream) queueLimit() int64 {
	if s.now.version < 3 {
		return s.settings.QueueBytes
	}
	return int64(s.definition.MaxQueueBytes)
}

func (s *Stream) full() bool { return s.queuedBytes() >= s.queueLimit() }

func (s *Stream) spilledBytes() int64 { return s.queue.spilled.bytes + s.letters.spilled.bytes }

// LacksDisk reports whether the stream's records are refused at that level.
func (s *Stream) LacksDisk(level journal.DiskLevel) bool {
	return level >= journal.DiskFull || level == journal.DiskTight && s.spilledBytes() > 0
}

// endCommand follows whatever may have moved rows.
func (s *Stream) endCommand() {
	s.seal()
	s.room.tidy()
}

// keepReceipts is the dedupe window and one more RenewEvery: a batch may finish on
// another partition that long after its last renewal here.
func (s *Stream) keepReceipts() time.Duration {
	return after(time.Duration(s.definition.DedupeWindow), s.RenewEvery())
}

// RenewEvery is how often the other partitions must be told of Unfinished
// batches, for a key to last the dedupe window after its whole batch is final.
func (s *Stream) RenewEvery() time.Duration { return time.Duration(s.definition.DedupeWindow) / 4 }

// known reports whether the part was accepted before, or why it cannot be now.
func (s *Stream) known(part *journal.Part) (bool, error) {
	if part.Origin != nil {
		if known, err := s.knownOrigin(part.Origin); known || err != nil {
			return known, err
		}
	}
	earlier := s.find(part.Batch)
	switch {
	case s.files.err != nil:
		return false, s.files.err
	case part.Cursor != 0 && part.Cursor <= s.cursor:
		return true, nil
	case earlier != nil && (earlier.digest != part.Digest || part.Origin != nil):
		return false, journal.ErrKeyReused
	case earlier != nil:
		return true, nil
	case part.Generation != s.settings.Generation:
		return false, journal.ErrStale
	case s.settings.Closing:
		return false, journal.ErrClosing
	case part.Claims != nil && s.now.clock-part.Claims.ReadAt >= keepClaims:
		return false, conflict("the replay was held up after it had read its dead letters; run it again")
	case part.Claims != nil && s.hidesPendingWrites(part.Claims):
		return false, conflict("the stream has a backlog on disk, which may hold later writes of these rows; replay once it has drained")
	}
	return false, nil
}

func (s *Stream) append(part *journal.Part) error {
	s.batches.answered(part.Answered, s.now.clock)
	if known, err := s.known(part); known || err != nil {
		return err
	}
	if s.cursor = max(s.cursor, part.Cursor); part.Origin != nil {
		s.noteOrigin(part.Origin)
	}
	b := s.batches.open(part)
	if part.Deletes {
		s.history.lastDelete = s.now.wallMicros
	}
	switch {
	case part.Claims != nil:
		s.appendReplayed(b, part)
	case s.definition.EnforceOrder == nil || part.Replay:
		s.appendPlain(b, part.Records)
	case part.WholeRequest && part.Origin != nil:
		s.appendMessageUnits(b, part)
	case part.WholeRequest:
		s.appendRequestUnits(b, part.Records)
	default:
		s.appendRecordUnits(b, part.Records)
	}
	s.batches.accepted(b, s.now.clock)
	return nil
}

func (s *Stream) noRows(b *batch) rows { return rows{batchRows: batchRows{batch: b}, table: s.table} }

// appendPlain queues each run of valid rows as it stands.
func (s *Stream) appendPlain(b *batch, records []byte) {
	var record journal.Record
	run, start := s.noRows(b), 0
	enqueueRun := func(end int) {
		run.records = records[start:end]
		s.enqueue(&run, received)
		run.count, run.uncounted, start = 0, 0, end
	}
	for at, size := 0, 0; at < len(records); at += size {
		size = record.Read(records[at:])
		if record.Is(unwritable) {
			enqueueRun(at)
			s.settleUnwritable(b, &record)
			start += size
			continue
		}
		if at+size-start > segmentBytes {
			enqueueRun(at)
		}
		run.include(&record)
	}
	enqueueRun(len(records))
	s.endUnit()
}

// unwritable marks a record without a row.
const unwritable = journal.Invalid | journal.Dropped

func (s *Stream) settleUnwritable(b *batch, record *journal.Record) {
	switch {
	case record.Is(journal.Uncounted):
	case record.Is(journal.Dropped):
		s.moveRecord(b, record, received, skipped)
	default:
		fault, key := journal.ReadInvalid(record.Payload)
		s.moveRecord(b, record, received, failed)
		id := s.failToLetter(b, record, 0, journal.Letter{Fault: fault})
		s.noteUnqueued(id, s.table, key, s.isLate(record))
	}
}

// Settings returns the settings in force, which must not be modified.
func (s *Stream) Settings() (*journal.Configure, *stream.Definition) {
	return &s.settings, s.definition
}

// Bytes returns about how much memory the stream holds.
func (s *Stream) Bytes() int64 {
	return s.queuedBytes() - s.spilledBytes() + s.room.bytes + s.groupBytes + s.receiptBytes() + s.history.bytes() + s.bookmarks.bytes
}

// receiptBytes is the memory of the receipts, and of what finds those on disk.
func (s *Stream) receiptBytes() int64 {
	bytes := s.batches.bytes
	for _, run := range s.pageRuns() {
		bytes += run.memory()
	}
	return bytes
}

// Totals counts what has become of the stream's records.
func (s *Stream) Totals() verdict.Counts { return s.totals }

// Stats returns the stream's totals and what it holds at the given clock.
func (s *Stream) Stats(clock time.Duration) stream.Stats {
	stats := stream.Stats{
		Totals:            s.totals,
		Replayed:          s.replayed,
		QueuedBytes:       s.queuedBytes(),
		WaitingBytes:      s.room.bytes,
		DeadLettersQueued: s.letters.count(),
		Groups:            max(s.room.groups.Len(), s.counters.Len()),
		Stall:             s.halted,
		SpilledBytes:      s.spilledBytes(),
		Budgets: stream.Budgets{
			Queue:    stream.Budget{UsedBytes: s.queuedBytes(), LimitBytes: s.queueLimit()},
			Waiting:  stream.Budget{UsedBytes: s.room.bytes, LimitBytes: s.settings.QueueBytes},
			Receipts: stream.Budget{UsedBytes: s.receiptBytes(), LimitBytes: s.bookkeepingBytes()},
			Groups:   stream.Budget{UsedBytes: s.groupBytes, LimitBytes: s.bookkeepingBytes()},
		},
	}
	if q := &s.queue; q.open != nil {
		stats.OldestSeconds = (clock - q.open.segments[0].since).Seconds()
	} else {
		stats.OldestSeconds = (clock - q.uncutSince(clock)).Seconds()
	}
	return stats
}
