//go:build system

package console_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kafkatest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

func testSource(t *testing.T, cluster *gatewaytest.Cluster, root string) {
	directory := filepath.Join(root, "inbox")
	files := map[string]string{"<b>cut off.json": `[{"id": 1}, {"id"`, "whole.json": records(0, 3, "")}
	if err := os.Mkdir(directory, 0o755); err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(directory, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	putStream(t, cluster.Client(), "loaded", `, "source": {"directory": "inbox", "pattern": "*.json", "every": "100ms", "min_age": "0s"}`)

	b, box := openStream(t, cluster, "loaded"), card("Directory source")
	b.see(box, "*.json in inbox", "The last file set aside", "<b>cut off.json")
	b.see(box+" .figures div", "Files loaded", "1")
	b.see(box+" .figures div", "Set aside", "1")

	if err := os.Rename(directory, directory+"-gone"); err != nil {
		t.Fatal(err)
	}
	b.see("[role=alert]", "The source is held up")
	b.picture("source")
	b.press("Cluster")
	b.see(card("Doctor"), "The source is held up", "loaded")
}

func testKafkaAndManyTables(t *testing.T, cluster *gatewaytest.Cluster) {
	broker := kafkatest.Start(t, kafkatest.Options{})
	topic, prefix := kafkatest.Topic(t, broker, 2), kudutest.TableName(t)
	must(cluster.Client().PutStream(t.Context(), "topical", fmt.Appendf(nil, `{"table": "%s_${kind}", "tables": {"create": true, "key": ["id"]},
		"source": {"kafka": {"brokers": [%q], "topics": [%q]}}}`, prefix, broker.Address(), topic)))
	kafkatest.Produce(t, broker, &kgo.Record{Topic: topic, Partition: 1,
		Value: []byte(records(0, 7, `, "kind": "good"`) + records(0, 1, `, "kind": "bad"`) + records(0, 1, `, "kind": "bad"`))})

	b := openStream(t, cluster, "topical")
	b.figure("Lag, records", "0")
	b.see(card("Kafka source")+" tr", topic, "reading", "1")
	b.see(card("Tables")+" tr", prefix+"_good", "7")
	b.press("Dead letters of " + prefix + "_bad")
	b.see(card("Dead letters"), "already_present")
	b.picture("kafka")
	b.press("Dead letters of " + prefix + "_good")
	b.see(card("Dead letters"), "No dead letter matches")
	b.press("Streams")
	b.see(card("All streams"), "Kafka lag", "2 tables")
	if err := cluster.Client().DeleteStream(t.Context(), "topical", true); err != nil {
		t.Fatal(err)
	}
}
