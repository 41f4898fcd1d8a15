package upgrade_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// Each leave method leaves one kind of work unfinished. What it returns finishes that work, once another program
// runs, and checks it.

func (s *site) newStream(settings string) string {
	return gatewaytest.NewStream(s, s.client, settings,
		api.Column{Name: "g", Type: "INT64", Key: true}, api.Column{Name: "n", Type: "INT64", Key: true}, api.Column{Name: "seq", Type: "INT64", Nullable: true})
}

// records has, for each of count groups, the numbers from first up to end.
func records(firstGroup, count, first, end int) (body []byte) {
	for n := first; n < end; n++ {
		for g := range count {
			body = fmt.Appendf(body, "{\"g\": %d, \"n\": %d}\n", firstGroup+g, n)
		}
	}
	return body
}

// rows is what Kudu's own tool prints for those records. If they are numbered, seq equals n.
func rows(firstGroup, count, first, end int, numbered bool) (want []string) {
	for n := first; n < end; n++ {
		seq := "NULL"
		if numbered {
			seq = fmt.Sprint(n)
		}
		for g := range count {
			want = append(want, fmt.Sprintf("(int64 g=%d, int64 n=%d, int64 seq=%s)", firstGroup+g, n, seq))
		}
	}
	return want
}

func (s *site) wantRows(table string, want []string) {
	s.Helper()
	slices.Sort(want)
	if got := kudutest.Scan(s, kudutest.Shared(s), table); !slices.Equal(got, want) {
		s.Errorf("table %s has %d rows, which are not the %d wanted; the first are %q", table, len(got), len(want), got[:min(3, len(got))])
	}
}

func (s *site) send(name string, batch client.Batch, want verdict.Counts) api.Receipt {
	s.Helper()
	answer, err := s.client.SendOnce(s.Context(), name, batch)
	if err != nil || answer.Counts != want {
		s.Fatalf("batch %q got %+v, %v; want %+v", batch.Key, answer, err, want)
	}
	return answer.Receipt
}

func (s *site) await(name, what string, reached func(api.StreamStatus) bool) {
	s.Helper()
	gatewaytest.Eventually(s, func() error {
		described, err := s.client.Stream(s.Context(), name)
		if status := described.Status; err == nil && (len(status.Unreachable) > 0 || !reached(status)) {
			err = fmt.Errorf("want %s, got %+v with the source at %+v", what, status, status.Source)
		}
		return err
	})
}

// wantTotals shows a repeated record too, which Kudu would have refused.
func (s *site) wantTotals(name string, want verdict.Counts) {
	s.Helper()
	s.await(name, fmt.Sprintf("%+v", want), func(status api.StreamStatus) bool { return status.Totals == want && status.Unfinished() == 0 })
}

func (s *site) leaveQueuedRows() func() {
	name := s.newStream(`"flush": {"mode": "MANUAL_FLUSH"}`)
	batch, queued := client.Batch{Body: records(0, 10, 0, 50), Key: "queued"}, verdict.Counts{Received: 500, Queued: 500}
	s.send(name, batch, queued)
	return func() {
		s.send(name, batch, queued)
		_, err := s.client.Flush(s.Context(), name, time.Minute)
		must(s.T, err)
		s.wantTotals(name, verdict.Counts{Received: 500, Written: 500})
		s.wantRows(name, rows(0, 10, 0, 50, false))
	}
}

func (s *site) leaveWaitingRecords() func() {
	name := s.newStream(`"sequence": {"column": "seq", "group": "${g}", "start": 0}, "enforce_order": {"group": "${g}", "order": "n", "on_timeout": "hold"}`)
	s.send(name, client.Batch{Body: records(0, 10, 0, 2), Wait: time.Minute}, verdict.Counts{Received: 20, Written: 20})
	s.send(name, client.Batch{Body: records(0, 10, 3, 9)}, verdict.Counts{Received: 60, Waiting: 60})
	return func() {
		s.send(name, client.Batch{Body: records(0, 10, 2, 3), Wait: time.Minute}, verdict.Counts{Received: 10, Written: 10})
		s.wantTotals(name, verdict.Counts{Received: 90, Written: 90})
		s.wantRows(name, rows(0, 10, 0, 9, true))
	}
}

// leaveLetters leaves some in their table and some in the log, with the receipt that reported them. It must be the
// last to leave work, since no letter can be written after it.
func (s *site) leaveLetters() func() {
	name := s.newStream("")
	counts := verdict.Counts{Received: 3, Written: 1, Failed: 2}
	mixed := func(n int) client.Batch {
		body := slices.Concat(records(0, 1, n, n+1), records(0, 1, n, n+1), []byte(`{"g": "x", "n": 1}`))
		return client.Batch{Body: body, Key: fmt.Sprint("mixed-", n), Wait: time.Minute}
	}
	s.send(name, mixed(1), counts)
	s.wantTotals(name, counts)
	// Letters stay in the log while a table of other columns has their table's name.
	aside := s.letterTable + "_aside"
	must(s.T, s.kudu.AlterTable(s.Context(), s.letterTable, kudu.RenameTable(aside)))
	must(s.T, s.kudu.CreateTable(s.Context(), kudu.TableSpec{Name: s.letterTable, Columns: []kudu.Column{{Name: "id", Type: kudu.Int64, Key: true}}}))
	receipt := s.send(name, mixed(2), counts)
	return func() {
		if again := s.send(name, mixed(2), counts); !reflect.DeepEqual(again, receipt) {
			s.Errorf("the receipt was %+v, and is now %+v", receipt, again)
		}
		s.await(name, "two letters in the log", func(status api.StreamStatus) bool { return status.DeadLettersQueued == 2 })
		// Paused nodes cannot make a new table in the moment when the name is free.
		for _, node := range s.cluster.Nodes() {
			must(s.T, node.Pause())
		}
		must(s.T, s.kudu.DeleteTable(s.Context(), s.letterTable))
		must(s.T, s.kudu.AlterTable(s.Context(), aside, kudu.RenameTable(s.letterTable)))
		for _, node := range s.cluster.Nodes() {
			must(s.T, node.Resume())
		}
		s.wantTotals(name, verdict.Counts{Received: 6, Written: 2, Failed: 4})
		page, err := s.client.DeadLetters(s.Context(), name, client.DeadLetterFilter{})
		var got []string
		for _, letter := range page.DeadLetters {
			got = append(got, fmt.Sprint(letter.Batch, " ", letter.Index, " ", letter.Code))
		}
		slices.Sort(got)
		want := []string{"mixed-1 1 already_present", "mixed-1 2 invalid_value", "mixed-2 1 already_present", "mixed-2 2 invalid_value"}
		if err != nil || !slices.Equal(got, want) {
			s.Errorf("the letters are %q, %v", got, err)
		}
		// Nobody has watched their keys, but they are inserts, so Kudu can judge them.
		replayed, err := s.client.ReplayDeadLetters(s.Context(), name, client.DeadLetterFilter{Code: verdict.CodeAlreadyPresent}, false)
		if err != nil || replayed.Replayed != 2 || replayed.Written != 0 {
			s.Errorf("their replay gave %+v, %v", replayed, err)
		}
	}
}

// commasInTSV is a file that the versions cut differently: only version 1 counts its header as a record.
func commasInTSV(count int) []byte {
	text := []byte("g,n\n")
	for n := range count {
		text = fmt.Appendf(text, "0,%d\n", n)
	}
	return text
}

const withoutHeader = `"csv": {"columns": ["g", "n"]}`

func (s *site) leaveAFileInTheSource() func() {
	const count = 40_000
	dir, err := os.MkdirTemp(s.root, "")
	must(s.T, err)
	// Kudu refuses the repeated record, which stops its partition. Then the small queue fills, and holds the source up.
	must(s.T, os.WriteFile(filepath.Join(dir, "a.tsv"), bytes.Replace(commasInTSV(count), []byte("\n"), []byte("\n0,0\n"), 1), 0o644))
	name := s.newStream(withoutHeader + `, "on_error": "pause", "max_queue_bytes": "64KiB", ` +
		fmt.Sprintf(`"source": {"directory": %q, "every": "50ms", "min_age": "0s"}`, dir))
	midFile := func(status api.StreamStatus) bool {
		return strings.Contains(status.Source.Error, "full") && status.Totals.Failed == 1 && status.Totals.Received < count
	}
	s.await(name, "the source in mid-file", func(status api.StreamStatus) bool { return midFile(status) && status.DeadLettersQueued == 0 })
	return func() {
		s.await(name, "the source still in mid-file", midFile)
		_, err := s.client.Resume(s.Context(), name)
		must(s.T, err)
		s.await(name, "the file loaded", func(status api.StreamStatus) bool { return status.Source.Loaded == 1 })
		s.wantTotals(name, verdict.Counts{Received: count + 1, Written: count, Failed: 1})
		s.wantRows(name, rows(0, 1, 0, count, false))
	}
}

func (s *site) leaveALoadUnfinished() func() {
	const count = 2500
	name, dir := s.newStream(withoutHeader), s.TempDir()
	load := func(program string, content []byte) ([]byte, error) {
		path := filepath.Join(dir, "a.tsv")
		must(s.T, os.WriteFile(path, content, 0o644))
		return s.run(program, "load", name, path, "--batch-records", "1000", "--state-dir", dir)
	}
	if output, err := load(s.old, append(commasInTSV(count), "\xff\n"...)); err == nil {
		s.Fatalf("a broken file was loaded: %s", output)
	}
	s.wantTotals(name, verdict.Counts{Received: 1999, Written: 1999})
	return func() {
		if output, err := load(s.new, commasInTSV(count)); err != nil {
			s.Fatalf("the mended file got %v: %s", err, output)
		}
		s.wantTotals(name, verdict.Counts{Received: count, Written: count})
		s.wantRows(name, rows(0, 1, 0, count, false))
	}
}
