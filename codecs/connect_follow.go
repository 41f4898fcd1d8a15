package codecs

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/kudugateway/kudu-gateway/codecs/internal/jsonscan"
	"github.com/kudugateway/kudu-gateway/codecs/internal/mapping"
	"github.com/kudugateway/kudu-gateway/codecs/internal/value"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// A column that was made from a Connect schema says so in its comment. Only such a column must keep its source's type:
// whoever makes one by hand may well want a conversion. Tables store these texts, so they cannot change.
const (
	followsType = "Has the type of its source"
	followsKey  = "Has the type of its source, and is part of its key"
)

func follows(column *kudu.Column) bool {
	return column.Comment == followsType || column.Comment == followsKey
}

// AsKey returns a column of Record.Columns as part of a key. isOwn says that the record named that key itself.
func AsKey(column kudu.Column, isOwn bool) kudu.Column {
	column.Key, column.Nullable = true, false
	// Kudu allows these types in no key.
	if column.Type == kudu.Bool || column.Type == kudu.Float || column.Type == kudu.Double {
		column.Type = kudu.String
	}
	if isOwn && column.Comment == followsType {
		column.Comment = followsKey
	}
	return column
}

// sourceChange is how a field differs from the column that was made for it.
type sourceChange struct {
	why string // and what to do; empty if the field has not changed
	// isWider says that the source's old values are as they were, so that a new value which fits is written.
	isWider bool
}

// compareWithTable notes on each field of a row how it has changed since its column was made.
func (d *Decoder) compareWithTable(row *connectType, fields connectSchema) {
	columns := d.layout.Columns()
	places := make([]int, len(row.Fields))
	for i := range row.Fields {
		places[i] = d.layout.ColumnOf([]byte(row.Fields[i].Field))
	}
	for i := range row.Fields {
		field := fields[row.Fields[i].Field]
		switch {
		case field.column.Type == 0:
		case places[i] >= 0:
			field.change = changeOfType(field, &columns[places[i]])
		default:
			field.column.Comment, field.column.Default = followsType, d.defaultOf(&row.Fields[i], field)
			if old := renamedFrom(field, i, places, columns); old != "" {
				field.change.why = fmt.Sprintf("the source has the column %q where it had %q. If that was renamed, use `gateway table alter --rename-column`; "+
					"if it was dropped, use --drop-column. Then replay the dead letters", row.Fields[i].Field, old)
			} else if d.debezium && mayBeRounded(&row.Fields[i], field) {
				field.change.why = fmt.Sprintf("the source's new column has the default %s, which Debezium may have rounded. Add it with its true default, "+
					"by `gateway table alter --add-column NAME:INT64 --default NAME=VALUE`. Then replay the dead letters", row.Fields[i].Default)
			}
		}
	}
}

func typeText(column *kudu.Column) string {
	if column.Type == kudu.Decimal {
		return fmt.Sprintf("DECIMAL(%d,%d)", column.Precision, column.Scale)
	}
	return column.Type.String()
}

func changeOfType(field *connectField, column *kudu.Column) (change sourceChange) {
	wanted := field.column
	if column.Key {
		wanted = AsKey(wanted, false)
	}
	if !follows(column) || typeText(&wanted) == typeText(column) {
		return change
	}
	isExact := func(t kudu.Type) bool { return t == kudu.Decimal || t >= kudu.Int8 && t <= kudu.Int64 }
	// Any other change of type may round or respell the source's old rows, and the source sends no event for that.
	change.isWider = isExact(column.Type) && (isExact(wanted.Type) && wanted.Scale >= column.Scale || field.isDecimal && wanted.Type == kudu.String)
	remedy := "drop the column with `gateway table alter --drop-column`, so that it is added anew, and have Debezium snapshot the table again"
	if column.Key {
		remedy = makeAnew
	}
	change.why = fmt.Sprintf("its source now needs %s, but Kudu cannot change the type %s; %s", typeText(&wanted), typeText(column), remedy)
	return change
}

const makeAnew = "drop the table with `gateway table drop`, so that it is made anew, and have Debezium snapshot it again"

// renamedFrom returns a column that the new field i may be under its old name. No event tells of a rename, but the
// field keeps its type and its place among the others. Adding a column for it would leave the old rows without their values.
func renamedFrom(field *connectField, i int, places []int, columns []kudu.Column) string {
	from, to := 0, len(columns)
	for j, col := range places {
		switch {
		case col < 0 || columns[col].Key: // Kudu puts the key first
		case j < i:
			from = col + 1
		case to == len(columns):
			to = col
		}
	}
	for col := from; col < to; col++ {
		if c := &columns[col]; follows(c) && !slices.Contains(places, col) && typeText(c) == typeText(&field.column) {
			return c.Name
		}
	}
	return ""
}

// generatedDefaults begin what Debezium gives as the default of a time or a UUID where that is a function, such as now().
var generatedDefaults = []string{"1970-01-01", "00:00:00", "00000000-0000-0000-0000-000000000000"}

// defaultOf returns the default of a column that is to be added. A database gives that value to its old rows without
// an event, and Kudu does the same.
func (d *Decoder) defaultOf(t *connectType, field *connectField) []byte {
	if !d.debezium || t.Default == nil {
		return nil
	}
	var in jsonscan.Scanner
	var v value.Value
	in.Reset(t.Default, defaultMaxDepth)
	readJSON(&in, &v)
	new(adapter).adapt(&v, field, field.column.Type)
	text := string(v.AppendText(nil))
	if t.Name != "" && slices.ContainsFunc(generatedDefaults, func(start string) bool { return strings.HasPrefix(text, start) }) {
		return nil
	}
	return d.layout.Cell(field.column, &v)
}

// mayBeRounded tells a default that a double cannot tell from its neighbours. The connectors for MySQL and MariaDB read one as a double.
func mayBeRounded(t *connectType, field *connectField) bool {
	number, err := strconv.ParseInt(string(t.Default), 10, 64)
	double, accuracy := new(big.Float).SetInt64(number).Float64()
	return err == nil && field.column.Type == kudu.Int64 && accuracy == big.Exact && math.Abs(double) >= 1<<53
}

// refuseChanged makes a value unusable if its column cannot follow the source.
func refuseChanged(frame *mapping.Frame, v *value.Value, field *connectField, name []byte) {
	if v.Kind > value.Null && (!field.change.isWider || !frame.Takes(name, v)) {
		*v = unusable(field.change.why)
	}
}

// explainProblem says what to do about a problem that a change to the source's columns caused.
func (e *envelope) explainProblem(frame *mapping.Frame) {
	problem := &frame.Problem
	if problem.Code == verdict.CodeMissingColumn && e.types != nil && frame.LacksField(problem.Column) {
		problem.Message += ". If the source has dropped it, drop it too or give it a default, with `gateway table alter`, and replay the dead letters"
	}
	for _, column := range frame.NewColumns {
		if why := e.types.field([]byte(column.Name)).change.why; why != "" {
			problem.Column, problem.Message, frame.NewColumns = column.Name, why, nil
			return
		}
	}
}
