package writing_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

const keyHeader = "Idempotency-Key"

func TestAKeyGetsItsFirstReceiptAgain(t *testing.T) {
	for _, strategy := range []string{"by_key", "round_robin", "single_node"} {
		t.Run(strategy, func(t *testing.T) {
			s := shared(t).stream(`"routing": {"strategy": "` + strategy + `"}`)
			for _, key := range []string{"k-1", "k-1", `"k-1"`} {
				if batch := s.write(mixedBatch, keyHeader, key).failed(3, mixedErrors...).Batch; batch != "k-1" {
					t.Errorf("the batch is %q", batch)
				}
			}
			s.write(people(10, 50), keyHeader, "k-1").refused(http.StatusUnprocessableEntity, "a new key")
			s.post("operation=upsert", mixedBatch, keyHeader, "k-1").refused(http.StatusUnprocessableEntity, "a new key")
			s.write(mixedBatch, keyHeader, "k-1", "X-Attr-site", "a").refused(http.StatusUnprocessableEntity, "a new key")
			if letters := s.letters(""); len(letters) != 3 {
				t.Errorf("the repeats made dead letters: %+v", letters)
			}
			s.holds(mixedRows...)
		})
	}
}

func TestARefusedRequestDoesNotUseUpItsKey(t *testing.T) {
	s := shared(t).stream("")
	s.write(people(0, 2)+"{", keyHeader, "k").is(http.StatusBadRequest)
	s.post("dry_run=true", people(0, 3), keyHeader, "k").is(http.StatusOK)
	s.write(people(0, 4), keyHeader, "k").written(4)
	s.write(people(4, 5), keyHeader, strings.Repeat("k", 257)).refused(http.StatusBadRequest, "at most 256 bytes")
}

func TestLocationFindsTheReceiptOfAnyKey(t *testing.T) {
	s := shared(t).stream(manual)
	for id, key := range []string{"files/2026 a.avro#3?x=%41", "서울+<b>", "..", "a//b/"} {
		reply := s.post("", people(id, id+1), keyHeader, key)
		reply.queued(1)
		if batch := s.call(http.MethodGet, reply.Header.Get("Location"), "").counts(http.StatusOK, verdict.Counts{Queued: 1}).Batch; batch != key {
			t.Errorf("the receipt of %q names %q", key, batch)
		}
	}
}

func TestBodyHashMakesARepeatOfTheSameBody(t *testing.T) {
	s := shared(t).stream(`"idempotency": "body_hash"`)
	first := s.write(people(0, 9)).written(9).Batch
	if again := s.write(gzipped(t, people(0, 9)), "Content-Encoding", "gzip").written(9).Batch; again != first {
		t.Errorf("the batch was %q and is %q", first, again)
	}
	s.write(people(0, 9), keyHeader, first).written(9)
	s.write(people(8, 10)).failed(1, "0 already_present")
	s.write(people(9, 10), keyHeader, "own").failed(0, "0 already_present")
	s.holds(peopleRows(0, 10)...)
}

func TestAKeyIsForgottenAfterTheDedupeWindow(t *testing.T) {
	s := shared(t).stream(`"dedupe_window": "1s"`)
	s.write(people(0, 1), keyHeader, "k").written(1)
	gatewaytest.Eventually(t, func() error {
		if reply := s.write(people(1, 2), keyHeader, "k"); reply.Status != http.StatusOK {
			return fmt.Errorf("%s", reply.Body)
		}
		return nil
	})
	s.holds(peopleRows(0, 2)...)
}
