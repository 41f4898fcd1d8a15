package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/ranges"
	"github.com/kudugateway/kudu-gateway/internal/rowjson"
	"github.com/kudugateway/kudu-gateway/kudu"
)

const (
	settleAheadEvery = 500 * time.Millisecond
	slowAnswer       = 2 * time.Second
)

type rowState uint8

const (
	rowPending rowState = iota
	rowJudged           // has a verdict that the owner has not been given
	rowSettled
)

// delivery takes one flush to Kudu. It works in rounds: each sorts the pending rows by tablet under the table's
// present schema and gives every tablet one attempt. A tablet's rows are judged all together, so its request
// holds the same rows in every round and from every owner.
type delivery struct {
	flush  *Flush
	owner  Owner
	stall  *stall
	ids    idSpace
	memory time.Duration
	keeper *ranges.Keeper
	open   func(context.Context) (*kudu.Table, error)

	settings Settings // as of this round
	states   []rowState
	failures []Failure        // of the judged rows
	doubts   map[string]doubt // by tablet
	reached  []string
	refused  time.Time // when Kudu first refused an operation
	aged     bool      // failExpired has had its one turn
	unlogged bool      // and its verdicts have yet to be logged
}

func newDelivery(flush *Flush, owner Owner, stall *stall) *delivery {
	d := &delivery{flush: flush, owner: owner, stall: stall, states: make([]rowState, len(flush.Rows))}
	for i := range flush.Rows {
		if flush.Rows[i].Settled {
			d.states[i] = rowSettled
		}
	}
	return d
}

// run returns when every row is judged, or ctx ends.
func (d *delivery) run(ctx context.Context, list []slice) error {
	for _, s := range list {
		if s.number > 0 {
			d.settleAhead()
		}
		for failed := 0; slices.Contains(d.states[s.start:s.end], rowPending); failed++ {
			if cause := d.round(ctx, s, failed); cause != nil {
				d.settleAhead()
				if err := d.stall.backOff(ctx, cause); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// round returns why rows of the slice are still pending.
func (d *delivery) round(ctx context.Context, s slice, failedRounds int) error {
	table, err := d.open(ctx)
	if err != nil {
		return err
	}
	batcher := newBatcher(d.flush, table)
	defer batcher.Release()
	rows := newProjection(d.flush, table)
	if err := d.failExpired(ctx, table, rows); err != nil {
		return err
	}
	withoutTablet, err := d.sort(ctx, s, table, rows, batcher)
	if err != nil {
		return err
	}
	waiting := d.placeUncovered(ctx, table, rows, withoutTablet)
	return cmp.Or(d.send(ctx, s, rows, batcher.Batches(), failedRounds), waiting)
}

// keyText returns a row's key as JSON, cut short if it is long.
func (f *Flush) keyText(position int) string {
	row := kudu.NewRowBuilder(f.Schema)
	_ = row.Load(f.Rows[position].Data) // the batcher has read it
	for column := f.Schema.KeyCount(); column < len(f.Schema.Columns()); column++ {
		row.Unset(column)
	}
	return fmt.Sprintf("%.200s", rowjson.Append(nil, f.Schema, row))
}

// sort gives the pending rows to the batcher, fails those that cannot be sent, and returns those without a tablet.
func (d *delivery) sort(ctx context.Context, s slice, table *kudu.Table, rows *projection, batcher *kudu.Batcher) ([]int, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	var withoutTablet []int
	for position := s.start; position < s.end; position++ {
		if d.states[position] != rowPending {
			continue
		}
		row, err := rows.row(position)
		if err != nil {
			d.fail(refusal(position, err))
			continue
		}
		switch err := batcher.Add(ctx, row, position); {
		case err == nil:
		case errors.Is(err, kudu.ErrNoTablet):
			withoutTablet = append(withoutTablet, position)
		case rows.isToBlame(row, err):
			d.fail(refusal(position, err))
		default:
			return nil, err
		}
	}
	return withoutTablet, confirmNoTablet(ctx, table, rows, withoutTablet)
}

// confirmNoTablet catches a range partition that was added while the rows were being sorted. Its tablet would get
// only the later of its rows, and a repeat with all of them would be answered as if all had been written.
func confirmNoTablet(ctx context.Context, table *kudu.Table, rows *projection, withoutTablet []int) error {
	if len(withoutTablet) == 0 {
		return nil
	}
	batcher := table.NewBatcher()
	defer batcher.Release()
	for _, position := range withoutTablet {
		row, err := rows.row(position)
		if err == nil {
			err = batcher.Add(ctx, row, position)
		}
		if err == nil {
			return errors.New("a range partition was just added")
		}
		if !errors.Is(err, kudu.ErrNoTablet) {
			return err
		}
	}
	return nil
}

// send makes one attempt at each tablet, side by side, and returns one of the errors.
func (d *delivery) send(ctx context.Context, s slice, rows *projection, batches []*kudu.Batch, failedRounds int) error {
	finished, connectWithin := make(chan *attempt, len(batches)), d.stall.connectTimeout(failedRounds)
	for _, batch := range batches {
		a := &attempt{batch: batch, id: requestID(d.flush.ID, d.ids, s.number, batch.TabletID()), tablet: batch.TabletID()}
		if s.number > 0 {
			a.tablet += fmt.Sprint("/", s.number)
		}
		a.doubt = d.doubtAbout(a.tablet)
		go func() {
			a.run(ctx, d.owner, connectWithin)
			finished <- a
		}()
	}
	start, ticker := time.Now(), time.NewTicker(settleAheadEvery)
	defer ticker.Stop()
	var cause error
	for open := len(batches); open > 0; {
		select {
		case a := <-finished:
			open--
			if err := d.conclude(ctx, a, rows); err != nil && (cause == nil || err.Error() < cause.Error()) {
				cause = err // the least, so that the reason shown does not flicker
			}
		case <-ticker.C:
			d.settleAhead()
			if d.stall.reason == "" && time.Since(start) >= slowAnswer {
				d.stall.show(fmt.Sprintf("waiting for Kudu: no answer from %d of the tablets of table %q", open, d.flush.Table))
			}
		}
	}
	return cause
}

func (d *delivery) doubtAbout(tablet string) doubt {
	f := d.flush
	if known, ok := d.doubts[tablet]; ok {
		return known
	}
	earlier, reached := f.Reached[tablet]
	if !reached {
		earlier = f.ID.Number - 1
	}
	stranger := f.introduces() && !reached
	return doubt{maybeSent: f.Resent && !stranger, since: f.CutAt, earlier: int64(earlier), sentBlind: slices.Contains(f.Blind, tablet), stranger: stranger}
}

func (f *Flush) introduces() bool {
	return f.Marked && hasAutoIncrement(f.Schema)
}

// conclude judges the attempt's rows, or keeps its doubt for the next round.
func (d *delivery) conclude(ctx context.Context, a *attempt, rows *projection) error {
	if a.err != nil && !errors.Is(a.err, kudu.ErrStaleRequest) {
		if d.doubts == nil {
			d.doubts = map[string]doubt{}
		}
		d.doubts[a.tablet] = a.doubt
		return d.dropUnauthorized(ctx, a)
	}
	if d.flush.introduces() {
		d.reached = append(d.reached, a.tablet)
	}
	earlier := len(d.failures)
	if d.failures = a.appendFailures(d.failures, rows, d.memory); d.settings.HasEvents {
		explainNotFound(d.failures[earlier:])
	}
	for _, position := range a.batch.Positions() {
		d.states[position] = rowJudged
	}
	return nil
}

func (d *delivery) fail(failure Failure) {
	d.states[failure.Position] = rowJudged
	d.failures = append(d.failures, failure)
}

// settleAhead logs the verdicts known so far, which could otherwise outlive Kudu's memory of them.
func (d *delivery) settleAhead() {
	var positions []int
	for position, state := range d.states {
		if state == rowJudged {
			d.states[position] = rowSettled
			positions = append(positions, position)
		}
	}
	if positions != nil {
		d.owner.Settle(Verdicts{Positions: positions, Failures: d.takeFailures()})
	}
}

func (d *delivery) takeFailures() []Failure {
	failures := d.failures
	d.failures = nil
	slices.SortFunc(failures, func(a, b Failure) int { return a.Position - b.Position })
	return failures
}
