package sink

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kudugateway/kudu-gateway/kudu"
)

// A letter's head is the short columns of its first part. Scanning heads reads no record, and can pick letters by what
// no predicate can: the table is the end of the id, and the column is in the first part only, perhaps in base64.

const (
	// A producer chooses the names of unknown fields, and so could make a cause of every letter.
	maxCausesCounted = 10_000
	maxCausesListed  = 100
)

// Cause is what letters that need the same remedy share.
type Cause struct {
	Table, Code, Column string
}

// CauseCount describes the letters of one cause.
type CauseCount struct {
	Cause
	Count          int
	Oldest, Newest time.Time
	Message        string // of the newest
	newestID       string
}

type letterHead struct {
	Cause
	id, message string
	time        time.Time
}

// TableOfLetter returns the table of a many-table stream's letter, or "".
func TableOfLetter(id string) string {
	_, table, _ := strings.Cut(id, "/")
	return table
}

// eachHead visits the heads that the filter picks, whatever its Limit, in ID order.
func eachHead(ctx context.Context, table *kudu.Table, filter *DeadLetterFilter, withMessage bool, visit func(*letterHead) error) error {
	columns := []int{colID, colTime, colCode, colBase64, colColumn}
	if withMessage {
		columns = append(columns, colMessage)
	}
	spec := kudu.ScanSpec{Predicates: append(filter.predicates(), kudu.Equal(letterColumns[colPart].Name, 0)), Ordered: true}
	for _, column := range columns {
		spec.Columns = append(spec.Columns, letterColumns[column].Name)
	}
	err := table.Scan(ctx, spec, func(row *kudu.RowBuilder) error {
		head := letterHead{id: string(row.Cell(colID)), time: time.UnixMicro(row.Int(colTime)).UTC()}
		column, message := row.Cell(colColumn), row.Cell(colMessage)
		if row.Bool(colBase64) {
			var columnErr, messageErr error
			column, columnErr = base64.StdEncoding.AppendDecode(nil, column)
			message, messageErr = base64.StdEncoding.AppendDecode(nil, message)
			if err := cmp.Or(columnErr, messageErr); err != nil {
				return fmt.Errorf("dead letter %q is damaged: %w", head.id, err)
			}
		}
		// JSON cannot carry other bytes, and a cause that was listed must work as a filter.
		head.Cause = Cause{Table: TableOfLetter(head.id), Code: string(row.Cell(colCode)), Column: strings.ToValidUTF8(string(column), "\uFFFD")}
		head.message = string(message)
		if filter.Table != nil && head.Table != *filter.Table || filter.Column != nil && head.Column != *filter.Column {
			return nil
		}
		return visit(&head)
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// needsHeads reports whether predicates alone cannot pick the letters.
func (f *DeadLetterFilter) needsHeads() bool {
	return f.Table != nil || f.Column != nil || f.NewestFirst
}

// pickIDs returns, ascending, the ids of the first letters in the filter's order, and whether there are more.
// Kudu cannot scan backwards, so finding the newest passes over all.
func pickIDs(ctx context.Context, table *kudu.Table, filter *DeadLetterFilter, limit int) (ids []string, more bool, err error) {
	ids = []string{}
	err = eachHead(ctx, table, filter, false, func(head *letterHead) error {
		if len(ids) == limit {
			if more = true; !filter.NewestFirst {
				return errEnough
			}
			ids = ids[1:]
		}
		ids = append(ids, head.id)
		return nil
	})
	return ids, more, err
}

// CountDeadLetters returns how many letters DeleteDeadLetters would delete.
func (w *Writer) CountDeadLetters(ctx context.Context, filter DeadLetterFilter) (count int, err error) {
	table, err := w.openLetterTable(ctx)
	if table == nil {
		return 0, err
	}
	err = eachHead(ctx, table, &filter, false, func(*letterHead) error {
		if count++; count == filter.Limit {
			return errEnough
		}
		return nil
	})
	return count, err
}

// DeadLetterCauses returns the commonest causes of the chosen letters, the latest first, and the number of all those letters.
func (w *Writer) DeadLetterCauses(ctx context.Context, filter DeadLetterFilter) (causes []*CauseCount, total int, err error) {
	table, err := w.openLetterTable(ctx)
	if table == nil {
		return nil, 0, err
	}
	counts := map[Cause]*CauseCount{}
	err = eachHead(ctx, table, &filter, false, func(head *letterHead) error {
		total++
		if counts[head.Cause] == nil && len(counts) < maxCausesCounted {
			counts[head.Cause] = &CauseCount{Cause: head.Cause, Oldest: head.time}
		}
		if count := counts[head.Cause]; count != nil {
			count.Count, count.Newest, count.newestID = count.Count+1, head.time, head.id
		}
		return nil
	})
	if err != nil || total == 0 {
		return nil, 0, err
	}
	latestFirst := func(a, b *CauseCount) int { return cmp.Compare(b.newestID, a.newestID) }
	causes = slices.SortedFunc(maps.Values(counts), func(a, b *CauseCount) int { return cmp.Or(b.Count-a.Count, latestFirst(a, b)) })
	causes = causes[:min(len(causes), maxCausesListed)]
	slices.SortFunc(causes, latestFirst)

	newest := DeadLetterFilter{Stream: filter.Stream}
	for _, cause := range causes {
		newest.IDs = append(newest.IDs, cause.newestID)
	}
	return causes, total, eachHead(ctx, table, &newest, true, func(head *letterHead) error {
		if count := counts[head.Cause]; count != nil { // a replay may have changed its reason meanwhile
			count.Message = head.message
		}
		return nil
	})
}
