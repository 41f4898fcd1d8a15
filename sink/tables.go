package sink

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/kudugateway/kudu-gateway/kudu"
)

const (
	// Kudu matches a write's columns by name, so it raises no error when a column was renamed and another took
	// its name. Only asking the master shows that, and each answer costs the master a signature.
	trustSchemaFor = 100 * time.Millisecond
	lookupTimeout  = 3 * time.Second
)

// tableCache holds open tables, and with them the locations of their tablets.
type tableCache struct {
	client *kudu.Client

	mu      sync.Mutex
	entries map[string]tableEntry
}

type tableEntry struct {
	table        *kudu.Table
	asked        time.Time // when the lookup that confirmed table began
	masterAbsent bool      // the last lookup got no answer
	probing      bool
}

func newTableCache(client *kudu.Client) *tableCache {
	return &tableCache{client: client, entries: map[string]tableEntry{}}
}

// current returns the table to write a flush to. A cached table serves only if the flush was built for it:
// otherwise the flush may be the newer of the two, and its new columns would be taken for dropped ones.
func (c *tableCache) current(ctx context.Context, flush *Flush) (*kudu.Table, error) {
	name := flush.Table
	c.mu.Lock()
	entry := c.entries[name]
	c.mu.Unlock()
	if entry.table == nil || !flush.builtFor(entry.table) {
		return c.lookUp(ctx, name)
	}
	// Tablet servers take writes without a master, so its absence delays one flush and stops none.
	if entry.masterAbsent {
		c.probe(ctx, name)
	} else if time.Since(entry.asked) > trustSchemaFor {
		if table, err := c.lookUp(ctx, name); err == nil || errors.Is(err, kudu.ErrTableNotFound) {
			return table, err
		}
	}
	return entry.table, nil
}

// lookUp asks the master.
func (c *tableCache) lookUp(ctx context.Context, name string) (*kudu.Table, error) {
	asked := time.Now()
	limited, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	table, err := c.client.OpenTable(limited, name)

	c.mu.Lock()
	defer c.mu.Unlock()
	entry, known := c.entries[name]
	switch {
	case err == nil:
		if known && entry.table.ID() == table.ID() && entry.table.Schema().Equal(table.Schema()) {
			table = entry.table
		}
		if asked.After(entry.asked) {
			c.entries[name] = tableEntry{table: table, asked: asked}
		}
	case errors.Is(err, kudu.ErrTableNotFound):
		delete(c.entries, name)
	case known && ctx.Err() == nil:
		entry.masterAbsent, entry.probing = true, false
		c.entries[name] = entry
	}
	return table, err
}

// probe looks a table up in the background, unless that is already under way.
func (c *tableCache) probe(ctx context.Context, name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry := c.entries[name]; entry.masterAbsent && !entry.probing {
		entry.probing = true
		c.entries[name] = entry
		go func() { _, _ = c.lookUp(context.WithoutCancel(ctx), name) }() // the outcome lands in the cache
	}
}
