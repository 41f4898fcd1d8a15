package budget

import (
	"errors"
	"fmt"
	"testing"
)

func TestAStreamThatHoldsManySeatsLeavesSomeToOthers(t *testing.T) {
	seats := NewSeats(192)
	takeAll := func(stream string) (taken int) {
		for !errors.Is(seats.Take(stream), ErrCrowded) {
			taken++
		}
		return taken
	}
	if first, second := takeAll("first"), takeAll("second"); first != 128 || second != 3 {
		t.Errorf("the first stream took %d seats, and the second %d", first, second)
	}
	rest := 0
	for i := range 100 {
		rest += takeAll(fmt.Sprint(i))
	}
	if rest != 192-128-3 {
		t.Errorf("the other streams took %d seats", rest)
	}
	for range 128 {
		seats.Leave("first")
	}
	if _, kept := seats.byStream["first"]; kept || takeAll("second") != 64 {
		t.Error("the first stream's seats did not come back")
	}
}
