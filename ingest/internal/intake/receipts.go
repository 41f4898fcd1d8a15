package intake

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/partition"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// answerGrace is how long past its wait an owner has to answer.
const answerGrace = 500 * time.Millisecond

// gathering collects a batch's receipts from its partitions.
type gathering struct {
	partitions    *partition.Client
	stream, batch string
	receipts      []*journal.Receipt // by partition; nil where the batch has no part
}

func (in *Intake) newGathering(name, batch string) *gathering {
	return &gathering{partitions: in.Partitions, stream: name, batch: batch, receipts: make([]*journal.Receipt, in.Partitions.Count())}
}

func (g *gathering) received() (records int) {
	for _, receipt := range g.receipts {
		if receipt != nil {
			records += receipt.Counts.Received
		}
	}
	return records
}

func (g *gathering) unsettled(final bool) (partitions []int) {
	for at, receipt := range g.receipts {
		if receipt != nil && !receipt.Final() && (final || !receipt.Judged()) {
			partitions = append(partitions, at)
		}
	}
	return partitions
}

// refresh asks the unsettled partitions again. One that does not answer keeps
// its last receipt, which is still true as far as it goes.
func (g *gathering) refresh(ctx context.Context, wait partition.Wait) (answered bool) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), min(wait.Limit, partition.Hold)+answerGrace)
	defer cancel()
	err := sideBySide(g.unsettled(wait.Final), func(at int) error {
		receipt, err := g.partitions.Receipt(ctx, at, g.stream, g.batch, wait)
		if err == nil && receipt == nil {
			return journal.ErrStale // the stream was deleted by force
		}
		g.receipts[at] = cmp.Or(receipt, g.receipts[at])
		return err
	})
	return err == nil
}

func (g *gathering) await(ctx context.Context, deadline time.Time, final bool) {
	for len(g.unsettled(final)) > 0 && time.Now().Before(deadline) && ctx.Err() == nil {
		if !g.refresh(ctx, partition.Wait{Limit: time.Until(deadline), Final: final}) {
			return
		}
	}
}

func (g *gathering) merge(allResults bool) api.Receipt {
	merged := api.Receipt{Batch: g.batch, Errors: []api.RecordError{}}
	for _, receipt := range g.receipts {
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

// Receipt looks up a batch, and waits up to wait for all its verdicts.
func (in *Intake) Receipt(ctx context.Context, name, batch string, wait time.Duration, allResults bool) (api.Receipt, error) {
	deadline := time.Now().Add(wait)
	held, cancel := context.WithTimeout(context.WithoutCancel(ctx), partition.Hold)
	defer cancel()
	if _, err := in.Catalog.Lookup(held, name); err != nil {
		return api.Receipt{}, err
	}
	g := in.newGathering(name, batch)
	errs := in.Partitions.Each(func(at int) (err error) {
		g.receipts[at], err = in.Partitions.Receipt(held, at, name, batch, partition.Wait{})
		return err
	})
	if err := cmp.Or(errs...); err != nil {
		return api.Receipt{}, err
	}
	known := cmp.Or(g.receipts...)
	if known == nil {
		return api.Receipt{}, fmt.Errorf("%w: batch %q was never accepted, or its receipt has expired", ErrNoReceipt, batch)
	}
	g.await(ctx, deadline, true)
	merged := g.merge(allResults)
	if merged.Received < known.Total {
		return api.Receipt{}, fmt.Errorf(
			"%w: only %d of the %d records of batch %q are known: if it was not answered with a 2xx, send it again with that key; "+
				"otherwise its receipt is expiring", ErrNoReceipt, merged.Received, known.Total, batch)
	}
	return merged, nil
}
