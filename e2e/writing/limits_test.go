package writing_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
)

func avroLong(n int) string { return string(binary.AppendVarint(nil, int64(n))) }

func avroBytes(text string) string { return avroLong(len(text)) + text }

// avroFile returns a container file whose one block claims count records and size bytes.
func avroFile(schema, codec string, count, size int, block string) string {
	const sync = "0123456789abcdef"
	return "Obj\x01" + avroLong(2) + avroBytes("avro.schema") + avroBytes(schema) + avroBytes("avro.codec") + avroBytes(codec) +
		avroLong(0) + sync + avroLong(count) + avroLong(size) + block + sync
}

func TestInputPastALimitIsRefused(t *testing.T) {
	s := private(t, "--max-body", "1MiB", "--max-inflated", "2MiB", "--max-rows", "256KiB", "--max-depth", "8").stream("")
	const tooLarge = http.StatusRequestEntityTooLarge
	padded := func(size int) string { return people(0, 1) + strings.Repeat(" ", size-len(people(0, 1))) }

	s.post("dry_run=true", padded(1<<20)).is(http.StatusOK)
	s.write(padded(1<<20+1)).refused(tooLarge, "larger than 1MiB")
	s.beginWrite(chunkedHeader, chunk(padded(1<<20+1))).answer().refused(tooLarge, "larger than 1MiB")
	s.beginWrite("Content-Length: 900000000000", padded(16<<10)).answer().refused(tooLarge, "larger than 1MiB")

	s.post("dry_run=true", gzipped(t, padded(2<<20)), "Content-Encoding", "gzip").is(http.StatusOK)
	s.write(gzipped(t, padded(2<<20+1)), "Content-Encoding", "gzip").refused(tooLarge, "inflates to more than 2MiB")
	bomb := strings.Repeat(zstandard(t, strings.Repeat(" ", 4<<20)), 1000)
	s.write(bomb, "Content-Encoding", "zstd").refused(tooLarge, "inflates to more than 2MiB")
	s.write(avroFile(personSchema, "zstandard", 1, len(bomb), bomb)).refused(tooLarge, "inflates")

	s.write(people(0, 30000)).refused(tooLarge, "--max-rows")
	s.write(strings.Repeat("{}", 2000)).refused(tooLarge, "--max-rows")
	s.post("dry_run=true", people(0, 6000)).is(http.StatusOK)
	s.post("results=all", people(0, 6000)).refused(tooLarge, "--max-rows")

	const (
		endless = `{"type":"record","name":"R","fields":[{"name":"name","type":"R"}]}`
		nulls   = `{"type":"record","name":"R","fields":[{"name":"name","type":{"type":"array","items":"null"}}]}`
	)
	hugeString, manyNulls := avroLong(1)+avroLong(8<<30), avroLong(1<<40)+avroLong(0)
	s.write(avroFile(personSchema, "null", 1, 8<<30, "x")).refused(http.StatusBadRequest, "cut off")
	s.write(avroFile(personSchema, "null", 1, len(hugeString), hugeString)).is(http.StatusBadRequest)
	s.write(avroFile(personSchema, "null", 1<<40, 2, "\x02\x00")).is(http.StatusBadRequest)
	s.write(avroFile(nulls, "null", 1, len(manyNulls), manyNulls)).is(tooLarge)
	s.write(avroFile(endless, "null", 1, 1, "x")).refused(tooLarge, "8 deep")
	s.write(`{"id": 1, "name": `+strings.Repeat("[", 500000)).refused(tooLarge, "8 deep")

	s.write(people(0, 3)).written(3)
	s.holds(peopleRows(0, 3)...)
}

func TestASilentOrSlowSenderIsCutOff(t *testing.T) {
	s := shared(t).stream("")
	early := s.beginWrite("Content-Length: 100000", people(0, 1))
	late := s.beginWrite("Content-Length: 100000", people(0, 1000))
	dripping := s.beginWrite("Content-Length: 100000", people(0, 1000))
	go func() {
		for err := error(nil); err == nil; time.Sleep(100 * time.Millisecond) {
			_, err = io.WriteString(dripping, " ")
		}
	}()
	s.write(people(2000, 2001)).written(1)
	dripping.answer().refused(http.StatusRequestTimeout, "too slowly")
	late.answer().refused(http.StatusRequestTimeout, "too slowly")
	early.answer().refused(http.StatusRequestTimeout, "too slowly")
	s.holds(peopleRows(2000, 2001)...)
}

// With this much memory, requests have 16 MiB.
const smallMemory = "64MiB"

func TestUploadsShareTheMemoryForRequests(t *testing.T) {
	const size, uploads = 3 << 20, 6
	s := private(t, "--max-memory", smallMemory).stream("")
	body := func(id int) string { return people(id, id+1) + strings.Repeat(" ", size) }
	s.write(strings.Repeat(" ", 17<<20)).refused(http.StatusRequestEntityTooLarge, "--max-memory")

	// Each upload holds its memory until it gets its last byte, and they cannot all fit.
	var open []upload
	for id := range uploads {
		open = append(open, s.beginWrite(fmt.Sprint("Content-Length: ", len(body(id))+1), body(id)))
	}
	refusals := 0
	for id, u := range slices.Backward(open) {
		_, _ = io.WriteString(u, " ") // a refused one is closed by now
		switch reply := u.answer(); reply.Status {
		case http.StatusOK:
			reply.written(1)
		case http.StatusRequestTimeout: // a busy machine kept it silent for too long
		default:
			refusals++
			key := reply.refused(http.StatusServiceUnavailable, "--max-memory").Batch
			if key == "" || reply.Header.Get("Retry-After") == "" {
				t.Errorf("the 503 does not say how to retry: %v %s", reply.Header, reply.Body)
			}
			defer func() { s.write(body(id), keyHeader, key).written(1) }()
		}
	}
	if refusals == 0 || refusals == uploads {
		t.Errorf("%d of %d uploads were refused", refusals, uploads)
	}
}

func TestARequestThatWaitsForVerdictsHoldsNoBody(t *testing.T) {
	const size, uploads = 4 << 20, 12
	s := private(t, "--max-memory", "256MiB").stream(manual) // requests have 64 MiB
	var open []upload
	for id := range uploads {
		body := people(id, id+1) + strings.Repeat(" ", size)
		open = append(open, s.beginWrite(fmt.Sprint("Content-Length: ", len(body)), body))
		s.await(func(status api.StreamStatus) bool { return status.Totals.Queued == id+1 })
	}
	gatewaytest.Eventually(t, func() error {
		var live int
		_, stats, _ := strings.Cut(string(s.call(http.MethodGet, "/debug/pprof/heap?gc=1&debug=1", "").Body), "# HeapAlloc = ")
		if _, err := fmt.Sscan(stats, &live); err != nil || live > uploads*size {
			return fmt.Errorf("%d bytes are live, by a reading of %.20q", live, stats)
		}
		if reply := s.post("dry_run=true", "[]"+strings.Repeat(" ", 20<<20)); reply.Status != http.StatusOK {
			return fmt.Errorf("the budget has not got the memory back: %s", reply.Body)
		}
		return nil
	})
	s.flush().is(http.StatusOK)
	for _, u := range open {
		u.answer().written(1)
	}
}
