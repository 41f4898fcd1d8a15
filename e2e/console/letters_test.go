//go:build system

package console_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
)

func testDeadLetters(t *testing.T, cluster *gatewaytest.Cluster) {
	gateway := cluster.Client()
	table := putStream(t, gateway, "letters", "")
	send(t, gateway, "letters", records(0, 1, `, "colour": "red"`))
	batch := send(t, gateway, "letters", records(9007199254740993, 1, `, "colour": "red"`)).Batch
	send(t, gateway, "letters", records(1, 10, `, "colour": "red"`))
	first := "record 0 of " + batch
	replayFirst := "Replay " + first

	gatewaytest.Eventually(t, func() error {
		if page := must(gateway.DeadLetters(t.Context(), "letters", client.DeadLetterFilter{})); len(page.DeadLetters) != 12 {
			return fmt.Errorf("there are %d letters", len(page.DeadLetters))
		}
		return nil
	})
	b := openStream(t, cluster, "letters")
	b.see(card("Dead letters"), "12 letters")
	b.press("Next page")
	b.see(".letters tr", first, `"id":9007199254740993`)
	b.press(replayFirst)
	b.see("dialog", "0 of 1 letter would be sent", "1 still invalid")
	b.press("Close")

	must(gateway.PutStream(t.Context(), "letters", fmt.Appendf(nil, `{"table": %q, "unknown_fields": "ignore"}`, table)))
	b.press(replayFirst)
	b.doubleClick("Replay", func() { b.lacks(".letters tr", first) })
	if rows := awaitRows(t, table, 1); !strings.Contains(rows[0], "9007199254740993") {
		t.Errorf("replaying the first letter wrote %s", rows[0])
	}
	b.press("Replay all")
	b.see("dialog", "11 of 11 letters would be sent")
	b.press("Replay")
	b.see(card("Dead letters"), "No dead letters")
	b.until(`() => document.activeElement !== document.body`)
	awaitRows(t, table, 12)
	b.figure("Written", "12")
	b.figure("Received", "12")
}

func testCauses(t *testing.T, cluster *gatewaytest.Cluster) {
	gateway := cluster.Client()
	table := putStream(t, gateway, "causes", `, "operation": "upsert"`)
	send(t, gateway, "causes", records(0, 3, `, "colour": "red"`))
	send(t, gateway, "causes", records(0, 1, `, "note": "later"`))
	batch := send(t, gateway, "causes", `{"id": "seven"}`).Batch
	must(gateway.PutStream(t.Context(), "causes", fmt.Appendf(nil, `{"table": %q, "operation": "upsert", "unknown_fields": "ignore"}`, table)))

	b := openStream(t, cluster, "causes")
	b.see(".causes tbody tr:first-child", "invalid_value", "1")
	b.see(".letters tbody tr:first-child", "seven")
	b.picture("causes")
	b.press("Show unknown_field in colour")
	b.see(".letters", "record 2 of")
	b.lacks(".letters", "seven")
	b.press("Replay unknown_field in colour")
	b.see("dialog", "2 of 3 letters would be sent", "1 superseded")
	b.picture("replay")
	b.press("Replay")
	b.see("#toasts", "2 written", "1 superseded")
	b.press("Purge unknown_field in colour")
	b.see("dialog", "1 letter would be deleted", "1 superseded")
	b.press("Purge")
	b.see("#toasts", "Purged 1 dead letter")

	b.press("Show all causes")
	b.press("Correct record 0 of " + batch)
	b.enter("correction", `{"id": 7, "note": "mended"}`)
	b.see("dialog", "1 superseded") // as its key could not be read
	b.enter("overwrite", " ")
	b.see("dialog", "1 of 1 letter would be sent")
	b.press("Send")
	b.see(card("Dead letters"), "No dead letters")
	if rows := strings.Join(awaitRows(t, table, 4), "\n"); !strings.Contains(rows, "mended") || !strings.Contains(rows, "later") {
		t.Errorf("Kudu holds %s", rows)
	}
}
