package raftgroup

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/hashicorp/raft"
)

func appendAfter(previous uint64, count int) *raft.AppendEntriesRequest {
	request := &raft.AppendEntriesRequest{Term: 3, PrevLogEntry: previous, PrevLogTerm: 2, LeaderCommitIndex: 100}
	for i := range uint64(count) {
		request.Entries = append(request.Entries, &raft.Log{Index: previous + 1 + i, Term: 3, Data: bytes.Repeat([]byte("x"), int(i)*100)})
	}
	return request
}

func TestAppendSurvivesTheWire(t *testing.T) {
	for count := range 4 {
		sent := appendAfter(7, count)
		got, err := decodeAppend(bytes.Join(encodeAppend(sent), nil), "leader")
		if err != nil {
			t.Fatal(err)
		}
		if sent.RPCHeader = got.RPCHeader; !reflect.DeepEqual(got, sent) || string(got.ID) != "leader" {
			t.Errorf("sent %+v, got %+v", sent, got)
		}
	}
}

func TestAppendSkipsWhatTheSnapshotCovers(t *testing.T) {
	// The append holds entries 11 to 14.
	for snapshot, want := range map[uint64]struct{ previous, entries uint64 }{0: {10, 4}, 9: {10, 4}, 10: {0, 4}, 12: {0, 2}, 14: {0, 0}, 50: {0, 0}} {
		request := appendAfter(10, 4)
		skipSnapshotted(request, snapshot)
		if request.PrevLogEntry != want.previous || uint64(len(request.Entries)) != want.entries || request.LeaderCommitIndex != 14 {
			t.Errorf("with a snapshot at %d: %+v", snapshot, request)
		}
	}
}

func FuzzAppend(f *testing.F) {
	f.Add(bytes.Join(encodeAppend(appendAfter(7, 3)), nil))
	f.Fuzz(func(t *testing.T, body []byte) {
		_ = decodeAppended(body, new(raft.AppendEntriesResponse))
		first, err := decodeAppend(body, "leader")
		if err != nil {
			return
		}
		second, err := decodeAppend(bytes.Join(encodeAppend(first), nil), "leader")
		if err != nil || !reflect.DeepEqual(first, second) {
			t.Errorf("%+v became %+v, %v", first, second, err)
		}
		skipSnapshotted(first, 8)
	})
}
