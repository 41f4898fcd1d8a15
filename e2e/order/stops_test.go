package order

import (
	"encoding/binary"
	"net/http"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func span(lower, upper uint64) kudu.Range {
	cell := func(value uint64) [][]byte { return [][]byte{binary.LittleEndian.AppendUint64(nil, value)} }
	return kudu.Range{Lower: cell(lower), Upper: cell(upper)}
}

func (f *fixture) addRange(lower, upper uint64) {
	f.t.Helper()
	equal(f.t, f.kudu.AlterTable(f.t.Context(), f.name, kudu.AddRange(span(lower, upper))), nil)
}

func (f *fixture) awaitStall(reason string) {
	f.t.Helper()
	eventually(f.t, true, func() bool { return strings.Contains(f.status().Stall, reason) })
}

func TestAPausedStreamAcceptsButNeitherWritesNorTimesOut(t *testing.T) {
	s := shared(t)
	f, running := s.stream(t, ordered(briefWait), background), s.stream(t, ordered(briefWait), background)
	equal(t, must(f.gateway.Pause(t.Context(), f.name))(t).Status.Paused, true)
	early := f.leave("A1 A3")
	// The same records, sent later to a stream that runs, show that the time is up.
	equal(t, running.final(running.leave("A1 A3")).Overtook, 1)
	equal(t, f.status().Totals, verdict.Counts{Received: 2, Queued: 1, Waiting: 1})
	f.leave("A2")
	equal(t, f.applied(), "")
	equal(t, must(f.gateway.Resume(t.Context(), f.name))(t).Status.Paused, false)
	equal(t, f.final(early).Counts, verdict.Counts{Received: 2, Written: 2})
	equal(t, f.applied(), "A1 A2 A3")
}

func TestOnErrorPauseStopsAtTheFirstRejectedRow(t *testing.T) {
	f := shared(t).streamOn(t, uniqueTable, `"on_error": "pause"`, `"routing": {"key": ["g"]}`,
		`"flush": {"mode": "AUTO_FLUSH_BACKGROUND", "batch_size": 1}`)
	answer := must(f.gateway.Send(t.Context(), f.name, records("A1 A1 A2 A2 A3")))(t)
	for stop, want := range []string{"A1", "A1 A2"} {
		f.deadLetters(stop + 1)
		f.awaitStall(verdict.CodeAlreadyPresent)
		equal(t, f.applied(), want)
		equal(t, f.status().Totals.Queued, 3-2*stop)
		must(f.gateway.Resume(t.Context(), f.name))(t)
	}
	equal(t, f.final(answer).Counts, verdict.Counts{Received: 5, Written: 3, Failed: 2})
	equal(t, f.status().Stall, "")
}

func TestOnNoTabletWaitKeepsRowsUntilTheirRangeIsAdded(t *testing.T) {
	table := uniqueTable
	table.RangeColumns, table.Ranges = []string{"n"}, []kudu.Range{span(0, 10)}
	f := shared(t).streamOn(t, table, `"on_no_tablet": "wait"`, counted, background)
	f.leave("A15 A1")
	f.awaitStall("waiting for a range partition")
	later := f.leave("A2")
	eventually(t, "A1#2", f.applied)
	f.addRange(10, 20)
	f.final(later)
	equal(t, f.applied(), "A1#2 A2#3 A15#1")
	equal(t, f.status().Totals, verdict.Counts{Received: 3, Written: 3})
	equal(t, f.status().Stall, "")
}

func TestBatchOutputHoldsAGroupUntilItIsWhole(t *testing.T) {
	f := shared(t).stream(t, ordered(`"maximum": 5`), `"outbound": "batch_output"`, `"flush": {"mode": "MANUAL_FLUSH", "batch_size": 2}`)
	equal(t, f.leave("A1 A2 A5 A3").Waiting, 4)
	equal(t, must(f.gateway.Flush(t.Context(), f.name, 0))(t).Written, 0)
	f.final(f.leave("A4"))
	equal(t, f.applied(), "A1 A2 A3 A4 A5")
	eventually(t, 1, func() int { return f.status().Flushes })
}

func TestBatchOutputWritesARequestInOneFlush(t *testing.T) {
	f := shared(t).stream(t, `"outbound": "batch_output"`, `"flush": {"mode": "MANUAL_FLUSH", "batch_size": 2}`)
	f.final(f.leave("A5 A4 A3 A2 A1"))
	equal(t, f.applied(), "A5 A4 A3 A2 A1")
	eventually(t, 1, func() int { return f.status().Flushes })
}

func TestAResetLetsGoAHeldGroupThatOutgrowsTheWaitingRoom(t *testing.T) {
	f := shared(t).stream(t, ordered(`"maximum": 99, "on_timeout": "hold"`), `"outbound": "batch_output"`, `"max_queue_bytes": "1KiB"`)
	held := f.leave("A1 A2 A3 A4 A5 A6 A7 A8 A9 A10 A11 A12 A13 A14 A15")
	_, err := f.gateway.SendOnce(t.Context(), f.name, records("A16"))
	refused(t, err, http.StatusServiceUnavailable, "wait for their turn")
	must(f.reset(to("A", *f.groups(client.GroupFilter{}).Groups[0].Expected)))(t)
	equal(t, f.final(held).Written, 15)
	f.leave("A16")
}
