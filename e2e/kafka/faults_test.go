package kafka_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kafkatest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

func readers(s api.StreamStatus) map[string]bool {
	nodes := map[string]bool{}
	for _, p := range s.Source.Partitions {
		nodes[p.Node] = true
	}
	return nodes
}

// With plain inserts, a message that was taken twice fails. With a counter for each Kafka partition, one that was out of order has a wrong number.
func TestPartitionsMoveOnFailoverDrainAndGrowthWithNothingLostOrRepeated(t *testing.T) {
	const partitions, each = 6, 300
	cluster := gatewaytest.Start(t, kudutest.Shared(t), 3)
	p := newPipe(t, cluster.Client(), kafkatest.Shared(t), partitions)
	p.start(`"sequence": {"column": "n", "group": "${kafka.partition}", "start": 0}, "set": {"at": "${kafka.offset}"}`, "",
		api.Column{Name: "n", Type: "INT64"}, api.Column{Name: "at", Type: "INT64"})
	sent := 0
	send := func() {
		var messages []*kgo.Record
		for range partitions * each {
			messages, sent = append(messages, p.message(sent%partitions, person(sent, ""))), sent+1
		}
		p.send(messages...)
	}
	readBy := func(node string, reads bool) {
		send()
		p.await(fmt.Sprintf("that %s reads: %t", node, reads), func(s api.StreamStatus) bool { return s.Source.Lag != nil && readers(s)[node] == reads })
		send()
	}
	readBy("n1", true)
	must(t, cluster.Node("n1").Kill())
	readBy("n1", false)
	must(t, cluster.Start(t.Context()))
	must(t, p.Drain(t.Context(), "n2"))
	readBy("n2", false)
	_, err := cluster.Join(t.Context(), cluster.Node("n3"))
	must(t, err)
	readBy("n4", true)
	p.settles(sent, 0, 0)

	export, err := p.Export(t.Context(), p.name, client.Selection{}, "jsonl", false)
	must(t, err)
	defer export.Close()
	rows := 0
	for decoder := json.NewDecoder(export); decoder.More(); rows++ {
		var row struct{ ID, N, At int }
		if must(t, decoder.Decode(&row)); row.N != row.At || row.At != row.ID/partitions {
			t.Fatalf("got %+v", row)
		}
	}
	if rows != sent {
		t.Errorf("got %d rows, want %d", rows, sent)
	}
}

func TestABrokerThatIsDownIsNamedAndOneThatLostMessagesStopsThePartition(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	p := newPipe(t, gatewaytest.Shared(t).Client(), kafkatest.Start(t, kafkatest.Options{Dir: dir}), 1).start("", "")
	p.produce(0, person(1, "kept"))
	p.settles(1, 0, 0)
	must(t, p.broker.Stop())
	p.heldUp(api.FindingSourceHeld, "brokers")
	logs, err := filepath.Glob(filepath.Join(dir, "*", "*", p.topic+"-0"))
	if must(t, err); len(logs) != 1 {
		t.Fatalf("got the logs %q", logs)
	}
	backup := filepath.Join(t.TempDir(), "backup")
	must(t, exec.Command("cp", "-a", logs[0], backup).Run())
	must(t, p.broker.Start(t.Context()))
	p.produce(0, person(2, "lost by Kafka"), person(3, "lost by Kafka"))
	p.settles(3, 0, 0)

	must(t, p.broker.Stop())
	must(t, os.RemoveAll(logs[0]))
	must(t, os.Rename(backup, logs[0]))
	must(t, p.broker.Start(t.Context()))
	p.heldUp(api.FindingKafkaStopped, "Kafka has lost", "stream seek")
	p.produce(0, person(4, "at an offset that was read"), person(5, "too"), person(6, "past it"))
	p.seek("--to", "1")
	p.settles(6, 0, 0)
}
