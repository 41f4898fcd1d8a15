package sink

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/verdict"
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
	open   func(context.Context) (*kudu.Table, error)

	states   []rowState
	failures []Failure        // of the judged rows
	doubts   map[string]doubt // by tablet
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
		clear(d.doubts)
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
	batcher := table.NewBatcher()
	defer batcher.Release()
	rows := newProjection(d.flush, table)
	withoutTablet, err := d.sort(ctx, s, table, rows, batcher)
	if err != nil {
		return err
	}
	if !d.flush.WaitForTablet {
		for _, position := range withoutTablet {
			d.fail(Failure{Position: position, Reason: verdict.Reason{Code: verdict.CodeNoTablet, Message: "no range partition of the table covers this row"}})
		}
	}
	if err := d.send(ctx, s, rows, batcher.Batches(), failedRounds); err != nil {
		return err
	}
	if d.flush.WaitForTablet && len(withoutTablet) > 0 {
		return kudu.ErrNoTablet
	}
	return nil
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
	finished := make(chan *attempt, len(batches))
	for _, batch := range batches {
		a := &attempt{batch: batch, id: requestID(d.flush.ID, d.ids, s.number, batch.TabletID()), doubt: d.doubtAbout(batch)}
		go func() {
			a.run(ctx, d.owner, failedRounds)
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
			if err := d.conclude(a, rows); err != nil && (cause == nil || err.Error() < cause.Error()) {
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

func (d *delivery) doubtAbout(batch *kudu.Batch) doubt {
	if known, ok := d.doubts[batch.TabletID()]; ok || !d.flush.Resent {
		return known
	}
	return doubt{maybeSent: true, since: d.flush.CutAt}
}

// conclude judges the attempt's rows, or keeps its doubt for the next round.
func (d *delivery) conclude(a *attempt, rows *projection) error {
	if a.err != nil && !errors.Is(a.err, kudu.ErrStaleRequest) {
		if d.doubts == nil {
			d.doubts = map[string]doubt{}
		}
		d.doubts[a.batch.TabletID()] = a.doubt
		return a.err
	}
	d.failures = a.appendFailures(d.failures, rows, d.memory)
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
