package catalog

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// Records are read by the schema last seen, so that must be recent. Asking Kudu's master about every stream each
// second would make idle streams expensive. So a node asks about the streams that it is sent records for, and one node
// goes slowly through all tables, for the status of the others.

const (
	freshFor = time.Second
	// freshPatience is how long a request waits for the answer. Without it, records are read by the older schema.
	freshPatience = 200 * time.Millisecond

	followEvery = time.Second
	// followTables is how many tables are looked at each time.
	followTables = 10
)

// checks is this node's latest look at each stream's table.
type checks struct {
	mu     sync.Mutex
	latest map[string]*check
}

type check struct {
	began time.Time
	done  chan struct{}
	// usable says that the check before it is recent enough to go by meanwhile.
	usable bool
}

// Fresh returns the generation of a stream that fits its table as Kudu had it within the last second, if Kudu answers.
func (c *Catalog) Fresh(s *Stream) *Stream {
	if s.Definition.HasManyTables() || c.tables.down(s.Definition.Table) {
		return s
	}
	if latest := c.check(s); !latest.usable {
		patience := time.NewTimer(time.Until(latest.began.Add(freshPatience)))
		defer patience.Stop()
		select {
		case <-latest.done:
		case <-patience.C:
		}
	}
	if streams, _, _ := c.Streams(); streams[s.Name] != nil && streams[s.Name].Generation > s.Generation {
		return streams[s.Name]
	}
	return s
}

// check begins the next look half-way through the last one's time, so a busy stream never waits.
func (c *Catalog) check(s *Stream) *check {
	c.checks.mu.Lock()
	defer c.checks.mu.Unlock()
	last := c.checks.latest[s.Name]
	if last != nil && (time.Since(last.began) < freshFor/2 || !ended(last.done)) {
		return last
	}
	if last == nil {
		c.forgetOldChecks()
	}
	next := &check{began: time.Now(), done: make(chan struct{}), usable: last != nil && time.Since(last.began) < freshFor}
	c.checks.latest[s.Name] = next
	go func() {
		defer close(next.done)
		ctx, cancel := context.WithTimeout(context.Background(), 2*openTimeout)
		defer cancel()
		next, err := c.follow(ctx, s, c.openBriefly)
		c.logFollowing(s, next, err)
	}()
	return next
}

func (c *Catalog) forgetOldChecks() {
	if c.checks.latest == nil {
		c.checks.latest = map[string]*check{}
	}
	if len(c.checks.latest) >= 2*maxChildren { // so some are of deleted streams
		maps.DeleteFunc(c.checks.latest, func(_ string, old *check) bool { return time.Since(old.began) > freshFor })
	}
}

func ended(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

func (c *Catalog) logFollowing(s, next *Stream, err error) {
	switch {
	case err != nil:
		c.logger.Warn("a table's new schema could not be stored", "stream", s.Name, "error", err)
	case next != s:
		c.logger.Info("the stream follows a change to its table", "stream", s.Name, "table", s.Definition.Table)
	}
}

// FollowTables keeps the schemas of idle streams current until ctx ends. One node runs it.
func (c *Catalog) FollowTables(ctx context.Context) {
	ticker := time.NewTicker(followEvery)
	defer ticker.Stop()
	for turn := 0; ; turn += followTables {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		streams, _, _ := c.Streams()
		c.removeOrphans(ctx)
		byTable := map[string][]*Stream{}
		for _, s := range streams {
			if !s.Definition.HasManyTables() {
				byTable[s.Definition.Table] = append(byTable[s.Definition.Table], s)
			}
		}
		tables := slices.Sorted(maps.Keys(byTable))
		for i := range min(followTables, len(tables)) {
			name := tables[(turn+i)%len(tables)]
			c.followTable(ctx, name, byTable[name])
		}
	}
}

func (c *Catalog) followTable(ctx context.Context, name string, streams []*Stream) {
	table, _ := c.openBriefly(ctx, name)
	for _, s := range streams {
		if table == nil || s.fits(table) {
			continue
		}
		if next, err := c.follow(ctx, s, c.openBriefly); ctx.Err() == nil {
			c.logFollowing(s, next, err)
		}
	}
}
