package partition

import (
	"context"
	"fmt"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// serve answers a Client's call.
func (o *owner) serve(ctx context.Context, data []byte) ([]byte, error) {
	var q call
	reader := journal.NewReader(data)
	q.layout(reader)
	if err := reader.Finish(); err != nil {
		return nil, err
	}
	r, err := o.answer(ctx, &q)
	if err != nil {
		if r = (reply{refusal: refusalNumber(err), message: err.Error()}); r.refusal == 0 {
			return nil, err
		}
	}
	writer := journal.NewWriter(make([]byte, 0, 32))
	r.layout(writer)
	return writer.Written(), nil
}

func (o *owner) answer(ctx context.Context, q *call) (r reply, err error) {
	if q.generation != 0 {
		if err := o.catchUp(ctx, q.stream, q.generation); err != nil {
			return r, err
		}
	}
	switch {
	case q.kind == kindAppend && q.part != nil:
		defer o.arrive()()
		o.pace(ctx, q.stream)
		if _, err := o.submit(ctx, journal.Command{Stream: q.stream, Append: q.part}, q.rows); err != nil {
			return r, err
		}
		r.receipt = o.receipt(ctx, q.stream, q.part.Batch, q.wait)
	case q.kind == kindReceipt:
		r.receipt = o.receipt(ctx, q.stream, q.batch, q.wait)
	case q.admin != nil:
		r.admin = new(adminReply)
		err = o.administer(ctx, q, r.admin)
	default:
		err = unknownCall(q)
	}
	return r, err
}

func unknownCall(q *call) error {
	return fmt.Errorf("this node does not know a call of kind %d: upgrade it", q.kind)
}

func (o *owner) administer(ctx context.Context, q *call, r *adminReply) error {
	switch q.kind {
	case kindStats:
		r.Stats = o.stats(q.stream)
		return nil
	case kindForce:
		// Noted first, so that a flush that is quicker than this call is still counted.
		_ = o.read(q.stream, func(s *ordering.Stream) {
			r.Forced = forced{After: s.Backlog().Finished, Through: s.Backlog().Enqueued, Batches: s.Unfinished()}
		})
		if r.Forced.Through == r.Forced.After {
			return nil
		}
		_, err := o.submit(ctx, journal.Command{Stream: q.stream, Force: true}, 0)
		return err
	case kindFlushed:
		return o.flushed(ctx, q, &r.Flushed)
	case kindGroups:
		query := q.admin.Groups
		return o.read(q.stream, func(s *ordering.Stream) { r.Groups = s.Groups(string(query.From), max(1, query.Limit), query.Stalled) })
	case kindAdjust:
		outcome, err := o.submit(ctx, journal.Command{Stream: q.stream, Adjust: q.admin.Adjust}, 0)
		r.Groups = []stream.GroupState{outcome.Group}
		return err
	case kindRenew:
		_, err := o.submit(ctx, journal.Command{Stream: q.stream, Renew: q.admin.Batches}, 0)
		return err
	default:
		return unknownCall(q)
	}
}

func (o *owner) read(name string, look func(*ordering.Stream)) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	s := o.machine.Stream(name)
	if s == nil {
		return journal.ErrStale
	}
	look(s)
	return nil
}

// receipt returns nil if the batch is not known here.
func (o *owner) receipt(ctx context.Context, name, batch string, wait Wait) (found *journal.Receipt) {
	o.await(ctx, wait.Limit, func() bool {
		s := o.machine.Stream(name)
		return s == nil || s.Settled(batch, wait.Final)
	})
	_ = o.read(name, func(s *ordering.Stream) {
		if receipt, known := s.Receipt(batch); known {
			found = &receipt
		}
	})
	return found
}

// flushed waits for the rows of a requested flush, and says what became of them.
func (o *owner) flushed(ctx context.Context, q *call, result *api.Flushed) error {
	rows := q.admin.Forced
	o.await(ctx, q.wait.Limit, func() bool {
		s := o.machine.Stream(q.stream)
		return s == nil || s.Backlog().Finished >= rows.Through
	})
	return o.read(q.stream, func(s *ordering.Stream) {
		finished := max(rows.After, min(rows.Through, s.Backlog().Finished))
		for _, batch := range rows.Batches {
			receipt, _ := s.Receipt(batch)
			for _, failure := range receipt.Errors {
				if failure.Place > rows.After && failure.Place <= finished {
					result.Errors = append(result.Errors, api.RecordError{Batch: batch, Index: failure.Index, Reason: failure.Reason})
				}
			}
		}
		result.Failed, result.Queued = len(result.Errors), int(rows.Through-finished)
		result.Written = int(finished-rows.After) - result.Failed
	})
}
