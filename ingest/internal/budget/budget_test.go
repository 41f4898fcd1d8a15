package budget

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

const (
	size = 4 * smallRequest
)

// grow checks the refusal, how long the answer took, and what the claim then holds.
func grow(t *testing.T, c *Claim, bytes int64, want error, wait time.Duration) {
	t.Helper()
	started, held := time.Now(), c.Held()
	err := c.Grow(bytes)
	if err == nil {
		held += bytes
	}
	if !errors.Is(err, want) || time.Since(started) != wait || c.Held() != held {
		t.Fatalf("got %v after %s with %d bytes held, want %v after %s with %d", err, time.Since(started), c.Held(), want, wait, held)
	}
}

func TestWhatCanNeverFitIsTooLarge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		claim := New(size).Claim()
		grow(t, claim, size+1, ErrTooLarge, 0)
		grow(t, claim, size, nil, 0)
		grow(t, claim, 1, ErrTooLarge, 0)
	})
}

func TestSmallRequestsWaitForRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := New(size)
		first, second := budget.Claim(), budget.Claim()
		grow(t, first, size, nil, 0)
		grow(t, second, smallRequest, ErrBusy, patience)
		time.AfterFunc(patience/2, func() { first.Shrink(size - smallRequest) })
		grow(t, second, smallRequest, nil, patience/2)
	})
}

func TestOfLargeRequestsOneWaitsAndTheRestGiveWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := New(size)
		first, second := budget.Claim(), budget.Claim()
		grow(t, first, size/2, nil, 0)
		grow(t, second, size/2-1, nil, 0)
		time.AfterFunc(patience/2, func() {
			defer second.Release()
			grow(t, second, 1, ErrBusy, 0) // though one byte is free
		})
		grow(t, first, size/2, nil, patience/2)
		synctest.Wait()
		grow(t, second, size, ErrBusy, 0)

		first.Release()
		grow(t, budget.Claim(), 1, nil, 0)
		grow(t, second, size, ErrBusy, patience)
	})
}

func TestEveryByteComesBackOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := New(size)
		first, second := budget.Claim(), budget.Claim()
		grow(t, first, size, nil, 0)
		grow(t, second, 1, ErrBusy, patience)
		first.Shrink(10)
		first.Release()
		first.Release()
		grow(t, second, size, nil, 0)
		grow(t, first, 1, ErrBusy, patience)
	})
}
