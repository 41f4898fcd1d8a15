// Package kafkatest gives tests a real Kafka. A test that cannot start one fails; it never skips.
package kafkatest

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/local/localkafka"
)

// Options saves most tests an import.
type Options = localkafka.Options

// Broker saves most tests an import.
type Broker = localkafka.Broker

var shared struct {
	once   sync.Once
	broker *Broker
	err    error
}

// Start runs a fast broker until the test ends. Under -v, a failure shows how its log ends.
func Start(t testing.TB, options Options) *Broker {
	t.Helper()
	options.Fast, options.Progress = true, os.Stderr
	broker, err := localkafka.Start(t.Context(), options)
	if err != nil {
		t.Fatalf("starting Kafka: %v", err)
	}
	t.Cleanup(func() {
		if t.Failed() && testing.Verbose() {
			t.Log(broker.LogTail())
		}
		if err := broker.Close(); err != nil {
			t.Errorf("stopping Kafka: %v", err)
		}
	})
	return broker
}

// Shared returns the test binary's one fast broker, starting it on first use. A test that stops it must start it
// again. The package's TestMain must call Close.
func Shared(t testing.TB) *Broker {
	t.Helper()
	shared.once.Do(func() {
		shared.broker, shared.err = localkafka.Start(context.Background(), Options{Fast: true, Progress: os.Stderr})
	})
	if shared.err != nil {
		t.Fatalf("starting Kafka: %v", shared.err)
	}
	return shared.broker
}

// Close removes the shared broker, if it was started.
func Close() {
	if shared.broker != nil {
		if err := shared.broker.Close(); err != nil {
			fmt.Fprintln(os.Stderr, "stopping Kafka:", err)
		}
	}
}

// Topic makes a topic with a new name, made from the test's. Each setting is like "cleanup.policy=compact".
func Topic(t testing.TB, broker *Broker, partitions int, settings ...string) string {
	t.Helper()
	name := kudutest.TableName(t)
	if err := broker.CreateTopic(t.Context(), name, partitions, settings...); err != nil {
		t.Fatal(err)
	}
	return name
}

// Client returns a client that lasts until the test ends. It writes each record to the partition that it names.
func Client(t testing.TB, broker *Broker, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := broker.Client(options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

// Admin returns an administrator's client that lasts until the test ends.
func Admin(t testing.TB, broker *Broker) *kadm.Client {
	t.Helper()
	return kadm.NewClient(Client(t, broker))
}

// Produce writes the records in order, each to the topic and partition that it names, and sets their offsets.
func Produce(t testing.TB, broker *Broker, records ...*kgo.Record) {
	t.Helper()
	client := Client(t, broker)
	defer client.Close()
	if err := client.ProduceSync(t.Context(), records...).FirstErr(); err != nil {
		t.Fatalf("writing to Kafka: %v", err)
	}
}
