package raftgroup

import (
	"bytes"
	"errors"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

func testStore(t testing.TB, onFailure func(error)) *store {
	t.Helper()
	s, err := openStore(t.TempDir(), hclog.NewNullLogger(), onFailure)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestLogKeepsLargeAndSmallEntriesAndDeletesExactRanges(t *testing.T) {
	s := testStore(t, func(err error) { t.Error(err) })
	data := func(index uint64) []byte { return mixed(1 + int(index%3)*3*spacedAbove) }
	for index := uint64(1); index <= 60; index++ {
		_ = s.StoreLog(&raft.Log{Index: index, Term: 2, Data: data(index)})
	}
	_, _ = s.DeleteRange(1, 20), s.DeleteRange(51, 60)
	first, _ := s.FirstIndex()
	if last, _ := s.LastIndex(); first != 21 || last != 50 {
		t.Errorf("the log holds %d to %d", first, last)
	}
	for index := uint64(1); index <= 60; index++ {
		var entry raft.Log
		err := s.GetLog(index, &entry)
		if index < 21 || index > 50 {
			if !errors.Is(err, raft.ErrLogNotFound) {
				t.Errorf("deleted entry %d gave %v", index, err)
			}
		} else if err != nil || entry.Index != index || entry.Term != 2 || !bytes.Equal(entry.Data, data(index)) {
			t.Errorf("entry %d has changed (%v)", index, err)
		}
	}
}

func TestLargeEntriesAreWrittenOnce(t *testing.T) {
	const count, size = 20, 256 << 10
	s := testStore(t, func(err error) { t.Error(err) })
	for index := uint64(1); index <= count; index++ {
		_ = s.StoreLog(&raft.Log{Index: index, Data: make([]byte, size)})
	}
	stats := s.bolt.Stats()
	if written := stats.TxStats.GetPageAlloc(); written > count*size*3/2 {
		t.Errorf("%d bytes of pages for %d bytes of entries", written, count*size)
	}
}

func TestFailureToSaveTheTermIsReportedWithoutAPanicInRaft(t *testing.T) {
	failures := 0
	s := testStore(t, func(error) { failures++ })
	_ = s.bolt.Close()
	if err := s.SetUint64([]byte(termKey), 2); err != nil || s.failed() == nil {
		t.Errorf("Raft was told %v, and the store's failure is %v", err, s.failed())
	}
	if err := s.StoreLog(&raft.Log{Index: 1}); err == nil || failures != 1 {
		t.Errorf("the next write gave %v, after %d reports", err, failures)
	}
}
