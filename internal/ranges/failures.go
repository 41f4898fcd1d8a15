package ranges

import (
	"maps"
	"sync"
)

// Failures holds why the last upkeep of each stream's table failed. It is safe for concurrent use, and its zero value is empty.
type Failures struct {
	mu       sync.Mutex
	byStream map[string]string
}

// Of returns "" for a stream whose ranges are kept up, or are not this node's to keep.
func (f *Failures) Of(stream string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.byStream[stream]
}

func (f *Failures) note(s Stream, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byStream == nil {
		f.byStream = map[string]string{}
	}
	if delete(f.byStream, s.Name); err != nil {
		f.byStream[s.Name] = err.Error()
	}
}

func (f *Failures) keep(wanted func(stream string) bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.byStream, func(stream, _ string) bool { return !wanted(stream) })
}
