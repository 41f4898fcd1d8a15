package catalog

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/raftcluster"
)

const (
	openTimeout = time.Second
	// After Kudu fails to answer about a table, requests do not wait for it again for this long.
	outageMemory = 5 * time.Second
)

// tableHealth remembers when Kudu last gave no answer about each table. That says nothing of other tables: this
// one may still be starting, or slow to authorize.
type tableHealth struct {
	mu        sync.Mutex
	silentAt  map[string]time.Time
	missingAt map[string]time.Time
}

func (h *tableHealth) down(table string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return time.Since(h.silentAt[table]) < outageMemory
}

func (h *tableHealth) note(table string, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case errors.Is(err, context.Canceled):
	case errors.Is(err, kudu.ErrUnavailable):
		maps.DeleteFunc(h.silentAt, func(_ string, at time.Time) bool { return time.Since(at) >= outageMemory })
		h.silentAt[table] = time.Now()
	case errors.Is(err, kudu.ErrTableNotFound):
		maps.DeleteFunc(h.missingAt, func(_ string, at time.Time) bool { return time.Since(at) >= outageMemory })
		h.missingAt[table] = time.Now()
		delete(h.silentAt, table)
	default:
		delete(h.silentAt, table)
		delete(h.missingAt, table)
	}
}

// Refresh compares a stream with its table in Kudu, and returns the generation
// that fits the table. If there is no such table, that is the stream as it was.
func (c *Catalog) Refresh(ctx context.Context, s *Stream) (*Stream, error) {
	return c.follow(ctx, s, c.open)
}

// RefreshOrKeep is Refresh for those who must go on during an outage: it gives Kudu a
// second, or nothing if it has just failed to answer, then returns the stream as it was.
func (c *Catalog) RefreshOrKeep(ctx context.Context, s *Stream) (*Stream, error) {
	if c.tables.down(s.Definition.Table) {
		return s, nil
	}
	return c.follow(ctx, s, c.openBriefly)
}

func (c *Catalog) follow(ctx context.Context, s *Stream, open func(context.Context, string) (*kudu.Table, error)) (*Stream, error) {
	for !s.Definition.HasManyTables() {
		table, err := open(ctx, s.Definition.Table)
		if table == nil || s.fits(table) {
			return s, err
		}
		next := *s // with the definition's bytes as they were stored
		if err := next.setTable(table); err != nil {
			return nil, err
		}
		saved, err := c.Save(ctx, &next)
		if !errors.Is(err, raftcluster.ErrConflict) {
			return saved, err
		}
		if s, err = c.Latest(ctx, s.Name); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// IsMissing reports whether Kudu said, when it was last asked, that it has no such table.
func (c *Catalog) IsMissing(table string) bool {
	c.tables.mu.Lock()
	defer c.tables.mu.Unlock()
	return time.Since(c.tables.missingAt[table]) < outageMemory
}

func (s *Stream) fits(table *kudu.Table) bool {
	return table.ID() == s.TableID && table.Schema().Equal(s.Schema)
}

// open returns neither table nor error if there is no such table.
func (c *Catalog) open(ctx context.Context, name string) (*kudu.Table, error) {
	table, err := c.kudu.OpenTable(ctx, name)
	c.tables.note(name, err)
	if errors.Is(err, kudu.ErrTableNotFound) {
		return nil, nil
	}
	return table, err
}

func (c *Catalog) openBriefly(ctx context.Context, name string) (*kudu.Table, error) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	table, _ := c.open(ctx, name)
	return table, nil
}
