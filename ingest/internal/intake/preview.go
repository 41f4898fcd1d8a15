package intake

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/rowjson"
	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// Preview converts a request as a dry run would, but under a definition that is not stored. It lists the first records.
func (in *Intake) Preview(ctx context.Context, draft catalog.Stream, request *Request, limit int) (api.Preview, error) {
	// Plans and a stream's tables are found by its name. Under a new one, the draft neither meets nor replaces a stored stream's.
	draft.Name, draft.Generation = "preview-"+rand.Text(), 0
	request.DryRun = true
	request.read = func(ctx context.Context, d *division) error { return in.decode(ctx, request, d) }
	request.identify(draft.Definition)
	d, err := in.convert(ctx, &draft, request)
	if err != nil {
		return api.Preview{}, err
	}
	defer d.release()
	preview := api.Preview{Records: []api.PreviewedRecord{}, More: d.total() > limit}
	for _, s := range d.splitters {
		records, err := s.preview(limit)
		if err != nil {
			return api.Preview{}, err
		}
		preview.Records = append(preview.Records, records...)
	}
	// The delete of a changed key has the index of its upsert, and comes before it.
	isLast := func(record api.PreviewedRecord) int {
		if record.Operation == kudu.Delete.String() || record.Operation == kudu.DeleteIgnore.String() {
			return 0
		}
		return 1
	}
	slices.SortFunc(preview.Records, func(a, b api.PreviewedRecord) int { return cmp.Or(a.Index-b.Index, isLast(a)-isLast(b)) })
	return preview, nil
}

func (s *splitter) preview(limit int) (records []api.PreviewedRecord, err error) {
	_, table := catalog.SplitName(s.plan.Name)
	for _, failure := range s.invalid {
		if failure.Index < limit {
			records = append(records, api.PreviewedRecord{Index: failure.Index, Table: table, Error: &failure.Reason})
		}
	}
	row := kudu.NewRowBuilder(s.plan.Schema)
	for _, part := range s.parts {
		journal.Each(part.records, func(record *journal.Record, _ []byte) {
			switch {
			case record.Index >= limit || record.Is(journal.Invalid):
			case !record.Is(journal.Dropped):
				err = errors.Join(err, row.Load(record.Payload))
				records = append(records, api.PreviewedRecord{
					Index: record.Index, Table: table, Operation: kudu.Row(record.Payload).Op().String(), Row: rowjson.Append(nil, s.plan.Schema, row),
				})
			case !record.Is(journal.Uncounted):
				records = append(records, api.PreviewedRecord{Index: record.Index, Table: table})
			}
		})
	}
	return records, err
}
