package intake

import (
	"context"
	"fmt"
	"slices"

	"github.com/kudugateway/kudu-gateway/codecs"
	"github.com/kudugateway/kudu-gateway/ingest/internal/budget"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// division is one reading of a request: its records, shared out among streams and their partitions.
type division struct {
	in      *Intake
	request *Request
	// splitters has the stream's own first. In a stream of many tables that takes only the records without a table, and
	// one for each table follows.
	splitters []*splitter
	router    *router // nil for a stream of one table

	home  int  // the partition for the records that nothing routes
	again bool // the reading must be done anew

	// Of the Kafka message in hand:
	slot        journal.Slot
	firstOfBody int

	meter      meter
	count      int               // of the records so far
	attributes map[string]string // of the body in hand
	bodies     int
}

// meter claims the memory of all of a request's parts.
type meter struct {
	claim                 *budget.Claim
	bytes, claimed, limit int64
}

func (m *meter) add(bytes int) error {
	if m.bytes += int64(bytes); m.bytes <= m.claimed {
		return nil
	}
	if m.bytes > m.limit {
		return fmt.Errorf("%w, %s, as rows, results and dead letters; send smaller batches", ErrTooManyRows, stream.Size(m.limit))
	}
	step := min(m.bytes+claimStep, m.limit) - m.claimed
	m.claimed += step
	return m.claim.Grow(rowCopies * step)
}

func (in *Intake) newDivision(p *plan, request *Request, book tableBook) *division {
	d := &division{in: in, request: request, meter: meter{claim: request.Claim, limit: in.MaxRowBytes}, attributes: request.Attributes}
	if d.home = homePartition(request.batch, in.Partitions.Count()); request.messages != nil {
		d.home = request.messages.Home
	}
	if d.addSplitter(p); p.Definition.HasManyTables() {
		d.router = &router{division: d, book: book, byTable: map[string]*splitter{}}
		// A retry must leave to this stream what the first attempt did, and learns that from its results.
		d.own().detailed = request.messages == nil
	}
	return d
}

func (d *division) own() *splitter { return d.splitters[0] }

func (d *division) release() {
	for _, s := range d.splitters {
		s.release()
	}
}

// decode reads one more body of the request. It may fail after it has taken some of the body's records.
func (d *division) decode(ctx context.Context, body codecs.Body) error {
	own := d.own()
	d.begin(body.Attributes)
	if body.First = d.count; d.router != nil {
		return own.plan.decoder.Decode(ctx, body, func(decoded *codecs.Record) error { return d.router.add(ctx, decoded) })
	}
	return own.plan.decoder.Decode(ctx, body, own.emit)
}

func (d *division) begin(attributes map[string]string) {
	d.attributes, d.bodies = attributes, d.bodies+1
	d.own().bind()
}

// total counts the records that have a place in some part.
func (d *division) total() (records int) {
	for _, s := range d.splitters {
		records += s.total
	}
	return records
}

// invalid lists the records that could not be converted, in order.
func (d *division) invalid() (all []api.RecordError) {
	for _, s := range d.splitters {
		all = append(all, s.invalid...)
	}
	slices.SortFunc(all, func(a, b api.RecordError) int { return a.Index - b.Index })
	return all
}

// rejection is the refusal of on_invalid: reject, if that applies.
func (d *division) rejection() error {
	if d.own().plan.Definition.OnInvalid != stream.Reject {
		return nil
	}
	if invalid := d.invalid(); len(invalid) > 0 {
		return &InvalidRecordsError{Invalid: invalid, Total: d.total()}
	}
	return nil
}

func (d *division) dryRunAnswer() Answer {
	invalid := append([]api.RecordError{}, d.invalid()...)
	counts := verdict.Counts{Received: d.total(), Failed: len(invalid)}
	for _, s := range d.splitters {
		counts.Skipped += s.skipped
	}
	counts.Queued = counts.Received - counts.Skipped - counts.Failed
	return Answer{Receipt: api.Receipt{Counts: counts, Errors: invalid, DryRun: true}}
}
