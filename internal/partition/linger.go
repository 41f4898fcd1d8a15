package partition

import "time"

const (
	// busyFrom is how many appends at once show that many producers are writing.
	busyFrom    = 4
	busyMemory  = time.Second
	lingerLimit = 250 * time.Millisecond
	lingerTasks = 256
)

// arrive counts an append until its caller has an answer.
func (o *owner) arrive() (leave func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.appending.Add(1) >= busyFrom {
		o.busyUntil = time.Now().Add(busyMemory)
	}
	return func() { o.appending.Add(-1) }
}

// linger says how much longer the tasks may wait for company. Among many
// producers, parts that arrive during their stream's flush join the entry that
// ends it. They could reach Kudu no sooner, and they share its fsyncs.
func (o *owner) linger() time.Duration {
	now := time.Now()
	if len(o.tasks) == 0 || len(o.tasks) >= lingerTasks || now.After(o.busyUntil) {
		return 0
	}
	left, size := lingerLimit, 0
	for _, t := range o.tasks {
		l := o.lanes[t.command.Stream]
		if l == nil || t.command.Append == nil || l.rows.started <= l.rows.finished {
			return 0
		}
		if size += len(t.command.Append.Records); size >= entryBytes {
			return 0
		}
		left = min(left, lingerLimit-now.Sub(l.flushBegan))
	}
	return left
}
