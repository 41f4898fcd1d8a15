//go:build system

package console_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
)

var screenshots = flag.String("screenshots", "", "`directory` to save pictures of the pages in")

// tab is a browser with one page, and a record of what that page did.
type tab struct {
	t   *testing.T
	ctx context.Context

	mu                   sync.Mutex
	requests, complaints []string
	statuses             []int64
}

func newBrowser(t *testing.T, more ...chromedp.ExecAllocatorOption) *tab {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("these tests need Chromium: %v", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		// Even with background networking off, Chromium calls Google for accounts, updates and autofill.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(gatewaytest.Patience))
	allocator, stopBrowser := chromedp.NewExecAllocator(context.Background(), append(options, more...)...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(closeTab)
	b := &tab{t: t, ctx: ctx}
	if err := chromedp.Listen(ctx, b.record); err != nil {
		t.Fatalf("starting Chromium: %v", err)
	}
	b.do(chromedp.EmulateViewport(1280, 860))
	return b
}

// openConsole fails the test if the page asks any other host for anything, or if
// the browser complains of anything but the tolerated, such as "status of 401".
func openConsole(t *testing.T, node *gatewaytest.Node, fragment string, tolerated ...string) *tab {
	t.Helper()
	b := newBrowser(t)
	t.Cleanup(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if !slices.Contains(b.requests, node.URL+"/console/main.js") {
			t.Errorf("the page's requests went unrecorded: %q", b.requests)
		}
		for _, url := range b.requests {
			if !strings.HasPrefix(url, node.URL+"/") {
				t.Errorf("the page requested %s", url)
			}
		}
		for _, complaint := range slices.Compact(b.complaints) {
			if !slices.ContainsFunc(tolerated, func(text string) bool { return strings.Contains(complaint, text) }) {
				t.Errorf("the browser complained: %s", complaint)
			}
		}
	})
	b.do(chromedp.Navigate(node.URL + "/" + fragment))
	return b
}

func (b *tab) record(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch event := event.(type) {
	case *network.EventRequestWillBeSent:
		b.requests = append(b.requests, event.Request.URL)
	case *network.EventResponseReceivedExtraInfo:
		b.statuses = append(b.statuses, event.StatusCode)
	case *runtime.EventExceptionThrown:
		b.complaints = append(b.complaints, string(must(json.Marshal(event.ExceptionDetails.Exception))))
	case *runtime.EventConsoleAPICalled:
		b.complaints = append(b.complaints, string(must(json.Marshal(event.Args))))
	case *log.EventEntryAdded:
		if event.Entry.Level != "verbose" {
			b.complaints = append(b.complaints, event.Entry.Text+" "+event.Entry.URL)
		}
	}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, gatewaytest.Patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// evaluate calls a JavaScript function in the page.
func evaluate[T any](b *tab, function string, arguments ...string) T {
	b.t.Helper()
	expression := fmt.Sprintf("(%s)(...%s)", function, must(json.Marshal(append([]string{}, arguments...))))
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	if err != nil {
		b.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

// check returns nil if a JavaScript function returns something true.
func (b *tab) check(function string, arguments ...string) error {
	b.t.Helper()
	if evaluate[bool](b, "(...given) => Boolean(("+function+")(...given))", arguments...) {
		return nil
	}
	b.mu.Lock()
	complaints := slices.Clone(b.complaints)
	b.mu.Unlock()
	return fmt.Errorf("%s is false of %q on this page:\n%s\nwith the complaints %q",
		function, arguments, evaluate[string](b, "() => document.body.innerText"), complaints)
}

func (b *tab) until(function string, arguments ...string) {
	b.t.Helper()
	gatewaytest.Eventually(b.t, func() error { return b.check(function, arguments...) })
}

// see waits until one element that matches the selector shows all the texts.
func (b *tab) see(selector string, texts ...string) {
	b.t.Helper()
	b.until(`(selector, ...texts) => [...document.querySelectorAll(selector)].some((e) => texts.every((text) => e.innerText.includes(text)))`,
		append([]string{selector}, texts...)...)
}

func card(title string) string { return fmt.Sprintf("section[aria-label=%q]", title) }

// press works a button or a link by its name, from the keyboard. An open dialog hides the rest.
func (b *tab) press(name string) {
	b.t.Helper()
	b.until(`(name) => {
		const controls = (document.querySelector("dialog[open]") ?? document).querySelectorAll("button:not([aria-disabled]), a");
		const control = [...controls].find((each) => (each.ariaLabel ?? each.textContent) === name);
		control?.focus();
		return control && control === document.activeElement;
	}`, name)
	b.do(chromedp.KeyEvent(kb.Enter))
}

// doubleClick works a button with the mouse. Before the second click, between waits for what the first brings about.
func (b *tab) doubleClick(name string, between func()) {
	b.t.Helper()
	const find = `(name) => [...(document.querySelector("dialog[open]") ?? document).querySelectorAll("button:not([aria-disabled])")]
		.find((each) => (each.ariaLabel ?? each.textContent) === name)`
	b.until(find, name)
	at := evaluate[[]float64](b, `(name) => {
		const button = (`+find+`)(name);
		button.scrollIntoView({ block: "center" });
		const { x, y } = button.getBoundingClientRect();
		return [x + 9, y + 9];
	}`, name)
	b.do(chromedp.MouseClickXY(at[0], at[1], chromedp.ClickCount(1)))
	between()
	b.do(chromedp.MouseClickXY(at[0], at[1], chromedp.ClickCount(2)))
}

// lacks waits until no element that matches the selector shows the text.
func (b *tab) lacks(selector, text string) {
	b.t.Helper()
	b.until(`(selector, text) => ![...document.querySelectorAll(selector)].some((e) => e.innerText.includes(text))`, selector, text)
}

// figure waits for an exact value under a label.
func (b *tab) figure(label, value string) {
	b.t.Helper()
	b.until(`(label, value) => [...document.querySelectorAll("dt")].some((e) => e.textContent === label && e.nextSibling.textContent === value)`, label, value)
}

// enter types over what a field holds.
func (b *tab) enter(field, text string) {
	b.t.Helper()
	b.until(`(name) => {
		const field = document.getElementsByName(name)[0];
		field?.focus();
		field?.select?.();
		return field === document.activeElement;
	}`, field)
	b.do(chromedp.KeyEvent(text))
}

func (b *tab) prefer(scheme string) {
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}))
}

func (b *tab) picture(name string) {
	b.t.Helper()
	if *screenshots == "" {
		return
	}
	if err := os.WriteFile(filepath.Join(*screenshots, name+".png"), must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100))), 0o644); err != nil {
		b.t.Fatal(err)
	}
}
