package intake

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kudugateway/kudu-gateway/codecs"
	"github.com/kudugateway/kudu-gateway/ingest/internal/budget"
	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
)

// wholeMessage is the slot of a message that stands as one letter, or as one skipped record. A record's slot is its
// number in the message, and those of the deletes for changed keys count down from here.
const wholeMessage = -1

// Messages is a run of one Kafka partition. ordering/bookmarks.go has the rules that its reader must keep.
type Messages struct {
	Origin journal.Origin // without Slots
	List   []*kgo.Record  // which may hold the markers of transactions
	// Taken has the records that an earlier reader had accepted.
	Taken map[journal.Slot]bool
	// Home is the partition for the records that nothing routes. It is always the same, so they keep their order.
	Home int

	// broken has the messages that turned out unreadable after some of their records had been read.
	broken map[int64]error
}

// WriteMessages has the messages accepted, and waits for no verdict. After ErrNoRoom or an error for which TooLarge
// holds, nothing was accepted. After any other, some parts may have been.
func (in *Intake) WriteMessages(ctx context.Context, m *Messages, claim *budget.Claim) error {
	origin := &m.Origin
	request := &Request{Stream: origin.Stream, Incarnation: origin.Incarnation, Claim: claim, messages: m}
	request.batch = fmt.Sprintf("%s%s:%d:%d:%d", kafkaBatch, origin.Topic, origin.Partition, origin.From.Offset, origin.Number)
	request.read = func(ctx context.Context, d *division) error { return in.readMessages(ctx, d, m) }
	held, cancel := request.hold(ctx)
	defer cancel()
	current, err := in.Catalog.Lookup(held, request.Stream)
	if err != nil {
		return err
	}
	d, err := in.convert(ctx, in.Catalog.Fresh(current), request)
	if err != nil {
		return err
	}
	defer d.release()
	_, err = in.accept(ctx, d, request, noWait)
	return err
}

// errSlowMessages is for a batch whose messages name many schemas that must each be asked for.
var errSlowMessages = errors.New("reading the messages took too long")

// TooLarge reports whether fewer messages at once may work.
func TooLarge(err error) bool {
	return errors.Is(err, ErrTooManyRows) || errors.Is(err, budget.ErrTooLarge) || errors.Is(err, errSlowMessages)
}

func (in *Intake) readMessages(ctx context.Context, d *division, m *Messages) error {
	definition := d.own().plan.Definition
	if definition.Kafka() == nil {
		return journal.ErrStale
	}
	defer in.takeDecoder(definition)()
	reader := in.newMessageReader(ctx, definition, m.Origin.From.TopicID)
	reader.body.Reserve = d.request.Claim.Grow
	for i, message := range m.List {
		if message.Attrs.IsControl() || m.Taken[journal.Slot{Offset: message.Offset, Number: wholeMessage}] {
			continue
		}
		first, body := d.count, reader.bodyOf(message)
		d.slot, d.firstOfBody = journal.Slot{Offset: message.Offset}, first
		err, isBroken := m.broken[message.Offset]
		if !isBroken && (message.Value != nil || body.Tombstone) {
			err = reader.explain(d.decode(ctx, body))
		}
		switch isUnreadable := isBroken || codecs.BlamesInput(err) || len(m.List) == 1 && errors.Is(err, ErrTooManyRows) && d.count > first; {
		case isUnreadable && d.count > first: // its first records must be taken back, so the batch is read again
			if d.again = true; m.broken == nil {
				m.broken = map[int64]error{}
			}
			m.broken[message.Offset], err = err, nil
		case isUnreadable:
			err = d.unreadable(body.Attributes, messageLetter(message), verdict.Reason{Code: verdict.CodeUnreadableMessage, Message: err.Error()})
		case err == nil && d.count == first:
			err = d.skip(body.Attributes)
		case err != nil && i > 0 && ctx.Err() != nil:
			err = fmt.Errorf("%w: %w", errSlowMessages, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// messageReader makes a body of each message. One is valid until the next.
type messageReader struct {
	*schemaFinder
	definition *stream.Definition
	topicID    string
	body       codecs.Body
	// own lists the attributes of Kafka's own that the stream may read, since the others would cost time for nothing.
	own []string
}

func (in *Intake) newMessageReader(ctx context.Context, definition *stream.Definition, topicID string) *messageReader {
	r := &messageReader{schemaFinder: in.newSchemaFinder(ctx), definition: definition, topicID: topicID}
	r.body = codecs.Body{Limits: in.Limits, Schemas: r.find, LastSchema: new(codecs.LastSchema)}
	if source := definition.Kafka(); source != nil {
		r.body.ContentType = source.ContentType
	}
	if definition.Shapes() || definition.HasManyTables() || len(definition.PlacingFields()) > 0 {
		r.body.Attributes, r.body.Time = map[string]string{}, time.Now()
		r.own = slices.DeleteFunc([]string{stream.KafkaTopic, stream.KafkaPartition, stream.KafkaOffset, stream.KafkaKey, stream.KafkaTime},
			func(name string) bool { return !definition.Reads(name) })
	}
	return r
}

func (r *messageReader) bodyOf(message *kgo.Record) codecs.Body {
	body := r.body
	body.Data, body.Key = message.Value, message.Key
	if source := r.definition.Kafka(); message.Value == nil && source != nil && source.OnTombstone == stream.Delete {
		body.Tombstone, body.Operation = true, kudu.DeleteIgnore.String()
	}
	if body.Attributes == nil {
		return body
	}
	clear(body.Attributes)
	for _, header := range message.Headers {
		if header.Value != nil {
			body.Attributes[strings.ToLower(header.Key)] = string(header.Value)
		}
	}
	for _, name := range r.own {
		if body.Attributes[name] = ownAttribute(name, message); name == stream.KafkaKey && message.Key == nil {
			r.noteNullKey()
		}
	}
	if r.definition.Shapes() || r.definition.HasManyTables() {
		body.ID = firstID(r.topicID, message.Topic, strconv.Itoa(int(message.Partition)), strconv.FormatInt(message.Offset, 10))
	}
	return body
}

// noteNullKey makes the key null for a column, but absent for a group, which would take the mark of a null for a name.
func (r *messageReader) noteNullKey() {
	isKey := func(name string) bool { return strings.EqualFold(name, stream.KafkaKey) }
	if r.body.Attributes[stream.KafkaKey] = codecs.NullAttribute; slices.ContainsFunc(r.definition.PlacingFields(), isKey) {
		delete(r.body.Attributes, stream.KafkaKey)
	}
}

func ownAttribute(name string, message *kgo.Record) string {
	switch name {
	case stream.KafkaTopic:
		return message.Topic
	case stream.KafkaPartition:
		return strconv.Itoa(int(message.Partition))
	case stream.KafkaOffset:
		return strconv.FormatInt(message.Offset, 10)
	case stream.KafkaKey:
		return string(message.Key)
	}
	return message.Timestamp.UTC().Format(time.RFC3339Nano)
}

// takeSlot lists a record of the message in hand in its part, or reports that an earlier reader had it accepted.
func (d *division) takeSlot(part *partBuffer, record *journal.Record) (isNew bool) {
	slot := d.slot
	if slot.Number != wholeMessage {
		if slot.Number = record.Index - d.firstOfBody; record.Is(journal.Uncounted) {
			slot.Number = wholeMessage - 1 - slot.Number
		}
	}
	if d.request.messages.Taken[slot] {
		return false
	}
	part.slots, part.lastOffset = slot.Append(part.slots, part.lastOffset), slot.Offset
	return true
}
