package localkafka

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Client returns a client that writes each record to the partition that it names. The caller closes it.
func (b *Broker) Client(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(b.Address()), kgo.DisableClientMetrics(), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(pollInterval), // so that new topics and partitions are soon seen
	}, options...)...)
}

// CreateTopic returns once every partition has a leader. Each setting is like "cleanup.policy=compact".
func (b *Broker) CreateTopic(ctx context.Context, topic string, partitions int, settings ...string) error {
	client, err := b.Client()
	if err != nil {
		return err
	}
	defer client.Close()
	configs := map[string]*string{}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		configs[name] = &value
	}
	admin := kadm.NewClient(client)
	if _, err := admin.CreateTopic(ctx, int32(partitions), 1, configs, topic); err != nil {
		return fmt.Errorf("making the topic %s: %w", topic, err)
	}
	for {
		if ends, err := admin.ListEndOffsets(ctx, topic); err == nil && ends.Error() == nil && len(ends[topic]) == partitions {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for the topic %s: %w", topic, ctx.Err())
		case <-time.After(pollInterval):
		}
	}
}
