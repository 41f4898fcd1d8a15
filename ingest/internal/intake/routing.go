package intake

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/kudugateway/kudu-gateway/internal/stream"
)

// The functions of this file are frozen: a change would move keys to other
// partitions, which breaks their order and the dedupe of retries.

func appendKeyValue(key, value []byte) []byte {
	return append(binary.AppendUvarint(key, uint64(len(value))), value...)
}

func partitionOfKey(key []byte, partitions int) int {
	return int(xxhash.Sum64(key) % uint64(partitions))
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
	return partitionOfKey(group, partitions), len(definition.Routing.Key) == 0
}

// route returns the partition of a record, whether or not it is valid.
func (s *splitter) route(group []byte, captures [][]byte) int {
	definition := s.plan.Definition
	switch {
	case definition.Routing.Strategy == stream.RoundRobin:
		return homePartition(s.batch, len(s.parts))
	case len(s.key) == 0:
		partition, _ := GroupPartition(definition, group, len(s.parts))
		return partition
	}
	s.scratch = s.scratch[:0]
	for i := range s.key {
		s.scratch = appendKeyValue(s.scratch, s.key[i].value(captures))
	}
	return partitionOfKey(s.scratch, len(s.parts))
}
