package health_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

// fill sends one record at a time until one gets a 503, and returns how many were accepted.
func (i *incident) fill(firstID int) (accepted int) {
	for ; ; accepted++ {
		if err := i.try(fmt.Sprintf(`{"id": %d}`, firstID+accepted)); err != nil {
			if client.StatusOf(err) != http.StatusServiceUnavailable {
				i.Fatal(err)
			}
			return accepted
		}
	}
}

func TestTheOnlyTabletServerIsFrozenThenDeadAndTheQueueFills(t *testing.T) {
	t.Parallel()
	kudu := kudutest.Start(t, kudutest.Options{Fast: true})
	server := kudu.TabletServers()[0]
	i := on(t, gatewaytest.Start(t, kudu, 1, "--partitions", "1")).start(`"max_queue_bytes": "1KiB"`, api.Table{})
	i.send(`{"id": 0}`)
	i.recovers(1)

	must(t, server.Pause())
	sent := 1 + i.fill(1)
	i.shows(api.StreamRefusing, api.SeverityError, api.FindingQueueFull, "1KiB")
	i.shows(api.StreamRefusing, api.SeverityError, api.FindingNotWriting, "no answer")
	if refused := i.status().Health.Refused; refused.Unavailable != 1 || refused.Rejected != 0 || !strings.Contains(refused.Last.Reason, "its queue reached 1KiB") {
		t.Errorf("the refusals are %+v, the last %+v", refused, refused.Last)
	}
	must(t, server.Resume())
	i.recovers(sent)

	must(t, server.Kill())
	gatewaytest.Eventually(t, func() error { // although nothing is queued
		doctor, _ := i.shell("gateway cluster doctor")
		return lacks("the doctor", doctor, "ERROR: no_tablet_server", "needs attention")
	})
	sent += i.fill(sent)
	i.shows(api.StreamRefusing, api.SeverityError, api.FindingNotWriting, "connection refused")
	must(t, server.Start(t.Context()))
	i.recovers(sent)
}

var firstTen = api.Table{RangeColumn: "id", Ranges: []api.Range{{From: json.RawMessage("0"), To: json.RawMessage("10")}}}

func TestARowWaitsForAMissingRange(t *testing.T) {
	i := onShared(t).start(`"on_no_tablet": "wait"`, firstTen)
	i.send(`{"id": 15}`)
	found := i.shows(api.StreamStalled, api.SeverityError, api.FindingMissingRange, `{"id":15}`)
	i.follow(found, "table ranges", "FROM..TO", "10..20")
	i.recovers(1)
}

func TestAMissingRangeMakesDeadLettersOfAllRecords(t *testing.T) {
	i := onShared(t).start("", firstTen)
	i.send(`{"id": 15}`)
	found := i.shows(api.StreamRefusing, api.SeverityError, api.FindingMissingRange, "dead letters")
	i.follow(found, "table ranges", "FROM..TO", "10..20")
	gatewaytest.Eventually(t, func() error { return lacks("the replay", i.follow(found, "replay"), "1 written") })
	i.shows(api.StreamWarning, api.SeverityWarning, api.FindingMissingRange, "in the last minute")
}

func TestARenamedTableIsFoundBeforeAnyRecordIsQueued(t *testing.T) {
	i := onShared(t).start("", api.Table{})
	i.run(fmt.Sprintf("gateway table alter %s --rename %[1]s_new --force", i.name))
	i.shows(api.StreamStalled, api.SeverityError, api.FindingMissingTable, i.name)
	i.send(`{"id": 1}`)
	gatewaytest.Eventually(t, func() error { return lacks("the stall", i.status().Stall, "does not exist") })
	i.shows(api.StreamStalled, api.SeverityError, api.FindingMissingTable, i.name)
	i.put(i.name+"_new", "")
	i.recovers(1)
}

func TestATableLosesAColumnThatTheStreamNeeds(t *testing.T) {
	i := onShared(t).start(`"sequence": {"column": "seq"}`, api.Table{Columns: []api.Column{{Name: "seq", Type: "INT64", Nullable: true}}})
	i.run(fmt.Sprintf("gateway table alter %s --drop-column seq --yes --force", i.name))
	i.shows(api.StreamRefusing, api.SeverityError, api.FindingMisfit, "seq")
	i.run(fmt.Sprintf("gateway table alter %s --add-column seq:INT64", i.name))
	i.recovers(0)
}

func TestTheDeadLetterTableIsBroken(t *testing.T) {
	t.Parallel()
	letters := kudutest.TableName(t)
	_, err := onShared(t).CreateTable(t.Context(), api.Table{Name: letters, Columns: []api.Column{idColumn}})
	must(t, err)
	i := on(t, gatewaytest.Start(t, kudutest.Shared(t), 1, "--partitions", "1", "--dead-letter-table", letters)).start("", api.Table{})
	i.send(`[{"id": 1}, {"id": "x"}]`)
	i.shows(api.StreamStalled, api.SeverityError, api.FindingDeadLetterTable, "1 dead letter is", "is not a dead-letter table")
	_, err = kudutest.Shared(t).CLI(t.Context(), "table", "rename_table", kudutest.Shared(t).DirectMasters(), letters, letters+"_aside")
	must(t, err)
	i.recovers(1)
}

func TestRangesAreNotKeptUp(t *testing.T) {
	const ranges = `"ranges": {"every": "1d"}`
	i := onShared(t).start(ranges, api.Table{Columns: []api.Column{{Name: "at", Type: "UNIXTIME_MICROS", Key: true}}, RangeColumn: "at"})
	i.run(fmt.Sprintf("gateway table ranges %s --add 2001-01-01..2001-01-02", i.name))
	// Another stream keeps the table's rows for good, so the old range cannot be dropped.
	other := i.name + "-other"
	i.run(fmt.Sprintf("gateway stream apply %s --table %s", other, i.name))
	i.put(i.name, `"ranges": {"every": "1d", "keep": "30d"}`)
	i.shows(api.StreamWarning, api.SeverityWarning, api.FindingRangeUpkeep, "no range is dropped", other)
	i.run("gateway stream delete " + other)
	i.put(i.name, `"ranges": {"every": "1d", "keep": "31d"}`) // a change is tended at once
	i.recovers(0)
}

func TestOneOfManyTablesIsStalledAndAnotherHasAGap(t *testing.T) {
	i := onShared(t)
	for _, kind := range []string{"a", "b", "c"} {
		table := firstTen
		table.Name, table.Columns = i.name+"_"+kind, []api.Column{idColumn}
		_, err := i.CreateTable(t.Context(), table)
		must(t, err)
	}
	i.put(i.name+"_${kind}", `"on_no_tablet": "wait", "enforce_order": {"order": "n", "on_timeout": "hold", "wait_timeout": "100ms"}`)
	i.send(`[{"kind": "a", "n": 0, "id": 1}, {"kind": "b", "n": 0, "id": 15}, {"kind": "c", "n": 1, "id": 1}]`)
	stalled := i.shows(api.StreamStalled, api.SeverityError, api.FindingMissingRange, i.name+"_b")
	gap := i.shows(api.StreamStalled, api.SeverityError, api.FindingGap)
	if all := i.status().Health.Findings; len(all) != 2 || stalled.Table != i.name+"_b" || gap.Table != i.name+"_c" {
		t.Errorf("the findings are %+v", all)
	}
	must(t, lacks("show", i.run("gateway stream show "+i.name), i.name+"_a 1 0 0 0 - -", i.name+"_c 0 0 0 1 - order_gap"))
	must(t, lacks("the list", i.run("gateway stream list"), "(3 tables)"))
	must(t, lacks("the metrics", i.metrics(),
		fmt.Sprintf(`gateway_records_total{outcome="written",stream=%q,table="%[1]s_a"} 1`, i.name),
		fmt.Sprintf(`gateway_stream_stalled{stream=%q,table="%[1]s_b"} 1`, i.name),
		fmt.Sprintf(`gateway_waiting_records{stream=%q,table="%[1]s_c"} 1`, i.name)))

	i.follow(stalled, "table ranges", "FROM..TO", "10..20")
	must(t, lacks("the groups", i.follow(gap, "stream groups"), "Awaits"))
	i.follow(gap, "stream advance")
	i.recovers(3)
	i.run("gateway stream delete " + i.name)
	gatewaytest.Eventually(t, func() error {
		if at := strings.Index(i.metrics(), i.name); at >= 0 {
			return fmt.Errorf("the deleted stream has left a series at byte %d", at)
		}
		return nil
	})
}
