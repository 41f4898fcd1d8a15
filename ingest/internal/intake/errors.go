package intake

import (
	"errors"
	"fmt"

	"github.com/kudugateway/kudu-gateway/internal/api"
)

// Intake's own errors. Those of the codecs, the catalog and the partitions pass through as they are.
var (
	// ErrMisfit means that the table was changed in a way that the stream's definition cannot follow.
	ErrMisfit = errors.New("no longer fits its table")
	// ErrColumnNotAdded means that add_columns could not reach the table. A retry may work.
	ErrColumnNotAdded = errors.New("cannot be added to the table just now")
	// ErrUnknownWriterSchema means that Request.SchemaID names no registered schema.
	ErrUnknownWriterSchema = errors.New("the datums cannot be read")
	// ErrTooManyRows means that the converted request passes Config.MaxRowBytes.
	ErrTooManyRows = errors.New("the records come to more than --max-rows")
	// ErrRerouted means that a retry sent records to other partitions than the first attempt did.
	ErrRerouted = errors.New("a change to the stream or its table gave records other keys after some were accepted")
	// ErrNoRoom comes with journal.ErrFull, and says that no partition has taken its part.
	ErrNoRoom = errors.New("nothing was accepted")
	// ErrDeleted means that the stream went, and with it the receipt of an accepted request.
	ErrDeleted = errors.New("the stream was deleted while the request waited for its verdicts")
	// ErrNoReceipt means that the partitions know none of a batch, or only some of it.
	ErrNoReceipt = errors.New("there is no receipt")
)

// errOtherStrays has a retry read again, now that it knows which records its first attempt gave to no table.
var errOtherStrays = errors.New("the first attempt gave other records to no table")

// InvalidRecordsError refuses a whole request under on_invalid: reject.
type InvalidRecordsError struct {
	Invalid []api.RecordError
	Total   int
}

func (e *InvalidRecordsError) Error() string {
	return fmt.Sprintf("nothing was accepted, since the stream has on_invalid: reject and %d of %d records are invalid; record %d: %s",
		len(e.Invalid), e.Total, e.Invalid[0].Index, e.Invalid[0].Message)
}
