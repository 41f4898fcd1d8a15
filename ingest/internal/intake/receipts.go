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
	"github.com/kudugateway/kudu-gateway/internal/catalog"
	"github.com/kudugateway/kudu-gateway/internal/partition"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// answerGrace is how long past its wait an owner has to answer.
const answerGrace = 500 * time.Millisecond

// receipts collects a batch's receipt from each of its parts.
type receipts struct {
	partitions *partition.Client
	batch      string
	parts      []partReceipt
}

type partReceipt struct {
	streamPartition
	*journal.Receipt      // nil where the batch has no part
	isLeft           bool // nobody waits for it; see stalls.go
}

// receiptsOf lists every place where streams may have a part of a batch.
func (in *Intake) receiptsOf(streams []string, batch string) *receipts {
	all := &receipts{partitions: in.Partitions, batch: batch}
	for _, name := range streams {
		for at := range in.Partitions.Count() {
			all.parts = append(all.parts, partReceipt{streamPartition: streamPartition{name, at}})
		}
	}
	return all
}

// family names a stream and the streams of its tables, of which another node may just have added one.
func (in *Intake) family(ctx context.Context, s *catalog.Stream) (names []string, err error) {
	if s.Definition.HasManyTables() {
		err = in.Catalog.Sync(ctx)
	}
	for _, member := range in.Catalog.Family(s) {
		names = append(names, member.Name)
	}
	return names, err
}

func (all *receipts) askRepeat(ctx context.Context, digest string) error {
	return sideBySide(len(all.parts), func(i int) (err error) {
		part := &all.parts[i]
		part.Receipt, err = all.partitions.Repeat(ctx, part.partition, part.stream, all.batch, digest)
		return err
	})
}

// known returns the receipt of any part, or nil.
func (all *receipts) known() *journal.Receipt {
	for _, part := range all.parts {
		if part.Receipt != nil {
			return part.Receipt
		}
	}
	return nil
}

func (all *receipts) received() (records int) {
	for _, part := range all.parts {
		if part.Receipt != nil {
			records += part.Counts.Received
		}
	}
	return records
}

func (all *receipts) isFinal() bool {
	return !slices.ContainsFunc(all.parts, func(part partReceipt) bool { return part.Receipt != nil && !part.Final() })
}

// unsettled lists the parts that are still waited for.
func (all *receipts) unsettled(final bool) (parts []*partReceipt) {
	for i, part := range all.parts {
		if part.Receipt != nil && !part.isLeft && !part.Final() && (final || !part.Judged()) {
			parts = append(parts, &all.parts[i])
		}
	}
	return parts
}

// refresh asks the unsettled partitions again. One that does not answer keeps
// its last receipt, which is still true as far as it goes.
func (all *receipts) refresh(ctx context.Context, wait partition.Wait) (answered bool) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), min(wait.Limit, partition.Hold)+answerGrace)
	defer cancel()
	parts := all.unsettled(wait.Final)
	err := sideBySide(len(parts), func(i int) error {
		part := parts[i]
		receipt, err := all.partitions.Receipt(ctx, part.partition, part.stream, all.batch, wait)
		if err == nil && receipt == nil {
			return journal.ErrStale // the stream was deleted by force
		}
		part.Receipt = cmp.Or(receipt, part.Receipt)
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
	for _, receipt := range all.parts {
		if receipt.Receipt == nil {
			continue
		}
		_, table := catalog.SplitName(receipt.stream)
		merged.Add(receipt.Counts)
		for _, failure := range receipt.Errors {
			merged.Errors = append(merged.Errors, api.RecordError{Index: failure.Index, Table: table, Reason: failure.Reason})
		}
		merged.Results = append(merged.Results, receipt.Results...)
	}
	if !allResults || len(merged.Results) != merged.Received {
		merged.Results = nil
	}
	slices.SortFunc(merged.Errors, func(a, b api.RecordError) int { return a.Index - b.Index })
	slices.SortFunc(merged.Results, byIndex)
	return merged
}

func (all *receipts) answer(request *Request, definition *stream.Definition) Answer {
	return Answer{Receipt: all.merge(request.AllResults), Final: all.isFinal(), Definition: definition}
}

// answerRetry is for a request that would be refused. The stream or its table may have changed since an earlier
// attempt was accepted, and then the refusal would be false. So it returns the batch's receipt if there is one,
// and else the refusal.
func (in *Intake) answerRetry(ctx context.Context, request *Request, current *catalog.Stream, refusal error) (answer Answer, inPart bool, err error) {
	if request.DryRun || !request.keyed && request.Key == "" || errors.Is(refusal, budget.ErrBusy) {
		return Answer{}, false, refusal
	}
	held, cancel := request.hold(ctx)
	defer cancel()
	streams, err := in.family(held, current)
	all := in.receiptsOf(streams, request.batch)
	if err == nil {
		err = all.askRepeat(held, request.digest)
	}
	known := all.known()
	if err != nil || known == nil {
		return Answer{}, false, cmp.Or(err, refusal)
	}
	if all.received() < known.Total {
		return Answer{}, true, fmt.Errorf("%w; an earlier attempt had %d of the %d records accepted", refusal, all.received(), known.Total)
	}
	request.forgetBody()
	wait := request.wait(current.Definition)
	all.await(ctx, time.Now().Add(wait.Limit), wait.Final)
	return all.answer(request, current.Definition), false, nil
}

// Receipt looks up a batch, and waits up to wait for all its verdicts.
func (in *Intake) Receipt(ctx context.Context, name, batch string, wait time.Duration, allResults bool) (api.Receipt, error) {
	deadline := time.Now().Add(wait)
	held, cancel := context.WithTimeout(context.WithoutCancel(ctx), partition.Hold)
	defer cancel()
	current, err := in.Catalog.Lookup(held, name)
	if err != nil {
		return api.Receipt{}, err
	}
	streams, err := in.family(held, current)
	if err != nil {
		return api.Receipt{}, err
	}
	all := in.receiptsOf(streams, batch)
	err = sideBySide(len(all.parts), func(i int) (err error) {
		part := &all.parts[i]
		part.Receipt, err = in.Partitions.Receipt(held, part.partition, part.stream, batch, partition.Wait{})
		return err
	})
	if err != nil {
		return api.Receipt{}, err
	}
	known := all.known()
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
