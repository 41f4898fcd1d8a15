package sink

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

var letterEpoch = time.Date(2026, 1, 2, 3, 4, 5, 6000, time.UTC)

func letter(n int) DeadLetter {
	return DeadLetter{
		Stream: "orders", ID: fmt.Sprintf("%05d", n), Batch: fmt.Sprint("b-", n/2), Index: n, Reason: verdict.Reason{Code: "already_present", Message: "key already present"},
		Time: letterEpoch.Add(time.Duration(n) * time.Second), Record: fmt.Appendf(nil, `{"id":%d}`, n),
	}
}

func (f *fixture) startLetters(id FlushID, letters ...DeadLetter) *recorder {
	writer, table := f.writer, f.name
	return f.begin(nil, func(ctx context.Context, r *recorder) error {
		return writer.WriteDeadLetters(ctx, id, table, letters, r)
	})
}

func (f *fixture) storeLetters(letters ...DeadLetter) {
	f.t.Helper()
	f.startLetters(f.nextID(), letters...).finish()
}

// letters reads every page.
func (f *fixture) letters(filter DeadLetterFilter) (all []DeadLetter, pages int) {
	f.t.Helper()
	for {
		page, next, err := f.writer.DeadLetters(f.t.Context(), filter)
		f.must(err)
		all, pages, filter.After = append(all, page...), pages+1, next
		if next == "" {
			return all, pages
		}
	}
}

func (f *fixture) holdsLetters(want ...DeadLetter) {
	f.t.Helper()
	got, _ := f.letters(DeadLetterFilter{Stream: "orders"})
	if !cmp.Equal(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(DeadLetter{}, "Record")) {
		f.t.Fatalf("got %d letters, want %d:\n%.3000s", len(got), len(want), fmt.Sprintf("%+v", got))
	}
	for i := range want {
		if !bytes.Equal(want[i].Record, got[i].Record) {
			f.t.Errorf("letter %s came back with another record", want[i].ID)
		}
	}
}

func (f *fixture) purge(filter DeadLetterFilter, want int) {
	f.t.Helper()
	if got, err := f.writer.DeleteDeadLetters(f.t.Context(), filter, func([]string) {}); got != want || err != nil {
		f.t.Errorf("deleted %d letters with error %v, want %d", got, err, want)
	}
}

func TestDeadLetterTableIsFrozenAndReadableByKudusOwnTool(t *testing.T) {
	t.Parallel()
	f := withoutTable(t, kudutest.Shared(t))
	l := letter(3)
	l.Partition, l.Operation, l.Sequence, l.IsRow, l.Group, l.Column = 2, "insert", new(int64(8)), true, "g", "c"
	f.storeLetters(l)
	got := strings.Join(kudutest.Scan(t, f.cluster, f.name+"_dead"), "\n")
	before, rest, _ := strings.Cut(got, "binary batch_sha256=")
	_, after, _ := strings.Cut(rest, ", bool is_base64")
	want := `(string stream="orders", string id="00003", int32 part=0, int32 parts=1, int32 format_version=1, ` +
		`unixtime_micros failed_at=2026-01-02T03:04:08.000006Z, string code="already_present", string operation="insert", ` +
		`int64 partition_id=2, int64 record_index=3, int64 sequence_number=8, bool is_row=true, ` +
		`=false, string batch="b-1", string group_name="g", string column_name="c", string message="key already present", ` +
		`string record="{\"id\":3}")`
	if before+after != want {
		t.Errorf("got  %s\nwant %s", before+after, want)
	}
	f.holdsLetters(l)
}

func TestDeadLettersKeepTextsOfAnySizeAndAnyBytes(t *testing.T) {
	t.Parallel()
	f := withoutTable(t, kudutest.Shared(t))
	var letters []DeadLetter
	for i, text := range []string{
		"", "\x00", "\xff\xfe", strings.Repeat("x", pieceBytes), strings.Repeat("x", pieceBytes+1),
		"a" + strings.Repeat("😀", 50_000), strings.Repeat("\x80", 200_000),
	} {
		l := letter(i)
		l.Batch, l.Group, l.Column, l.Message, l.Record = text, text[:len(text)/2], "c", "m"+text, []byte(text)
		if i == 5 {
			l.Group, l.Column, l.Sequence = "", text, new(int64(math.MinInt64))
		}
		letters = append(letters, l)
	}
	huge := letter(7)
	huge.Record = bytes.Repeat([]byte("0123456789abcdefg"), 55<<20/17) // more than one request holds
	letters = append(letters, huge, letter(8))
	f.storeLetters(letters...)
	f.holdsLetters(letters...)

	page, next, err := f.writer.DeadLetters(t.Context(), DeadLetterFilter{Stream: "orders", After: "00006"})
	if len(page) != 1 || next != huge.ID || err != nil {
		t.Errorf("got %d letters, next %q and error %v: want the page to end with the huge letter", len(page), next, err)
	}
	f.purge(DeadLetterFilter{Stream: "orders", Batch: letters[6].Batch}, 1)
	f.purge(DeadLetterFilter{Stream: "orders"}, 8)
	if left := kudutest.Scan(t, f.cluster, f.name+"_dead", "--columns=id,part"); len(left) > 0 {
		t.Errorf("parts left after a purge: %v", left)
	}
}

func TestDeadLettersAreFilteredAndPagedInOrder(t *testing.T) {
	t.Parallel()
	f := withoutTable(t, kudutest.Shared(t))
	f.holdsLetters() // before the table exists
	f.purge(DeadLetterFilter{Stream: "orders"}, 0)
	other, missing := letter(0), letter(4)
	other.Stream, missing.Code = "orders2", "not_found"
	f.storeLetters(letter(5), missing, letter(3), other)
	f.storeLetters(letter(0), letter(2), letter(1))

	for _, test := range []struct {
		filter DeadLetterFilter
		want   string
		pages  int
	}{
		{DeadLetterFilter{}, "012345", 1},
		{DeadLetterFilter{Limit: 2}, "012345", 3},
		{DeadLetterFilter{After: "00003"}, "45", 1},
		{DeadLetterFilter{Code: "not_found"}, "4", 1},
		{DeadLetterFilter{Code: "\xff"}, "", 1},
		{DeadLetterFilter{Batch: "b-1", Limit: 1}, "23", 2},
		{DeadLetterFilter{IDs: []string{"00005", "00001", "none", "00001"}}, "15", 1},
		{DeadLetterFilter{IDs: []string{"00005", "00001"}, After: "00001"}, "5", 1},
		{DeadLetterFilter{IDs: []string{}}, "", 1},
		{DeadLetterFilter{Since: letter(2).Time, Until: letter(4).Time}, "23", 1},
		{DeadLetterFilter{Since: letter(4).Time, Until: letter(2).Time}, "", 1},
	} {
		test.filter.Stream = "orders"
		letters, pages := f.letters(test.filter)
		got := ""
		for _, l := range letters {
			got += fmt.Sprint(l.Index)
		}
		if got != test.want || pages != test.pages {
			t.Errorf("%+v: got %q in %d pages, want %q in %d", test.filter, got, pages, test.want, test.pages)
		}
	}

	f.purge(DeadLetterFilter{Stream: "orders", IDs: []string{}}, 0)
	f.purge(DeadLetterFilter{Stream: "orders", IDs: []string{"00003", "none"}}, 1)
	f.purge(DeadLetterFilter{Stream: "orders", Limit: 2}, 2)
	f.holdsLetters(letter(2), missing, letter(5))
	f.purge(DeadLetterFilter{Stream: "orders"}, 3)
	f.purge(DeadLetterFilter{Stream: "orders2"}, 1)
}

func TestPurgeTakesMoreLettersThanOneRequest(t *testing.T) {
	t.Parallel()
	f := withoutTable(t, kudutest.Shared(t))
	letters := make([]DeadLetter, deletesPerRequest+7)
	for i := range letters {
		letters[i] = letter(i)
	}
	f.storeLetters(letters...)
	f.purge(DeadLetterFilter{Stream: "orders"}, len(letters))
	f.holdsLetters()
}

func TestRepeatDoesNotBringBackPurgedLetters(t *testing.T) {
	t.Parallel()
	f := withoutTable(t, kudutest.Shared(t))
	id := f.nextID()
	f.startLetters(id, letter(1), letter(2)).finish()
	f.purge(DeadLetterFilter{Stream: "orders", Limit: 1}, 1)
	f.takeOver()
	f.startLetters(id, letter(1), letter(2)).finish()
	f.holdsLetters(letter(2))
}

func TestDeadLettersOutliveADroppedTableAndAnOutage(t *testing.T) {
	t.Parallel()
	spec := tableOf(idColumn)
	spec.Replicas = 1
	f := newFixture(t, kudutest.Start(t, kudutest.Options{Fast: true, MasterFlags: []string{"--default_num_replicas=3"}}), spec)
	f.storeLetters(letter(1))
	f.must(f.admin.DeleteTable(t.Context(), f.name+"_dead"))
	f.storeLetters(letter(2))

	server := f.cluster.TabletServers()[0]
	f.must(server.Kill())
	r := f.startLetters(f.nextID(), letter(3))
	r.awaitStall("connection refused")
	f.must(server.Start(t.Context()))
	r.finish()
	f.holdsLetters(letter(2), letter(3))
}

func TestLetterThatKuduRefusesWaitsInsteadOfBeingLost(t *testing.T) {
	t.Parallel()
	f := withoutTable(t, kudutest.Start(t, kudutest.Options{Fast: true, TabletServerFlags: []string{"--max_cell_size_bytes=1000"}}))
	l := letter(1)
	l.Message = strings.Repeat("x", 2000)
	r := f.startLetters(f.nextID(), l, letter(2))
	r.awaitStall("value too large for column 'message'")
	_, err := f.cluster.CLI(t.Context(), "tserver", "set_flag", f.cluster.TabletServers()[0].Address(), "max_cell_size_bytes", "65536", "--force")
	f.must(err)
	r.finish()
	f.holdsLetters(l, letter(2))
}

func TestAnotherTableOfThatNameIsLeftAlone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, kudutest.Shared(t), tableOf(idColumn))
	f.writer.config.DeadLetterTable = f.name
	r := f.startLetters(f.nextID(), letter(1))
	r.awaitStall("is not a dead-letter table of format 1")
	if _, _, err := f.writer.DeadLetters(t.Context(), DeadLetterFilter{Stream: "orders"}); err == nil {
		t.Error("listed letters from another table")
	}
	f.holds()
	f.drop()
	r.finish()
	f.holdsLetters(letter(1))
}

func TestUnknownFormatIsRefusedAndHalfALetterIsHidden(t *testing.T) {
	t.Parallel()
	f := withoutTable(t, kudutest.Shared(t))
	long := letter(1)
	long.Message = strings.Repeat("x", 3*pieceBytes)
	f.storeLetters(long, letter(2))
	f.name += "_dead"
	f.reopen()

	f.write(f.cut(f.row(kudu.Delete, "orders", long.ID, 1)))
	f.holdsLetters(letter(2))
	f.write(f.cut(f.row(kudu.Update, "orders", "00002", 0, nil, 2)))
	_, _, err := f.writer.DeadLetters(t.Context(), DeadLetterFilter{Stream: "orders"})
	if err == nil || !strings.Contains(err.Error(), "has format 2") {
		t.Errorf("got %v, want a refusal that names format 2", err)
	}
}
