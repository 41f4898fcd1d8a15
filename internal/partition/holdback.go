package partition

import (
	"context"
	"time"
)

// Two rules hold a part back before it is logged. Both apply only while its stream has a flush in flight, when the
// part could not reach Kudu any sooner.

const (
	paceBytes = 1 << 20
	paceLimit = 500 * time.Millisecond

	// busyFrom is how many appends at once show that many producers are writing.
	busyFrom    = 4
	busyMemory  = time.Second
	lingerLimit = 250 * time.Millisecond
	lingerTasks = 256
)

// pace holds a part back for a moment while Kudu is working and the next flush
// is already queued. Producers then run at Kudu's speed with a short queue, and
// the budget is left for outages.
func (o *owner) pace(ctx context.Context, name string) {
	o.await(ctx, paceLimit, func() bool {
		s := o.streams[name]
		if s == nil || s.rows.stall != "" {
			return true
		}
		backlog := s.state.Backlog()
		_, definition := s.state.Settings()
		ahead := backlog.Bytes >= paceBytes && int(backlog.Enqueued-backlog.Taken) >= definition.Flush.BatchSize
		return backlog.OpenFlush == 0 || !ahead && !backlog.Full
	})
}

// arrive counts an append until its caller has an answer.
func (o *owner) arrive() (leave func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.appending.Add(1) >= busyFrom {
		o.busyUntil = time.Now().Add(busyMemory)
	}
	return func() { o.appending.Add(-1) }
}

// linger says how much longer the tasks may wait for the entry that ends their
// stream's flush, so as to share its fsyncs. It is for many producers only: a few
// that each wait for their answer would just be slowed down.
func (o *owner) linger() time.Duration {
	now := time.Now()
	if len(o.tasks) == 0 || len(o.tasks) >= lingerTasks || now.After(o.busyUntil) {
		return 0
	}
	left, size := lingerLimit, 0
	for _, t := range o.tasks {
		s := o.streams[t.command.Stream]
		if s == nil || t.command.Append == nil || s.rows.started <= s.rows.finished {
			return 0
		}
		if size += len(t.command.Append.Records); size >= entryBytes {
			return 0
		}
		left = min(left, lingerLimit-now.Sub(s.flushBegan))
	}
	return left
}
