package budget

import (
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
)

const (
	size    = 4 * smallRequest
	granted = 0
)

// grow checks the status of the refusal, how long the answer took, and what the claim then holds.
func grow(t *testing.T, c *Claim, bytes int64, status int, wait time.Duration) {
	t.Helper()
	started, held, got := time.Now(), c.Held(), granted
	if problem, refused := errors.AsType[*api.Problem](c.Grow(bytes)); refused {
		got = problem.Status
	} else {
		held += bytes
	}
	if got != status || time.Since(started) != wait || c.Held() != held {
		t.Fatalf("got status %d after %s with %d bytes held, want %d after %s with %d", got, time.Since(started), c.Held(), status, wait, held)
	}
}

func TestWhatCanNeverFitIsTooLarge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		claim := New(size).Claim()
		grow(t, claim, size+1, http.StatusRequestEntityTooLarge, 0)
		grow(t, claim, size, granted, 0)
		grow(t, claim, 1, http.StatusRequestEntityTooLarge, 0)
	})
}

func TestSmallRequestsWaitForRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := New(size)
		first, second := budget.Claim(), budget.Claim()
		grow(t, first, size, granted, 0)
		grow(t, second, smallRequest, http.StatusServiceUnavailable, patience)
		time.AfterFunc(patience/2, func() { first.Shrink(size - smallRequest) })
		grow(t, second, smallRequest, granted, patience/2)
	})
}

func TestOfLargeRequestsOneWaitsAndTheRestGiveWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := New(size)
		first, second := budget.Claim(), budget.Claim()
		grow(t, first, size/2, granted, 0)
		grow(t, second, size/2-1, granted, 0)
		time.AfterFunc(patience/2, func() {
			defer second.Release()
			grow(t, second, 1, http.StatusServiceUnavailable, 0) // though one byte is free
		})
		grow(t, first, size/2, granted, patience/2)
		synctest.Wait()
		grow(t, second, size, http.StatusServiceUnavailable, 0)

		first.Release()
		grow(t, budget.Claim(), 1, granted, 0)
		grow(t, second, size, http.StatusServiceUnavailable, patience)
	})
}

func TestEveryByteComesBackOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := New(size)
		first, second := budget.Claim(), budget.Claim()
		grow(t, first, size, granted, 0)
		grow(t, second, 1, http.StatusServiceUnavailable, patience)
		first.Shrink(10)
		first.Release()
		first.Release()
		grow(t, second, size, granted, 0)
		grow(t, first, 1, http.StatusServiceUnavailable, patience)
	})
}
