//go:build system

package console_test

import (
	"fmt"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
)

func testEditor(t *testing.T, cluster *gatewaytest.Cluster) {
	gateway := cluster.Client()
	table := putStream(t, gateway, "taken", "")
	b := openConsole(t, cluster.Node("n2"), "#/streams", "status of 400")
	b.press("New stream")
	b.enter("name", "taken")
	b.enter("text", fmt.Sprintf(`{"table": %q, "operation": "upsert"}`, table))
	b.press("Check")
	b.see(card("Definition"), "There is a stream named taken already")
	b.enter("name", "made")
	b.until(`() => {
		const dataTransfer = new DataTransfer();
		dataTransfer.items.add(new File(["id;note\n1;<b>first</b>\nx;second\n"], "sample.csv"));
		return !document.querySelector(".drop").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
	}`)
	b.see(card("Sample"), "2 records would give 1 row and 1 dead letter", "<b>first</b>", "invalid_value")
	b.press("Check")
	b.see(card("Definition"), "made would be created")
	b.picture("editor")
	b.press("Create")
	b.see("h1", "made")
	awaitRows(t, table, 0)

	b.press("Edit")
	b.press("Check")
	b.see(card("Definition"), "Nothing would change")
	b.enter("text", fmt.Sprintf(`{"table": %q, "operation": "erase"}`, table))
	b.press("Check")
	b.see(card("Definition"), "That would not work", "operation")
	b.enter("text", fmt.Sprintf(`{"table": %q, "operation": "delete"}`, table))
	b.press("Check")
	b.see(card("Definition")+" tr", "operation", "upsert", "delete")
	b.picture("changes")
	b.press("Apply")
	b.see("#toasts", "Changed 1 setting of made")
	if got := must(gateway.Stream(t.Context(), "made")).Operation; got != "delete" {
		t.Errorf("the operation is %s", got)
	}
}
