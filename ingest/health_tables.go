package ingest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/kudugateway/kudu-gateway/kudu"
)

// A stream with nothing queued does not notice that its table has gone. So a status also asks Kudu's master for its
// tables, but seldom, and does not wait for a master that is down.
const (
	tablesFreshFor = 2 * time.Second
	tablesPatience = 500 * time.Millisecond
)

// tableList is this node's latest look at the tables.
type tableList struct {
	mu     sync.Mutex
	latest *tableLook
}

type tableLook struct {
	began time.Time
	done  chan struct{}
	// The rest is set when done is closed.
	missing map[string]bool
	failed  bool
	// patient says that the look before it was answered, so that this one is worth waiting for.
	patient bool
}

// missingTables returns the tables of streams that Kudu lacked at most that long ago. It returns none if Kudu is silent.
func (s *Server) missingTables(age time.Duration) map[string]bool {
	look := s.lookAtTables(age)
	if look.patient {
		select {
		case <-look.done:
		case <-time.After(time.Until(look.began.Add(tablesPatience))):
		}
	}
	if !ended(look.done) {
		return nil
	}
	return look.missing
}

func (s *Server) lookAtTables(age time.Duration) *tableLook {
	list := &s.watch.tables
	list.mu.Lock()
	defer list.mu.Unlock()
	last := list.latest
	// A table that is missing may be made at any moment, and its stream must not be blamed afterwards.
	if last != nil && (!ended(last.done) || time.Since(last.began) < age && len(last.missing) == 0) {
		return last
	}
	next := &tableLook{began: time.Now(), done: make(chan struct{}), patient: last == nil || !last.failed || age == 0}
	var missed map[string]bool
	if list.latest = next; last != nil {
		missed = last.missing
	}
	go func() {
		defer close(next.done)
		var err error
		next.missing, err = s.findMissingTables(missed)
		next.failed = err != nil
	}()
	return next
}

// findMissingTables asks about a table only once while it is not listed. missed is what the last look found.
func (s *Server) findMissingTables(missed map[string]bool) (map[string]bool, error) {
	ctx, cancel := context.WithTimeout(s.running, statusPatience)
	defer cancel()
	streams, _, _ := s.config.Catalog.Streams()
	listed, err := s.config.Kudu.ListTables(ctx)
	if err != nil {
		return nil, err
	}
	missing := map[string]bool{}
	for _, each := range streams {
		name := each.Definition.Table
		switch _, found := slices.BinarySearch(listed, name); {
		case found, missing[name], each.Definition.HasManyTables():
		case missed[name]:
			missing[name] = true
		default: // the list alone is no proof, since a Hive Metastore ignores case
			if _, err := s.config.Kudu.OpenTable(ctx, name); errors.Is(err, kudu.ErrTableNotFound) {
				missing[name] = true
			}
		}
	}
	return missing, nil
}

func ended(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
