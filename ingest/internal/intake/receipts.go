package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/ingest/internal/budget"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/partition"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// answerGrace is how long past its wait an owner has to answer.
const answerGrace = 500 * time.Millisecond

// receipts collects a batch's receipt from each of its partitions.
type receipts struct {
	partitions    *partition.Client
	stream, batch string
	byPartition   []*journal.Receipt // nil where the batch has no part
}

func (in *Intake) newReceipts(name, batch string) *receipts {
	return &receipts{partitions: in.Partitions, stream: name, batch: batch, byPartition: make([]*journal.Receipt, in.Partitions.Count())}
}

func (all *receipts) received() (records int) {
	for _, receipt := range all.byPartition {
		if receipt != nil {
			records += receipt.Counts.Received
		}
	}
	return records
}

func (all *receipts) unsettled(final bool) (partitions []int) {
	for at, receipt := range all.byPartition {
		if receipt != nil && !receipt.Final() && (final || !receipt.Judged()) {
			partitions = append(partitions, at)
		}
	}
	return partitions
}

// refresh asks the unsettled partitions again. One that does not answer keeps
// its last receipt, which is still true as far as it goes.
func (all *receipts) refresh(ctx context.Context, wait partition.Wait) (answered bool) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), min(wait.Limit, partition.Hold)+answerGrace)
	defer cancel()
	err := sideBySide(all.unsettled(wait.Final), func(at int) error {
		receipt, err := all.partitions.Receipt(ctx, at, all.stream, all.batch, wait)
		if err == nil && receipt == nil {
			return journal.ErrStale // the stream was deleted by force
		}
		all.byPartition[at] = cmp.Or(receipt, all.byPartition[at])
		return err
	})
	return err == nil
}

func (all *receipts) await(ctx context.Context, deadline time.Time, final bool) {
	for len(all.unsettled(final)) > 0 && time.Now().Before(deadline) && ctx.Err() == nil {
		if !all.refresh(ctx, partition.Wait{Limit: time.Until(deadline), Final: final}) {
			return
		}
	}
}

func (all *receipts) merge(allResults bool) api.Receipt {
	merged := api.Receipt{Batch: all.batch, Errors: []api.RecordError{}}
	for _, receipt := range all.byPartition {
		if receipt == nil {
			continue
		}
		merged.Add(receipt.Counts)
		for _, failure := range receipt.Errors {
			merged.Errors = append(merged.Errors, api.RecordError{Index: failure.Index, Reason: failure.Reason})
		}
		merged.Results = append(merged.Results, receipt.Results...)
	}
	if !allResults || len(merged.Results) != merged.Received {
		merged.Results = nil
	}
	slices.SortFunc(merged.Errors, func(a, b api.RecordError) int { return a.Index - b.Index })
	slices.SortFunc(merged.Results, func(a, b verdict.Result) int { return a.Index - b.Index })
	return merged
}

func (all *receipts) answer(request *Request, definition *stream.Definition) Answer {
	return Answer{Receipt: all.merge(request.AllResults), Final: len(all.unsettled(true)) == 0, Definition: definition}
}

// answerRetry is for a request that would be refused. The stream or its table may have changed since an earlier
// attempt was accepted, and then the refusal would be false. So it returns the batch's receipt if there is one,
// and else the refusal.
func (in *Intake) answerRetry(ctx context.Context, request *Request, definition *stream.Definition, refusal error) (answer Answer, inPart bool, err error) {
	if request.DryRun || !request.keyed && request.Key == "" || errors.Is(refusal, budget.ErrBusy) {
		return Answer{}, false, refusal
	}
	held, cancel := request.hold(ctx)
	defer cancel()
	all := in.newReceipts(request.Stream, request.batch)
	errs := in.Partitions.Each(func(at int) (err error) {
		all.byPartition[at], err = in.Partitions.Repeat(held, at, request.Stream, request.batch, request.digest)
		return err
	})
	known := cmp.Or(all.byPartition...)
	if err := cmp.Or(errs...); err != nil || known == nil {
		return Answer{}, false, cmp.Or(err, refusal)
	}
	if all.received() < known.Total {
		return Answer{}, true, fmt.Errorf("%w; an earlier attempt had %d of the %d records accepted", refusal, all.received(), known.Total)
	}
	request.forgetBody()
	wait := request.wait(definition)
	all.await(ctx, time.Now().Add(wait.Limit), wait.Final)
	return all.answer(request, definition), false, nil
}

// Receipt looks up a batch, and waits up to wait for all its verdicts.
func (in *Intake) Receipt(ctx context.Context, name, batch string, wait time.Duration, allResults bool) (api.Receipt, error) {
	deadline := time.Now().Add(wait)
	held, cancel := context.WithTimeout(context.WithoutCancel(ctx), partition.Hold)
	defer cancel()
	if _, err := in.Catalog.Lookup(held, name); err != nil {
		return api.Receipt{}, err
	}
	all := in.newReceipts(name, batch)
	errs := in.Partitions.Each(func(at int) (err error) {
		all.byPartition[at], err = in.Partitions.Receipt(held, at, name, batch, partition.Wait{})
		return err
	})
	if err := cmp.Or(errs...); err != nil {
		return api.Receipt{}, err
	}
	known := cmp.Or(all.byPartition...)
	if known == nil {
		return api.Receipt{}, fmt.Errorf("%w: batch %q was never accepted, or its receipt has expired", ErrNoReceipt, batch)
	}
	all.await(ctx, deadline, true)
	merged := all.merge(allResults)
	if merged.Received < known.Total {
		return api.Receipt{}, fmt.Errorf(
			"%w: only %d of the %d records of batch %q are known: if it was not answered with a 2xx, send it again with that key; "+
				"otherwise its receipt is expiring", ErrNoReceipt, merged.Received, known.Total, batch)
	}
	return merged, nil
}
