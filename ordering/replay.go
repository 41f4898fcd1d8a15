package ordering

import (
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// clockSkew is how far the wall clocks of two partitions' owners are assumed to differ at most.
const clockSkew = time.Minute

// appendReplayed queues each record whose letter no other replay has taken, and that would undo no later write.
func (s *Stream) appendReplayed(b *batch, part *journal.Part) {
	pending := s.pendingWrites()
	s.eachClaim(b, part, func(claim *journal.Claim, unit *rows, last *journal.Record) {
		if code := s.judge(claim, part.Claims.LastDelete, unit.count, last, pending); code != "" {
			s.skipReplayed(b, claim.Index, code)
		} else {
			s.replay(claim, unit, last)
		}
	})
	s.endUnit()
}

// eachClaim visits each letter of a replay with its rows, and the last record of those.
func (s *Stream) eachClaim(b *batch, part *journal.Part, visit func(claim *journal.Claim, unit *rows, last *journal.Record)) {
	packed := part.Records
	var record journal.Record
	for i := range part.Claims.Letters {
		claim, unit := &part.Claims.Letters[i], s.noRows(b)
		// The delete of a changed key comes first, under the same index.
		start := packed
		for startsWithIndex(packed, claim.Index) {
			packed = packed[record.Read(packed):]
			unit.include(&record)
		}
		if unit.records = start[:len(start)-len(packed)]; unit.count > 0 {
			visit(claim, &unit, &record)
		}
	}
}

// judge returns the code that a letter is left out with, or else notes its write in pending. It changes no state.
func (s *Stream) judge(claim *journal.Claim, lastDelete int64, rowCount int, last *journal.Record, pending latestWrites) string {
	h := &s.history
	if _, claimed := h.claimed[claim.LetterID]; claimed {
		return journal.CodeClaimed
	}
	if last.Is(unwritable) {
		return ""
	}
	w, key := h.watchOf(claim), h.reader.hash(s.table, last.Payload)
	seen := key != noKey && key == w.key
	switch op := kudu.Row(last.Payload).Op(); {
	case claim.Always:
	case seen && (w.age.before(h.keys[key].written) || w.age.before(pending[key])):
		return journal.CodeSuperseded
	case seen && claim.Provable && rowCount == 1:
	// Kudu refuses an insert whose row exists, so an insert can only undo a delete.
	case (op == kudu.Insert || op == kudu.InsertIgnore) && !deletedSince(max(lastDelete, h.lastDelete), w.since):
	default:
		return journal.CodeSuperseded
	}
	pending.raise(key, w.age)
	return ""
}

// watchOf gives a letter that is not watched a watch without a key.
func (h *history) watchOf(claim *journal.Claim) *watch {
	if w := h.watched[claim.LetterID]; w != nil {
		return w
	}
	return &watch{since: claim.WallMicros}
}

// replay takes one letter.
func (s *Stream) replay(claim *journal.Claim, unit *rows, last *journal.Record) {
	h := &s.history
	if set(&h.claimed, claim.LetterID, false); s.now.version >= 4 {
		s.replayed++
	}
	if last.Is(unwritable) {
		s.move(unit, received, skipped)
		return
	}
	w := h.watchOf(claim)
	if h.watched[claim.LetterID] != nil {
		h.unlist(w)
	}
	s.enqueue(unit, received)
	set(&h.replayed, s.queue.end(), w)
}

func deletedSince(lastDelete, since int64) bool {
	return lastDelete != 0 && lastDelete >= since-clockSkew.Microseconds()
}

// skipReplayed leaves the letter where it is, and says why in the receipt.
func (s *Stream) skipReplayed(b *batch, index int, code string) {
	// The stream's totals counted the record when it failed, and nothing has become of it since.
	b.Counts.Received, b.Counts.Skipped = b.Counts.Received+1, b.Counts.Skipped+1
	b.Errors = append(b.Errors, leftOut(index, code))
	s.batches.grow(b, errorOverhead)
}

func leftOut(index int, code string) journal.RecordError {
	return journal.RecordError{Index: index, Reason: verdict.Reason{Code: code}}
}

// latestWrites gives the zero age for a key that it lacks, and nothing is before that.
type latestWrites map[keyHash]age

func (l latestWrites) raise(key keyHash, written age) {
	if l[key].before(written) {
		l[key] = written
	}
}

// hidesPendingWrites reports whether the replay would need pendingWrites to read the pages, which could take minutes.
func (s *Stream) hidesPendingWrites(claims *journal.Claims) bool {
	return len(s.queue.spilled.pages) > 0 && len(s.history.keys) > 0 &&
		slices.ContainsFunc(claims.Letters, func(claim journal.Claim) bool { return !claim.Always })
}

// pendingWrites returns, for each watched key, the latest of its rows that have no verdict yet.
func (s *Stream) pendingWrites() latestWrites {
	h, q, pending := &s.history, &s.queue, latestWrites{}
	if len(h.keys) == 0 {
		return pending
	}
	place := q.finished
	read := func(segments []segment, settled []bool) {
		for i := range segments {
			segments[i].each(func(_ *batch, record *journal.Record, _ int) {
				if place++; settled != nil && settled[place-q.finished-1] {
					return
				}
				if key := h.reader.hash(segments[i].table, record.Payload); h.keys[key] != nil {
					pending.raise(key, h.ageAt(place))
				}
			})
		}
	}
	if q.open != nil {
		read(q.open.segments, q.open.settled)
	}
	read(q.segments, nil)
	return pending
}
