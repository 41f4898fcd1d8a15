//go:build system

package console_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

const ordered = `, "enforce_order": {"group": "${note}", "order": "id", "on_timeout": "hold"}`

func openStream(t *testing.T, cluster *gatewaytest.Cluster, name string, tolerated ...string) *tab {
	t.Helper()
	return openConsole(t, cluster.Node("n3"), "#/streams/"+url.PathEscape(name), tolerated...)
}

// records makes count records, with ids from first on.
func records(first, count int, more string) string {
	var text strings.Builder
	for id := range count {
		fmt.Fprintf(&text, "{\"id\": %d %s}\n", first+id, more)
	}
	return text.String()
}

func testEmptyState(t *testing.T, cluster *gatewaytest.Cluster) {
	node := cluster.Node("n1")
	b := openConsole(t, node, "#/streams")
	b.see(card("All streams"), "no streams yet", "gateway table create", node.URL+"/v1/streams/orders")
	b.picture("no-streams")
	b.do(chromedp.Navigate(node.URL + "/#/streams/100%"))
	b.see("main", "100%", "no stream of this name")
}

func testStall(t *testing.T, cluster *gatewaytest.Cluster) {
	gateway := cluster.Client()
	table := putStream(t, gateway, "strict", `, "on_error": "pause", "routing": {"strategy": "single_node"}, "flush": {"max_wait": "0s"}`)
	for range 2 {
		must(gateway.Send(t.Context(), "strict", client.Batch{Body: []byte(`{"id": 1}`), Wait: gatewaytest.Patience}))
	}
	send(t, gateway, "strict", `{"id": 2}`)

	b := openConsole(t, cluster.Node("n2"), "")
	b.see(card("Doctor"), "strict", "A failed record has stopped the stream", "already_present")
	b.press("Streams")
	b.see("tr", "strict", "stalled", "paused by on_error")
	b.press("strict")
	b.see("[role=alert]", must(gateway.Stream(t.Context(), "strict")).Status.Stall, "already_present")
	b.see(card("Dead letters"), "already_present")
	b.picture("stall")
	awaitRows(t, table, 1)
	b.press("Resume strict")
	b.see(".heading", "running")
	awaitRows(t, table, 2)
}

func testTestRecord(t *testing.T, cluster *gatewaytest.Cluster) {
	table := putStream(t, cluster.Client(), "trial", `, "flush": {"max_wait": "2m"}`)
	b, box := openStream(t, cluster, "trial", "status of 400"), card("Send a test record")
	b.press("Send")
	b.see(box, "Type a record first")
	b.press("Fill in an example")
	b.press("Check only")
	b.see(box, "Checked: 1 valid")
	awaitRows(t, table, 0)

	b.enter("record", `{"id": `)
	b.lacks(box, "Checked")
	b.press("Send")
	b.see(box, "That did not work", "JSON")
	b.enter("record", `{"id": "seven"}`)
	b.press("Send")
	b.see(box, "Sent: 1 failed", "invalid_value in id")

	// What is being typed outlasts a refresh that changes the page above it.
	b.enter("record", `{"id": 9007199254740993, `)
	must(cluster.Client().Pause(t.Context(), "trial"))
	b.see(".heading", "paused")
	b.do(chromedp.KeyEvent(`"note": "typed"}`))
	b.doubleClick("Send", func() {})
	b.see(box, "Sent: 1 queued")
	b.figure("Queued", "1")
	b.press("Resume trial")
	b.see(box, "Sent: 1 written")
	b.until(`() => document.activeElement.ariaLabel === "Pause trial"`)
	b.press("Send")
	b.see(box, "sent already")
	b.figure("Received", "2")
	if rows := awaitRows(t, table, 1); !strings.Contains(rows[0], "9007199254740993") || !strings.Contains(rows[0], "typed") {
		t.Errorf("Kudu holds %s", rows[0])
	}
}

func testMarkup(t *testing.T, cluster *gatewaytest.Cluster) {
	const name = `<img src=x onerror=alert(1)> "#?%2F' &amp; 한`
	const markup = `<script>alert(2)</script><b>bold</b>`
	gateway := cluster.Client()
	table := putStream(t, gateway, name, ordered)
	send(t, gateway, name, records(3, 1, `, "note": "`+markup+`"`)+records(0, 1, `, "note": "x", "<i>field</i>": "`+markup+`"`))

	b := openConsole(t, cluster.Node("n1"), "")
	seeAsText := func(selector string, texts ...string) {
		t.Helper()
		b.see(selector, texts...)
		if made := evaluate[int](b, `() => document.querySelectorAll("main img, body script, b, i").length`); made > 0 {
			t.Errorf("users' text became %d elements", made)
		}
	}
	seeAsText("main", "Doctor")
	b.press("Streams")
	b.press(name)
	seeAsText("h1", name)
	seeAsText(card("Dead letters"), markup, "<i>field</i>")
	seeAsText(card("Stuck groups"), markup)
	b.press("Advance " + markup)
	seeAsText("dialog", markup)
	b.press("Advance")
	seeAsText("#toasts", markup)
	awaitRows(t, table, 1)
	b.enter("record", `{"id": 0, "note": "y", "<i>typed</i>": 1}`)
	b.press("Send")
	seeAsText(card("Send a test record"), "unknown_field", "<i>typed</i>")
	b.picture("markup")
}

func testNarrowAndDark(t *testing.T, cluster *gatewaytest.Cluster) {
	long := kudutest.TableName(t) + strings.Repeat("w", 60)
	putStream(t, cluster.Client(), long, "")
	send(t, cluster.Client(), long, `{"id": "`+strings.Repeat("w", 300)+`"}`)
	b := openConsole(t, cluster.Node("n1"), "")
	b.do(chromedp.EmulateViewport(390, 740))
	const background = `() => getComputedStyle(document.body).backgroundColor`
	b.prefer("light")
	light := evaluate[string](b, background)
	b.prefer("dark")
	if dark := evaluate[string](b, background); dark == light {
		t.Errorf("the page is %s in both schemes", dark)
	}
	const fits = `(selector) => [...document.querySelectorAll(selector)].map((e) => e.getBoundingClientRect()).every((box) => box.width < 2 || box.left >= 0 && box.right <= 390)`
	for i, page := range []struct{ link, shows string }{{"Cluster", "Coordinator"}, {"Streams", long}, {long, "invalid_value"}} {
		b.press(page.link)
		b.see("main", page.shows)
		if width := evaluate[int](b, `() => document.documentElement.scrollWidth`); width > 390 {
			t.Errorf("%s is %d pixels wide", page.link, width)
		}
		b.until(fits, "button, .role, .chip, .badge")
		b.picture(fmt.Sprint("narrow-", i))
	}
	b.press("Flush " + long)
	b.see("#toasts", "Flushed")
	b.until(fits, "#toasts *")
	b.picture("narrow-toast")
}

func TestHundredsOfStreamsAreSearchedAndSortedAndBackKeepsThePlace(t *testing.T) {
	node := gatewaytest.Start(t, kudutest.Shared(t), 1, "--partitions", "1").Node("n1")
	table := putStream(t, node.Client(), "other", "")
	for i := range 200 {
		must(node.Client().PutStream(t.Context(), fmt.Sprint("shop-", i), fmt.Appendf(nil, `{"table": %q}`, table)))
	}
	send(t, node.Client(), "shop-177", records(0, 3, ""))
	b := openConsole(t, node, "#/streams")
	b.see(".pages", "1 to 50 of 201")
	b.enter("search", "shop-1")
	b.press("Sort by Written")
	b.see("tbody tr:first-child", "shop-177")
	b.press("Next page")
	b.see(".pages", "51 to 100 of 111")
	b.picture("streams")
	b.press("shop-180")
	b.see("h1", "shop-180")
	b.until(`() => !history.back()`)
	b.see(".pages", "51 to 100 of 111")
	b.until(`() => document.activeElement.textContent === "shop-180" && scrollY > 0`)
}
