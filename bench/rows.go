package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kudugateway/kudu-gateway/kudu"
)

const (
	tablets      = 4
	textBytes    = 20
	paddingBytes = 928 // brings a row from 96 bytes to 1,024
	// numberColumn is c, which a numbered stream fills.
	numberColumn = 3
)

var columns = []kudu.Column{
	{Name: "id", Type: kudu.Int64, Key: true},
	{Name: "a", Type: kudu.Int64}, {Name: "b", Type: kudu.Int64}, {Name: "c", Type: kudu.Int64},
	{Name: "d", Type: kudu.Int32}, {Name: "e", Type: kudu.Int32},
	{Name: "x", Type: kudu.Double}, {Name: "ts", Type: kudu.Timestamp},
	{Name: "s1", Type: kudu.String}, {Name: "s2", Type: kudu.String},
}

func tableSpec(name string) kudu.TableSpec {
	return kudu.TableSpec{Name: name, Columns: columns, Hash: []kudu.HashRule{{Columns: []string{"id"}, Buckets: tablets}}}
}

func scramble(i int) uint64 { return uint64(i) * 0x9E3779B97F4A7C15 }

var texts, wideTexts = makeTexts(0), makeTexts(paddingBytes)

func makeTexts(padding int) [][]byte {
	made := make([][]byte, 4096)
	for i := range made {
		var text strings.Builder
		fmt.Fprintf(&text, "str-%016x", scramble(i))
		for n := 1; text.Len() < textBytes+padding; n++ {
			fmt.Fprintf(&text, "%016x", scramble(i+n*len(made)))
		}
		made[i] = []byte(text.String())
	}
	return made
}

// cell holds the one value that its column's type calls for.
type cell struct {
	integer int64
	float   float64
	text    []byte
}

// shape is how a case's rows differ from the usual ones.
type shape struct {
	wide   bool
	random bool // keys are spread over all of INT64, in no order
	groups int  // 0: 100
}

// cellsOf makes row i, as Row.java does. Column e names a group, and c counts within it.
func cellsOf(i int, rows shape) [10]cell {
	id, last, groups := int64(i), texts, int64(cmp.Or(rows.groups, 100))
	if rows.wide {
		last = wideTexts
	}
	key := id
	if rows.random {
		key = int64(scramble(i))
	}
	return [...]cell{
		{integer: key}, {integer: id * 7}, {integer: int64(scramble(i))}, {integer: id / groups},
		{integer: int64(int32(i))}, {integer: id % groups},
		{float: float64(i) / 2}, {integer: 1_700_000_000_000_000 + id*1000},
		{text: texts[i%len(texts)]}, {text: last[i*31%len(last)]},
	}
}

func buildRow(builder *kudu.RowBuilder, i int, rows shape) (err error) {
	builder.Reset()
	for col, value := range cellsOf(i, rows) {
		switch columns[col].Type {
		case kudu.Double:
			err = builder.SetFloat(col, value.float)
		case kudu.String:
			err = builder.SetBytes(col, value.text)
		default:
			err = builder.SetInt(col, value.integer)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func checkCount(ctx context.Context, table *kudu.Table, want int) error {
	found, err := table.Count(ctx)
	if err == nil && found != int64(want) {
		return fmt.Errorf("the table holds %d rows, not %d", found, want)
	}
	return err
}

// checkLastRow catches a writer whose rows are not the others'.
func checkLastRow(ctx context.Context, t trial) error {
	want := kudu.NewRowBuilder(t.table.Schema())
	if err := buildRow(want, t.rows-1, t.shape); err != nil {
		return err
	}
	gateway, _ := t.writer.(gatewayWriter)
	missing := errors.New("the table lacks the last row")
	spec := kudu.ScanSpec{Predicates: []kudu.Predicate{kudu.Equal("id", cellsOf(t.rows-1, t.shape)[0].integer)}}
	err := t.table.Scan(ctx, spec, func(row *kudu.RowBuilder) error {
		missing = nil
		for col, column := range columns {
			numbered := col == numberColumn && gateway.sequence != ""
			if !numbered && !bytes.Equal(row.Cell(col), want.Cell(col)) {
				return fmt.Errorf("column %s of the last row is %x, not %x", column.Name, row.Cell(col), want.Cell(col))
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return missing
}
