package stream

import (
	"cmp"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The words of a Kafka source's settings.
const (
	Earliest = "earliest"
	Latest   = "latest"
	Skip     = "skip"
)

// The attributes that a Kafka message has besides its headers.
const (
	KafkaTopic     = "kafka.topic"
	KafkaPartition = "kafka.partition"
	KafkaOffset    = "kafka.offset"
	KafkaKey       = "kafka.key"
	KafkaTime      = "kafka.time"
)

// Kafka is the topics that a stream reads.
type Kafka struct {
	Brokers []string `json:"brokers,omitempty"`
	Topics  []string `json:"topics,omitempty"`
	// TopicPattern is a regular expression for a topic's whole name.
	TopicPattern string `json:"topic_pattern,omitempty"`
	// Start counts only for the partitions that exist when the source first reaches Kafka.
	Start       string `json:"start,omitempty"`
	ContentType string `json:"content_type,omitempty"`
	OnTombstone string `json:"on_tombstone,omitempty"`
	// Credentials is a name in each node's --kafka-credentials file.
	Credentials string `json:"credentials,omitempty"`
	// ConsumerGroup is told the offsets, for Kafka's own tools. They are never read back.
	ConsumerGroup string `json:"consumer_group,omitempty"`
}

// Kafka returns the stream's Kafka source, or nil.
func (d *Definition) Kafka() *Kafka {
	if d.Source == nil {
		return nil
	}
	return d.Source.Kafka
}

// UnmarshalJSON fills in the defaults.
func (k *Kafka) UnmarshalJSON(data []byte) error {
	type plain Kafka
	*k = Kafka{Start: Earliest, OnTombstone: Skip}
	return decodeSection("kafka", data, (*plain)(k))
}

// Group returns the consumer group of a stream with this source.
func (k *Kafka) Group(stream string) string { return cmp.Or(k.ConsumerGroup, "kudu-gateway."+stream) }

// Matcher returns a test of whether a valid source reads a topic.
func (k *Kafka) Matcher() func(topic string) bool {
	if k.TopicPattern == "" {
		return func(topic string) bool { return slices.Contains(k.Topics, topic) }
	}
	return regexp.MustCompile(wholeName(k.TopicPattern)).MatchString
}

func wholeName(pattern string) string { return "^(?:" + pattern + ")$" }

// Position is a place in a Kafka partition. Exactly one of its fields counts.
type Position struct {
	Word   string // Earliest or Latest
	Time   time.Time
	Offset int64
}

// ParsePosition reads earliest, latest, an offset, a time in RFC 3339, or a date in UTC.
func ParsePosition(text string) (Position, error) {
	if text == Earliest || text == Latest {
		return Position{Word: text}, nil
	}
	if offset, err := strconv.ParseInt(text, 10, 64); err == nil && offset >= 0 {
		return Position{Offset: offset}, nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		// Kafka takes a negative time for one of the words.
		if at, err := time.Parse(layout, text); err == nil && at.UnixMilli() >= 0 {
			return Position{Time: at}, nil
		}
	}
	return Position{}, fmt.Errorf("%.64q is not an offset, earliest, latest, or a time such as 2026-01-31T08:00:00Z", text)
}

// IsOffset reports whether the position is a plain offset.
func (p Position) IsOffset() bool { return p.Word == "" && p.Time.IsZero() }

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

func (k *Kafka) validate() error {
	for _, broker := range k.Brokers {
		host, port, err := net.SplitHostPort(broker)
		if number, _ := strconv.ParseUint(port, 10, 64); err != nil || host == "" || number == 0 || number > 65535 || strings.ContainsAny(host, "/@, ") {
			// The entry is not quoted, since it may be a URL with a password.
			return fmt.Errorf("entry %d of source.kafka.brokers must be one HOST:PORT, such as kafka-1:9092", slices.Index(k.Brokers, broker)+1)
		}
	}
	for _, topic := range k.Topics {
		if !topicName.MatchString(topic) {
			return fmt.Errorf("source.kafka.topics has %.64q, but a topic's name has only letters, digits, '.', '_' and '-'; topic_pattern takes a pattern", topic)
		}
	}
	for _, pattern := range []string{k.TopicPattern, wholeName(k.TopicPattern)} {
		if _, err := regexp.Compile(pattern); err != nil {
			return fmt.Errorf("source.kafka.topic_pattern must be a regular expression, such as orders-.*: %w", err)
		}
	}
	start, err := ParsePosition(k.Start)
	return cmp.Or(
		require(len(k.Brokers) > 0, "source.kafka.brokers is missing: list one or more, such as [kafka-1:9092]"),
		require((len(k.Topics) > 0) != (k.TopicPattern != ""), "source.kafka needs either topics or topic_pattern"),
		require(err == nil && !start.IsOffset(),
			"source.kafka.start must be earliest, latest, or a time such as 2026-01-31T08:00:00Z; `gateway stream seek` takes an offset"),
		OneOf("source.kafka.on_tombstone", k.OnTombstone, Skip, Delete),
	)
}
