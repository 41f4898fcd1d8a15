package health

import (
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
)

const maxReasonBytes = 1 << 10

// Key tells a stream from a deleted one of its name. The zero Key stands for all streams that do not exist, since a
// client could make up any number of names.
type Key struct {
	Name        string
	Incarnation uint64
}

// Answers notes how a node has answered writes. It is safe for concurrent use, and its zero value is empty.
type Answers struct {
	mu      sync.Mutex
	streams map[Key]*answered
}

type answered struct {
	notes    Notes
	byStatus map[int]int64
}

func (a *Answers) change(stream Key, change func(*answered)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.streams == nil {
		a.streams = map[Key]*answered{}
	}
	if a.streams[stream] == nil {
		maps.DeleteFunc(a.streams, func(old Key, _ *answered) bool { return old.Name == stream.Name })
		a.streams[stream] = &answered{byStatus: map[int]int64{}}
	}
	change(a.streams[stream])
}

// Accepted notes a 2xx.
func (a *Answers) Accepted(stream Key) {
	a.change(stream, func(s *answered) { s.notes.AcceptedAt = time.Now() })
}

// Refused notes an error.
func (a *Answers) Refused(stream Key, status int, reason string) {
	if len(reason) > maxReasonBytes {
		reason = strings.ToValidUTF8(reason[:maxReasonBytes], "") + "..."
	}
	one := Refused{Count: 1, Latest: []api.Refusal{{Time: time.Now().UTC(), Status: status, Reason: reason}}}
	a.change(stream, func(s *answered) {
		if s.byStatus[status]++; status >= http.StatusInternalServerError {
			s.notes.Unavailable.add(one)
		} else {
			s.notes.Rejected.add(one)
		}
	})
}

// Notes returns those of one stream.
func (a *Answers) Notes(stream Key) Notes {
	a.mu.Lock()
	defer a.mu.Unlock()
	if s := a.streams[stream]; s != nil {
		return s.notes
	}
	return Notes{}
}

// ByStatus counts a stream's refusals.
func (a *Answers) ByStatus(stream Key) map[int]int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	if s := a.streams[stream]; s != nil {
		return maps.Clone(s.byStatus)
	}
	return nil
}

// Prune drops the notes of streams that are gone.
func (a *Answers) Prune(exists func(Key) bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.streams, func(stream Key, _ *answered) bool { return stream != Key{} && !exists(stream) })
}
