package raftgroup

import (
	"encoding/binary"
	"errors"

	"github.com/hashicorp/raft"
)

// Appends are all of Raft's steady traffic, so they have an encoding that copies no entry.
// The rare messages travel as JSON.

var errBadMessage = errors.New("malformed Raft message")

func encodeAppend(request *raft.AppendEntriesRequest) [][]byte {
	parts := make([][]byte, 0, 1+2*len(request.Entries))
	head := appendNumbers(make([]byte, 0, 32+24*len(request.Entries)),
		request.Term, request.PrevLogEntry, request.PrevLogTerm, request.LeaderCommitIndex)
	for _, entry := range request.Entries {
		head = appendNumbers(head, entry.Term, uint64(entry.Type), uint64(len(entry.Data)))
		parts = append(parts, head, entry.Data)
		head = head[len(head):]
	}
	if len(head) > 0 {
		parts = append(parts, head)
	}
	return parts
}

func decodeAppend(body []byte, leader string) (*raft.AppendEntriesRequest, error) {
	in, id := fields{rest: body}, []byte(leader)
	request := &raft.AppendEntriesRequest{
		RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: id, Addr: id},
		Term:      in.number(), PrevLogEntry: in.number(), PrevLogTerm: in.number(), LeaderCommitIndex: in.number(),
	}
	for index := request.PrevLogEntry + 1; len(in.rest) > 0 && !in.short; index++ {
		term, kind, data := in.number(), in.number(), in.bytes()
		if kind > uint64(raft.LogConfiguration) {
			return nil, errBadMessage
		}
		request.Entries = append(request.Entries, &raft.Log{Index: index, Term: term, Type: raft.LogType(kind), Data: data})
	}
	if in.short {
		return nil, errBadMessage
	}
	return request, nil
}

const (
	flagSuccess = 1 << iota
	flagNoBackoff
)

func encodeAppended(response *raft.AppendEntriesResponse) []byte {
	var flags uint64
	if response.Success {
		flags |= flagSuccess
	}
	if response.NoRetryBackoff {
		flags |= flagNoBackoff
	}
	return appendNumbers(make([]byte, 0, 16), response.Term, response.LastLog, flags)
}

func decodeAppended(body []byte, response *raft.AppendEntriesResponse) error {
	in := fields{rest: body}
	response.Term, response.LastLog = in.number(), in.number()
	flags := in.number()
	response.Success, response.NoRetryBackoff = flags&flagSuccess != 0, flags&flagNoBackoff != 0
	if in.short {
		return errBadMessage
	}
	return nil
}

func appendNumbers(dst []byte, numbers ...uint64) []byte {
	for _, number := range numbers {
		dst = binary.AppendUvarint(dst, number)
	}
	return dst
}

func isHeartbeat(request *raft.AppendEntriesRequest) bool {
	return request.PrevLogEntry == 0 && len(request.Entries) == 0 && request.LeaderCommitIndex == 0
}

// skipSnapshotted drops the part of an append that the follower's snapshot covers. Raft would
// look for those entries in the log, refuse, and be sent the same snapshot again without end.
// They are committed, so they match those of every leader.
func skipSnapshotted(request *raft.AppendEntriesRequest, snapshotIndex uint64) {
	// What the follower holds beyond this append has not been compared with the leader's log.
	request.LeaderCommitIndex = min(request.LeaderCommitIndex, request.PrevLogEntry+uint64(len(request.Entries)))
	if request.PrevLogEntry > snapshotIndex {
		return
	}
	request.Entries = request.Entries[min(snapshotIndex-request.PrevLogEntry, uint64(len(request.Entries))):]
	request.PrevLogEntry, request.PrevLogTerm = 0, 0
}
