package main

import (
	"slices"
	"testing"
)

func TestShuffledRowsStayInTheirWindow(t *testing.T) {
	const rows = 2*shuffleWindow + 500
	order := rowOrder(rows, true)
	inPlace := 0
	for place, row := range order {
		if place/shuffleWindow != row/shuffleWindow {
			t.Fatalf("row %d is sent at %d, outside its window", row, place)
		}
		if place == row {
			inPlace++
		}
	}
	if inPlace > 100 {
		t.Errorf("%d rows have not moved", inPlace)
	}
	if !slices.Equal(slices.Sorted(slices.Values(order)), rowOrder(rows, false)) {
		t.Error("the shuffle lost or repeated a row")
	}
}
