package intake

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kudugateway/kudu-gateway/codecs"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/ordering/journal"
	"github.com/kudugateway/kudu-gateway/sink"
)

// kafkaBatch begins the id of a batch from Kafka.
const kafkaBatch = "kafka:"

// keptMessage is the record of the dead letter for a message that could not be read. Bytes are in base64.
type keptMessage struct {
	Message struct {
		Topic     string       `json:"topic"`
		Partition int32        `json:"partition"`
		Offset    int64        `json:"offset"`
		Millis    int64        `json:"time_ms"`
		Headers   []keptHeader `json:"headers,omitempty"`
		Key       []byte       `json:"key"`
		Value     []byte       `json:"value"`
	} `json:"@kafka"`
}

type keptHeader struct {
	Key   string `json:"name"`
	Value []byte `json:"value"`
}

func messageLetter(message *kgo.Record) []byte {
	var kept keptMessage
	m := &kept.Message
	m.Topic, m.Partition, m.Offset, m.Millis = message.Topic, message.Partition, message.Offset, message.Timestamp.UnixMilli()
	m.Key, m.Value = message.Key, message.Value
	for _, header := range message.Headers {
		m.Headers = append(m.Headers, keptHeader(header))
	}
	source, _ := json.Marshal(kept) // it has only text, numbers and bytes
	return source
}

// messageOfLetter returns nil unless record is what messageLetter made for the letter.
func messageOfLetter(letter *sink.DeadLetter, record []byte) *kgo.Record {
	var kept keptMessage
	if !strings.HasPrefix(letter.Batch, kafkaBatch) || !bytes.Contains(record, []byte(`"@kafka"`)) || json.Unmarshal(record, &kept) != nil || kept.Message.Topic == "" {
		return nil
	}
	m := &kept.Message
	message := &kgo.Record{Topic: m.Topic, Partition: m.Partition, Offset: m.Offset, Timestamp: time.UnixMilli(m.Millis), Key: m.Key, Value: m.Value}
	for _, header := range m.Headers {
		message.Headers = append(message.Headers, kgo.RecordHeader(header))
	}
	return message
}

// unreadable makes one dead letter of the message in hand.
func (d *division) unreadable(attributes map[string]string, source []byte, reason verdict.Reason) error {
	own := d.own()
	own.invalid = append(own.invalid, api.RecordError{Index: d.count, Reason: reason})
	d.meter.bytes += faultBytes
	return d.putMessage(attributes, &journal.Record{Flags: journal.Invalid, Payload: journal.InvalidPayload(&journal.Fault{Reason: reason, Source: source}, nil)})
}

// skip counts the message in hand as one record that stands for no row.
func (d *division) skip(attributes map[string]string) error {
	d.own().skipped++
	return d.putMessage(attributes, &journal.Record{Flags: journal.Dropped})
}

// putMessage lets a message without records use up the order number in its headers.
func (d *division) putMessage(attributes map[string]string, record *journal.Record) error {
	own := d.own()
	d.begin(attributes)
	record.Index, d.slot.Number = d.count, wholeMessage
	placed, noFields := *record, make([][]byte, len(own.plan.captures))
	if !own.wholeRequest || own.place(&placed, noFields) != nil {
		return own.putHome(record)
	}
	own.total, d.count = own.total+1, d.count+1
	return own.put(own.route(placed.Group, noFields), &placed)
}

// replayMessage reads a letter's message anew. A letter stands for one record, so a message of several stays a letter.
func (in *Intake) replayMessage(ctx context.Context, s *splitter, letter *sink.DeadLetter, message *kgo.Record, emit func(*codecs.Record) error) error {
	reader := in.newMessageReader(ctx, s.plan.Definition, letter.ID)
	body, records := reader.bodyOf(message), 0
	body.Time = letter.Time
	err := reader.explain(s.plan.decoder.Decode(ctx, body, func(decoded *codecs.Record) error {
		records = decoded.Index + 1
		return nil
	}))
	switch {
	case err != nil:
		return err
	case records != 1:
		return fmt.Errorf("%w: the message has %d records, and a replay takes one; send its value as a request", codecs.ErrUnsupported, records)
	}
	return s.plan.decoder.Decode(ctx, body, emit)
}
