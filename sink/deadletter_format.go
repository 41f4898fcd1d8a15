package sink

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

const (
	deadLetterFormat = 1
	pieceBytes       = 60 << 10 // Kudu refuses a cell over 64 KiB
)

// The columns of the dead-letter table. A letter takes as many rows, or parts, as its longest text needs. Each part
// holds the next piece of every text and repeats the other columns, so a filter picks all parts or none.
const (
	colStream = iota
	colID
	colPart
	colParts
	colFormat
	colTime
	colCode
	colOperation
	colPartition
	colIndex
	colSequence
	colIsRow
	colBatchDigest
	colBase64
	colFirstText
	colColumn  = colFirstText + 2
	colMessage = colFirstText + 3
)

var letterColumns = []kudu.Column{
	{Name: "stream", Type: kudu.String, Key: true},
	{Name: "id", Type: kudu.String, Key: true},
	{Name: "part", Type: kudu.Int32, Key: true},
	{Name: "parts", Type: kudu.Int32},
	{Name: "format_version", Type: kudu.Int32},
	{Name: "failed_at", Type: kudu.Timestamp},
	{Name: "code", Type: kudu.String},
	{Name: "operation", Type: kudu.String},
	{Name: "partition_id", Type: kudu.Int64},
	{Name: "record_index", Type: kudu.Int64},
	{Name: "sequence_number", Type: kudu.Int64, Nullable: true},
	{Name: "is_row", Type: kudu.Bool},
	{Name: "batch_sha256", Type: kudu.Binary},
	{Name: "is_base64", Type: kudu.Bool},
	{Name: "batch", Type: kudu.String},
	{Name: "group_name", Type: kudu.String},
	{Name: "column_name", Type: kudu.String},
	{Name: "message", Type: kudu.String},
	{Name: "record", Type: kudu.String},
}

var letterSchema = func() *kudu.Schema {
	schema, err := kudu.NewSchema(letterColumns)
	if err != nil {
		panic(err)
	}
	return schema
}()

// letterTexts are the columns from colFirstText on.
type letterTexts [5][]byte

func textsOf(l *DeadLetter) letterTexts {
	return letterTexts{[]byte(l.Batch), []byte(l.Group), []byte(l.Column), []byte(l.Message), l.Record}
}

func batchDigest(batch string) []byte {
	digest := sha256.Sum256([]byte(batch))
	return digest[:]
}

// checkLetterTable refuses a table that has the name but not the columns. Added columns do no harm.
func checkLetterTable(table *kudu.Table) error {
	have := table.Schema().Columns()
	for i, want := range letterColumns {
		if i >= len(have) || have[i].Name != want.Name || have[i].Type != want.Type || have[i].Key != want.Key {
			return explained{fmt.Errorf("table %q is not a dead-letter table of format %d, as its column %d is not %s %s: "+
				"rename it, or choose another with --dead-letter-table", table.Name(), deadLetterFormat, i+1, want.Name, want.Type)}
		}
	}
	return nil
}

// appendLetter appends a letter's parts.
func appendLetter(rows []Row, b *kudu.RowBuilder, l *DeadLetter) ([]Row, error) {
	texts := textsOf(l)
	encode := slices.ContainsFunc(texts[:], func(text []byte) bool { return !utf8.Valid(text) })
	var pieces [len(texts)][][]byte
	parts := 1
	for i, text := range texts {
		if encode {
			text = base64.StdEncoding.AppendEncode(nil, text)
		}
		pieces[i] = splitText(text)
		parts = max(parts, len(pieces[i]))
	}
	for part := range parts {
		b.Reset()
		err := errors.Join(setLetterHead(b, l), b.SetInt(colPart, int64(part)), b.SetInt(colParts, int64(parts)), b.SetBool(colBase64, encode))
		for i, list := range pieces {
			var piece []byte
			if part < len(list) {
				piece = list[part]
			}
			err = errors.Join(err, b.SetBytes(colFirstText+i, piece))
		}
		if err != nil {
			return nil, fmt.Errorf("dead letter %q cannot be stored: %w", l.ID, err)
		}
		rows = append(rows, Row{Data: b.AppendRow(nil, kudu.InsertIgnore)})
	}
	return rows, nil
}

func setLetterHead(b *kudu.RowBuilder, l *DeadLetter) error {
	var sequenceErr error
	if l.Sequence != nil {
		sequenceErr = b.SetInt(colSequence, *l.Sequence)
	}
	return errors.Join(
		b.SetBytes(colStream, []byte(l.Stream)),
		b.SetBytes(colID, []byte(l.ID)),
		b.SetInt(colFormat, deadLetterFormat),
		b.SetInt(colTime, l.Time.UnixMicro()),
		b.SetBytes(colCode, []byte(l.Code)),
		b.SetBytes(colOperation, []byte(l.Operation)),
		b.SetInt(colPartition, int64(l.Partition)),
		b.SetInt(colIndex, int64(l.Index)),
		sequenceErr,
		b.SetBool(colIsRow, l.IsRow),
		b.SetBytes(colBatchDigest, batchDigest(l.Batch)),
	)
}

// splitText cuts UTF-8 between characters.
func splitText(text []byte) (pieces [][]byte) {
	for len(text) > pieceBytes {
		end := pieceBytes
		for !utf8.RuneStart(text[end]) {
			end--
		}
		pieces, text = append(pieces, text[:end]), text[end:]
	}
	return append(pieces, text)
}

// letterReader joins parts that arrive in key order. It passes over a letter with parts missing, which is being
// written or deleted.
type letterReader struct {
	id    string
	texts letterTexts
	next  int64
}

// read takes one part, and returns the letter that it completes, if any.
func (r *letterReader) read(b *kudu.RowBuilder) (letter DeadLetter, complete bool, err error) {
	if id := b.Cell(colID); string(id) != r.id {
		*r = letterReader{id: string(id)}
	}
	if format := b.Int(colFormat); format != deadLetterFormat {
		return letter, false, fmt.Errorf("dead letter %q has format %d, and this gateway reads only format %d: upgrade it",
			r.id, format, deadLetterFormat)
	}
	if b.Int(colPart) != r.next {
		return letter, false, nil
	}
	for i := range r.texts {
		r.texts[i] = append(r.texts[i], b.Cell(colFirstText+i)...)
	}
	if r.next++; r.next < b.Int(colParts) {
		return letter, false, nil
	}
	letter, err = r.finish(b)
	return letter, err == nil, err
}

func (r *letterReader) finish(b *kudu.RowBuilder) (DeadLetter, error) {
	texts := r.texts
	for i := 0; i < len(texts) && b.Bool(colBase64); i++ {
		var err error
		if texts[i], err = base64.StdEncoding.AppendDecode(nil, texts[i]); err != nil {
			return DeadLetter{}, fmt.Errorf("dead letter %q is damaged: %w", r.id, err)
		}
	}
	letter := DeadLetter{
		Stream: string(b.Cell(colStream)), ID: r.id, Time: time.UnixMicro(b.Int(colTime)).UTC(),
		Reason: verdict.Reason{Code: string(b.Cell(colCode)), Column: string(texts[2]), Message: string(texts[3])}, Operation: string(b.Cell(colOperation)), IsRow: b.Bool(colIsRow),
		Partition: int(b.Int(colPartition)), Index: int(b.Int(colIndex)),
		Batch: string(texts[0]), Group: string(texts[1]), Record: texts[4],
	}
	if b.Cell(colSequence) != nil {
		letter.Sequence = new(b.Int(colSequence))
	}
	return letter, nil
}
