package codecs

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func compress(t *testing.T, codec string, data []byte) []byte {
	var out bytes.Buffer
	var w io.WriteCloser
	switch codec {
	case "snappy":
		return binary.BigEndian.AppendUint32(snappy.Encode(nil, data), crc32.ChecksumIEEE(data))
	case "bzip2": // Go cannot write it; this is bigString, from Python's bz2
		return []byte(bigStringBzip2)
	case "deflate":
		w, _ = flate.NewWriter(&out, flate.BestSpeed)
	case "zstandard":
		w, _ = zstd.NewWriter(&out)
	default:
		w, _ = xz.NewWriter(&out)
	}
	if _, err := w.Write(data); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// bigString is a datum larger than the buffer that needs no reservation.
var bigString = sized(strings.Repeat("a", 600_000))

const bigStringBzip2 = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\xdb\xf9\xff\x10\x00\x12\x62\x85\x61\x80\x20\x20\x00\x40\x00\x00\x00\x80\x04\x00" +
	"\x08\x20\x00\x30\xc0\x02\x95\x1a\x69\x9a\x14\x47\x72\x88\xa9\x6e\xf6\x14\x47\xc5\xdc\x91\x4e\x14\x24\x36\xfe\x7f\xc4\x00"

func TestInflationIsLimitedAndReserved(t *testing.T) {
	h := newHarness(t, "id STRING key", "")
	for _, codec := range avroCodecs[1:] {
		one := block(1, compress(t, codec, bigString))
		body := avroBody(slices.Concat(containerHeader(recordSchema("id", `"string"`), codec), one, one))
		var reserved int64
		body.Reserve = func(bytes int64) error { reserved += bytes; return nil }
		body.Limits.MaxInflated = 2 * int64(len(bigString))
		if records, err := h.records(body); err != nil || len(records) != 2 || reserved < 300_000 || reserved > 8<<20 {
			t.Errorf("%s at the limit: %d records, %v, %d bytes reserved", codec, len(records), err, reserved)
		}
		body.Limits.MaxInflated--
		h.refuses(body, ErrTooLarge, "inflates to more than")
		body.Limits.MaxInflated = 1000
		h.refuses(body, ErrTooLarge, "inflates to more than 1000 bytes")

		full := errors.New("memory is full")
		body.Limits, body.Reserve = Limits{}, func(int64) error { return full }
		h.refuses(body, full, "memory is full")
	}
}

// A streaming writer does not say how large its frame is, and may end its blocks anywhere.
func TestZstandardIsReadWhereverTheBufferEnds(t *testing.T) {
	h := newHarness(t, "id STRING key", "")
	var id []byte
	for i := 0; len(id) < 700_000; i++ {
		id = fmt.Appendf(id, "customer %d of %d,", i*7919, i%13)
	}
	for _, blockSize := range []int{5000, 100_000, 128 << 10} {
		var frame bytes.Buffer
		w, _ := zstd.NewWriter(&frame)
		for part := range slices.Chunk(sized(string(id)), blockSize) {
			_, _ = w.Write(part)
			_ = w.Flush()
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		file := slices.Concat(containerHeader(recordSchema("id", `"string"`), "zstandard"), block(1, frame.Bytes()))
		if records, err := h.records(avroBody(file)); err != nil || records[0].text != `{"id":"`+string(id)+`"}` {
			t.Errorf("blocks of %d bytes: %v", blockSize, err)
		}
	}
}

func TestClaimedSizesAllocateNothing(t *testing.T) {
	h := newHarness(t, "id STRING key", "")
	file := func(codec string, stored []byte) Body {
		return avroBody(slices.Concat(containerHeader(recordSchema("id", `"long"`), codec), block(1, stored)))
	}
	hugeDictionary := compress(t, "xz", long(7))
	header := hugeDictionary[xz.HeaderLen:][:12]
	header[4] = 40 // 4 GiB
	binary.LittleEndian.PutUint32(header[8:], crc32.ChecksumIEEE(header[:8]))

	allocated := allocatedBy(func() {
		h.expect(file("xz", hugeDictionary), `{"id":"7"}`)
		h.expect(file("zstandard", []byte("\x28\xb5\x2f\xfd\x00\x90\x09\x00\x00\x0e")), `{"id":"7"}`) // a window of 256 MiB
		h.refuses(file("zstandard", []byte("\x28\xb5\x2f\xfd\xa0\x00\x00\x00\x40\x09\x00\x00\x0e")), ErrMalformed, "zstandard")
		h.refuses(file("snappy", append(binary.AppendUvarint(nil, 100<<20), "data"...)), ErrMalformed, "snappy")
		h.refuses(datums(recordSchema("id", `"string"`), long(1<<40)), ErrMalformed, "middle of a value")
		h.refuses(datums(recordSchema("id", `{"type":"array","items":"long"}`), long(1<<40)), ErrMalformed, "middle of a value")
		h.refuses(datums(recordSchema("id", `{"type":"fixed","name":"F","size":2000000000}`), long(1)), ErrMalformed, "middle of a value")
		h.refuses(avroBody(slices.Concat([]byte("Obj\x01"), long(1<<40), long(1<<31))), ErrMalformed, "header")
		h.refuses(avroBody(slices.Concat(containerHeader(recordSchema(), "null"), block(1<<40, nil))), ErrMalformed, "claims")
		h.refuses(avroBody(slices.Concat(containerHeader(`"long"`, "null"), long(1), long(1<<31))), ErrMalformed, "cut off")
	})
	if allocated > 8<<20 {
		t.Errorf("%d bytes were allocated", allocated)
	}
}

func TestValuesThatTakeNoBytesCannotRunOn(t *testing.T) {
	doubling := `{"type":"record","name":"L0","fields":[]}`
	for i := 1; i < 50; i++ {
		doubling = fmt.Sprintf(`{"type":"record","name":"L%d","fields":[{"name":"a","type":%s},{"name":"b","type":"L%d"}]}`, i, doubling, i-1)
	}
	for _, field := range []string{"id", "ignored"} {
		h := newHarness(t, "id STRING key", `"unknown_fields":"ignore"`)
		h.refuses(datums(recordSchema(field, doubling), long(1)), ErrTooLarge, "far more values")
		h.refuses(datums(recordSchema(field, `{"type":"array","items":"null"}`), long(1<<60)), ErrTooLarge, "far more values")
		h.refuses(datums(recordSchema(field, `"R"`), long(1)), ErrTooLarge, "nested more than 64")
		h.refuses(datums(recordSchema(field, `"null"`), long(1)), ErrMalformed, "no bytes")
	}
}

func TestNestingIsLimitedAlikeInAvroAndJSON(t *testing.T) {
	h := newHarness(t, "id STRING key", "")
	list := func(depth int) Body {
		return datums(recordSchema("id", `["null","R"]`), bytes.Repeat(long(1), depth-1), long(0))
	}
	objects := func(depth int) Body {
		return jsonBody(strings.Repeat(`{"id":`, depth) + "null" + strings.Repeat("}", depth))
	}
	for _, nested := range []func(int) Body{list, objects} {
		h.expect(nested(64), fmt.Sprintf(`{"id":%q}`, objects(63).Data))
		h.refuses(nested(65), ErrTooLarge, "nested more than 64")
		deep := nested(200_000)
		deep.Limits.MaxDepth = 1 << 30
		h.refuses(deep, ErrTooLarge, "nested more than 10000")
	}
}

func TestOversizedPartsAreRefused(t *testing.T) {
	h := newHarness(t, "id STRING key", "")
	h.refuses(datums(`"long"`+strings.Repeat(" ", 1<<20), long(1)), ErrTooLarge, "schema")
	h.refuses(datums(recordSchema("id", `{"type":"bytes","logicalType":"decimal","precision":9}`), sized(strings.Repeat("1", 513))), ErrTooLarge, "decimal")
	h.refuses(csvBody("id\n"+strings.Repeat(",", 20_000)), ErrTooLarge, "cells")

	symbols := `{"type":"array","items":{"type":"enum","name":"E","symbols":["` + strings.Repeat("S", 1000) + `"]}}`
	h.refuses(datums(recordSchema("unknown", symbols), long(20_000), make([]byte, 20_001)), ErrTooLarge, "as JSON")
}

func TestDecodingStopsWhenAsked(t *testing.T) {
	h := newHarness(t, tenColumns, "")
	for name, body := range tenColumnBodies(t, 1000) {
		enough, seen := errors.New("enough"), 0
		if err := h.decoder.Decode(t.Context(), body, func(*Record) error { seen++; return enough }); !errors.Is(err, enough) || seen != 1 {
			t.Errorf("%s: %v after %d records", name, err, seen)
		}
		ctx, cancel := context.WithCancel(t.Context())
		if err := h.decoder.Decode(ctx, body, func(*Record) error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v after cancelling", name, err)
		}
		cancel()
	}
}
