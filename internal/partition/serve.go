package partition

import (
	"cmp"
	"context"
	"fmt"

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
	o.mu.Lock()
	o.callVersion = max(o.callVersion, q.version)
	o.mu.Unlock()
	if q.generation != 0 {
		if err := o.catchUp(ctx, q.stream, q.generation); err != nil {
			return r, err
		}
	}
	// An owner that was deposed while it stood still has an old state. Its receipts are true as far as they go, and
	// it can log nothing. But before it says that something is not there, or sums things up, it must ask a quorum.
	trusted := false
	switch {
	case q.kind == kindAppend && q.part != nil:
		defer o.arrive()()
		o.pace(ctx, q.stream)
		t := &task{command: journal.Command{Stream: q.stream, Append: q.part}, rows: q.rows, promised: q.promised}
		if _, err = o.submitTask(ctx, t); err == nil {
			r.receipt = o.receipt(ctx, q.stream, q.part.Batch, q.wait)
		}
		trusted = err == nil
	case q.kind == kindRoom && q.part != nil:
		err = o.promiseRoom(ctx, q.stream, q.part)
		trusted = err == nil
	case q.kind == kindForecast && q.part != nil && q.part.Claims != nil:
		r.receipt, err = o.forecast(q.stream, q.part)
	case q.kind == kindReceipt:
		r.receipt = o.receipt(ctx, q.stream, q.batch, q.wait)
		trusted = r.receipt != nil
	case q.admin != nil:
		r.admin = new(adminReply)
		err = o.administer(ctx, q, r.admin)
	default:
		return r, unknownCall(q)
	}
	if !trusted && (err == nil || refusalNumber(err) != 0) {
		err = cmp.Or(o.log.Verify(ctx), err)
	}
	return r, err
}

func unknownCall(q *call) error {
	return fmt.Errorf("this node does not know a call of kind %d: upgrade it", q.kind)
}

func (o *owner) administer(ctx context.Context, q *call, r *adminReply) (err error) {
	var outcome journal.Outcome
	switch q.kind {
	case kindStats:
		r.Stats = o.stats(q.stream)
	case kindForce:
		r.Forced, err = o.force(ctx, q.stream)
	case kindFlushed:
		err = o.flushed(ctx, q, r)
	case kindGroups:
		query := q.admin.Groups
		err = o.read(q.stream, func(s *ordering.Stream) { r.Groups = s.Groups(string(query.From), max(1, query.Limit), query.Stalled) })
	case kindAdjust:
		outcome, err = o.submit(ctx, journal.Command{Stream: q.stream, Adjust: q.admin.Adjust})
		r.Groups = []stream.GroupState{outcome.Group}
	case kindRenew:
		err = o.renew(ctx, q.stream, q.admin)
	case kindHistory:
		// The clock is logged first, or a later owner could start from an earlier one.
		if _, err = o.submit(ctx, journal.Command{Stream: q.stream}); err == nil {
			err = o.read(q.stream, func(s *ordering.Stream) { r.History = History{Clock: o.machine.Clock(), LastDelete: s.LastDelete()} })
		}
	case kindRelease:
		_, err = o.submit(ctx, journal.Command{Stream: q.stream, Release: q.admin.Letters})
	case kindForget:
		outcome, err = o.submit(ctx, journal.Command{Stream: q.stream, Forget: q.admin.Forget})
		r.Count = outcome.Count
	case kindMove:
		err = o.move(ctx, q, r)
	case kindKafkaReport:
		r.Kafka = o.host.KafkaReport(o.partition)
	default:
		err = unknownCall(q)
	}
	return err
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
