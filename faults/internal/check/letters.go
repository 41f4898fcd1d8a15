package check

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/kudugateway/kudu-gateway/faults/internal/workload"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// DeadLetterTable is read as any program would read it, not through the gateway.
const DeadLetterTable = "gateway_dead_letters"

type letter struct {
	code     string
	at       time.Time
	number   int64
	numbered bool
}

// cells reads a row's columns by name.
type cells struct{ *kudu.RowBuilder }

func (c cells) at(name string) int {
	index, _ := c.Schema().Index(name)
	return index
}

func (c cells) int(name string) int64   { return c.Int(c.at(name)) }
func (c cells) text(name string) string { return string(c.Cell(c.at(name))) }

func (a *audit) readLetters(ctx context.Context, client *kudu.Client) error {
	table, err := client.OpenTable(ctx, DeadLetterTable)
	if errors.Is(err, kudu.ErrTableNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	spec := kudu.ScanSpec{Predicates: []kudu.Predicate{kudu.Equal("stream", []byte(a.Name))}, Ordered: true}
	return table.Scan(ctx, spec, func(row *kudu.RowBuilder) error { return a.takeLetter(cells{row}) })
}

func (a *audit) takeLetter(row cells) error {
	a.result.Letters++
	var kept struct{ ID, K int64 }
	if err := json.Unmarshal(row.Cell(row.at("record")), &kept); err != nil {
		return fmt.Errorf("letter %s: %w", row.text("id"), err)
	}
	r, sent := a.Find(kept.ID)
	if !sent || kept.K != r.Key {
		a.result.violate(TrueVerdicts, "stream %s has a dead letter that nobody sent: %.200s", a.Name, row.text("record"))
		return nil
	}
	if _, repeated := a.letters[r.ID]; repeated {
		a.violate(NothingTwice, r, "has a second dead letter")
	}
	batch, index := row.text("batch"), int(row.int("record_index"))
	if !a.HasSource() && (batch != workload.BatchKey(r.Producer, r.Batch) || index != r.Index) {
		a.violate(TrueVerdicts, r, "has a dead letter that calls it record %d of %s", index, batch)
	}
	a.letters[r.ID] = letter{
		code: row.text("code"), at: time.UnixMicro(row.int("failed_at")),
		number: row.int("sequence_number"), numbered: !row.IsNull(row.at("sequence_number")),
	}
	return nil
}
