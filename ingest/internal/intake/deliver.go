package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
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

// streamPartition is one stream on one partition.
type streamPartition struct {
	stream    string
	partition int
}

// deliver has the splitter's parts accepted, then waits for verdicts.
func (in *Intake) deliver(ctx context.Context, s *splitter, request *Request) (Answer, error) {
	defer s.release()
	if err := s.rejection(); err != nil && request.replay == nil {
		// A batch that was accepted in part must be completed, with its invalid records as dead letters.
		if answer, inPart, err := in.answerRetry(ctx, request, s.plan.Definition, err); !inPart {
			return answer, err
		}
	}
	if request.DryRun {
		return s.dryRunAnswer(), nil
	}
	definition := s.plan.Definition
	wait := request.wait(definition)
	deadline := time.Now().Add(wait.Limit)
	all := in.newReceipts(request.Stream, request.batch)
	whileAccepting := wait
	if request.Flush {
		whileAccepting = partition.Wait{}
	}
	if err := in.accept(ctx, s, request, all, whileAccepting); err != nil {
		return Answer{}, err
	}
	// A partition that knows the batch keeps its first part, whatever it is sent now.
	if received := all.received(); received != s.total && request.Cursor == 0 {
		return Answer{}, fmt.Errorf("%w, so %d records are counted for the %d of batch %q; check the table for missing or repeated rows",
			ErrRerouted, received, s.total, request.batch)
	}
	s.release()
	request.forgetBody()
	if request.Flush {
		// The records are safe, so a flush that fails only leaves the receipt unfinished.
		_, _ = in.Partitions.Flush(ctx, s.plan.Stream, deadline)
		all.refresh(ctx, partition.Wait{Final: wait.Final})
	}
	all.await(ctx, deadline, wait.Final)
	return all.answer(request, definition), nil
}

func (r *Request) wait(definition *stream.Definition) partition.Wait {
	switch {
	case r.Wait != nil:
		return partition.Wait{Limit: *r.Wait, Final: true}
	case r.Flush || definition.Flush.Mode == stream.AutoFlushSync:
		return partition.Wait{Limit: time.Duration(definition.Flush.MaxWait)}
	}
	return partition.Wait{}
}

func (r *Request) part(s *splitter, at int) *journal.Part {
	part := &journal.Part{
		Generation: s.plan.Generation, Batch: r.batch, Digest: r.digest, Total: s.total,
		Detailed: r.AllResults, WholeRequest: s.wholeRequest, Cursor: r.Cursor,
		Records: s.parts[at].records, Deletes: s.parts[at].deletes,
	}
	if r.replay != nil {
		part.Replay, part.Claims = true, r.replay.claims(at, s.parts[at].claims)
	}
	return part
}

// askForRoom makes a refusal for lack of room accept nothing. Once every partition has agreed, none refuses for
// that reason, also not a later attempt under new settings.
func (in *Intake) askForRoom(ctx context.Context, s *splitter, request *Request, partitions []int) error {
	if request.promised || len(partitions) < 2 || in.Partitions.Version() < 2 {
		return nil
	}
	err := sideBySide(partitions, func(at int) error { return in.Partitions.AskForRoom(ctx, at, s.plan.Stream, *request.part(s, at)) })
	request.promised = err == nil
	return err
}

func (in *Intake) accept(ctx context.Context, s *splitter, request *Request, all *receipts, wait partition.Wait) error {
	ctx, cancel := request.hold(ctx)
	defer cancel()
	var targets []int
	home := homePartition(request.batch, len(s.parts))
	for at, part := range s.parts {
		if len(part.records) > 0 || request.keyed && at == home {
			targets = append(targets, at)
		}
	}
	err := in.askForRoom(ctx, s, request, targets)
	allOrNone := err != nil || len(targets) == 1
	if err == nil {
		err = in.send(ctx, s, request, all, targets, wait)
	}
	if allOrNone && errors.Is(err, journal.ErrFull) {
		return fmt.Errorf("%w: %w", ErrNoRoom, err)
	}
	return err
}

func (in *Intake) send(ctx context.Context, s *splitter, request *Request, all *receipts, targets []int, wait partition.Wait) error {
	send := func(at int, wait partition.Wait) (err error) {
		offer := partition.Offer{Part: request.part(s, at), Rows: s.parts[at].rows, Promised: request.promised}
		offer.Answered = in.takeAnswered(streamPartition{request.Stream, at})
		all.byPartition[at], err = in.Partitions.Append(ctx, at, request.Stream, offer, wait)
		if err == nil && all.byPartition[at] == nil && request.Cursor == 0 {
			return ErrDeleted
		}
		return err
	}
	// The home partition goes first, so that a reused key is refused before anything is accepted.
	if home := homePartition(request.batch, len(s.parts)); request.keyed && len(targets) > 1 {
		if err := send(home, partition.Wait{}); err != nil {
			return err
		}
		targets = slices.DeleteFunc(targets, func(at int) bool { return at == home })
	}
	started := time.Now()
	if err := sideBySide(targets, func(at int) error { return send(at, wait) }); err != nil {
		return err
	}
	if !request.keyed && request.Cursor == 0 && time.Since(started) < promptAcceptance {
		in.noteAnswered(request, targets)
	}
	return nil
}

func sideBySide(partitions []int, visit func(partition int) error) error {
	if len(partitions) == 0 {
		return nil
	}
	errs := make([]error, len(partitions))
	var calls sync.WaitGroup
	for i := 1; i < len(partitions); i++ {
		calls.Go(func() { errs[i] = visit(partitions[i]) })
	}
	errs[0] = visit(partitions[0])
	calls.Wait()
	return cmp.Or(errs...)
}

// noteAnswered remembers that a keyless batch will get no 503, and so no retry.
// The next part for each partition tells it so, which lets it drop the receipt early.
func (in *Intake) noteAnswered(request *Request, partitions []int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, at := range partitions {
		if l := (streamPartition{request.Stream, at}); len(in.answered[l]) < maxAnswered {
			in.answered[l] = append(in.answered[l], request.batch)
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
