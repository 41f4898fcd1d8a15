package stream

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const (
	maxNameBytes  = 128
	maxBatchSize  = 1_000_000
	minQueueBytes = 1 << 10
)

// MaxSequence is the highest that a counter can be set, far enough from overflow that none gets there.
const MaxSequence = 1 << 62

// Operations lists the values of the operation setting.
var Operations = []string{
	"insert", "insert_ignore", "upsert", "upsert_ignore", "update", "update_ignore", "delete", "delete_ignore",
}

// CheckName refuses a name that could not be one segment of a URL's path.
func CheckName(name string) error {
	unfit := func(r rune) bool { return r == '/' || !unicode.IsPrint(r) }
	if name == "" || name == "." || name == ".." || len(name) > maxNameBytes ||
		!utf8.ValidString(name) || strings.ContainsFunc(name, unfit) {
		return fmt.Errorf("%q cannot name a stream: use 1 to %d bytes of printable text without /", name, maxNameBytes)
	}
	return nil
}

// OneOf checks a setting that takes one of a few words.
func OneOf(setting, value string, allowed ...string) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s is %q; it must be one of %s", setting, value, strings.Join(allowed, ", "))
}

func eachOneOf(setting string, values []string, allowed ...string) error {
	for _, value := range values {
		if err := OneOf("an entry of "+setting, value, allowed...); err != nil {
			return err
		}
	}
	return nil
}

func require(holds bool, rule string) error {
	if holds {
		return nil
	}
	return errors.New(rule)
}

func (d *Definition) validate() error {
	return cmp.Or(
		require(d.Table != "", "table is missing: name the Kudu table that the records go to"),
		d.validateTables(),
		d.validateInput(),
		d.validateReading(),
		d.validateShaping(),
		d.validateFlow(),
		d.Sequence.validate(),
		d.EnforceOrder.validate(),
		d.validateRouting(),
		d.Source.validate(),
		require(d.Kafka() == nil || d.Kafka().OnTombstone != Delete || d.Envelope != Debezium,
			"source.kafka.on_tombstone must be skip with envelope: debezium, whose own event has deleted the row"),
		d.Ranges.validate(),
	)
}

func (d *Definition) validateInput() error {
	registry, err := url.Parse(d.SchemaRegistry)
	registryIsURL := err == nil && registry.Host != "" && (registry.Scheme == "http" || registry.Scheme == "https")
	return cmp.Or(
		OneOf("operation", d.Operation, Operations...),
		eachOneOf("allow_operations", d.AllowOperations, Operations...),
		OneOf("envelope", cmp.Or(d.Envelope, Debezium), Debezium, Connect),
		require(d.Envelope != Debezium || d.OperationField == "", "envelope and operation_field both choose the operation: keep one"),
		OneOf("on_invalid", d.OnInvalid, DeadLetter, Reject),
		OneOf("unknown_fields", d.UnknownFields, Fail, Ignore, AddColumns),
		OneOf("idempotency", d.Idempotency, Header, BodyHash),
		require(d.SchemaRegistry == "" || registryIsURL, "schema_registry must be an http:// or https:// URL"),
		require(d.DedupeWindow >= Duration(time.Second), "dedupe_window must be at least 1s"),
	)
}

func (d *Definition) validateFlow() error {
	return cmp.Or(
		OneOf("flush.mode", d.Flush.Mode, AutoFlushSync, AutoFlushBackground, ManualFlush),
		require(d.Flush.BatchSize >= 1 && d.Flush.BatchSize <= maxBatchSize, "flush.batch_size must be from 1 to 1000000"),
		require(d.Flush.Interval > 0, "flush.interval must be longer than 0"),
		OneOf("concurrency", d.Concurrency, Unbounded, SingleRequestPerNode, SingleBatchPerNode),
		require(d.ConcurrentTasks >= 0, "concurrent_tasks cannot be negative; 0 means no cap"),
		OneOf("outbound", d.Outbound, StreamWhenAvailable, BatchOutput),
		require(d.Outbound != BatchOutput || d.EnforceOrder == nil || d.EnforceOrder.Maximum != "",
			"outbound: batch_output with enforce_order needs enforce_order.maximum, or no group would ever be whole"),
		OneOf("on_error", d.OnError, Continue, Pause),
		OneOf("on_no_tablet", d.OnNoTablet, DeadLetter, Wait),
		require(d.MaxQueueBytes >= minQueueBytes, "max_queue_bytes must be at least 1KiB"),
	)
}

func (d *Definition) validateRouting() error {
	routing := d.Routing
	err := cmp.Or(
		OneOf("routing.strategy", routing.Strategy, ByKey, SingleNode, RoundRobin),
		require(len(routing.Key) == 0 || routing.Strategy == ByKey, "routing.key has a use only with strategy by_key"),
		require(!slices.Contains(routing.Key, ""), "routing.key holds an empty name"),
		require(!strings.Contains(strings.Join(routing.Key, ""), "${"), "routing.key takes plain names, without ${ }"),
	)
	if err != nil || !d.Grouped() {
		return err
	}
	for _, key := range routing.Key {
		if !slices.Contains(d.Group().Names(), key) {
			return fmt.Errorf("routing.key %q is not part of the group, so one group would be split over partitions", key)
		}
	}
	return cmp.Or(
		require(routing.Strategy != RoundRobin,
			"round_robin would split a group over partitions: sequence and enforce_order need by_key or single_node"),
		require(d.Sequence == nil || d.Sequence.Group == d.Group(), "sequence.group and enforce_order.group must be the same"),
		require(d.Group() == "" || len(d.Group().Names()) > 0,
			fmt.Sprintf("the group %q holds no ${name}: write \"${%s}\" for a field, or leave it out for one group", d.Group(), d.Group())),
	)
}

func (s *Sequence) validate() error {
	if s == nil {
		return nil
	}
	return cmp.Or(
		require(s.Column != "", "sequence.column is missing: name the column that takes the numbers"),
		require(s.Start <= MaxSequence, "sequence.start must be at most 2^62"),
		checkTemplate("sequence.group", s.Group),
	)
}

func (o *EnforceOrder) validate() error {
	if o == nil {
		return nil
	}
	initial, initialErr := strconv.ParseInt(string(o.Initial), 10, 64)
	maximum, maximumErr := strconv.ParseInt(string(o.Maximum), 10, 64)
	return cmp.Or(
		require(o.Order != "", "enforce_order.order is missing: name the field or request attribute that holds the number"),
		require(!strings.Contains(o.Order, "${"), "enforce_order.order takes a plain name, without ${ }"),
		checkTemplate("enforce_order.group", o.Group),
		checkTemplate("enforce_order.initial", o.Initial),
		checkTemplate("enforce_order.maximum", o.Maximum),
		require(initialErr == nil || len(o.Initial.Names()) > 0, "enforce_order.initial must be a whole number or a template"),
		require(maximumErr == nil || len(o.Maximum.Names()) > 0 || o.Maximum == "",
			"enforce_order.maximum must be a whole number or a template"),
		require(initialErr != nil || maximumErr != nil || initial <= maximum, "enforce_order.maximum is below enforce_order.initial"),
		require(o.WaitTimeout > 0, "enforce_order.wait_timeout must be longer than 0; on_timeout: hold waits for good"),
		require(o.InactiveTimeout == 0 || o.InactiveTimeout > o.WaitTimeout,
			"enforce_order.inactive_timeout (30m unless set) must be longer than wait_timeout, or 0 to never forget a group"),
		OneOf("enforce_order.on_timeout", o.OnTimeout, Overtake, Fail, Hold),
		OneOf("enforce_order.on_skipped", o.OnSkipped, DeadLetter, Drop),
	)
}

func checkTemplate(setting string, template Template) error {
	if _, err := template.Pieces(); err != nil {
		return fmt.Errorf("%s: %w", setting, err)
	}
	return nil
}

// CheckChange refuses a change that would move a key to another partition, or
// that records already waiting could not follow.
func (d *Definition) CheckChange(next *Definition) error {
	fixed := func(same bool, what string) error {
		return require(same, what+" is fixed for a stream's life: delete the stream and make it again")
	}
	sameRouting := d.Routing.Strategy == next.Routing.Strategy && slices.Equal(d.Routing.Key, next.Routing.Key)
	return cmp.Or(
		fixed(sameRouting, "routing"),
		fixed(d.Table == next.Table || !d.HasManyTables() && !next.HasManyTables(), "a template in table"),
		fixed((d.Sequence == nil) == (next.Sequence == nil), "whether there is a sequence"),
		fixed((d.EnforceOrder == nil) == (next.EnforceOrder == nil), "whether there is an enforce_order"),
		fixed(d.Group() == next.Group(), "the group, which routes the records,"),
		fixed(d.EnforceOrder == nil || d.Outbound == next.Outbound, "outbound, with enforce_order,"),
	)
}
