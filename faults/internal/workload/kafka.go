package workload

import (
	"bytes"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

// publish writes each line as a message to the producer's own partition of the topic. The client is idempotent, so it
// rides out a broker's restart. The offsets prove that, or a repeat in Kafka would be blamed on the gateway.
func (p *producer) publish(ctx context.Context, batch int, body []byte) error {
	var messages []*kgo.Record
	for line := range bytes.Lines(body) {
		messages = append(messages, &kgo.Record{Topic: p.ledger.Name, Partition: int32(p.number), Value: bytes.TrimSpace(line)})
	}
	if err := p.load.config.Kafka.ProduceSync(ctx, messages...).FirstErr(); err != nil {
		return fmt.Errorf("writing to the topic %s: %w", p.ledger.Name, err)
	}
	for index, message := range messages {
		if want := int64(batch*p.ledger.BatchSize + index); message.Offset != want {
			return fmt.Errorf("the harness is at fault: Kafka has message %d of %s/%d at offset %d", want, p.ledger.Name, p.number, message.Offset)
		}
	}
	return nil
}

// Published returns how many messages Kafka has acknowledged so far, by stream.
func (l *Load) Published() map[string]int {
	counts := map[string]int{}
	for _, p := range l.producers {
		if p.ledger.Kind == Messages {
			counts[p.ledger.Name] += int(p.acknowledged.Load()) * p.ledger.BatchSize
		}
	}
	return counts
}
