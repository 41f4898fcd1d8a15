package intake

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kudugateway/kudu-gateway/codecs"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// madeBuckets is what `gateway table create` gives a table too.
const madeBuckets = 4

// tableDraft is a table that tables.create is to make.
type tableDraft struct {
	spec kudu.TableSpec
	// err says why the record's key cannot be read just now. A retry may work, so it is no Reason.
	err error
}

// draftTable plans the table for a record, or says why the record cannot have one. value is the table's name under tables.keys.
func draftTable(definition *stream.Definition, table, value string, decoded *codecs.Record) (*tableDraft, *verdict.Reason) {
	// Such a record has no row to go by.
	if p := decoded.Problem; p != nil && (p.Code == verdict.CodeInvalidOperation || p.Code == verdict.CodeInvalidRecord) {
		return nil, new(*p)
	}
	columns, err := decoded.Columns(definition)
	if err != nil {
		return nil, notMade(table, verdict.CodeInvalidRecord, "", err)
	}
	// tables.keys names this very table, so it outranks the record. tables.key is for all, so it does not.
	key, isOwn := definition.Tables.Keys[value], false
	if key == nil {
		if key, err = decoded.KeyFields(context.Background()); err != nil {
			return &tableDraft{spec: kudu.TableSpec{Name: table}, err: err}, nil
		}
		key, isOwn = keyColumns(definition, key), key != nil
	}
	if key == nil {
		key = definition.Tables.Key
	}
	advice := fmt.Sprintf("list the columns of its key under tables.keys.%s, and replay the dead letters", value)
	if key == nil {
		return nil, notMade(table, verdict.CodeMissingColumn, "", fmt.Errorf("the record names no key; %s", advice))
	}
	draft := &tableDraft{spec: kudu.TableSpec{Name: table}}
	for _, name := range key {
		at := findColumn(columns, name)
		if at < 0 {
			return nil, notMade(table, verdict.CodeMissingColumn, name, fmt.Errorf("the record has no value for the key column %.64q; %s", name, advice))
		}
		draft.spec.Columns = append(draft.spec.Columns, codecs.AsKey(columns[at], isOwn))
		columns = slices.Delete(columns, at, at+1)
	}
	if err := draft.partition(definition); err != nil {
		return nil, notMade(table, verdict.CodeMissingColumn, "", fmt.Errorf("%w; %s", err, advice))
	}
	draft.spec.Columns = append(draft.spec.Columns, columns...)
	if err := draft.check(definition); err != nil {
		return nil, notMade(table, verdict.CodeInvalidRecord, "", err)
	}
	return draft, nil
}

func notMade(table, code, column string, cause error) *verdict.Reason {
	return &verdict.Reason{Code: code, Column: column, Message: fmt.Sprintf("table %q cannot be made: %v", table, cause)}
}

// keyColumns follows the renames under `columns`.
func keyColumns(definition *stream.Definition, fields []string) []string {
	for i, field := range fields {
		for column, path := range definition.Columns {
			if strings.EqualFold(path, field) && (fields[i] == field || column < fields[i]) {
				fields[i] = column
			}
		}
	}
	return fields
}

func findColumn(columns []kudu.Column, name string) int {
	if at := slices.IndexFunc(columns, func(c kudu.Column) bool { return c.Name == name }); at >= 0 {
		return at
	}
	return slices.IndexFunc(columns, func(c kudu.Column) bool { return strings.EqualFold(c.Name, name) })
}

// partition is called while the draft has only its key.
func (d *tableDraft) partition(definition *stream.Definition) error {
	var names []string
	var times []kudu.Column
	for _, column := range d.spec.Columns {
		if names = append(names, column.Name); column.Type == kudu.Timestamp || column.Type == kudu.Date {
			times = append(times, column)
		}
	}
	if d.spec.Hash = []kudu.HashRule{{Columns: names, Buckets: madeBuckets}}; definition.Ranges == nil {
		return nil
	}
	// ranges.keep deletes rows by this column, so it is not guessed among several.
	if len(times) != 1 {
		return fmt.Errorf("ranges needs a key with exactly one date or time, and (%s) has %d", strings.Join(names, ", "), len(times))
	}
	// Kudu gives a new table without ranges one that covers everything, and cannot split it. makeTable drops this one.
	lower, lowerErr := codecs.ParseCell(times[0], []byte(`"0001-01-02"`))
	upper, upperErr := codecs.ParseCell(times[0], []byte(`"0001-01-03"`))
	d.spec.RangeColumns, d.spec.Ranges = []string{times[0].Name}, []kudu.Range{{Lower: [][]byte{lower}, Upper: [][]byte{upper}}}
	return errors.Join(lowerErr, upperErr)
}

// check keeps a table from being made that the stream could not write.
func (d *tableDraft) check(definition *stream.Definition) error {
	schema, err := kudu.NewSchema(d.spec.Columns)
	if err != nil {
		return err
	}
	hasColumn := func(name string) bool { return findColumn(d.spec.Columns, name) >= 0 }
	s := new(catalog.Stream)
	s.Definition, s.Schema = definition.ForTable(d.spec.Name, hasColumn), schema
	return Check(s)
}

// makeTable makes the table, unless another request has. Kudu's master gives a name to one table only, so nodes need not agree first.
func (in *Intake) makeTable(ctx context.Context, draft *tableDraft) (*verdict.Reason, error) {
	if draft.err != nil {
		return nil, draft.err
	}
	name := draft.spec.Name
	switch err := in.Kudu.CreateTable(ctx, draft.spec); {
	case errors.Is(err, kudu.ErrTableExists):
		return nil, nil
	case errors.Is(err, kudu.ErrUnavailable):
		return nil, fmt.Errorf("making table %q: %w", name, err)
	case errors.Is(err, kudu.ErrTooFewServers), err != nil && ctx.Err() != nil:
		return nil, fmt.Errorf("making table %q: %w: %w", name, kudu.ErrUnavailable, err)
	case err != nil:
		return notMade(name, verdict.CodeRejected, "", fmt.Errorf("%w; make it with `gateway table create`, and replay the dead letters", err)), nil
	}
	in.Logger.Info("table made", "table", name, "key", draft.spec.Hash[0].Columns, "columns", len(draft.spec.Columns))
	for _, first := range draft.spec.Ranges {
		if err := in.Kudu.AlterTable(ctx, name, kudu.DropRange(first)); err != nil {
			in.Logger.Warn("a new table keeps an empty range in the year 1", "table", name, "error", err)
		}
	}
	return nil, nil
}
