package raftgroup

import "github.com/hashicorp/raft"

// Bolt rewrites a whole leaf to add a key, and never splits a leaf of four keys or fewer. Left
// alone it would write each large entry about four times. So a large entry is followed by empty
// spacers, which make Bolt split it off at once, and entry n is kept under key n*keyStride.
const (
	spacers     = 4
	keyStride   = 8
	spacedAbove = 2 << 10
)

func (s *store) StoreLog(entry *raft.Log) error { return s.StoreLogs([]*raft.Log{entry}) }

func (s *store) StoreLogs(entries []*raft.Log) error {
	keyed := make([]*raft.Log, 0, len(entries)+spacers)
	for _, entry := range entries {
		key := entry.Index * keyStride
		keyed = append(keyed, &raft.Log{Index: key, Term: entry.Term, Type: entry.Type, Data: entry.Data})
		for i := uint64(1); i <= spacers && len(entry.Data) > spacedAbove; i++ {
			keyed = append(keyed, &raft.Log{Index: key + i})
		}
	}
	return s.write(func() error { return s.bolt.StoreLogs(keyed) })
}

func (s *store) GetLog(index uint64, entry *raft.Log) error {
	err := s.bolt.GetLog(index*keyStride, entry)
	entry.Index = index
	return err
}

func (s *store) FirstIndex() (uint64, error) {
	key, err := s.bolt.FirstIndex()
	return key / keyStride, err
}

func (s *store) LastIndex() (uint64, error) {
	key, err := s.bolt.LastIndex()
	return key / keyStride, err
}

func (s *store) DeleteRange(first, last uint64) error {
	return s.write(func() error { return s.bolt.DeleteRange(first*keyStride, last*keyStride+spacers) })
}
