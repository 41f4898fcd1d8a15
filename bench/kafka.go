package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kudugateway/kudu-gateway/internal/local/localkafka"
)

const (
	topicPartitions = 4
	// runLength is how many rows go to one partition in turn, as they do from a producer whose messages have no key.
	runLength = 1000
)

// kafkaRig is a broker, a stand-in for a schema registry, and the topics that have been filled.
type kafkaRig struct {
	broker   *localkafka.Broker
	registry *httptest.Server
	encoder  *encoder
	topics   map[int]string // by their number of rows
}

// topicOf returns a topic with the first rows. It is filled once, so that every reader drains the same one.
func (r *rig) topicOf(ctx context.Context, rows int) (string, error) {
	if r.kafka == nil {
		broker, err := localkafka.Start(ctx, localkafka.Options{Dir: r.scratch, Progress: r.log.Writer()})
		if err != nil {
			return "", err
		}
		k := &kafkaRig{broker: broker, encoder: newEncoder(formatAvro, shape{}, false), topics: map[int]string{}}
		k.registry = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_ = json.NewEncoder(w).Encode(map[string]string{"schema": k.encoder.schema})
		}))
		r.kafka = k
	}
	if r.kafka.topics[rows] == "" {
		topic := fmt.Sprint("rows-", rows)
		if err := r.kafka.fill(ctx, topic, rows); err != nil {
			return "", err
		}
		r.kafka.topics[rows] = topic
	}
	return r.kafka.topics[rows], nil
}

func (k *kafkaRig) fill(ctx context.Context, topic string, rows int) error {
	// Flushing as it goes leaves the system no dirty pages to write during a timed run.
	if err := k.broker.CreateTopic(ctx, topic, topicPartitions, "flush.messages=1"); err != nil {
		return err
	}
	client, err := k.broker.Client(kgo.DefaultProduceTopic(topic), kgo.ProducerBatchCompression(kgo.NoCompression()))
	if err != nil {
		return err
	}
	defer client.Close()
	var records []*kgo.Record
	for i := range rows {
		records = append(records, &kgo.Record{Partition: int32(i / runLength % topicPartitions), Value: k.encoder.message(i)})
		if len(records) == runLength*topicPartitions || i == rows-1 {
			if err := client.ProduceSync(ctx, records...).FirstErr(); err != nil {
				return fmt.Errorf("filling the topic: %w", err)
			}
			records = records[:0]
		}
	}
	return nil
}

func (k *kafkaRig) close() error {
	k.registry.Close()
	return k.broker.Close()
}
