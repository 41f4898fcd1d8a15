package raftgroup

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/klauspost/compress/s2"
)

const (
	entryVersion    = 1
	pieceBytes      = 1 << 20
	compressAbove   = 1 << 10 // smaller entries fit a block of the disk anyway
	maxEntryHeader  = 2 + 4*binary.MaxVarintLen64
	encodingPlain   = 0
	encodingS2Block = 1
)

var errBadEntry = errors.New("malformed log entry")

// piece is one log entry: a command, or part of one.
type piece struct {
	term         uint64 // the proposer's. Logged in any other term, the piece is void
	serial       uint64 // tells the commands of one term apart
	index, count uint64
	compressed   bool
	data         []byte
}

// scratch is memory for one command while it is compressed or applied. It grows with the commands:
// a collection may empty the pool, and a buffer of the largest size would cost more than it saves.
type scratch struct{ bytes []byte }

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func borrowScratch() *scratch {
	s, _ := scratches.Get().(*scratch)
	return s
}

func (s *scratch) sized(size int) []byte {
	if size > len(s.bytes) {
		s.bytes = make([]byte, size+min(size, pieceBytes)/2)
	}
	return s.bytes[:size]
}

func (s *scratch) release() {
	if len(s.bytes) <= 2*pieceBytes {
		scratches.Put(s)
	}
}

func pieceCount(command []byte) int { return max(1, (len(command)+pieceBytes-1)/pieceBytes) }

func encodePiece(term, serial uint64, command []byte, index int, compress bool) []byte {
	data := command[index*pieceBytes : min(len(command), (index+1)*pieceBytes)]
	encoding := byte(encodingPlain)
	if compress && len(data) > compressAbove {
		buffer := borrowScratch()
		defer buffer.release()
		if packed := s2.Encode(buffer.sized(s2.MaxEncodedLen(len(data))), data); len(packed) < len(data) {
			data, encoding = packed, encodingS2Block
		}
	}
	head := append(make([]byte, 0, maxEntryHeader), entryVersion, encoding)
	for _, field := range [...]uint64{term, serial, uint64(index), uint64(pieceCount(command))} {
		head = binary.AppendUvarint(head, field)
	}
	return append(head, data...) // growing by append spares zeroing what is overwritten
}

func parsePiece(entry []byte) (piece, error) {
	if len(entry) < 2 {
		return piece{}, errBadEntry
	}
	if entry[0] != entryVersion {
		return piece{}, fmt.Errorf("log entry has format version %d, and this gateway reads version %d", entry[0], entryVersion)
	}
	in := fields{rest: entry[2:]}
	p := piece{term: in.number(), serial: in.number(), index: in.number(), count: in.number(), compressed: entry[1] == encodingS2Block}
	if in.short || p.index >= p.count || entry[1] > encodingS2Block {
		return piece{}, errBadEntry
	}
	p.data = in.rest
	return p, nil
}

func (p piece) size() (int, error) {
	if !p.compressed {
		return len(p.data), nil
	}
	size, err := s2.DecodedLen(p.data)
	if err != nil || size > pieceBytes {
		return 0, errBadEntry
	}
	return size, nil
}

// joinPieces rebuilds a command from all of its entries.
func joinPieces(buffer *scratch, entries [][]byte) ([]byte, error) {
	pieces, total := make([]piece, len(entries)), 0
	for i, entry := range entries {
		var err error
		if pieces[i], err = parsePiece(entry); err != nil {
			return nil, err
		}
		size, err := pieces[i].size()
		if err != nil {
			return nil, err
		}
		total += size
	}
	command := buffer.sized(total)
	rest := command
	for _, p := range pieces {
		if !p.compressed {
			rest = rest[copy(rest, p.data):]
			continue
		}
		decoded, err := s2.Decode(rest, p.data)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", errBadEntry, err)
		}
		rest = rest[len(decoded):]
	}
	return command, nil
}

// fields reads uvarints and byte strings, and notes once if the input was too short.
type fields struct {
	rest  []byte
	short bool
}

func (f *fields) number() uint64 {
	value, size := binary.Uvarint(f.rest)
	if size <= 0 {
		f.short = true
		return 0
	}
	f.rest = f.rest[size:]
	return value
}

func (f *fields) bytes() []byte {
	size := f.number()
	if size > uint64(len(f.rest)) {
		f.short = true
		return nil
	}
	value := f.rest[:size:size]
	f.rest = f.rest[size:]
	return value
}
