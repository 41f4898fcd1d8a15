package raftgroup

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/kudugateway/kudu-gateway/raftcluster/internal/storage"
)

// recorder keeps the commands it is given. Its snapshot is empty.
type recorder struct {
	Machine
	commands [][]byte
	given    []byte // the last one, uncopied
}

func (r *recorder) Apply(command []byte) error {
	r.commands, r.given = append(r.commands, bytes.Clone(command)), command
	return nil
}
func (r *recorder) Snapshot() io.WriterTo   { return new(bytes.Buffer) }
func (r *recorder) Restore(io.Reader) error { return nil }

type noSpool struct{}

func (noSpool) Capture() []storage.File { return nil }
func (noSpool) Drop([]storage.File)     {}
func (noSpool) Restore([]storage.File)  {}

func newFSM() (*fsm, *recorder) {
	machine := new(recorder)
	return &fsm{machine: machine, spool: noSpool{}, fail: func(error) {}, grew: func(int) {}}, machine
}

// mixed has pieces that compress and pieces that do not.
func mixed(size int) []byte {
	command := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(command[:size/2])
	return command
}

func feed(f *fsm, term uint64, entries ...[]byte) (last error) {
	for _, entry := range entries {
		last, _ = f.Apply(&raft.Log{Term: term, Data: entry}).(error)
	}
	return last
}

func entriesOf(term, serial uint64, command []byte) (entries [][]byte) {
	for index := range pieceCount(command) {
		entries = append(entries, encodePiece(term, serial, command, index, true))
	}
	return entries
}

func TestEntryFormatIsFrozen(t *testing.T) {
	if got := hex.EncodeToString(encodePiece(300, 7, []byte("hi"), 0, true)); got != "0100ac020700016869" {
		t.Errorf("got %s", got)
	}
}

func TestCommandsOfAnySizeArriveWhole(t *testing.T) {
	for _, size := range []int{0, 1, compressAbove + 1, pieceBytes - 1, pieceBytes, pieceBytes + 1, 4*pieceBytes + 5} {
		f, machine := newFSM()
		if err := feed(f, 2, entriesOf(2, 1, mixed(size))...); err != nil || len(machine.commands) != 1 || !bytes.Equal(machine.commands[0], mixed(size)) {
			t.Errorf("%d bytes gave %d commands, %v", size, len(machine.commands), err)
		}
	}
}

func TestAnEntryIsCompressedOnlyIfAsked(t *testing.T) {
	command := make([]byte, 4*compressAbove)
	plain, packed := encodePiece(2, 1, command, 0, false), encodePiece(2, 2, command, 0, true)
	if !bytes.HasSuffix(plain, command) || len(packed) >= len(command) {
		t.Errorf("%d bytes gave %d, and %d compressed", len(command), len(plain), len(packed))
	}
	f, machine := newFSM()
	if err := feed(f, 2, plain, packed); err != nil || !bytes.Equal(bytes.Join(machine.commands, nil), bytes.Repeat(command, 2)) {
		t.Errorf("the commands did not arrive whole (%v)", err)
	}
}

func TestProposerAppliesItsOwnSlice(t *testing.T) {
	f, machine := newFSM()
	command := mixed(2 * pieceBytes)
	f.proposed.Store(&proposal{term: 2, serial: 1, command: command})
	if err := feed(f, 2, entriesOf(2, 1, command)...); err != nil || &machine.given[0] != &command[0] {
		t.Errorf("the command was rebuilt (%v)", err)
	}
}

func TestUnfinishedOrLateCommandsHaveNoEffect(t *testing.T) {
	a, b := entriesOf(2, 1, mixed(3*pieceBytes)), entriesOf(2, 2, mixed(3*pieceBytes))
	for name, c := range map[string]struct {
		term    uint64
		entries [][]byte
	}{
		"logged in a later term": {3, a},
		"a piece is missing":     {2, [][]byte{a[0], a[2]}},
		"pieces of two commands": {2, [][]byte{a[0], b[1], b[2]}},
	} {
		f, machine := newFSM()
		if err := feed(f, c.term, c.entries...); !errors.Is(err, errVoid) {
			t.Errorf("%s: got %v", name, err)
		}
		err := feed(f, 2, slices.Concat(a[:2], entriesOf(2, 3, []byte("next")))...)
		if err != nil || len(machine.commands) != 1 || string(machine.commands[0]) != "next" {
			t.Errorf("%s: then %d commands were applied, %v", name, len(machine.commands), err)
		}
	}
}

type memorySink struct {
	raft.SnapshotSink
	data bytes.Buffer
}

func (s *memorySink) Write(data []byte) (int, error) { return s.data.Write(data) }

func TestSnapshotInTheMiddleOfACommandKeepsItsPieces(t *testing.T) {
	command := mixed(3 * pieceBytes)
	entries, sink := entriesOf(2, 1, command), new(memorySink)
	before, _ := newFSM()
	after, machine := newFSM()
	_ = feed(before, 2, entries[:2]...)
	taken, err := before.Snapshot()
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(taken.Persist(sink), after.Restore(io.NopCloser(&sink.data)), feed(after, 2, entries[2])); err != nil {
		t.Fatal(err)
	}
	if len(machine.commands) != 1 || !bytes.Equal(machine.commands[0], command) {
		t.Errorf("got %d commands", len(machine.commands))
	}
}

func TestUnknownFormatsAreRefusedByNameAndNothingLaterIsApplied(t *testing.T) {
	f, machine := newFSM()
	if err := feed(f, 2, []byte{9, 0}, encodePiece(2, 1, nil, 0, true)); err == nil || !strings.Contains(err.Error(), "version 9") || len(machine.commands) > 0 {
		t.Errorf("an entry gave %v", err)
	}
	f, _ = newFSM()
	if err := f.Restore(io.NopCloser(strings.NewReader("\x09"))); err == nil || !strings.Contains(err.Error(), "version 9") {
		t.Errorf("a snapshot gave %v", err)
	}
}

func FuzzEntries(f *testing.F) {
	f.Add(encodePiece(1, 1, make([]byte, 2*compressAbove), 0, true))
	f.Add([]byte{1, 7, entryVersion, 0, 1, 1, 0, 2, 'x', 0})
	f.Fuzz(func(t *testing.T, data []byte) {
		hostile, machine := newFSM()
		if err := feed(hostile, 1, data); err != nil && len(machine.commands) > 0 {
			t.Errorf("applied in spite of %v", err)
		}
		_ = hostile.Restore(io.NopCloser(bytes.NewReader(data)))

		command := bytes.Repeat(data, 20)
		if joined, err := joinPieces(new(scratch), entriesOf(1, 1, command)); err != nil || !bytes.Equal(joined, command) {
			t.Errorf("the command changed (%v)", err)
		}
	})
}
