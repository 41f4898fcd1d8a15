package ordering

import (
	"bytes"
	"slices"

	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

const (
	letterOverhead   = 200
	letterFlushBytes = 4 << 20
)

// letters is the queue of failed records for the dead-letter table.
type letters struct {
	queued  []journal.Letter
	bytes   int64
	serial  uint64
	flushes uint64
	writer  uint64
	open    int // how many of queued are in the open flush
}

func letterBytes(letter *journal.Letter) int64 {
	return int64(letterOverhead + len(letter.Batch) + len(letter.Group) + len(letter.Column) + len(letter.Message) + len(letter.Source))
}

// failToLetter records a failure in its receipt and queues the dead letter.
func (s *Stream) failToLetter(b *batch, record *journal.Record, place uint64, letter journal.Letter) journal.LetterID {
	if !record.Is(journal.Uncounted) {
		b.Errors = append(b.Errors, journal.RecordError{Index: record.Index, Reason: letter.Reason, Place: place})
		s.batches.grow(b, errorOverhead+len(letter.Column)+len(letter.Message))
	}
	s.letters.serial++
	letter.Serial, letter.WallMicros = s.letters.serial, s.now.wallMicros
	letter.Batch, letter.Index, letter.Group = b.id, record.Index, string(record.Group)
	letter.Source = bytes.Clone(letter.Source)
	s.letters.queued = append(s.letters.queued, letter)
	s.letters.bytes += letterBytes(&letter)
	return journal.LetterID{WallMicros: letter.WallMicros, Serial: letter.Serial}
}

// holds reports whether the letter may yet be written to the dead-letter table.
func (l *letters) holds(id journal.LetterID) bool {
	at := id.Serial - (l.serial - uint64(len(l.queued))) - 1
	return at < uint64(len(l.queued)) && l.queued[at].WallMicros == id.WallMicros
}

func (l *letters) cut(writer uint64) {
	if l.open > 0 || len(l.queued) == 0 {
		return
	}
	for size := int64(0); l.open < len(l.queued) && size < letterFlushBytes; l.open++ {
		size += letterBytes(&l.queued[l.open])
	}
	l.flushes++
	l.writer = writer
}

func (l *letters) finish(number uint64) {
	if number != l.flushes {
		return
	}
	for i := range l.open {
		l.bytes -= letterBytes(&l.queued[i])
	}
	clear(l.queued[:l.open])
	if l.queued, l.open = l.queued[l.open:], 0; len(l.queued) == 0 {
		l.queued = nil
	}
}

// OpenLetters returns the open flush of dead letters.
func (s *Stream) OpenLetters() (journal.Flush, []journal.Letter) {
	l := &s.letters
	return journal.Flush{Number: l.flushes, Writer: l.writer, Rows: l.open}, slices.Clone(l.queued[:l.open])
}
