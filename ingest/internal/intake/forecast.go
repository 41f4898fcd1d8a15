package intake

import (
	"context"
	"errors"
	"slices"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// forecast answers the dry run of a replay as the replay would be answered before its flush.
func (in *Intake) forecast(ctx context.Context, d *division) (Answer, error) {
	ctx, cancel := d.request.hold(ctx)
	defer cancel()
	to, _ := d.destinations()
	left := make([][]journal.RecordError, len(to))
	err := sideBySide(len(to), func(i int) (err error) {
		left[i], err = in.leftOut(ctx, to[i].plan, to[i].partition, d.request.part(to[i].splitter, to[i].partition))
		return err
	})
	answer := Answer{Receipt: api.Receipt{Batch: d.request.batch, DryRun: true}}
	for _, letter := range slices.Concat(left...) {
		answer.Errors = append(answer.Errors, api.RecordError{Index: letter.Index, Reason: letter.Reason})
	}
	answer.Received, answer.Skipped, answer.Queued = d.total(), len(answer.Errors), d.total()-len(answer.Errors)
	return answer, err
}

// leftOut asks a partition which letters of a part it would not take, since only it knows the later writes.
func (in *Intake) leftOut(ctx context.Context, p *plan, at int, part *journal.Part) (left []journal.RecordError, err error) {
	// A dry run changes no table, so it plans under generation 0 for one that is yet to be made or widened.
	if p.Generation == 0 {
		streams, _, _ := in.Catalog.Streams()
		current := streams[p.Name]
		if current == nil {
			return unwatched(part), nil
		}
		part.Generation = current.Generation
		if part.Records, err = keysOnly(part.Records, p.Schema, current.Schema); err != nil {
			return nil, err
		}
	}
	return in.Partitions.Forecast(ctx, at, p.Name, part)
}

// unwatched is the forecast for a table that is new to its stream. No key of it is watched, and none has been deleted,
// so by the rules of ordering/replay.go only inserts go unasked.
func unwatched(part *journal.Part) (left []journal.RecordError) {
	writes := map[int]kudu.Op{}
	journal.Each(part.Records, func(record *journal.Record, _ []byte) {
		if !record.Is(journal.Dropped) {
			writes[record.Index] = kudu.Row(record.Payload).Op()
		}
	})
	for _, claim := range part.Claims.Letters {
		if op, isWrite := writes[claim.Index]; isWrite && !claim.Always && op != kudu.Insert && op != kudu.InsertIgnore {
			left = append(left, journal.RecordError{Index: claim.Index, Reason: verdict.Reason{Code: journal.CodeSuperseded}})
		}
	}
	return left
}

// keysOnly packs the records' keys and operations, which are all that a forecast reads, as rows of another schema.
func keysOnly(records []byte, from, to *kudu.Schema) (packed []byte, err error) {
	whole, key := kudu.NewRowBuilder(from), kudu.NewRowBuilder(to)
	journal.Each(records, func(record *journal.Record, _ []byte) {
		if !record.Is(journal.Dropped) {
			key.Reset()
			err = errors.Join(err, whole.Load(record.Payload))
			for col := range min(from.KeyCount(), to.KeyCount()) {
				if whole.IsSet(col) {
					err = errors.Join(err, key.SetCell(col, whole.Cell(col)))
				}
			}
			record.Payload = key.AppendRow(nil, kudu.Row(record.Payload).Op())
		}
		packed = record.Append(packed)
	})
	return packed, err
}
