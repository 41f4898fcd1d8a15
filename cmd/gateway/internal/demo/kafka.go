package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

const (
	clicksTopic      = "clicks"
	clicksPartitions = 3
	clicksAtOnce     = 10_000
)

// clicksTable has a key that Kudu makes up, so a message that was written twice would be two rows.
var clicksTable = api.Table{Name: "clicks", Columns: []api.Column{
	{Name: "visitor", Type: "INT64", Key: true}, {Name: "auto_incrementing_id", Type: "INT64", Key: true, AutoIncrement: true}, {Name: "page", Type: "STRING"},
}}

func (t *tour) readKafka(ctx context.Context) error {
	t.step("Read a Kafka topic, and kill a node meanwhile")
	definition := fmt.Sprintf(`{"table": "clicks", "source": {"kafka": {"brokers": [%q], "topics": [%q]}}}`, t.kafka.Address(), clicksTopic)
	if err := cmp.Or(t.kafka.CreateTopic(ctx, clicksTopic, clicksPartitions), t.prepare(ctx, clicksTable, definition)); err != nil {
		return err
	}
	t.say("%s", definition)
	if err := t.produce(ctx, &kgo.Record{Topic: clicksTopic, Value: []byte("<click/>")}); err != nil {
		return err
	}
	reading, err := t.awaitClicks(ctx, 1)
	if err != nil {
		return err
	}
	node := t.nodes.Node(reading.Source.Partitions[0].Node)
	if err := cmp.Or(t.produce(ctx), node.Kill()); err != nil {
		return err
	}
	t.say("Produced 20,000 clicks and one message that is no record. Killed %s, which read partition 0.", node.ID)
	status, err := t.awaitClicks(ctx, 2*clicksAtOnce)
	if err := cmp.Or(err, node.Start(ctx), node.AwaitReady(ctx)); err != nil {
		return err
	}
	rows, err := t.gateway.Count(ctx, clicksTable.Name)
	if err := cmp.Or(err, expect("the number of rows", rows, 2*clicksAtOnce)); err != nil {
		return err
	}
	t.checked("Kudu counts 20,000 rows, with plain inserts: none lost, and none twice. The lag is %d.", *status.Source.Lag)
	return t.showUnreadable(ctx)
}

// produce writes clicksAtOnce clicks after the given messages.
func (t *tour) produce(ctx context.Context, messages ...*kgo.Record) error {
	producer, err := t.kafka.Client()
	if err != nil {
		return err
	}
	defer producer.Close()
	for i := range int32(clicksAtOnce) {
		messages = append(messages, &kgo.Record{Topic: clicksTopic, Partition: i % clicksPartitions, Value: fmt.Appendf(nil, `{"visitor": %d, "page": "/"}`, i%100)})
	}
	return producer.ProduceSync(ctx, messages...).FirstErr()
}

func (t *tour) awaitClicks(ctx context.Context, written int) (api.StreamStatus, error) {
	for ; ctx.Err() == nil; time.Sleep(pollInterval) {
		s, err := t.gateway.Stream(ctx, clicksTable.Name)
		if err == nil && s.Status.Totals.Written >= written && s.Status.Source.Lag != nil && *s.Status.Source.Lag == 0 {
			return s.Status, nil
		}
	}
	return api.StreamStatus{}, errors.New("the topic was not read to its end")
}

func (t *tour) showUnreadable(ctx context.Context) error {
	for ; ; time.Sleep(pollInterval) {
		page, err := t.gateway.DeadLetters(ctx, clicksTable.Name, client.DeadLetterFilter{Code: verdict.CodeUnreadableMessage})
		if err != nil || len(page.DeadLetters) > 0 {
			if err := cmp.Or(err, expect("the number of dead letters", len(page.DeadLetters), 1)); err != nil {
				return err
			}
			t.checked("The other message is one dead letter, with its offset and its bytes.")
			return nil
		}
	}
}
