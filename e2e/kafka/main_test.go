// Package kafka_test reads a real Kafka into a real Kudu, through the real program.
package kafka_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kafkatest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

func TestMain(m *testing.M) {
	code := gatewaytest.Main(m)
	kafkatest.Close()
	os.Exit(code)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var (
	idColumn   = api.Column{Name: "id", Type: "INT64", Key: true}
	nameColumn = api.Column{Name: "name", Type: "STRING", Nullable: true}
)

// pipe is one topic, one stream and one table.
type pipe struct {
	*testing.T
	*client.Client
	broker *kafkatest.Broker
	admin  *kadm.Client
	topic  string
	name   string // of the stream and the table
}

// shared runs the test beside the others, on one node.
func shared(t *testing.T, partitions int, topicSettings ...string) *pipe {
	t.Parallel()
	return newPipe(t, gatewaytest.Shared(t).Client(), kafkatest.Shared(t), partitions, topicSettings...)
}

func newPipe(t *testing.T, gateway *client.Client, broker *kafkatest.Broker, partitions int, topicSettings ...string) *pipe {
	p := &pipe{T: t, Client: gateway, broker: broker, admin: kafkatest.Admin(t, broker), name: kudutest.TableName(t)}
	p.topic = kafkatest.Topic(t, broker, partitions, topicSettings...)
	t.Cleanup(func() { _ = gateway.DeleteStream(context.Background(), p.name, true) })
	return p
}

// start makes a table of id, name and the given columns, and its stream. Both settings are members of a JSON object.
func (p *pipe) start(settings, kafkaSettings string, columns ...api.Column) *pipe {
	p.Helper()
	_, err := p.CreateTable(p.Context(), api.Table{Name: p.name, Columns: append([]api.Column{idColumn, nameColumn}, columns...)})
	must(p, err)
	p.put(p.name, settings, kafkaSettings)
	return p
}

func (p *pipe) put(table, settings, kafkaSettings string) {
	p.Helper()
	if !strings.Contains(kafkaSettings, "topic_pattern") {
		kafkaSettings = members(fmt.Sprintf(`"topics": [%q]`, p.topic), kafkaSettings)
	}
	source := fmt.Sprintf(`"table": %q, "source": {"kafka": {"brokers": [%q], %s}}`, table, p.broker.Address(), kafkaSettings)
	_, err := p.PutStream(p.Context(), p.name, []byte("{"+members(source, settings)+"}"))
	must(p, err)
}

func members(first, rest string) string { return strings.TrimSuffix(first+","+rest, ",") }

func person(id int, name string) string { return fmt.Sprintf(`{"id":%d,"name":%q}`, id, name) }

func (p *pipe) message(partition int, value string) *kgo.Record {
	return &kgo.Record{Topic: p.topic, Partition: int32(partition), Value: []byte(value)}
}

func (p *pipe) keyed(key string, value []byte) *kgo.Record {
	return &kgo.Record{Topic: p.topic, Key: []byte(key), Value: value}
}

func (p *pipe) send(messages ...*kgo.Record) {
	p.Helper()
	kafkatest.Produce(p, p.broker, messages...)
}

func (p *pipe) produce(partition int, values ...string) {
	p.Helper()
	var messages []*kgo.Record
	for _, value := range values {
		messages = append(messages, p.message(partition, value))
	}
	p.send(messages...)
}

func (p *pipe) await(what string, holds func(api.StreamStatus) bool) (status api.StreamStatus) {
	p.Helper()
	gatewaytest.Eventually(p, func() error {
		s, err := p.Stream(p.Context(), p.name)
		if status = s.Status; err != nil || !holds(status) {
			text, _ := json.Marshal(status)
			return fmt.Errorf("want %s, got %s (%w)", what, text, err)
		}
		return nil
	})
	return status
}

// settles waits until the lag is 0, and exactly that many records have those verdicts.
func (p *pipe) settles(written, failed, skipped int) api.StreamStatus {
	p.Helper()
	return p.await(fmt.Sprintf("%d written, %d failed and %d skipped", written, failed, skipped), func(s api.StreamStatus) bool {
		c := s.Totals
		return s.Source.Lag != nil && *s.Source.Lag == 0 && s.Source.Error == "" &&
			c.Written == written && c.Failed == failed && c.Skipped == skipped && c.Received == written+failed+skipped
	})
}

// heldUp waits until the source's error has the words, and the doctor has the finding.
func (p *pipe) heldUp(code string, words ...string) {
	p.Helper()
	p.await(fmt.Sprintf("%s with %q", code, words), func(s api.StreamStatus) bool {
		return slices.ContainsFunc(s.Health.Findings, func(f api.Finding) bool { return f.Code == code && f.Severity == api.SeverityError }) &&
			!slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(s.Source.Error, word) })
	})
}

func (p *pipe) holds(want ...string) {
	p.Helper()
	p.tableHolds(p.name, want...)
}

func (p *pipe) tableHolds(table string, want ...string) {
	p.Helper()
	rows, err := p.Rows(p.Context(), table, 1000)
	must(p, err)
	var got []string
	for _, row := range rows {
		got = append(got, string(row))
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		p.Fatalf("%s holds\n%s, want\n%s", table, got, want)
	}
}

func (p *pipe) letters(count int) (letters []api.DeadLetter) {
	p.Helper()
	gatewaytest.Eventually(p, func() error {
		page, err := p.DeadLetters(p.Context(), p.name, client.DeadLetterFilter{})
		if letters = page.DeadLetters; err != nil || len(letters) != count {
			return fmt.Errorf("got the letters %+v, want %d (%w)", letters, count, err)
		}
		return nil
	})
	return letters
}
