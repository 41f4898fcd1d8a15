// Package security_test holds the gateway's guards, through the real program.
package security_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/renameio/v2"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

func TestMain(m *testing.M) { os.Exit(gatewaytest.Main(m)) }

// Every secret in these tests holds this word.
const secret = "hunter2"

var idColumn = api.Column{Name: "id", Type: "INT64", Key: true}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func replaceFile(t *testing.T, path, text string) {
	t.Helper()
	must(t, renameio.WriteFile(path, []byte(text), 0o600))
}

func tokenOf(name string) string { return secret + "-token-of-" + name }

func entry(name, rights string) string {
	return fmt.Sprintf("- {name: %s, token: %s, %s}\n", name, tokenOf(name), rights)
}

// guarded is a node with tokens, whose own client is the admin's.
type guarded struct {
	*gatewaytest.Node
	t          *testing.T
	tokensFile string
}

// startGuarded fails the test if a secret shows in any reply or in the log.
func startGuarded(t *testing.T, entries ...string) guarded {
	return startGuardedWith(t, nil, entries...)
}

func startGuardedWith(t *testing.T, flags []string, entries ...string) guarded {
	g := guarded{t: t, tokensFile: filepath.Join(t.TempDir(), "tokens.yaml")}
	g.setTokens(entries...)
	g.Node = gatewaytest.StartWith(t, gatewaytest.Options{
		KuduMasters: kudutest.Shared(t).MasterAddresses(), Client: client.Config{Token: tokenOf("admin")},
		Flags: append(flags, "--tokens-file", g.tokensFile, "--log-level", "debug", "--log-format", "json", "--partitions", "1"),
	}).Nodes()[0]
	t.Cleanup(func() { wantNoSecret(t, "the log", g.Log()) })
	return g
}

func (g guarded) setTokens(entries ...string) {
	replaceFile(g.t, g.tokensFile, "tokens:\n"+entry("admin", "roles: [admin]")+strings.Join(entries, ""))
}

// as sends a request with the token of who, or with none.
func (g guarded) as(who, method, path, body string) gatewaytest.Reply {
	g.t.Helper()
	header := map[string]string{}
	if who != "" {
		header["Authorization"] = "Bearer " + tokenOf(who)
	}
	reply := gatewaytest.Do(g.t, gatewaytest.Request{Method: method, URL: g.URL + path, Header: header, Body: []byte(body)})
	wantNoSecret(g.t, method+" "+path, fmt.Sprint(reply.Header, string(reply.Body)))
	return reply
}

func (g guarded) want(status int, who, method, path, body string) {
	g.t.Helper()
	if reply := g.as(who, method, path, body); reply.Status != status {
		g.t.Errorf("%s %s as %q: got %d, want %d: %s", method, path, who, reply.Status, status, reply.Body)
	}
}

// addStream makes a stream and a table of that name.
func (g guarded) addStream(name string) {
	_, err := g.Client().CreateTable(g.t.Context(), api.Table{Name: name, Columns: []api.Column{idColumn}})
	must(g.t, err)
	g.want(http.StatusCreated, "admin", http.MethodPut, "/v1/streams/"+name, `{"table": "`+name+`"}`)
}

func wantNoSecret(t *testing.T, where, text string) {
	t.Helper()
	for line := range strings.Lines(text) {
		if strings.Contains(line, secret) {
			t.Errorf("%s shows a secret: %s", where, line)
		}
	}
}

func awaitLog(t *testing.T, node *gatewaytest.Node, text string, provoke func()) {
	t.Helper()
	gatewaytest.Eventually(t, func() error {
		if provoke(); !strings.Contains(node.Log(), text) {
			return fmt.Errorf("the log lacks %q", text)
		}
		return nil
	})
}
