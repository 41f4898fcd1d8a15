package sink

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

const createTimeout = 30 * time.Second

// DeadLetter is a record that did not reach its table. Stream, ID, Code and Operation are short UTF-8.
// The other texts may have any size and any bytes.
type DeadLetter struct {
	Stream    string
	ID        string // unique in the stream; sorts by time
	Batch     string
	Index     int
	Partition int
	Time      time.Time // kept to the microsecond
	verdict.Reason
	Operation string
	Group     string
	Sequence  *int64
	IsRow     bool   // Record is a converted row, not the producer's record
	Record    []byte // JSON
}

// WriteDeadLetters stores letters, making the table if it is missing. Like Write, it retries until all are stored
// or ctx ends, and one id must always come with the same letters. It never calls Settle.
func (w *Writer) WriteDeadLetters(ctx context.Context, id FlushID, table string, letters []DeadLetter, owner Owner) error {
	flush := Flush{ID: id, Table: w.config.DeadLetterTable, Schema: letterSchema}
	builder := kudu.NewRowBuilder(letterSchema)
	for i := range letters {
		var err error
		if flush.Rows, err = appendLetter(flush.Rows, builder, &letters[i]); err != nil {
			return err
		}
	}
	stall := w.newStall(flush.Table, id, owner)
	defer stall.end()
	// The request id keeps a repeat from bringing back letters that were replayed meanwhile. After a failure it
	// would only fetch that failure from Kudu's memory, and these rows are safe to send twice.
	for ids := letterIDs; ; ids = noIDs {
		cause := w.deliverLetters(ctx, &flush, ids, owner, stall)
		if cause == nil {
			return nil
		}
		if err := stall.backOff(ctx, cause); err != nil {
			return err
		}
	}
}

// deliverLetters returns nil if every row is now in one and the same table.
func (w *Writer) deliverLetters(ctx context.Context, flush *Flush, ids idSpace, owner Owner, stall *stall) error {
	verdicts := &letterVerdicts{Owner: owner}
	d := newDelivery(flush, verdicts, stall)
	tableIDs := map[string]bool{}
	d.ids, d.open = ids, func(ctx context.Context) (*kudu.Table, error) {
		table, err := w.openOrCreateLetterTable(ctx)
		if err == nil {
			tableIDs[table.ID()] = true
		}
		return table, err
	}
	if err := d.run(ctx, splitByBytes(flush.Rows)); err != nil {
		return err
	}
	d.settleAhead()
	switch {
	case len(tableIDs) > 1:
		return errors.New("the table was made again while dead letters were being written")
	case verdicts.failure != nil && verdicts.failure.Code == verdict.CodeUnconfirmed:
		return errors.New("no answer is left for an earlier write of these dead letters")
	case verdicts.failure != nil:
		return explained{fmt.Errorf("the dead-letter table %q refuses a row: %s", flush.Table, verdicts.failure.Message)}
	default:
		return nil
	}
}

// letterVerdicts keeps the verdicts on dead letters from the owner: a dead letter has nowhere else to go.
type letterVerdicts struct {
	Owner
	failure *Failure
}

func (v *letterVerdicts) Settle(verdicts Verdicts) {
	if len(verdicts.Failures) > 0 {
		v.failure = &verdicts.Failures[0]
	}
}

func (w *Writer) openOrCreateLetterTable(ctx context.Context) (*kudu.Table, error) {
	name := w.config.DeadLetterTable
	// Never from the cache: the tablet of a table that was just dropped takes writes for a moment longer.
	table, err := w.tables.lookUp(ctx, name)
	if errors.Is(err, kudu.ErrTableNotFound) {
		if err := w.createLetterTable(ctx); err != nil && !errors.Is(err, kudu.ErrTableExists) {
			return nil, explained{fmt.Errorf("cannot make the dead-letter table %q: %w", name, err)}
		}
		table, err = w.tables.lookUp(ctx, name)
	}
	if err != nil {
		return nil, err
	}
	return table, checkLetterTable(table)
}

func (w *Writer) createLetterTable(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, createTimeout)
	defer cancel()
	spec := kudu.TableSpec{Name: w.config.DeadLetterTable, Columns: letterColumns}
	err := w.config.Client.CreateTable(ctx, spec)
	if errors.Is(err, kudu.ErrTooFewServers) {
		spec.Replicas = 1
		if err = w.config.Client.CreateTable(ctx, spec); err == nil {
			w.config.Logger.Warn("made the dead-letter table with one replica, as Kudu has too few tablet servers for more",
				"table", spec.Name)
		}
	}
	return err
}
