package health

import (
	"sync"
	"time"
)

// Verdicts are counted in slices of time, so that old ones can be left out.
const (
	sliceLength = 10 * time.Second
	sliceCount  = int64(recently / sliceLength)
)

// Verdicts notes what has lately become of the records on a node's partitions. It is safe for concurrent use, and its
// zero value is empty.
type Verdicts struct {
	mu      sync.Mutex
	streams map[string]*judged
}

type judged struct {
	writtenAt, uncoveredAt time.Time
	slices                 [sliceCount]struct {
		number          int64
		written, failed int
	}
}

func sliceNumber() int64 { return time.Now().UnixNano() / int64(sliceLength) }

func (v *Verdicts) change(stream string, change func(*judged)) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.streams == nil {
		v.streams = map[string]*judged{}
	}
	if v.streams[stream] == nil {
		v.streams[stream] = new(judged)
	}
	change(v.streams[stream])
}

// Count notes records that have just been written, or have failed.
func (v *Verdicts) Count(stream string, written, failed int) {
	v.change(stream, func(s *judged) {
		number := sliceNumber()
		slice := &s.slices[number%sliceCount]
		if slice.number != number {
			slice.number, slice.written, slice.failed = number, 0, 0
		}
		if slice.written, slice.failed = slice.written+written, slice.failed+failed; written > 0 {
			s.writtenAt = time.Now()
		}
	})
}

// Uncovered notes a row that failed because no range covers it.
func (v *Verdicts) Uncovered(stream string) {
	v.change(stream, func(s *judged) { s.uncoveredAt = time.Now() })
}

// Notes returns those of one stream.
func (v *Verdicts) Notes(stream string) Notes {
	v.mu.Lock()
	defer v.mu.Unlock()
	s := v.streams[stream]
	if s == nil {
		return Notes{}
	}
	notes, oldest := Notes{WrittenAt: s.writtenAt, UncoveredAt: s.uncoveredAt}, sliceNumber()-sliceCount+1
	for _, slice := range s.slices {
		if slice.number >= oldest {
			notes.Written, notes.Failed = notes.Written+slice.written, notes.Failed+slice.failed
		}
	}
	return notes
}

// Forget drops the notes of a deleted stream.
func (v *Verdicts) Forget(stream string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.streams, stream)
}
