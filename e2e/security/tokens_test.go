package security_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

func (g guarded) awaitStatus(who string, want int) {
	g.t.Helper()
	gatewaytest.Eventually(g.t, func() error {
		if got := g.as(who, http.MethodGet, "/v1/streams", "").Status; got != want {
			return fmt.Errorf("%s gets %d, want %d", who, got, want)
		}
		return nil
	})
}

func TestTokensChangeWithoutARestart(t *testing.T) {
	g := startGuarded(t, entry("old", "roles: [read]"))
	g.awaitStatus("old", http.StatusOK)
	g.setTokens(entry("new", "roles: [read]"))
	g.awaitStatus("new", http.StatusOK)
	g.want(http.StatusUnauthorized, "old", http.MethodGet, "/v1/streams", "")

	g.setTokens("- " + tokenOf("misplaced"))
	awaitLog(t, g.Node, "files not reloaded", func() { g.want(http.StatusOK, "new", http.MethodGet, "/v1/streams", "") })
	replaceFile(t, g.tokensFile, "tokens: []")
	g.awaitStatus("admin", http.StatusUnauthorized)
}

func TestAdminActionsAreLoggedWithWhoAsked(t *testing.T) {
	g, name := startGuarded(t, entry("reader", "roles: [read]")), kudutest.TableName(t)
	path := "/v1/streams/" + name
	g.addStream(name)
	g.want(http.StatusOK, "admin", http.MethodPost, path+"/records", `{"id": 1}`)
	g.want(http.StatusOK, "admin", http.MethodGet, path, "")
	g.want(http.StatusForbidden, "reader", http.MethodPost, path+"/pause", "")
	g.want(http.StatusNoContent, "admin", http.MethodDelete, path+"?force=true", "")

	var got []string
	for line := range strings.Lines(g.Log()) {
		var logged struct {
			Msg, Who, From, Method, Path string
			Status                       int
		}
		must(t, json.Unmarshal([]byte(line), &logged))
		if logged.Msg == "admin action" {
			got = append(got, fmt.Sprintf("%s %s %s %s %d", logged.Who, logged.From, logged.Method, logged.Path, logged.Status))
		}
	}
	want := []string{
		"admin 127.0.0.1 POST /v1/tables 201", "admin 127.0.0.1 PUT " + path + " 201",
		"reader 127.0.0.1 POST " + path + "/pause 403", "admin 127.0.0.1 DELETE " + path + "?force=true 204",
	}
	if !slices.Equal(got, want) {
		t.Errorf("logged %q\nwant   %q", got, want)
	}
}

func TestAMisplacedTokenIsRefusedAndNotRepeated(t *testing.T) {
	g, token := startGuarded(t), tokenOf("admin")
	g.want(http.StatusUnauthorized, "", http.MethodGet, "/v1/streams?access_token="+token, "")
	g.want(http.StatusBadRequest, "admin", http.MethodPost, "/v1/streams/s/pause?access_token="+token, "")
	g.want(http.StatusNotFound, "admin", http.MethodGet, "/debug/pprof/cmdline", "")
	g.want(http.StatusOK, "admin", http.MethodGet, "/debug/pprof/goroutine?debug=1&token="+token, "")
	for header, want := range map[string]string{
		"Authorization: bearer " + token:                               " 200 ",
		"Authorization: " + token:                                      " 401 ",
		"Authorization: Basic " + token:                                " 401 ",
		"Authorization: Bearer":                                        " 401 ",
		"Cookie: token=" + token:                                       " 401 ",
		"Authorization Bearer " + token:                                " 400 ",
		"Authorization: Bearer " + token + strings.Repeat("x", 17<<10): " 431 ",
	} {
		conn, err := net.Dial("tcp", strings.TrimPrefix(g.URL, "http://"))
		must(t, err)
		_, err = fmt.Fprintf(conn, "GET /v1/streams HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n%s\r\n\r\n", header)
		must(t, err)
		reply, _ := io.ReadAll(conn) // a reset may follow the refusal
		must(t, conn.Close())
		if wantNoSecret(t, "the reply", string(reply)); !strings.HasPrefix(string(reply), "HTTP/1.1"+want) {
			t.Errorf("%.60s: want%s, got: %s", header, want, reply)
		}
	}
}

func TestSecretsInARegistrysURLReachOnlyTheRegistry(t *testing.T) {
	var authorized atomic.Int32
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user == secret || password == secret || r.FormValue("key") == secret {
			authorized.Add(1)
		}
		if strings.HasSuffix(r.URL.Path, "/2") {
			panic(http.ErrAbortHandler)
		}
		http.Error(w, "wrong password "+secret, http.StatusUnauthorized)
	}))
	defer registry.Close()
	g, name, host := startGuarded(t), kudutest.TableName(t), registry.Listener.Addr().String()
	path := "/v1/streams/" + name
	define := func(url string) string { return fmt.Sprintf(`{"table": %q, "schema_registry": %q}`, name, url) }
	g.addStream(name)
	for _, url := range []string{"http://app:" + secret + "@" + host, "http://" + secret + "@" + host, "http://" + host + "?key=" + secret} {
		g.want(http.StatusOK, "admin", http.MethodPut, path, define(url))
		// What was shown can be put back, and the secret stays.
		g.want(http.StatusOK, "admin", http.MethodPut, path, string(g.as("admin", http.MethodGet, path, "").Body))
		for _, framed := range []string{"\x00\x00\x00\x00\x01\x02", "\x00\x00\x00\x00\x02\x02"} {
			authorized.Store(0)
			g.want(http.StatusServiceUnavailable, "admin", http.MethodPost, path+"/records", framed)
			if authorized.Load() == 0 {
				t.Errorf("%s: the registry did not get the secret", url)
			}
		}
		for _, listing := range []string{"/v1/streams", "/v1/cluster/doctor", "/metrics"} {
			g.want(http.StatusOK, "admin", http.MethodGet, listing, "")
		}
	}
	for _, url := range []string{"ftp://app:" + secret + "@" + host, "http://app:" + secret + "%zz@" + host, "http://app:" + secret + "/@" + host} {
		g.want(http.StatusBadRequest, "admin", http.MethodPut, path, define(url))
	}
}
