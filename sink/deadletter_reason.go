package sink

import (
	"context"
	"encoding/base64"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// reasonBytes lets a reason fit a letter's first part, even in base64, so that its number of parts stays.
const reasonBytes = pieceBytes / 4 * 3

// ReviseReasons gives dead letters of a stream new reasons, by id. It brings back no letter that has been deleted.
func (w *Writer) ReviseReasons(ctx context.Context, stream string, reasons map[string]verdict.Reason) error {
	if len(reasons) == 0 {
		return nil
	}
	table, err := w.openLetterTable(ctx)
	if table == nil {
		return err
	}
	filter := DeadLetterFilter{Stream: stream, IDs: slices.Collect(maps.Keys(reasons))}
	spec := kudu.ScanSpec{Predicates: filter.predicates()}
	for _, column := range []int{colStream, colID, colPart, colBase64} {
		spec.Columns = append(spec.Columns, letterColumns[column].Name)
	}
	var updates []kudu.Row
	err = table.Scan(ctx, spec, func(row *kudu.RowBuilder) error {
		reason := reasons[string(row.Cell(colID))]
		err := row.SetBytes(colCode, []byte(reason.Code))
		for column, text := range map[int]string{colColumn: reason.Column, colMessage: reason.Message} {
			var piece []byte
			if row.Int(colPart) == 0 {
				piece = []byte(strings.ToValidUTF8(text[:min(len(text), reasonBytes)], "?"))
			}
			if row.Bool(colBase64) {
				piece = base64.StdEncoding.AppendEncode(nil, piece)
			}
			err = errors.Join(err, row.SetBytes(column, piece))
		}
		updates = append(updates, row.AppendRow(nil, kudu.Update))
		return err
	})
	if err != nil {
		return err
	}
	rowErrors, err := table.Write(ctx, updates)
	for _, rowError := range rowErrors {
		if rowError.Code != kudu.RowNotFound {
			return errors.New("cannot change the reason of a dead letter: " + rowError.Message)
		}
	}
	return err
}
