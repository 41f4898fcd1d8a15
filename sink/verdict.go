package sink

import (
	"errors"
	"strings"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

const (
	staleMessage = "Kudu applied this flush but no longer knows which of its rows failed: " +
		"look the row up before replaying it"
	metItselfMessage = "the flush was sent again and Kudu had no memory of it, so the row may have met its own " +
		"earlier write: look it up before replaying it. Kudu said: "
	doubledMessage = "the row is in the table, perhaps twice: the flush was sent again after Kudu may have " +
		"forgotten it, and the auto-incrementing key hides a repeat"
)

// appendFailures turns Kudu's answer into verdicts. The attempt either got an answer or was refused as stale.
func (a *attempt) appendFailures(failures []Failure, rows *projection, memory time.Duration) []Failure {
	if a.err != nil {
		for _, position := range a.batch.Positions() {
			failures = append(failures, Failure{Position: position, Reason: verdict.Reason{Code: verdict.CodeUnconfirmed, Message: staleMessage}})
		}
		return failures
	}
	// Past Kudu's memory, an owner of format version 1 may have sent the rows blind without logging that.
	repeated := a.doubt.sentBlind || !rows.flush.Marked && a.doubt.maybeSent && time.Since(a.doubt.since) > memory
	for _, rowError := range a.rowErrors {
		failure := rows.failure(rowError)
		if repeated && mayHaveMetItself(failure.Code, rows.flush.Rows[failure.Position].Data.Op()) {
			failure.Code, failure.Message = verdict.CodeUnconfirmed, metItselfMessage+failure.Message
		}
		failures = append(failures, failure)
	}
	if repeated && hasAutoIncrement(rows.table) {
		failures = a.appendDoubled(failures, rows.flush)
	}
	return failures
}

// explainNotFound is for change events. A whole one is an upsert or ignores a missing row, so only one that lacks a value can fail so.
func explainNotFound(failures []Failure) {
	for i := range failures {
		if failures[i].Code == verdict.CodeNotFound {
			failures[i].Message += ": the event lacks a large value, or the old value of a column of Kudu's key, so it needs the row to be there. " +
				"Give the source table REPLICA IDENTITY FULL, delete any old copy of the row from Kudu, and write the row again in the source"
		}
	}
}

// mayHaveMetItself reports whether applying a row twice can cause this failure.
func mayHaveMetItself(code string, op kudu.Op) bool {
	return code == verdict.CodeAlreadyPresent || code == verdict.CodeNotFound || code == verdict.CodeImmutableColumn && op == kudu.Upsert
}

func (a *attempt) appendDoubled(failures []Failure, flush *Flush) []Failure {
	failed := make(map[int]bool, len(a.rowErrors))
	for _, rowError := range a.rowErrors {
		failed[rowError.Position] = true
	}
	for _, position := range a.batch.Positions() {
		if op := flush.Rows[position].Data.Op(); !failed[position] && (op == kudu.Insert || op == kudu.InsertIgnore) {
			failures = append(failures, Failure{Position: position, Reason: verdict.Reason{Code: verdict.CodeUnconfirmed, Message: doubledMessage}})
		}
	}
	return failures
}

func hasAutoIncrement(schema *kudu.Schema) bool {
	return schema.Columns()[schema.KeyCount()-1].AutoIncrement
}

// failure gives one of Kudu's row errors its code and column.
func (p *projection) failure(rowError kudu.RowError) Failure {
	failure := Failure{Position: rowError.Position, Reason: verdict.Reason{Code: verdict.CodeRejected, Message: rowError.Message}}
	switch rowError.Code {
	case kudu.RowAlreadyPresent:
		failure.Code = verdict.CodeAlreadyPresent
	case kudu.RowNotFound:
		failure.Code = verdict.CodeNotFound
	case kudu.RowImmutable:
		failure.Code, failure.Column = verdict.CodeImmutableColumn, namedColumn(p.table, rowError.Message)
	case kudu.RowInvalid:
		if misfit := p.misfits[rowError.Position]; misfit != nil {
			return refusal(rowError.Position, misfit)
		}
		failure.Code, failure.Column = verdict.CodeInvalidValue, namedColumn(p.table, rowError.Message)
		if strings.HasPrefix(rowError.Message, "No value provided") || strings.HasPrefix(rowError.Message, "No fields updated") {
			failure.Code = verdict.CodeMissingColumn
		}
	default:
	}
	return failure
}

// namedColumn finds the column that a message of Kudu's is about. Names may hold spaces and quotes.
func namedColumn(schema *kudu.Schema, message string) string {
	if strings.HasPrefix(message, "encoded primary key too large") {
		return onlyVariableKey(schema)
	}
	rest, terminator := "", ""
	if after, ok := strings.CutPrefix(message, "value too large for column '"); ok {
		rest, terminator = after, "' ("
	} else if before, after, _ := strings.Cut(message, ": "); strings.HasSuffix(before, " column") {
		rest, terminator = after, " "
	}
	longest := ""
	for _, column := range schema.Columns() {
		if len(column.Name) > len(longest) && strings.HasPrefix(rest, column.Name+terminator) {
			longest = column.Name
		}
	}
	return longest
}

func onlyVariableKey(schema *kudu.Schema) string {
	name := ""
	for _, column := range schema.Columns()[:schema.KeyCount()] {
		if isText(column.Type) || column.Type == kudu.Binary {
			if name != "" {
				return ""
			}
			name = column.Name
		}
	}
	return name
}

// refusal is the verdict of a row that could not be sent.
func refusal(position int, err error) Failure {
	var column *kudu.ColumnError
	var unknown *unknownColumnError
	switch {
	case errors.As(err, &unknown):
		return Failure{Position: position, Reason: verdict.Reason{Code: verdict.CodeUnknownField, Column: unknown.name, Message: unknown.Error()}}
	case errors.Is(err, errors.ErrUnsupported):
		return Failure{Position: position, Reason: verdict.Reason{Code: verdict.CodeInvalidOperation, Message: err.Error()}}
	case !errors.As(err, &column):
		return Failure{Position: position, Reason: verdict.Reason{Code: verdict.CodeInvalidRecord, Message: err.Error()}}
	case column.Missing:
		return Failure{Position: position, Reason: verdict.Reason{Code: verdict.CodeMissingColumn, Column: column.Column, Message: column.Reason}}
	default:
		return Failure{Position: position, Reason: verdict.Reason{Code: verdict.CodeInvalidValue, Column: column.Column, Message: column.Reason}}
	}
}
