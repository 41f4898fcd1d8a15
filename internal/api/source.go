package api

import "encoding/json"

// SourceStatus is what a stream's source is doing.
type SourceStatus struct {
	// Of a directory:
	File         string `json:"file,omitempty"`
	Loaded       int    `json:"files_loaded"`
	SetAside     int    `json:"files_set_aside"`
	LastSetAside string `json:"last_set_aside,omitempty"` // its name and the reason

	// Error is what holds the source up, or some of its Kafka partitions.
	Error string `json:"error,omitempty"`

	// Of Kafka:
	Lag           *int64           `json:"lag,omitempty"` // the sum over Partitions; nil while that is not known
	ConsumerGroup string           `json:"consumer_group,omitempty"`
	Partitions    []KafkaPartition `json:"partitions,omitempty"` // by topic and number
}

// IsKafka tells a Kafka source from a directory.
func (s *SourceStatus) IsKafka() bool { return s.ConsumerGroup != "" }

// MarshalJSON leaves the counts of files out for Kafka.
func (s *SourceStatus) MarshalJSON() ([]byte, error) {
	type plain SourceStatus
	if !s.IsKafka() {
		return json.Marshal((*plain)(s))
	}
	return json.Marshal(struct {
		*plain
		Loaded   int `json:"files_loaded,omitempty"`
		SetAside int `json:"files_set_aside,omitempty"`
	}{plain: (*plain)(s)})
}

// The states of a KafkaPartition.
const (
	KafkaReading  = "reading"
	KafkaHeldBack = "held_back" // until the stream has room
	KafkaWaiting  = "waiting"   // for what Error names, and then goes on by itself
	KafkaStopped  = "stopped"   // until an admin seeks
)

// KafkaPartition is how far one partition of a topic has been read.
type KafkaPartition struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Node      string `json:"node,omitempty"` // that reads it
	State     string `json:"state"`
	Offset    int64  `json:"offset"` // the next to be accepted
	End       int64  `json:"end"`    // the last stable offset, as last seen
	Lag       int64  `json:"lag"`
	Error     string `json:"error,omitempty"`
}

// Seek is the body of POST /v1/streams/{s}/seek. Without Partition it moves all of the topic's.
type Seek struct {
	Topic     string `json:"topic"`
	Partition *int32 `json:"partition,omitempty"`
	To        string `json:"to"` // an offset, earliest, latest, or a time
}

// Sought answers it.
type Sought struct {
	Partitions []SoughtPartition `json:"partitions"`
}

// SoughtPartition is where one partition is read from now.
type SoughtPartition struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
}
