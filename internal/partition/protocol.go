package partition

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// kind is what a call asks of an owner. Every call may be repeated.
type kind int

const (
	kindAppend kind = iota + 1
	kindReceipt
	kindStats
	kindForce
	kindFlushed
	kindGroups
	kindAdjust
	kindRenew

	// Since version 2:
	kindRoom
	kindHistory
	kindRelease
	kindForget
	kindForecast
	kindMove
	kindKafkaReport
)

// Wait says how long, and for what, an answer may be held.
type Wait struct {
	Limit time.Duration
	// Final also waits for the records that wait for their turn.
	Final bool
}

type call struct {
	version    int
	kind       kind
	stream     string
	generation uint64
	wait       Wait
	batch      string
	part       *journal.Part
	rows       int
	promised   bool // as in task; since version 2
	admin      *adminCall
}

// adminCall and adminReply serve the rare calls. They travel as JSON, so their keys are part of the protocol.
type adminCall struct {
	Batches []string           `json:",omitempty"`
	Age     time.Duration      `json:",omitempty"` // as journal.Command's Hold
	Groups  GroupQuery         `json:",omitzero"`
	Adjust  *journal.Adjust    `json:",omitempty"`
	Forced  forced             `json:",omitzero"`
	Letters []journal.LetterID `json:",omitempty"`
	Forget  *journal.Forget    `json:",omitempty"`
	Move    *journal.Move      `json:",omitempty"`
}

type adminReply struct {
	Stats   map[string]stream.Stats `json:"Loads,omitempty"`
	Groups  []stream.GroupState     `json:",omitempty"`
	Forced  forced                  `json:",omitzero"`
	Flushed api.Flushed             `json:",omitzero"`
	History History                 `json:",omitzero"`
	Count   int                     `json:",omitempty"`

	Bookmark journal.Bookmark       `json:",omitzero"`
	Fenced   bool                   `json:",omitempty"`
	Kafka    map[uint64]KafkaReport `json:",omitempty"`
}

// forced names the rows of a requested flush, by their places in the queue.
type forced struct {
	After, Through uint64
	// Batches may still get errors for these rows. Those of the others are in Errors, as their receipts may expire.
	Batches []string
	Errors  []placedError `json:",omitempty"`
	// Spilled join Batches once the queue gets to them.
	Spilled []journal.SpilledBatches `json:",omitempty"`
	// Unlisted counts the rows after Through, of too many batches to follow. They are reported as queued.
	Unlisted int `json:",omitempty"`
}

type placedError struct {
	api.RecordError
	Place uint64
}

// History is what a replay needs from a partition before it reads dead letters.
type History struct {
	Clock      time.Duration
	LastDelete int64 // in wall microseconds
}

// GroupQuery chooses a page of groups.
type GroupQuery struct {
	From    []byte
	Limit   int
	Stalled bool
}

type reply struct {
	refusal int // 1 + its index in refusals; 0: none
	message string
	receipt *journal.Receipt
	admin   *adminReply
}

// refusals keep their identity across nodes. Add new ones at the end.
var refusals = []error{
	journal.ErrStale, journal.ErrFull, journal.ErrClosing, journal.ErrKeyReused, journal.ErrNoGroup, journal.ErrConflict,
	journal.ErrFenced,
}

type refusal struct {
	cause   error
	message string
}

func (r refusal) Error() string { return r.message }
func (r refusal) Unwrap() error { return r.cause }

func refusalNumber(err error) int {
	return 1 + slices.IndexFunc(refusals, func(known error) bool { return errors.Is(err, known) })
}

func (r *reply) err() error {
	switch {
	case r.refusal == 0:
		return nil
	case r.refusal < 0 || r.refusal > len(refusals):
		return errors.New(r.message)
	}
	return refusal{cause: refusals[r.refusal-1], message: r.message}
}

func (q *call) layout(c *journal.Codec) {
	// Only a cluster of version 2 has Kafka sources, and only their parts need more than that number.
	if !c.Reading() && q.part != nil && q.part.Origin != nil {
		q.version = 4
	}
	c.Version("a call between nodes", &q.version)
	journal.Int(c, &q.kind)
	c.String(&q.stream)
	c.Uint64(&q.generation)
	journal.Int(c, &q.wait.Limit)
	c.Bool(&q.wait.Final)
	c.String(&q.batch)
	journal.Int(c, &q.rows)
	asJSON(c, &q.admin)
	journal.Optional(c, &q.part, func(part *journal.Part) { part.Layout(c) })
	if c.Has(2) {
		c.Bool(&q.promised)
	}
}

func (r *reply) layout(c *journal.Codec) {
	journal.Int(c, &r.refusal)
	c.String(&r.message)
	journal.Optional(c, &r.receipt, func(receipt *journal.Receipt) { receipt.Layout(c) })
	asJSON(c, &r.admin)
}

func asJSON[T adminCall | adminReply](c *journal.Codec, pointer **T) {
	journal.Optional(c, pointer, func(value *T) {
		var data []byte
		if !c.Reading() {
			data, _ = json.Marshal(value) // plain data, which always marshals
		}
		if c.Bytes(&data); c.Reading() {
			c.Fail(json.Unmarshal(data, value))
		}
	})
}
