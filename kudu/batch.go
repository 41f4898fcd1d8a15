package kudu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/kudugateway/kudu-gateway/kudu/internal/pb"
	"github.com/kudugateway/kudu-gateway/kudu/internal/rpc"
)

// Batch is rows for one tablet. They are sent as one request, and applied in the order of Positions.
type Batch struct {
	table    *Table
	tabletID string
	block    *rowBlock
}

// RequestID lets Kudu answer a repeated write from memory. The zero value is no id.
//
// Kudu does not compare bodies: an id used again for other rows, or for another tablet, reports success and
// writes nothing. Sending a sequence number tells Kudu that all lower ones of that client are finished.
type RequestID struct {
	Client   string
	Sequence int64
}

// SendOptions are for Batch.Send and Batch.Recall.
type SendOptions struct {
	ID RequestID
	// BeforeAttempt runs after an attempt has taken its connection, and the attempt uses no other.
	// Its error ends the call, and is returned as it is.
	BeforeAttempt func(context.Context) error
}

// RowErrorCode is why one row was not written.
type RowErrorCode uint8

// The reasons for a RowError.
const (
	RowFailed         RowErrorCode = iota // any other reason
	RowAlreadyPresent                     // an insert's key exists
	RowNotFound                           // an update's or delete's key does not
	RowInvalid                            // a missing or oversized value, or an update of nothing
	RowImmutable                          // a change to an immutable column
	RowNoTablet                           // not from a Batch: see ErrNoTablet
	RowUnsent                             // only from a Writer that has stopped: the row was certainly not written
	RowInDoubt                            // only from a Writer that has stopped: the row may have been written
)

// String returns a name such as "already_present".
func (c RowErrorCode) String() string {
	names := [...]string{"failed", "already_present", "not_found", "invalid", "immutable", "no_tablet", "unsent", "in_doubt"}
	if int(c) >= len(names) {
		return names[RowFailed]
	}
	return names[c]
}

var rowErrorCodes = map[pb.Status_Code]RowErrorCode{
	pb.Status_ALREADY_PRESENT: RowAlreadyPresent, pb.Status_NOT_FOUND: RowNotFound,
	pb.Status_INVALID_ARGUMENT: RowInvalid, pb.Status_IMMUTABLE: RowImmutable,
}

// RowError is the refusal of one row. The other rows of its request are not affected.
type RowError struct {
	Position int
	Code     RowErrorCode
	Message  string
}

// TabletID returns Kudu's id for the batch's tablet.
func (b *Batch) TabletID() string { return b.tabletID }

// Positions returns the positions of the batch's rows: as they were added, or sorted by a sorting Batcher.
// The slice is valid until Batcher.Release.
func (b *Batch) Positions() []int {
	if b.block == nil {
		return nil
	}
	return b.block.positions
}

// Size returns the bytes of the encoded rows.
func (b *Batch) Size() int {
	if b.block == nil {
		return 0
	}
	return len(b.block.rows) + len(b.block.indirect)
}

// Send writes the batch. With a nil error, every row without a RowError was applied.
//
// It retries only while the write certainly has not happened. After an attempt of unknown outcome it returns
// an error for which MayHaveWritten is true, and a caller that gave an id can then Recall.
func (b *Batch) Send(ctx context.Context, options SendOptions) ([]RowError, error) {
	return b.send(ctx, write{SendOptions: options, firstIncomplete: options.ID.Sequence, repeat: atMostOnce})
}

type write struct {
	SendOptions
	firstIncomplete int64
	repeat          repetition
	rows            [][]byte
}

func (b *Batch) send(ctx context.Context, w write) ([]RowError, error) {
	if b.block == nil {
		return nil, errors.New("kudu: the batch has been released")
	}
	if b.Size() > MaxBatchSize {
		return nil, &failure{kind: ErrBatchTooLarge, cause: fmt.Errorf("%d bytes for one tablet, and the limit is %d", b.Size(), MaxBatchSize)}
	}
	w.rows = b.block.field()
	return b.write(ctx, w)
}

func (b *Batch) write(ctx context.Context, w write) ([]RowError, error) {
	if w.ID.Sequence < 0 || w.ID.Client == "" && w.ID.Sequence != 0 {
		return nil, errors.New("kudu: a request id needs a client and a sequence number that is not negative")
	}
	t := b.table
	var response pb.WriteResponse
	var vetoed error
	after := t.client.propagated()
	err := t.onLeader(ctx, b.tabletID, w.repeat, func(ctx context.Context, r replica) error {
		if w.BeforeAttempt != nil {
			if vetoed = w.BeforeAttempt(ctx); vetoed != nil {
				return nil
			}
		}
		request := &pb.WriteRequest{TabletId: &b.tabletID, Schema: t.wireSchema, PropagatedTimestamp: after, AuthorizationToken: t.token.Load()}
		_, err := r.call(ctx, rpc.Call{Method: "Write", ID: w.attemptID(), Request: request, Tail: w.rows}, &response)
		if f := asFailure(err); f != nil && after != nil && refusesTimestamp(response.GetError()) {
			// Some server's clock is so far ahead that Kudu cannot order writes across the two. Rows still count.
			f.retry, after = retryBusy, nil
		}
		return err
	})
	if err = cmp.Or(vetoed, err); err != nil {
		return nil, err
	}
	t.client.observe(response.GetTimestamp())
	return b.rowErrors(&response)
}

func (w *write) attemptID() *pb.RequestId {
	if w.ID == (RequestID{}) {
		return nil
	}
	// Equal attempt numbers crash a tablet server, and other processes may be sending this id too.
	attempt := 1 + rand.Int64N(math.MaxInt64)
	return &pb.RequestId{Client: &w.ID.Client, Sequence: &w.ID.Sequence, FirstIncomplete: &w.firstIncomplete, Attempt: &attempt}
}

func (b *Batch) rowErrors(response *pb.WriteResponse) ([]RowError, error) {
	var rowErrors []RowError
	positions := b.Positions()
	for _, e := range response.GetRowErrors() {
		index := int(e.GetIndex())
		if index < 0 || index >= len(positions) {
			cause := fmt.Errorf("the response is about row %d of %d: its request id was used for other rows", index, len(positions))
			return nil, &failure{cause: cause, uncertain: true}
		}
		status := e.GetStatus()
		rowErrors = append(rowErrors, RowError{positions[index], rowErrorCodes[status.GetCode()], status.GetMessage()})
	}
	return rowErrors, nil
}

// field returns the block as field 3 of a write request, in pieces that share its memory.
func (k *rowBlock) field() [][]byte {
	opening := func(field protowire.Number, size int) []byte {
		return protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.BytesType), uint64(size))
	}
	rows, indirect := opening(2, len(k.rows)), opening(3, len(k.indirect))
	whole := opening(3, len(rows)+len(k.rows)+len(indirect)+len(k.indirect))
	return [][]byte{append(whole, rows...), k.rows, indirect, k.indirect}
}
