package intake

import (
	"bytes"
	"encoding/binary"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// The functions of this file are frozen: a change would move keys to other
// partitions, which breaks their order and the dedupe of retries.

// appendKeyValue encodes a value as Kudu would in an INT64 or STRING key column.
// Where a table is hashed on the routing key, a partition then writes to only
// some of the tablets, in fewer and larger requests. Only speed depends on that.
func appendKeyValue(key, value []byte, last bool) []byte {
	if number, is := wholeNumber(value); is {
		return binary.BigEndian.AppendUint64(key, number^1<<63)
	}
	if key = append(key, value...); last {
		return key
	}
	return append(key, 0, 0)
}

// wholeNumber reads two's complement bits. Unlike strconv, it allocates nothing for other text.
func wholeNumber(text []byte) (bits uint64, is bool) {
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	for _, digit := range digits {
		if digit-'0' > 9 {
			return 0, false
		}
		bits = bits*10 + uint64(digit-'0')
	}
	if negative {
		bits = -bits
	}
	return bits, len(digits) > 0 && len(digits) <= len("9223372036854775807")
}

func partitionOfKey(key []byte, partitions int) int {
	return int(kudu.Hash(key) % uint64(partitions))
}

// homePartition is where a keyed request commits first, and where round_robin sends a batch.
func homePartition(batch string, partitions int) int {
	return partitionOfKey([]byte(batch), partitions)
}

// GroupPartition returns the partition of a group, unless routing.key makes that
// depend on more than the group's name.
func GroupPartition(definition *stream.Definition, group []byte, partitions int) (partition int, known bool) {
	if definition.Routing.Strategy == stream.SingleNode || definition.Group() == "" {
		return 0, true
	}
	var room [64]byte
	return partitionOfKey(appendKeyValue(room[:0], group, true), partitions), len(definition.Routing.Key) == 0
}

// route returns the partition of a record, whether or not it is valid.
func (s *splitter) route(group []byte, captures [][]byte) int {
	definition := s.plan.Definition
	switch {
	case definition.Routing.Strategy == stream.RoundRobin:
		return s.division.home
	case len(s.key) == 0:
		partition, _ := GroupPartition(definition, group, len(s.parts))
		return partition
	}
	s.scratch = s.scratch[:0]
	for i := range s.key {
		s.scratch = appendKeyValue(s.scratch, s.key[i].value(captures), i == len(s.key)-1)
	}
	return partitionOfKey(s.scratch, len(s.parts))
}
