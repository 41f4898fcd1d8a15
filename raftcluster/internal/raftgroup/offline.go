package raftgroup

import (
	"errors"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
)

// Position is the end of a stopped replica's log.
type Position struct{ Term, Index uint64 }

// After reports whether Raft would take p for the more complete log.
func (p Position) After(other Position) bool {
	return p.Term > other.Term || (p.Term == other.Term && p.Index > other.Index)
}

// Inspect reads a stopped replica.
func Inspect(dir string) (end Position, err error) {
	err = withStore(dir, func(s *store) error {
		end, err = s.end()
		return err
	})
	return end, err
}

// Appoint sets a stopped replica's voters without asking anyone. On an empty directory that
// founds the group, and every founder writes the same first entry. On any other it is a recovery.
func Appoint(dir string, voters []string) error {
	var members raft.Configuration
	for _, id := range voters {
		members.Servers = append(members.Servers, raft.Server{Suffrage: raft.Voter, ID: raft.ServerID(id), Address: raft.ServerAddress(id)})
	}
	return withStore(dir, func(s *store) error {
		end, err := s.end()
		if err != nil {
			return err
		}
		term, err := s.GetUint64([]byte(termKey))
		if err != nil && !errors.Is(err, raftboltdb.ErrKeyNotFound) {
			return err
		}
		term = max(term, end.Term) + 1
		if err := s.bolt.SetUint64([]byte(termKey), term); err != nil {
			return err
		}
		return s.StoreLog(&raft.Log{Index: end.Index + 1, Term: term, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(members)})
	})
}

func withStore(dir string, use func(*store) error) error {
	s, err := openStore(dir, hclog.NewNullLogger(), func(error) {})
	if err != nil {
		return err
	}
	return errors.Join(use(s), s.Close())
}

func (s *store) end() (Position, error) {
	latest := s.snapshots.latest.Load()
	index, err := s.LastIndex()
	if err != nil || index <= latest.Index {
		return Position{Term: latest.Term, Index: latest.Index}, err
	}
	var entry raft.Log
	err = s.GetLog(index, &entry)
	return Position{Term: entry.Term, Index: index}, err
}
