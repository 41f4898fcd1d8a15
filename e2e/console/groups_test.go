//go:build system

package console_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
)

func testStuckGroup(t *testing.T, cluster *gatewaytest.Cluster) {
	gateway := cluster.Client()
	table := putStream(t, gateway, "ordered", ordered)
	// JavaScript's numbers cannot hold these.
	send(t, gateway, "ordered", records(9007199254740993, 2, `, "note": "far"`)+records(5, 1, `, "note": "near"`))

	b := openStream(t, cluster, "ordered")
	b.see(card("Stuck groups")+" tr", "far", "9007199254740993")
	b.picture("stuck-groups")
	b.press("Advance far")
	b.see("dialog", "expects 0")
	b.press("Advance")
	b.see("#toasts", "Advanced far to 9007199254740993")
	if rows := strings.Join(awaitRows(t, table, 2), "\n"); strings.Contains(rows, "near") {
		t.Errorf("the other group went too: %s", rows)
	}
	b.until(`(card) => document.querySelectorAll(card + " tbody tr").length === 1`, card("Stuck groups"))
}

func testIncompleteGroups(t *testing.T, cluster *gatewaytest.Cluster) {
	gateway := cluster.Client()
	table := putStream(t, gateway, "whole", `, "outbound": "batch_output",
		"enforce_order": {"group": "${note}", "order": "n", "initial": 1, "maximum": 4, "on_timeout": "hold"}`)
	for id, record := range []string{`"end", "n": 1`, `"end", "n": 2`, `"end", "n": 3`, `"holes", "n": 1`, `"holes", "n": 3`} {
		send(t, gateway, "whole", records(id, 1, `, "note": `+record))
	}
	b := openStream(t, cluster, "whole")
	b.figure("Waiting", "5")
	for i, group := range []string{"end", "holes"} {
		b.press("Advance " + group)
		b.press("Advance")
		b.see("#toasts", "Released all of "+group)
		awaitRows(t, table, 3+2*i)
	}
}

func testLastPageOfGroups(t *testing.T, cluster *gatewaytest.Cluster) {
	putStream(t, cluster.Client(), "paged", ordered)
	var body strings.Builder
	for i := range 21 {
		body.WriteString(records(1+i, 1, fmt.Sprintf(`, "note": "g%02d"`, i)))
	}
	send(t, cluster.Client(), "paged", body.String())
	b := openStream(t, cluster, "paged")
	const rows = `(card, count) => document.querySelectorAll(card + " tbody tr").length == count`
	b.press("Next page")
	b.until(rows, card("Stuck groups"), "1")
	b.press(evaluate[string](b, `(card) => document.querySelector(card + " tbody button").ariaLabel`, card("Stuck groups")))
	b.press("Advance")
	b.until(rows, card("Stuck groups"), "20")
	must(0, cluster.Client().DeleteStream(t.Context(), "paged", true))
}
