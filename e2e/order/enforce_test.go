package order

import (
	"net/http"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

const briefWait = `"wait_timeout": "50ms"`

func TestARecordWaitsForItsTurnAcrossRequestsAndFlushes(t *testing.T) {
	f := shared(t).stream(t, ordered(), `"flush": {"batch_size": 2, "max_wait": "1m"}`)
	early := f.leave("A5 A1 B2 A3 A4")
	equal(t, early.Counts, verdict.Counts{Received: 5, Written: 1, Waiting: 4})
	equal(t, f.applied(), "A1")
	f.write("B1 A2")
	equal(t, f.final(early).Counts, verdict.Counts{Received: 5, Written: 5})
	equal(t, f.applied(), "A1 A2 A3 A4 A5 B1 B2")
}

func TestTemplatesReadAttributesNestedFieldsAndDottedNames(t *testing.T) {
	f := shared(t).stream(t, `"enforce_order": {"group": "${site}/${batch.id}", "order": "at", "initial": "${first}", "maximum": "${batch.last}"}`)
	early := f.post(withAttributes(`{"g": "A", "n": 2, "at": 8, "batch": {"id": "x", "last": 8}}`, "site", "s", "first", "7"), http.StatusAccepted)
	group := f.groups(client.GroupFilter{}).Groups[0]
	equal(t, []int64{*group.Expected, *group.Maximum}, []int64{7, 8})
	equal(t, group.Group, "s/x")
	f.write(`{"g": "A", "n": 1, "at": 7, "site": "s", "batch.id": "x", "batch": {"id": "loses"}}`)
	f.final(early)
	equal(t, f.applied(), "A1 A2")
	equal(t, f.groups(client.GroupFilter{}).Groups[0].Closed, true)
}

func TestAnOrderFromAnAttributeMovesWholeRequests(t *testing.T) {
	f := shared(t).stream(t, `"enforce_order": {"group": "${file}", "order": "part"}`)
	last := f.post(withAttributes("C2 C1", "file", "f", "part", "3"), http.StatusAccepted)
	f.post(withAttributes("[]", "file", "f", "part", "2"), http.StatusOK)
	reply := gatewaytest.Do(t, gatewaytest.Request{
		Method: http.MethodPost, URL: gatewaytest.Shared(t).URL + "/v1/streams/" + f.name + "/records",
		Header: map[string]string{"X-Attr-file": "f", "X-Attr-Part": "1"}, Body: records("B9 B3").Body,
	})
	equal(t, gatewaytest.Parse[api.Receipt](t, reply, http.StatusAccepted).Waiting, 2)
	f.post(withAttributes("Z1 A1", "file", "f", "part", "0"), http.StatusOK)
	f.final(last)
	equal(t, spell(f.rows()), "Z1 A1 B9 B3 C2 C1")
	equal(t, f.post(withAttributes("D1 D2", "file", "f", "part", "1"), http.StatusMultiStatus).Skipped, 2)
}

func TestWithoutAGroupTheStreamIsOne(t *testing.T) {
	f := shared(t).stream(t, `"enforce_order": {"order": "n"}`)
	f.write("A2 B0 C3 D1")
	equal(t, spell(f.rows()), "B0 D1 A2 C3")
}

func TestTheMaximumClosesAGroup(t *testing.T) {
	f := shared(t).stream(t, ordered(`"maximum": 2`))
	f.fail("A3 A2 A1 A2", verdict.CodeAboveMaximum, verdict.CodeSkipped)
	equal(t, f.applied(), "A1 A2")
}

func TestAnInvalidRecordUsesUpItsNumberOnlyIfItHasOne(t *testing.T) {
	f := shared(t).stream(t, ordered())
	f.fail(`A3 {"g": "A", "n": 2, "surprise": 1} {"g": "A"} {"g": " ", "n": 1} A1`,
		verdict.CodeUnknownField, verdict.CodeInvalidOrder, verdict.CodeInvalidGroup)
	equal(t, f.applied(), "A1 A3")
}

func TestOnTimeoutOvertake(t *testing.T) {
	f := shared(t).stream(t, ordered(briefWait))
	batch := records("A6 A1 A3 A4")
	batch.Wait, batch.AllResults = gatewaytest.Patience/2, true
	answer := f.post(batch, http.StatusOK)
	equal(t, answer.Counts, verdict.Counts{Received: 4, Written: 4, Overtook: 2})
	for i, want := range []bool{true, false, true, false} {
		equal(t, answer.Results[i], verdict.Result{Index: i, Status: verdict.StatusWritten, Overtook: want})
	}
	f.fail("A2", verdict.CodeSkipped)
	equal(t, f.applied(), "A1 A3 A4 A6")
}

func TestOnTimeoutFailKeepsTheExpectedNumber(t *testing.T) {
	f := shared(t).stream(t, ordered(briefWait, `"on_timeout": "fail"`), background)
	equal(t, codesOf(f.final(f.leave("A1 A3"))), []string{verdict.CodeWaitTimeout})
	equal(t, f.deadLetters(1)[0].Group, "A")
	f.final(f.leave("A2 A3"))
	equal(t, f.applied(), "A1 A2 A3")
}

func TestOnTimeoutHoldOutlastsBothTimeouts(t *testing.T) {
	f := shared(t).stream(t, ordered(briefWait, `"inactive_timeout": "100ms", "on_timeout": "hold"`), `"routing": {"strategy": "single_node"}`)
	early := f.leave("A2 B1")
	// B's expiry shows that both of A's timers are past.
	eventually(t, 1, func() int { return f.status().Groups })
	equal(t, f.applied(), "B1")
	f.write("A1 B1")
	equal(t, f.final(early).Overtook, 0)
	equal(t, f.applied(), "A1 A2 B1 B1")
}

func TestOnSkippedDropLeavesNoDeadLetter(t *testing.T) {
	f := shared(t).stream(t, ordered(`"on_skipped": "drop"`))
	equal(t, f.write("A0 A2 A2 A1 A1").Counts, verdict.Counts{Received: 5, Written: 2, Skipped: 3})
	equal(t, f.status().DeadLettersQueued, 0)
	f.deadLetters(0)
	equal(t, f.applied(), "A1 A2")
}

func TestASkippedRecordIsReplayedWithoutWaiting(t *testing.T) {
	f := shared(t).stream(t, ordered(`"initial": 5`))
	equal(t, f.fail("A5 A4", verdict.CodeSkipped).Counts, verdict.Counts{Received: 2, Written: 1, Skipped: 1})
	f.deadLetters(1)
	equal(t, must(f.gateway.ReplayDeadLetters(t.Context(), f.name, client.DeadLetterFilter{}, false))(t).Replayed, 1)
	f.write("A6")
	equal(t, f.applied(), "A5 A4 A6")
}

func TestAFullWaitingRoomStillAdmitsTheAwaitedRecord(t *testing.T) {
	f := shared(t).stream(t, ordered(), `"max_queue_bytes": "1KiB"`)
	early := f.leave("A2 A3 A4 A5 A6 A7 A8 A9")
	_, err := f.gateway.SendOnce(t.Context(), f.name, records("A10"))
	refused(t, err, http.StatusServiceUnavailable, "wait for their turn")
	f.write("A1")
	equal(t, f.final(early).Written, 8)
}
