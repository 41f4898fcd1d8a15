package sink

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

func TestLettersArePickedByCauseAndListedNewestFirst(t *testing.T) {
	t.Parallel()
	f := withoutTable(t, kudutest.Shared(t))
	var letters []DeadLetter
	for n := range 12 {
		l := letter(n)
		l.Column, l.Message = []string{"a", "b", ""}[n%3], fmt.Sprint("message ", n)
		switch n {
		case 0, 3, 9: // of many parts, and too large for one page together
			l.Record = bytes.Repeat([]byte("x"), pageBytes/2)
		case 6: // stored in base64
			l.Record = []byte{0xff}
		case 10:
			l.ID += "/other"
		}
		letters = append(letters, l)
	}
	f.storeLetters(letters...)

	picks := func(filter DeadLetterFilter, want ...int) {
		t.Helper()
		filter.Stream = "orders"
		for _, filter.Limit = range []int{0, 1, 3} {
			all, _ := f.letters(filter)
			var got []int
			for _, l := range all {
				got = append(got, l.Index)
			}
			if !slices.Equal(got, want) {
				t.Errorf("in pages of %d: got the letters %v, want %v", filter.Limit, got, want)
			}
		}
	}
	picks(DeadLetterFilter{NewestFirst: true}, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
	picks(DeadLetterFilter{Column: new("a")}, 0, 3, 6, 9)
	picks(DeadLetterFilter{Column: new(""), NewestFirst: true}, 11, 8, 5, 2)
	picks(DeadLetterFilter{Table: new("other")}, 10)
	picks(DeadLetterFilter{Column: new("absent")})

	causes, total, err := f.writer.DeadLetterCauses(t.Context(), DeadLetterFilter{Stream: "orders"})
	f.must(err)
	var got []string
	for _, cause := range causes {
		got = append(got, fmt.Sprintf("%s/%s %d in %s: %s", cause.Table, cause.Column, cause.Count, cause.Newest.Sub(cause.Oldest), cause.Message))
	}
	want := []string{"/ 4 in 9s: message 11", "other/b 1 in 0s: message 10", "/a 4 in 9s: message 9", "/b 3 in 6s: message 7"}
	if total != 12 || !slices.Equal(got, want) {
		t.Errorf("%d letters have the causes %q", total, got)
	}

	f.purge(DeadLetterFilter{Stream: "orders", Column: new("a"), Limit: 1}, 1)
	f.purge(DeadLetterFilter{Stream: "orders", Column: new("a")}, 3)
	f.purge(DeadLetterFilter{Stream: "orders", Column: new("b"), Table: new("")}, 3)
	picks(DeadLetterFilter{}, 2, 5, 8, 10, 11)
}
