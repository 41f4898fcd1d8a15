package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/sink"
)

// tablesAtOnce is how many tables a request asks Kudu's master about, or has it make, side by side.
const tablesAtOnce = 8

// prepare brings the tables that a reading has met up to date, and reports whether the request must be read again.
func (r *router) prepare(ctx context.Context) (again bool, err error) {
	children := r.splitters[1:]
	changed := make([]bool, len(children))
	err = sideBySide(len(children), func(i int) (err error) {
		changed[i], err = r.follow(ctx, children[i])
		return err
	})
	if err == nil && len(r.wanted) > 0 {
		err = r.takeOn(ctx)
	}
	for table, entry := range r.book {
		if entry.plan == nil && entry.refusal == nil { // it was dropped, and the next reading drafts it
			delete(r.book, table)
		}
	}
	return len(r.wanted) > 0 || slices.Contains(changed, true), err
}

// follow is what a stream of one table does before and after its reading.
func (r *router) follow(ctx context.Context, s *splitter) (changed bool, err error) {
	table := s.plan.Definition.Table
	entry, next := r.book[table], s.plan.Stream
	if !entry.fresh && next.Generation != 0 {
		entry.fresh, next = true, r.in.Catalog.Fresh(next)
		if next.Whole().Definition.Tables.Create && r.in.Catalog.IsMissing(table) {
			entry.plan = nil
			return true, nil
		}
	}
	p := s.plan
	if next != p.Stream {
		p, err = r.in.planFor(next)
	} else if r.in.mustReplan(s) {
		p, err = r.in.replan(ctx, s, r.request.DryRun)
	}
	if err != nil && !errors.Is(err, ErrMisfit) {
		return false, err
	}
	entry.setPlan(p, err)
	return p != s.plan, nil
}

// takeOn gives each wanted table a stream, or a refusal.
func (r *router) takeOn(ctx context.Context) error {
	// Another node may have done so.
	if err := r.in.Catalog.Sync(ctx); err != nil {
		return err
	}
	for tables := range slices.Chunk(r.wanted, tablesAtOnce) {
		found := make([]*kudu.Table, len(tables))
		err := sideBySide(len(tables), func(i int) (err error) {
			found[i], err = r.find(ctx, tables[i])
			return err
		})
		if err == nil {
			err = r.adopt(ctx, tables, found)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *router) childOf(table string) *catalog.Stream {
	children := r.in.Catalog.Children(r.own().plan.Stream)
	if at := slices.IndexFunc(children, func(child *catalog.Stream) bool { return child.Definition.Table == table }); at >= 0 {
		return children[at]
	}
	return nil
}

// find returns the table if Kudu has it. Otherwise the entry is settled, or has a draft to be made.
func (r *router) find(ctx context.Context, table string) (*kudu.Table, error) {
	entry, child := r.book[table], r.childOf(table)
	switch {
	case sink.IsDeadLetterTable(r.in.DeadLetterTable, table):
		entry.refusal = noTable("table %q holds the dead letters; no stream can write to it", table)
		return nil, nil
	case child != nil && !r.in.Catalog.IsMissing(table):
		entry.setPlan(r.in.planFor(child))
		return nil, nil
	case child == nil && r.in.Catalog.Room(r.own().plan.Stream) <= 0:
		r.refuseAtLimit(table)
		return nil, nil
	}
	found, err := r.in.Kudu.OpenTable(ctx, table)
	switch {
	case errors.Is(err, kudu.ErrTableNotFound):
		if entry.draft == nil {
			entry.refusal = cmp.Or(entry.noDraft, noTable("Kudu has no table %q; make it, or set tables.create, and replay the dead letters", table))
		}
	case errors.Is(err, kudu.ErrUnavailable) || err != nil && ctx.Err() != nil:
		return nil, fmt.Errorf("table %q is new to the stream, so Kudu must be asked about it: %w", table, err)
	case err != nil:
		entry.refusal = noTable("table %q cannot be opened: %v", table, err)
	}
	return found, nil
}

func (r *router) refuseAtLimit(table string) {
	parent := r.own().plan
	r.book[table].refusal = noTable("the stream cannot take on table %q, as it has %d tables; raise tables.max, and replay the dead letters",
		table, len(r.in.Catalog.Children(parent.Stream)))
}

// adopt makes the missing tables, and gives them and the found ones their streams.
func (r *router) adopt(ctx context.Context, tables []string, found []*kudu.Table) error {
	isOpen := func(table string) bool { return r.book[table].plan == nil && r.book[table].refusal == nil }
	if !slices.ContainsFunc(tables, isOpen) {
		return nil
	}
	// Requests take turns, or each would make tables up to tables.max.
	select {
	case r.in.adopting <- struct{}{}:
		defer func() { <-r.in.adopting }()
	case <-ctx.Done():
		return ctx.Err()
	}
	room := r.in.Catalog.Room(r.own().plan.Stream)
	for _, table := range tables {
		if isOpen(table) && r.childOf(table) == nil {
			if room--; room < 0 {
				r.refuseAtLimit(table)
			}
		}
	}
	return sideBySide(len(tables), func(i int) error {
		if !isOpen(tables[i]) {
			return nil
		}
		return r.adoptOne(ctx, tables[i], found[i])
	})
}

func (r *router) adoptOne(ctx context.Context, name string, table *kudu.Table) (err error) {
	entry, parent := r.book[name], r.own().plan.Stream
	if entry.fresh = true; r.request.DryRun {
		return r.imagine(entry, name, table)
	}
	if table == nil {
		if entry.refusal, err = r.in.makeTable(ctx, entry.draft); entry.refusal != nil || err != nil {
			return err
		}
		if table, err = r.in.Kudu.OpenTable(ctx, name); errors.Is(err, kudu.ErrTableNotFound) {
			entry.refusal = noTable("table %q cannot be made: a soft-deleted table may have its name; recall that or delete it for good", name)
			return nil
		} else if err != nil {
			return err
		}
	}
	child, err := parent.DefineChild(name, table.ID(), table.Schema())
	if err != nil {
		return err
	}
	if err := r.in.Catalog.AddChild(ctx, child); errors.Is(err, catalog.ErrLimit) {
		r.refuseAtLimit(name)
		return nil
	} else if err != nil {
		return err
	}
	// It may be a child from before its table was dropped.
	if child, err = r.in.Catalog.Lookup(ctx, child.Name); err == nil && (child.TableID != table.ID() || r.in.Catalog.IsMissing(name)) {
		child, err = r.in.Catalog.Refresh(ctx, child)
	}
	if err == nil {
		entry.setPlan(r.in.planFor(child))
	}
	return err
}

// imagine plans a dry run for a table that has no stream, and may not exist.
func (r *router) imagine(entry *tableEntry, name string, table *kudu.Table) (err error) {
	var schema *kudu.Schema
	if table != nil {
		schema = table.Schema()
	} else if schema, err = kudu.NewSchema(entry.draft.spec.Columns); err != nil {
		return cmp.Or(entry.draft.err, err)
	}
	child, err := r.own().plan.DefineChild(name, "", schema)
	if err == nil {
		entry.setPlan(compileOrMisfit(child))
	}
	return err
}
