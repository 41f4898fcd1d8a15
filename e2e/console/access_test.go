//go:build system

package console_test

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

func TestSigningIn(t *testing.T) {
	const admin, reader, writer = "admin-token-for-tests", "reader-token-for-tests", "writer-token-for-tests"
	const monitor = "monitor-token-for-tests"
	file := filepath.Join(t.TempDir(), "tokens.yaml")
	writeTokens := func(admin string) {
		text := fmt.Sprintf("tokens: [{name: a, token: %s, roles: [admin]}, {name: r, token: %s, roles: [read]}, {name: w, token: %s, roles: [write]}, "+
			"{name: m, token: %s, roles: [monitor]}]", admin, reader, writer, monitor)
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	writeTokens(admin)
	node := gatewaytest.StartWith(t, gatewaytest.Options{
		KuduMasters: kudutest.Shared(t).MasterAddresses(), Flags: []string{"--tokens-file", file}, Client: client.Config{Token: admin},
	}).Node("n1")
	putStream(t, node.Client(), "guarded", "")
	send(t, node.Client(), "guarded", `{"id": "x"}`)
	paused := func() bool { return must(node.Client().Stream(t.Context(), "guarded")).Status.Paused }

	b := openConsole(t, node, "#/streams/guarded", "status of 401", "status of 403")
	b.until(`() => document.activeElement.name === "token"`)
	b.enter("token", "not-a-token-€"+kb.Enter)
	b.see("[role=alert]", "does not know this token")
	b.picture("sign-in")
	b.enter("token", writer+kb.Enter)
	b.see("[role=alert]", "lacks the role", "monitor")

	b.enter("token", monitor+kb.Enter)
	b.see(".figures div", "Written", "0")
	b.see("main", "they need the read role")
	b.see("#bar", "m · monitor")
	if alerts := evaluate[int](b, `() => document.querySelectorAll("[role=alert]").length`); alerts > 0 {
		t.Errorf("a monitor is shown %d errors", alerts)
	}
	b.picture("monitor")
	b.press("Sign out")
	b.see("main", "Sign in")

	b.enter("token", reader+kb.Enter)
	b.see(card("Dead letters")+" tr", "invalid_value")
	if buttons := evaluate[string](b, `() => [...document.querySelectorAll("main button, main .button")].map((e) => e.textContent).join()`); buttons != "Show" {
		t.Errorf("a reader has the buttons %s", buttons)
	}
	b.press("Sign out")
	b.see("main", "Sign in")
	if left := evaluate[int](b, `() => sessionStorage.length + localStorage.length + document.cookie.length`); left > 0 || paused() {
		t.Fatalf("after the reader signed out, %d items are stored and paused is %v", left, paused())
	}

	b.enter("token", admin+kb.Enter)
	b.see("h1", "guarded")
	b.do(chromedp.Reload())
	b.press("Pause guarded")
	b.press("Pause")
	b.see("#toasts", "Paused guarded")
	if !paused() {
		t.Error("the admin's pause did nothing")
	}

	writeTokens("another-admin-token-for-tests")
	b.see("[role=alert]", "no longer knows your token")
	b.mu.Lock()
	defer b.mu.Unlock()
	if at := slices.IndexFunc(b.requests, func(asked string) bool { return strings.Contains(asked, "token") }); at >= 0 {
		t.Errorf("a token is in the URL %s", b.requests[at])
	}
}

func TestAnotherOriginCannotUseAnOpenNode(t *testing.T) {
	node := gatewaytest.Shared(t)
	site := httptest.NewServer(http.FileServer(http.Dir("testdata")))
	defer site.Close()
	for name, origin := range map[string]string{"another port": site.URL, "another name": strings.Replace(site.URL, "127.0.0.1", "localhost", 1)} {
		t.Run(name, func(t *testing.T) {
			stream := gatewaytest.NewStream(t, node.Client(), "", columns...)
			b := newBrowser(t)
			b.do(chromedp.Navigate(origin + "/other-site.html"))
			if got := evaluate[string](b, "attempt", node.URL, stream); got != "rejected,rejected" {
				t.Errorf("reading and deleting were %s", got)
			}
			// The form, the beacon and the two blind fetches do reach the node, which must be what refuses them.
			gatewaytest.Eventually(t, func() error {
				b.mu.Lock()
				defer b.mu.Unlock()
				refused := slices.DeleteFunc(slices.Clone(b.statuses), func(status int64) bool { return status != http.StatusForbidden })
				if len(refused) < 4 || !strings.Contains(strings.Join(b.complaints, "\n"), "frame-ancestors") {
					return fmt.Errorf("the statuses are %v, and the browser's complaints %q", b.statuses, b.complaints)
				}
				return nil
			})
			if status := must(node.Client().Stream(t.Context(), stream)).Status; status.Paused || status.Totals.Received > 0 {
				t.Errorf("the page left the stream with %+v", status)
			}
		})
	}
}

// Left alone, Chromium takes every name under .localhost for loopback, so a failure here reaches no other host.
func TestTheBrowserResolvesNoOtherName(t *testing.T) {
	site := httptest.NewServer(http.FileServer(http.Dir("testdata")))
	defer site.Close()
	err := chromedp.Do(newBrowser(t).ctx, chromedp.Navigate(strings.Replace(site.URL, "127.0.0.1", "other.localhost", 1)))
	if err == nil || !strings.Contains(err.Error(), "ERR_NAME_NOT_RESOLVED") {
		t.Errorf("opening other.localhost: %v", err)
	}
}

func TestTheBrowserRefusesMarkupFromStrings(t *testing.T) {
	b := openConsole(t, gatewaytest.Shared(t), "", "TrustedHTML")
	if got := evaluate[string](b, `() => { try { document.body.innerHTML = "<b></b>"; return "allowed" } catch (e) { return e.name } }`); got != "TypeError" {
		t.Errorf("setting innerHTML: %s", got)
	}
}

func TestUnderAProxysPrefix(t *testing.T) {
	node := gatewaytest.Shared(t)
	stream := gatewaytest.NewStream(t, node.Client(), "", columns...)
	proxy := httptest.NewServer(http.StripPrefix("/gateway", httputil.NewSingleHostReverseProxy(must(url.Parse(node.URL)))))
	t.Cleanup(proxy.Close)
	b := newBrowser(t)
	b.do(chromedp.Navigate(proxy.URL + "/gateway/#/streams/" + stream))
	b.enter("record", `{"id": 1}`)
	b.press("Send")
	b.see(".figures div", "Written", "1")
}

func TestOverHTTPS(t *testing.T) {
	// Only its certificate is used, which is for 127.0.0.1.
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	dir, pair := t.TempDir(), lender.TLS.Certificates[0]
	file := filepath.Join(dir, "tls.pem")
	must(0, os.WriteFile(file, slices.Concat(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))})), 0o600))
	trusted := &tls.Config{RootCAs: x509.NewCertPool()}
	trusted.RootCAs.AddCert(lender.Certificate())
	node := gatewaytest.StartWith(t, gatewaytest.Options{
		KuduMasters: kudutest.Shared(t).MasterAddresses(), Flags: []string{"--tls-cert", file, "--tls-key", file}, Client: client.Config{TLS: trusted},
	}).Node("n1")
	table := putStream(t, node.Client(), "secure", "")

	pin := sha256.Sum256(lender.Certificate().RawSubjectPublicKeyInfo)
	b := newBrowser(t, chromedp.Flag("ignore-certificate-errors-spki-list", base64.StdEncoding.EncodeToString(pin[:])))
	b.do(chromedp.Navigate(node.URL + "/#/streams/secure"))
	b.until(`() => location.protocol === "https:"`)
	b.enter("record", `{"id": 1}`)
	b.press("Send")
	awaitRows(t, table, 1)
	b.press("API")
	b.enter("search", "seek")
	b.see("main", "POST", "/v1/streams/{stream}/seek", "Say where a Kafka source goes on")
	b.lacks("main", "/v1/cluster/doctor")
	b.picture("api")
}
