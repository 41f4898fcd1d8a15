package workload

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	mathrand "math/rand/v2"

	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

const (
	maxProducers = 4
	keysInUse    = 32
	oneBadIn     = 400 // for each way of being bad
	// window is how many batches an ordered stream shuffles together. Producers stop only between windows.
	window = 4
	// stride is prime, so it permutes a window.
	stride = 7919
)

// Record is what a producer sends, and what should become of it.
type Record struct {
	ID                     int64
	Producer, Batch, Index int
	Key, Value             int64
	Rank                   int64  // rises, for one producer and key, in the order that Kudu must apply
	Code                   string // why it must become a dead letter; empty for a good one
	Replaced               bool   // by a later upsert
}

// ID returns the id of a batch's record.
func (s *Stream) ID(producer, batch, index int) int64 {
	return int64((batch*s.BatchSize+index)*maxProducers + producer)
}

// Record returns the record with that id.
func (s *Stream) Record(seed uint64, id int64) Record {
	serial, size := id/maxProducers, int64(s.BatchSize)
	var random mathrand.PCG
	random.Seed(seed, uint64(id)*0x9e3779b97f4a7c15)
	r := Record{
		ID: id, Producer: int(id % maxProducers), Batch: int(serial / size), Index: int(serial % size),
		Key: int64(random.Uint64() % keysInUse), Value: int64(random.Uint64() >> 16), Rank: serial,
	}
	switch s.Kind {
	case Ordered:
		span := window * size
		place := serial - serial%span + serial%span*stride%span
		r.Key, r.Rank = int64(r.Producer)*keysInUse+place%keysInUse, place/keysInUse
	case Unique:
		r.Key = id
	case Upserts:
		r.Key, r.Replaced = s.ID(r.Producer, r.Batch/2, r.Index), r.Batch%2 == 0
		return r
	default:
	}
	switch roll := random.Uint64() % oneBadIn; {
	case s == Probe:
	case roll == 0:
		r.Code = verdict.CodeInvalidValue
	case roll == 1:
		r.Code = verdict.CodeMissingColumn
	case roll == 2 && s.Kind == Unique && r.Batch > 0:
		if earlier := s.Record(seed, s.ID(r.Producer, r.Batch-1, r.Index)); earlier.Code == "" {
			r.Key, r.Code = earlier.Key, verdict.CodeAlreadyPresent
		}
	}
	return r
}

// body returns a batch as lines of JSON.
func (s *Stream) body(seed uint64, producer, batch int) []byte {
	body, noise := make([]byte, 0, s.BatchSize*(80+s.Padding)), make([]byte, s.Padding/4*3)
	for index := range s.BatchSize {
		r := s.Record(seed, s.ID(producer, batch, index))
		body = fmt.Appendf(body, `{"id":%d,"k":%d`, r.ID, r.Key)
		switch r.Code {
		case verdict.CodeMissingColumn:
		case verdict.CodeInvalidValue:
			body = append(body, `,"value":"none"`...)
		default:
			body = fmt.Appendf(body, `,"value":%d`, r.Value)
		}
		if s.Kind == Ordered {
			body = fmt.Appendf(body, `,"place":%d`, r.Rank)
		}
		if s.tables > 0 {
			body = fmt.Appendf(body, `,"shard":%d`, r.Key%int64(s.tables))
		}
		if s.Padding > 0 {
			rand.Read(noise)
			body = append(base64.StdEncoding.AppendEncode(append(body, `,"padding":"`...), noise), '"')
		}
		body = append(body, "}\n"...)
	}
	return body
}
