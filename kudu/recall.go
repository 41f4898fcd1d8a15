package kudu

import (
	"context"
	"errors"

	"github.com/kudugateway/kudu-gateway/kudu/internal/pb"
	"github.com/kudugateway/kudu-gateway/kudu/internal/rpc"
)

// Memory is what Kudu knows of a request id.
type Memory uint8

// The answers of Batch.Inquire.
const (
	// MaybeForgotten means that the write either never arrived, or was applied and forgotten.
	MaybeForgotten Memory = iota
	// NeverArrived means that the tablet's leader knows the earlier write, and so would know this one.
	NeverArrived
	// Remembered means that the write was applied.
	Remembered
)

// Recall asks whether Kudu remembers a write with this id, and returns its row errors if so. It never writes.
// A write that is not remembered either never arrived or was forgotten. One whose response alone was
// discarded gives ErrStaleRequest.
func (b *Batch) Recall(ctx context.Context, options SendOptions) (rowErrors []RowError, remembered bool, err error) {
	rowErrors, memory, err := b.Inquire(ctx, options, -1)
	return rowErrors, memory == Remembered, err
}

// Inquire is Recall, but also tells a write that never arrived from one that may have been forgotten. The id's client
// must serve this tablet alone, and earlier be the sequence number of its last write before this one, or negative.
// A server that lost its replica after that write and got it back since can mistake the second for the first.
func (b *Batch) Inquire(ctx context.Context, options SendOptions, earlier int64) (rowErrors []RowError, memory Memory, err error) {
	if options.ID.Client == "" || options.ID.Sequence < 0 {
		return nil, MaybeForgotten, errors.New("kudu: Recall needs a request id")
	}
	var response pb.WriteResponse
	var vetoed error
	err = b.table.onLeader(ctx, b.tabletID, repeatable, func(ctx context.Context, r replica) error {
		if options.BeforeAttempt != nil {
			if vetoed = options.BeforeAttempt(ctx); vetoed != nil {
				return nil
			}
		}
		// Both questions take one connection, so one run of one server answers them.
		err := b.probe(ctx, r, options.ID, &response)
		if memory = Remembered; !errors.Is(err, ErrSchemaMismatch) {
			return err
		}
		if memory = MaybeForgotten; earlier < 0 {
			return nil
		}
		// Stale, too, means that the server has seen it or a later one.
		switch err := b.probe(ctx, r, RequestID{options.ID.Client, earlier}, new(pb.WriteResponse)); {
		case err == nil, errors.Is(err, ErrStaleRequest):
			memory = NeverArrived
		case !errors.Is(err, ErrSchemaMismatch):
			return err
		}
		return nil
	})
	switch {
	case vetoed != nil:
		return nil, MaybeForgotten, vetoed
	case errors.Is(err, ErrStaleRequest):
		return nil, MaybeForgotten, err
	case err != nil:
		return nil, MaybeForgotten, harmless(err)
	case memory != Remembered:
		return nil, memory, nil
	}
	b.table.client.observe(response.GetTimestamp())
	if rowErrors, err = b.rowErrors(&response); err != nil {
		return nil, MaybeForgotten, harmless(err)
	}
	return rowErrors, Remembered, nil
}

const noSuchOperation = 0xff

// probe sends a request that cannot be decoded. Kudu looks the id up before it reads the body, and remembers no
// refusal of a whole request. It calls no earlier number finished: a server that has forgotten the client would
// otherwise call those stale, as if it had seen them.
func (b *Batch) probe(ctx context.Context, r replica, id RequestID, response *pb.WriteResponse) error {
	w := write{SendOptions: SendOptions{ID: id}}
	request := &pb.WriteRequest{TabletId: &b.tabletID, Schema: b.table.wireSchema, AuthorizationToken: b.table.token.Load()}
	rows := (&rowBlock{rows: []byte{noSuchOperation}}).field()
	_, err := r.call(ctx, rpc.Call{Method: "Write", ID: w.attemptID(), Request: request, Tail: rows}, response)
	return err
}

// Introduce writes no rows under the sequence number before the id's, so that Inquire has an earlier write to ask
// about. It must come before the id's own write.
func (b *Batch) Introduce(ctx context.Context, options SendOptions) error {
	options.ID.Sequence--
	_, err := b.write(ctx, write{SendOptions: options, repeat: repeatable, rows: new(rowBlock).field()})
	if errors.Is(err, ErrStaleRequest) {
		return nil // the server knows that number already
	}
	return harmless(err)
}
