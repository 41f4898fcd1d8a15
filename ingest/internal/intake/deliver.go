package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/partition"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

const (
	// A receipt may go early only if no copy of its part can still arrive, since that copy would be written again.
	// A call that took longer than this may have been sent twice.
	promptAcceptance = time.Second
	maxAnswered      = 4096
)

var noWait partition.Wait

// streamPartition is one stream on one partition.
type streamPartition struct {
	stream    string
	partition int
}

// destination is where one part goes.
type destination struct {
	*splitter
	partition int
}

// deliver has the division's parts accepted, then waits for verdicts.
func (in *Intake) deliver(ctx context.Context, d *division, request *Request) (Answer, error) {
	defer d.release()
	current := d.own().plan.Stream
	if err := d.rejection(); err != nil && request.replay == nil {
		// A batch that was accepted in part must be completed, with its invalid records as dead letters.
		if answer, inPart, err := in.answerRetry(ctx, request, current, err); !inPart {
			return answer, err
		}
	}
	if request.DryRun && request.replay != nil {
		return in.forecast(ctx, d)
	}
	if request.DryRun {
		return d.dryRunAnswer(), nil
	}
	wait := request.wait(current.Definition)
	deadline := time.Now().Add(wait.Limit)
	whileAccepting := wait
	if request.Flush {
		whileAccepting = noWait
	}
	all, err := in.accept(ctx, d, request, whileAccepting)
	if errors.Is(err, ErrMisfit) || errors.Is(err, ErrRerouted) {
		answer, _, err := in.answerRetry(ctx, request, current, err)
		return answer, err
	} else if err != nil {
		return Answer{}, err
	}
	// A partition that knows the batch keeps its first part, whatever it is sent now.
	if received := all.received(); received != d.total() && request.Cursor == 0 {
		return Answer{}, fmt.Errorf("%w, so %d records are counted for the %d of batch %q; check the table for missing or repeated rows",
			ErrRerouted, received, d.total(), request.batch)
	}
	d.release()
	request.forgetBody()
	if request.Flush {
		// The records are safe, so a flush that fails only leaves the receipt unfinished.
		_ = sideBySide(len(d.splitters), func(i int) error {
			_, err := in.Partitions.Flush(ctx, d.splitters[i].plan.Stream, deadline)
			return err
		})
		all.refresh(ctx, partition.Wait{Final: wait.Final})
	} else if d.router != nil && request.Wait == nil && wait.Limit > 0 {
		in.leaveStalled(ctx, current, all)
	}
	all.await(ctx, deadline, wait.Final)
	return all.answer(request, current.Definition), nil
}

func (r *Request) wait(definition *stream.Definition) partition.Wait {
	switch {
	case r.Wait != nil:
		return partition.Wait{Limit: *r.Wait, Final: true}
	case r.Flush || definition.Flush.Mode == stream.AutoFlushSync:
		return partition.Wait{Limit: time.Duration(definition.Flush.MaxWait)}
	}
	return noWait
}

func (r *Request) part(s *splitter, at int) *journal.Part {
	part := &journal.Part{
		Generation: s.plan.Generation, Batch: r.batch, Digest: r.digest, Total: r.total,
		Detailed: s.detailed, WholeRequest: s.parts[at].wholeRequests, Cursor: r.Cursor,
		Records: s.parts[at].records, Deletes: s.parts[at].deletes,
	}
	if r.replay != nil {
		part.Replay, part.Claims = true, r.replay.claims(s.plan.Name, at, s.parts[at].claims)
	}
	if r.messages != nil {
		part.Origin = new(r.messages.Origin)
		part.Origin.Slots = s.parts[at].slots
	}
	return part
}

// destinations lists where the parts go. If homeFirst is set, the first must be accepted before the others are sent.
func (d *division) destinations() (list []destination, homeFirst bool) {
	own, home := d.own(), d.home
	// So a reused key is refused before anything is accepted, and the records without a table are fixed before any table has its own.
	if homeFirst = d.request.keyed || d.router != nil && own.total > 0 && d.request.messages == nil; homeFirst {
		list = append(list, destination{own, home})
	}
	for _, s := range d.splitters {
		for at, part := range s.parts {
			if len(part.records) > 0 && (!homeFirst || s != own || at != home) {
				list = append(list, destination{s, at})
			}
		}
	}
	return list, homeFirst
}

// askForRoom makes a refusal for lack of room accept nothing. Once every partition has agreed, none refuses for
// that reason, also not a later attempt under new settings.
func (in *Intake) askForRoom(ctx context.Context, request *Request, to []destination) error {
	if request.promised || len(to) < 2 || in.Partitions.Version() < 2 {
		return nil
	}
	err := sideBySide(len(to), func(i int) error {
		return in.Partitions.AskForRoom(ctx, to[i].partition, to[i].plan.Stream, *request.part(to[i].splitter, to[i].partition))
	})
	request.promised = err == nil
	return err
}

func (in *Intake) accept(ctx context.Context, d *division, request *Request, wait partition.Wait) (*receipts, error) {
	ctx, cancel := request.hold(ctx)
	defer cancel()
	request.total = d.total()
	to, homeFirst := d.destinations()
	all := &receipts{partitions: in.Partitions, batch: request.batch, parts: make([]partReceipt, len(to))}
	err := in.askForRoom(ctx, request, to)
	allOrNone := err != nil || len(to) == 1
	if err == nil && d.router != nil {
		err = d.router.checkMisfits(ctx)
	}
	if err == nil {
		err = in.send(ctx, d, all, to, homeFirst, wait)
	}
	if allOrNone && errors.Is(err, journal.ErrFull) {
		return nil, fmt.Errorf("%w: %w", ErrNoRoom, err)
	}
	return all, err
}

func (in *Intake) send(ctx context.Context, d *division, all *receipts, to []destination, homeFirst bool, wait partition.Wait) error {
	request, sent := d.request, 0
	send := func(i int, wait partition.Wait) (err error) {
		s, part := to[i].splitter, &all.parts[i]
		part.streamPartition = streamPartition{s.plan.Name, to[i].partition}
		offer := partition.Offer{Part: request.part(s, part.partition), Rows: s.parts[part.partition].rows, Promised: request.promised}
		if offer.Answered = in.takeAnswered(part.streamPartition); s.plan.Parent != "" && in.isSuspect(part.stream) {
			wait = noWait
		}
		part.Receipt, err = in.Partitions.Append(ctx, part.partition, part.stream, offer, wait)
		if err == nil && part.Receipt == nil && !request.fromSource() {
			return ErrDeleted
		}
		return err
	}
	if homeFirst && (len(to) > 1 || d.router != nil) {
		err := send(0, noWait)
		if sent++; err == nil && d.router != nil {
			err = d.router.checkStrays(all.parts[0].Receipt)
		}
		if err != nil {
			return err
		}
	}
	started := time.Now()
	if err := sideBySide(len(to)-sent, func(i int) error { return send(sent+i, wait) }); err != nil {
		return err
	}
	if !request.keyed && !request.fromSource() && time.Since(started) < promptAcceptance {
		in.noteAnswered(all)
	}
	return nil
}

func sideBySide(count int, visit func(i int) error) error {
	if count == 0 {
		return nil
	}
	errs := make([]error, count)
	var calls sync.WaitGroup
	for i := 1; i < count; i++ {
		calls.Go(func() { errs[i] = visit(i) })
	}
	errs[0] = visit(0)
	calls.Wait()
	return cmp.Or(errs...)
}

// noteAnswered remembers that a keyless batch will get no 503, and so no retry.
// The next part for each partition tells it so, which lets it drop the receipt early.
func (in *Intake) noteAnswered(all *receipts) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, part := range all.parts {
		if l := part.streamPartition; len(in.answered[l]) < maxAnswered {
			in.answered[l] = append(in.answered[l], all.batch)
		}
	}
}

func (in *Intake) takeAnswered(l streamPartition) []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	batches := in.answered[l]
	delete(in.answered, l)
	return batches
}
