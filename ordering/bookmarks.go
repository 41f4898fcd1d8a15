package ordering

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// A batch of Kafka's messages is split over partitions and tables, and its reader may fail when only some parts are in.
// Reading those offsets again need not give the same parts: the topic may be compacted, and the settings changed.
// So each part lists its records by their place in Kafka, and a bookmark keeps that list until the batch is known
// to be whole. A reader keeps to three rules:
//
//  1. It takes a new turn on every partition before it reads, and again after any failure. No earlier part can arrive
//     from then on, so the bookmarks that it gets are the whole truth.
//  2. It goes on from the newest progress in any of them, and leaves out the records that any of them lists.
//  3. It sends a batch only when all parts of the last are accepted, so each part vouches for all before its batch.

const (
	bookmarkOverhead = 160
	takenOverhead    = 80
	// readAheadBytes is how much of Kafka's backlog a stream takes into its queue on one partition: two large flushes.
	readAheadBytes = 16 << 20
)

// bookmarks are those of one stream and its children.
type bookmarks struct {
	byName map[journal.TopicPartition]*journal.Bookmark
	bytes  int64
}

func bookmarkBytes(name journal.TopicPartition, b *journal.Bookmark) int64 {
	size := bookmarkOverhead + len(name.Topic) + len(b.Progress.Stop)
	for _, taken := range b.Ahead {
		size += takenOverhead + len(taken.Stream) + len(taken.Slots)
	}
	return int64(size)
}

// get returns the zero bookmark for a name that is new.
func (all *bookmarks) get(name journal.TopicPartition) journal.Bookmark {
	if b := all.byName[name]; b != nil {
		return *b
	}
	return journal.Bookmark{}
}

func (all *bookmarks) put(name journal.TopicPartition, b journal.Bookmark) {
	if old := all.byName[name]; old != nil {
		all.bytes -= bookmarkBytes(name, old)
	}
	set(&all.byName, name, &b)
	all.bytes += bookmarkBytes(name, &b)
}

// advanced never changes the slice in b, which an outcome may share.
func advanced(b journal.Bookmark, to *journal.Progress) journal.Bookmark {
	if !to.After(&b.Progress) {
		return b
	}
	sought := to.Seek != b.Progress.Seek
	b.Progress = *to
	b.Ahead = slices.DeleteFunc(slices.Clone(b.Ahead), func(taken journal.Taken) bool { return sought || taken.To.Offset <= to.Offset })
	return b
}

// Turn returns the number of the last turn that was taken at a Kafka partition.
func (s *Stream) Turn(name journal.TopicPartition) uint64 { return s.bookmarks.get(name).Turn }

// moveBookmark returns the bookmark as it is afterwards, also with ErrFenced.
func (s *Stream) moveBookmark(move *journal.Move) (*journal.Bookmark, error) {
	b := s.bookmarks.get(move.TopicPartition)
	switch {
	case move.Incarnation != s.settings.Incarnation:
		return nil, journal.ErrStale
	// An equal number is refused too, so two readers cannot both get one on all partitions.
	case move.Progress == nil && move.Number > b.Turn:
		b.Turn = move.Number
	case move.Progress != nil && move.Number == b.Turn:
		b = advanced(b, move.Progress)
	default:
		return &b, journal.ErrFenced
	}
	s.bookmarks.put(move.TopicPartition, b)
	return &b, nil
}

// knownOrigin is known for a part from Kafka.
func (s *Stream) knownOrigin(origin *journal.Origin) (bool, error) {
	reader := s.others[origin.Stream]
	if reader == nil || reader.settings.Incarnation != origin.Incarnation {
		return false, journal.ErrStale
	}
	b := reader.bookmarks.get(origin.TopicPartition)
	if b.Turn != origin.Number {
		return false, journal.ErrFenced
	}
	passed := !(&journal.Progress{Seek: origin.From.Seek, Position: origin.To}).After(&b.Progress)
	return passed || slices.ContainsFunc(b.Ahead, func(taken journal.Taken) bool {
		return taken.Turn == origin.Number && taken.Stream == s.name && taken.To == origin.To
	}), nil
}

// noteOrigin follows knownOrigin.
func (s *Stream) noteOrigin(origin *journal.Origin) {
	all := &s.others[origin.Stream].bookmarks
	b := advanced(all.get(origin.TopicPartition), &origin.From)
	b.Ahead = append(slices.Clip(b.Ahead), journal.Taken{Turn: origin.Number, Stream: s.name, To: origin.To, Slots: bytes.Clone(origin.Slots)})
	all.put(origin.TopicPartition, b)
}

// hasReadAhead spares a queue that waits for more rows before it is flushed.
func (s *Stream) hasReadAhead(pending int64) bool {
	if s.queuedBytes()+pending < readAheadBytes {
		return false
	}
	flush, backlog := s.definition.Flush, s.Backlog()
	return flush.Mode != stream.ManualFlush || backlog.OpenFlush != 0 || int(backlog.Enqueued-backlog.Taken) >= flush.BatchSize
}

var errReadAhead = fmt.Errorf("%w: %s of its rows wait to be flushed on a partition, so the rest stays in Kafka",
	journal.ErrFull, stream.Size(readAheadBytes))

// appendMessageUnits is appendRequestUnits for each message, since its headers hold the order number.
func (s *Stream) appendMessageUnits(b *batch, part *journal.Part) {
	var record, first journal.Record
	var offset int64
	start, end := 0, 0
	for slot := range journal.Slots(part.Origin.Slots) {
		size := record.Read(part.Records[end:])
		// A message without the header has a number in each record.
		if end == start || slot.Offset != offset || record.Order != first.Order {
			s.appendRequestUnits(b, part.Records[start:end])
			start, first, offset = end, record, slot.Offset
		}
		end += size
	}
	s.appendRequestUnits(b, part.Records[start:])
}

func (n *snapshot) bookmarks() {
	all := &n.s.bookmarks
	names := slices.SortedFunc(maps.Keys(all.byName), journal.TopicPartition.Compare)
	journal.Slice(n.c, &names, func(name *journal.TopicPartition) {
		name.Layout(n.c)
		b := all.get(*name)
		if b.Layout(n.c); n.c.Reading() {
			all.put(*name, b)
		}
	})
}
