package kafka_test

import (
	"cmp"
	"fmt"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kafkatest"
	"github.com/kudugateway/kudu-gateway/internal/local/localgateway"
)

func TestOnlyCommittedTransactionsAreReadAndTheGroupIsTold(t *testing.T) {
	p := shared(t, 1).start("", "")
	producer := kafkatest.Client(t, p.broker, kgo.TransactionalID(p.name))
	for id, end := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit, kgo.TryAbort} {
		must(t, producer.BeginTransaction())
		must(t, producer.ProduceSync(t.Context(), p.message(0, person(id, "in a transaction"))).FirstErr())
		must(t, producer.EndTransaction(t.Context(), end))
	}
	p.await("the offset past the last marker", func(s api.StreamStatus) bool {
		return len(s.Source.Partitions) == 1 && s.Source.Partitions[0].Offset == 6
	})
	status := p.settles(1, 0, 0)
	p.holds(person(1, "in a transaction"))
	gatewaytest.Eventually(t, func() error {
		offsets, err := p.admin.FetchOffsets(t.Context(), status.Source.ConsumerGroup)
		if told, _ := offsets.Lookup(p.topic, 0); told.At != 6 {
			return fmt.Errorf("the group has %+v (%w)", told, err)
		}
		return nil
	})
}

func TestStartCountsOnlyForThePartitionsThatExist(t *testing.T) {
	p := shared(t, 1)
	p.produce(0, person(1, "old"))
	p.start("", `"start": "latest"`)
	p.produce(0, person(2, "new"))
	_, err := p.admin.CreatePartitions(t.Context(), 1, p.topic)
	must(t, err)
	gatewaytest.Eventually(t, func() error {
		return kafkatest.Client(t, p.broker).ProduceSync(t.Context(), p.message(1, person(3, "added"))).FirstErr()
	})
	p.settles(2, 0, 0)
	p.holds(person(2, "new"), person(3, "added"))
}

func TestStartAtATime(t *testing.T) {
	p, noon := shared(t, 1), time.Now().Truncate(time.Hour)
	early, late := p.message(0, person(1, "early")), p.message(0, person(2, "late"))
	early.Timestamp, late.Timestamp = noon.Add(-time.Minute), noon
	p.send(early, late)
	p.start("", fmt.Sprintf(`"start": %q`, noon.Format(time.RFC3339))).settles(1, 0, 0)
	p.holds(person(2, "late"))
}

func TestACompactedTopicHasGapsThatAreNoLoss(t *testing.T) {
	p := shared(t, 1, "cleanup.policy=compact", "segment.ms=100", "min.cleanable.dirty.ratio=0.01")
	p.send(p.keyed("1", []byte(person(1, "old"))), p.keyed("2", []byte(person(2, "only"))), p.keyed("1", []byte(person(1, "new"))))
	gatewaytest.Eventually(t, func() error {
		p.send(p.keyed("3", nil)) // which rolls the segment
		reader := kafkatest.Client(t, p.broker, kgo.ConsumeTopics(p.topic))
		defer reader.Close()
		if first := reader.PollRecords(t.Context(), 1).Records()[0]; first.Offset == 0 {
			time.Sleep(200 * time.Millisecond)
			return fmt.Errorf("the topic still has %s", first.Value)
		}
		return nil
	})
	p.start("", "").await("two rows and no lag", func(s api.StreamStatus) bool {
		return s.Totals.Written == 2 && s.Source.Lag != nil && *s.Source.Lag == 0
	})
	p.holds(person(1, "new"), person(2, "only"))
}

// seek runs the command as an admin would.
func (p *pipe) seek(flags ...string) string {
	p.Helper()
	command := exec.CommandContext(p.Context(), gatewaytest.Binary(p), append([]string{"stream", "seek", p.name, "--topic", p.topic}, flags...)...)
	command.Env = append(localgateway.Environ(), gatewaytest.QuickExit, "GATEWAY_URL="+gatewaytest.Shared(p).URL)
	output, err := command.CombinedOutput()
	if err != nil {
		p.Fatalf("%v: %s", err, output)
	}
	return strings.Join(strings.Fields(string(output)), " ")
}

// meanwhile does something to Kafka while the stream has no source.
func (p *pipe) meanwhile(change func()) {
	p.put(p.name, "", `"topic_pattern": "no-such-topic"`)
	p.await("no partitions", func(s api.StreamStatus) bool { return len(s.Source.Partitions) == 0 && s.Source.Lag != nil })
	change()
	p.put(p.name, "", "")
}

func TestRetentionPastTheOffsetStopsThatPartitionUntilASeek(t *testing.T) {
	p := shared(t, 2).start("", "")
	p.produce(0, person(1, "read"))
	p.settles(1, 0, 0)
	p.meanwhile(func() {
		p.produce(0, person(2, "lost"), person(3, "lost"), person(4, "kept"))
		var before kadm.Offsets
		before.AddOffset(p.topic, 0, 3, -1)
		deleted, err := p.admin.DeleteRecords(t.Context(), before)
		must(t, cmp.Or(err, deleted.Error()))
	})
	p.heldUp(api.FindingKafkaStopped, "deleted the offsets from", "to 2", "retention", "stream seek")
	p.produce(1, person(5, "other partition"))
	p.await("the other partition's row", func(s api.StreamStatus) bool { return s.Totals.Written == 2 })
	if printed := p.seek("--partition", "0", "--to", "earliest"); !strings.HasSuffix(printed, p.topic+" 0 3") {
		t.Errorf("got %q", printed)
	}
	p.settles(3, 0, 0)
	p.holds(person(1, "read"), person(4, "kept"), person(5, "other partition"))
}

func TestATopicThatIsMadeAgainStopsUntilASeek(t *testing.T) {
	p := shared(t, 1).start("", "")
	p.produce(0, person(1, "first"))
	p.settles(1, 0, 0)
	_, err := p.admin.DeleteTopic(t.Context(), p.topic)
	must(t, err)
	gatewaytest.Eventually(t, func() error { return p.broker.CreateTopic(t.Context(), p.topic, 1) })
	p.produce(0, person(2, "second"), person(3, "second"))
	p.heldUp(api.FindingKafkaStopped, "made again", "stream seek")
	p.holds(person(1, "first"))
	p.seek("--to", "earliest")
	p.settles(3, 0, 0)
}

func TestSeekingBackReadsAgainAndAWrongSeekIsRefused(t *testing.T) {
	p := shared(t, 2).start("", "")
	p.produce(0, person(1, "a"), person(2, "b"))
	p.settles(2, 0, 0)
	for seek, status := range map[api.Seek]int{
		{Topic: p.topic, To: "1"}: http.StatusBadRequest, {Topic: p.topic, Partition: new(int32), To: "3"}: http.StatusBadRequest,
		{Topic: "other", To: "latest"}: http.StatusBadRequest, {Topic: p.topic, To: "soon"}: http.StatusBadRequest,
	} {
		if _, err := p.Seek(t.Context(), p.name, seek); client.StatusOf(err) != status {
			t.Errorf("%+v: got %v, want a %d", seek, err, status)
		}
	}
	p.seek("--partition", "0", "--to", "1")
	p.settles(2, 1, 0)
}

func TestAMissingTopicIsNamedAndReadOnceItIsMade(t *testing.T) {
	p := shared(t, 1)
	p.topic += "_later"
	p.start("", `"start": "latest"`).heldUp(api.FindingSourceHeld, "no topic", p.topic)
	must(t, p.broker.CreateTopic(t.Context(), p.topic, 1))
	p.produce(0, person(1, "a"))
	p.settles(1, 0, 0)
}

func TestABacklogStaysInKafka(t *testing.T) {
	const count = 3000
	p := shared(t, 1).start(`"routing": {"strategy": "single_node"}`, "")
	_, err := p.Pause(t.Context(), p.name)
	must(t, err)
	var values []string
	for id := range count {
		values = append(values, person(id, strings.Repeat(strconv.Itoa(id%10), 10_000)))
	}
	p.produce(0, values...)
	status := p.await("a partition that is held back", func(s api.StreamStatus) bool {
		return len(s.Source.Partitions) == 1 && s.Source.Partitions[0].State == api.KafkaHeldBack
	})
	t.Logf("%d are queued, in %d bytes", status.Totals.Queued, status.QueuedBytes)
	if status.Source.Partitions[0].Lag == 0 || status.QueuedBytes > 20<<20 {
		t.Errorf("got %+v", status)
	}
	_, err = p.Resume(t.Context(), p.name)
	must(t, err)
	p.settles(count, 0, 0)
}
