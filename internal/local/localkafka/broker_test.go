package localkafka_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kudugateway/kudu-gateway/internal/local/kafkatest"
)

func TestAKilledBrokerReturnsWithItsRecords(t *testing.T) {
	broker := kafkatest.Start(t, kafkatest.Options{})
	topic := kafkatest.Topic(t, broker, 2)
	kafkatest.Produce(t, broker, &kgo.Record{Topic: topic, Partition: 1, Value: []byte("before")})
	if err := broker.Kill(); err != nil {
		t.Fatal(err)
	}
	if err := broker.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	records := kafkatest.Client(t, broker, kgo.ConsumeTopics(topic)).PollFetches(t.Context()).Records()
	if len(records) != 1 || records[0].Partition != 1 || string(records[0].Value) != "before" {
		t.Errorf("read %+v", records)
	}
	if err := broker.Stop(); err != nil {
		t.Error(err)
	}
}
