package intake

import (
	"context"
	"fmt"

	"github.com/kudugateway/kudu-gateway/codecs"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// maxLookUps bounds the tables of one request that Kudu's master is asked about.
const maxLookUps = 1024

// router hands each record of a stream of many tables to the splitter of its table. It never waits for Kudu: it lists
// the tables that the stream has yet to take on, and tables.go sees to them before the request is read again.
type router struct {
	*division
	book    tableBook
	byTable map[string]*splitter
	wanted  []string // in the order of their first records
	isFull  bool     // no more tables can be wanted
	name    []byte
	// strays are the indexes of the records that go to no table.
	strays []int
}

// tableBook is what the readings of one request have found out about its tables.
type tableBook map[string]*tableEntry

type tableEntry struct {
	plan    *plan           // if the table can be written
	refusal *verdict.Reason // if it cannot
	misfit  error           // with a refusal, if the table has a stream but no longer fits it
	// With neither plan nor refusal, the table is wanted. With tables.create it has a draft, or else the reason for none.
	draft     *tableDraft
	noDraft   *verdict.Reason
	fresh     bool // the plan has been compared with Kudu
	wasWanted bool
}

func (b tableBook) lookedFor() (tables int) {
	for _, entry := range b {
		if entry.wasWanted {
			tables++
		}
	}
	return tables
}

func (r *router) add(ctx context.Context, decoded *codecs.Record) error {
	// The first attempt gave this record to no table, and its verdict stands.
	if r.request.strays[decoded.Index] {
		return r.stray(decoded, nil)
	}
	s, problem, err := r.splitterFor(ctx, decoded)
	switch {
	case err != nil:
		return err
	case s != nil:
		return decoded.DecodeAs(ctx, s.plan.decoder, s.emit)
	}
	return r.stray(decoded, problem)
}

// splitterFor returns neither a splitter nor a problem for a record that needs no table.
func (r *router) splitterFor(ctx context.Context, decoded *codecs.Record) (s *splitter, problem *verdict.Reason, err error) {
	if r.name, problem = decoded.AppendTable(r.name[:0]); problem == nil {
		if s = r.byTable[string(r.name)]; s != nil {
			s.bind()
			return s, nil, nil
		}
		var entry *tableEntry
		if s, entry = r.open(string(r.name)); s != nil {
			return s, nil, nil
		}
		problem = entry.refusal
	}
	if decoded.Skip {
		return nil, nil, nil
	}
	if leftOut, err := decoded.IsLeftOut(ctx); leftOut || err != nil {
		return nil, nil, err
	}
	if problem == nil {
		problem = r.want(string(r.name), decoded)
	}
	return nil, problem, nil
}

// open returns a table's splitter, if the table can be written.
func (r *router) open(table string) (*splitter, *tableEntry) {
	entry := r.lookUp(table)
	if r.byTable[table] == nil && entry.plan != nil {
		r.byTable[table] = r.addSplitter(entry.plan)
	}
	return r.byTable[table], entry
}

func (r *router) lookUp(table string) *tableEntry {
	if entry := r.book[table]; entry != nil {
		return entry
	}
	parent, entry := r.own().plan, new(tableEntry)
	streams, _, _ := r.in.Catalog.Streams()
	child := streams[catalog.ChildName(parent.Name, table)]
	isDropped := parent.Definition.Tables.Create && r.in.Catalog.IsMissing(table)
	if child != nil && child.Whole().Incarnation == parent.Incarnation && !isDropped {
		entry.setPlan(r.in.planFor(child))
		r.book[table] = entry
	}
	return entry
}

func (e *tableEntry) setPlan(p *plan, misfit error) {
	if e.plan, e.misfit = p, misfit; misfit != nil {
		e.refusal = noTable("%v; then replay the dead letters", misfit)
	}
}

func noTable(format string, args ...any) *verdict.Reason {
	return &verdict.Reason{Code: verdict.CodeNoTable, Message: fmt.Sprintf(format, args...)}
}

// want lists a table. The problem that it returns is final only if the request names too many. Without a record, the
// table is not made.
func (r *router) want(table string, decoded *codecs.Record) *verdict.Reason {
	definition, entry := r.own().plan.Definition, r.book[table]
	if entry == nil {
		if r.isFull = r.isFull || r.book.lookedFor() >= maxLookUps; r.isFull {
			return noTable("table %q was not looked for, as the request names more than %d new tables; replay the dead letters in smaller lots",
				table, maxLookUps)
		}
		entry = &tableEntry{wasWanted: true}
		r.book[table], r.wanted = entry, append(r.wanted, table)
	}
	if definition.Tables.Create && entry.draft == nil && decoded != nil {
		entry.draft, entry.noDraft = draftTable(definition, table, table[len(definition.TablePrefix()):], decoded)
	}
	return noTable("table %q changed while the request was read; replay the dead letter", table)
}

// stray gives a record to the stream's own queue: as a dead letter, or as skipped if there is no problem.
func (r *router) stray(decoded *codecs.Record, problem *verdict.Reason) error {
	own, record := r.own(), journal.Record{Index: decoded.Index, Flags: journal.Dropped}
	if r.strays = append(r.strays, decoded.Index); problem == nil {
		own.skipped++
		return own.putHome(&record)
	}
	record.Flags = 0
	own.refuse(&record, decoded, problem)
	return own.putHome(&record)
}
