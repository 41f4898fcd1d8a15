package sink

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/kudu"
)

const (
	defaultPageLetters = 100
	pageBytes          = 8 << 20 // a page ends with the letter that reaches this
	deletesPerRequest  = 5000
)

// DeadLetterFilter picks the dead letters of one stream. Its other fields narrow the choice unless they are zero.
type DeadLetterFilter struct {
	Stream string
	After  string // an ID
	Code   string
	// Column and Table pick the letters that have none if they point to "".
	Column, Table *string
	Batch         string
	IDs           []string  // empty but not nil picks nothing
	Since         time.Time // inclusive
	Until         time.Time // exclusive
	Limit         int       // zero lists 100, and deletes all
	// NewestFirst turns the order of a listing round, and with it the meaning of After.
	NewestFirst bool
}

func (f *DeadLetterFilter) predicates() []kudu.Predicate {
	name := func(column int) string { return letterColumns[column].Name }
	list := []kudu.Predicate{kudu.Equal(name(colStream), f.Stream)}
	switch {
	case f.After == "":
	case f.NewestFirst:
		list = append(list, kudu.Less(name(colID), f.After))
	default:
		list = append(list, kudu.Greater(name(colID), f.After))
	}
	if f.Code != "" {
		list = append(list, kudu.Equal(name(colCode), f.Code))
	}
	if f.Batch != "" {
		list = append(list, kudu.Equal(name(colBatchDigest), batchDigest(f.Batch)))
	}
	if f.IDs != nil {
		list = append(list, kudu.In(name(colID), f.IDs...))
	}
	if !f.Since.IsZero() {
		list = append(list, kudu.AtLeast(name(colTime), f.Since))
	}
	if !f.Until.IsZero() {
		list = append(list, kudu.Less(name(colTime), f.Until))
	}
	return list
}

// errEnough ends a scan early.
var errEnough = errors.New("enough")

// DeadLetters returns a page of letters in the filter's order, and the After of the next page, or "" if there is none.
// A page of large letters may be shorter than the limit.
func (w *Writer) DeadLetters(ctx context.Context, filter DeadLetterFilter) (page []DeadLetter, next string, err error) {
	table, err := w.openLetterTable(ctx)
	if table == nil {
		return nil, "", err
	}
	limit, size := cmp.Or(max(filter.Limit, 0), defaultPageLetters), 0
	if filter.needsHeads() {
		var more bool
		if filter.IDs, more, err = pickIDs(ctx, table, &filter, limit); err != nil {
			return nil, "", err
		}
		if more && filter.NewestFirst {
			next = filter.IDs[0]
		} else if more {
			next = filter.IDs[limit-1]
		}
	}
	var reader letterReader
	err = table.Scan(ctx, kudu.ScanSpec{Predicates: filter.predicates(), Ordered: true}, func(row *kudu.RowBuilder) error {
		if !filter.NewestFirst && (len(page) >= limit || size >= pageBytes) {
			next = page[len(page)-1].ID
			return errEnough
		}
		letter, complete, err := reader.read(row)
		if complete {
			page = append(page, letter)
			size += letter.size()
		}
		// The newest are read last, so a full page makes room for them.
		for filter.NewestFirst && len(page) > 1 && size-page[0].size() >= pageBytes {
			size -= page[0].size()
			page = slices.Delete(page, 0, 1)
			next = page[0].ID
		}
		return err
	})
	if err != nil && !errors.Is(err, errEnough) {
		return nil, "", err
	}
	if filter.NewestFirst {
		slices.Reverse(page)
	}
	return page, next, nil
}

func (l *DeadLetter) size() int {
	const otherFields = 256
	return otherFields + len(l.Batch) + len(l.Group) + len(l.Column) + len(l.Message) + len(l.Record)
}

// DeleteDeadLetters deletes the chosen letters and returns how many, also when it fails part of the way.
// It hands their ids to gone, some at a time.
func (w *Writer) DeleteDeadLetters(ctx context.Context, filter DeadLetterFilter, gone func(ids []string)) (int, error) {
	table, err := w.openLetterTable(ctx)
	if table == nil {
		return 0, err
	}
	if !filter.needsHeads() {
		return deleteLetters(ctx, table, &filter, gone)
	}
	deleted := 0
	for left := cmp.Or(filter.Limit, math.MaxInt); ; {
		ids, more, err := pickIDs(ctx, table, &filter, min(left, deletesPerRequest))
		if err != nil {
			return deleted, err
		}
		count, err := deleteLetters(ctx, table, &DeadLetterFilter{Stream: filter.Stream, IDs: ids}, gone)
		if deleted, left = deleted+count, left-len(ids); err != nil || !more || left == 0 {
			return deleted, err
		}
		filter.After = ids[len(ids)-1]
	}
}

func deleteLetters(ctx context.Context, table *kudu.Table, filter *DeadLetterFilter, gone func(ids []string)) (int, error) {
	spec := kudu.ScanSpec{Predicates: filter.predicates(), Ordered: true}
	for _, column := range letterColumns[:colPart+1] {
		spec.Columns = append(spec.Columns, column.Name)
	}
	purge, chosen := letterPurge{table: table, gone: gone}, 0
	err := table.Scan(ctx, spec, func(row *kudu.RowBuilder) error {
		first := row.Int(colPart) == 0
		if first {
			if chosen++; filter.Limit > 0 && chosen > filter.Limit {
				return errEnough
			}
			purge.ids = append(purge.ids, string(row.Cell(colID)))
		}
		purge.rows, purge.first = append(purge.rows, row.AppendRow(nil, kudu.Delete)), append(purge.first, first)
		if len(purge.rows) < deletesPerRequest {
			return nil
		}
		return purge.send(ctx)
	})
	if err == nil || errors.Is(err, errEnough) {
		err = purge.send(ctx)
	}
	return purge.deleted, err
}

// letterPurge deletes parts, and counts a letter when its first part goes.
type letterPurge struct {
	table   *kudu.Table
	rows    []kudu.Row
	first   []bool
	ids     []string
	gone    func(ids []string)
	deleted int
}

func (p *letterPurge) send(ctx context.Context) error {
	rowErrors, err := p.table.Write(ctx, p.rows)
	if err != nil {
		return err
	}
	for _, rowError := range rowErrors {
		if rowError.Code != kudu.RowNotFound { // another purge got there first
			return errors.New("cannot delete a dead letter: " + rowError.Message)
		}
		p.first[rowError.Position] = false
	}
	for _, first := range p.first {
		if first {
			p.deleted++
		}
	}
	p.gone(p.ids)
	p.rows, p.first, p.ids = p.rows[:0], p.first[:0], nil
	return nil
}

// openLetterTable returns neither table nor error before the first dead letter has made the table.
func (w *Writer) openLetterTable(ctx context.Context) (*kudu.Table, error) {
	table, _, err := w.findLetterTable(ctx)
	if errors.Is(err, kudu.ErrTableNotFound) {
		return nil, nil
	}
	if err == nil {
		err = checkLetterTable(table)
	}
	if err != nil {
		return nil, err
	}
	return table, nil
}
