package security_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/local/localgateway"
)

const letterTable = "gateway_dead_letters"

func TestAReadTokenSeesOnlyWhatStreamsWrite(t *testing.T) {
	kept, deleted, foreign := kudutest.TableName(t), kudutest.TableName(t), kudutest.TableName(t)
	g := startGuarded(t, entry("reader", "roles: [read]"))
	_, err := g.Client().CreateTable(t.Context(), api.Table{Name: foreign, Columns: []api.Column{idColumn}})
	must(t, err)
	for _, name := range []string{kept, deleted} {
		g.addStream(name)
		g.want(http.StatusMultiStatus, "admin", http.MethodPost, "/v1/streams/"+name+"/records?wait=2m", `{"id": 1} {"id": "x"}`)
		gatewaytest.Eventually(t, func() error {
			if reply := g.as("reader", http.MethodGet, "/v1/streams/"+name+"/dead-letters", ""); !strings.Contains(string(reply.Body), "invalid_value") {
				return fmt.Errorf("the dead letters are %s", reply.Body)
			}
			return nil
		})
		g.want(http.StatusOK, "reader", http.MethodGet, "/v1/tables/"+name+"/rows", "")
	}
	g.want(http.StatusNoContent, "admin", http.MethodDelete, "/v1/streams/"+deleted+"?force=true", "")

	for _, route := range []string{"", "/count", "/ranges", "/rows"} {
		g.want(http.StatusOK, "reader", http.MethodGet, "/v1/tables/"+kept+route, "")
		for _, table := range []string{foreign, deleted, letterTable} {
			g.want(http.StatusForbidden, "reader", http.MethodGet, "/v1/tables/"+table+route, "")
			g.want(http.StatusOK, "admin", http.MethodGet, "/v1/tables/"+table+route, "")
		}
		// A 404 would tell which tables exist.
		g.want(http.StatusForbidden, "reader", http.MethodGet, "/v1/tables/"+kept+"_missing"+route, "")
	}
	listed := func(who string) []string {
		return gatewaytest.Parse[api.Tables](t, g.as(who, http.MethodGet, "/v1/tables", ""), http.StatusOK).Tables
	}
	if reader, admin := listed("reader"), listed("admin"); !slices.Equal(reader, []string{kept}) || !slices.Contains(admin, foreign) {
		t.Errorf("the reader lists %q, and the admin %q", reader, admin)
	}
	g.want(http.StatusNotFound, "reader", http.MethodGet, "/v1/streams/"+deleted+"/dead-letters", "")
	g.want(http.StatusOK, "admin", http.MethodGet, "/v1/streams/"+deleted+"/dead-letters", "")
}

func TestAMonitorSeesTotalsAndNoTextThatCanQuoteARecord(t *testing.T) {
	const value = "a-private-value"
	name, root := kudutest.TableName(t), t.TempDir()
	must(t, os.WriteFile(filepath.Join(root, "a.json"), []byte(`{"id": "`+value+`"}`), 0o600))
	g := startGuardedWith(t, []string{"--source-root", root}, entry("monitor", "roles: [monitor]"), entry("reader", "roles: [read]"))
	g.addStream(name)
	path := "/v1/streams/" + name
	g.want(http.StatusOK, "admin", http.MethodPut, path, fmt.Sprintf(
		`{"table": %q, "on_error": "pause", "on_invalid": "reject", "source": {"directory": %q, "min_age": 0, "every": "100ms"}}`, name, root))
	g.want(http.StatusMultiStatus, "admin", http.MethodPost, path+"/records?wait=2m", `{"id": 1} {"id": 1}`)
	for range 3 {
		g.want(http.StatusBadRequest, "admin", http.MethodPost, path+"/records?operation="+value, `{"id": 2}`)
		g.want(http.StatusNotFound, "admin", http.MethodPost, "/v1/streams/"+value+"/records", `{"id": 2}`)
	}
	var full api.StreamStatus
	gatewaytest.Eventually(t, func() error {
		full = gatewaytest.Parse[api.Stream](t, g.as("reader", http.MethodGet, path, ""), http.StatusOK).Status
		if full.Stall == "" || !strings.Contains(full.Health.Refused.Last.Reason, value) || !strings.Contains(full.Source.LastSetAside, value) {
			return fmt.Errorf("a reader sees %+v and %+v", full, full.Source)
		}
		return nil
	})

	if told := string(g.as("reader", http.MethodGet, "/v1/cluster/doctor", "").Body); strings.Count(told, value) != 2 || !strings.Contains(told, "already_present") {
		t.Errorf("the doctor tells a reader: %s", told)
	}
	one := gatewaytest.Parse[api.Stream](t, g.as("monitor", http.MethodGet, path, ""), http.StatusOK)
	list := gatewaytest.Parse[api.Streams](t, g.as("monitor", http.MethodGet, "/v1/streams", ""), http.StatusOK)
	for _, seen := range []api.StreamStatus{one.Status, list.Streams[0].Status} {
		if seen.Totals != full.Totals || seen.Source.SetAside != 1 ||
			!strings.Contains(seen.Stall, "read role") || !strings.Contains(seen.Source.LastSetAside, "read role") {
			t.Errorf("a monitor sees %+v and %+v", seen, seen.Source)
		}
	}
	for _, route := range []string{path, "/v1/streams", "/metrics", "/v1/cluster", "/v1/cluster/doctor"} {
		reply := g.as("monitor", http.MethodGet, route, "")
		if text := string(reply.Body); reply.Status != http.StatusOK || strings.Contains(text, value) || strings.Contains(text, "already_present") {
			t.Errorf("%s gives a monitor %d: %s", route, reply.Status, text)
		}
	}
	for line, want := range map[string]string{
		"cluster status": "n1", "cluster doctor": "needs attention", "stream list": name, "stream show " + name: "read role",
		"table scan " + name: "lacks the role", "dead-letters list " + name: "lacks the role",
	} {
		command := exec.Command(gatewaytest.Binary(t), append(strings.Fields(line), "--url", g.URL, "--token", tokenOf("monitor"))...)
		command.Env = append(localgateway.Environ(), gatewaytest.QuickExit)
		if output, err := command.CombinedOutput(); (err != nil) != (want == "lacks the role" || want == "needs attention") || !strings.Contains(string(output), want) {
			t.Errorf("gateway %s as a monitor: %v: %s", line, err, output)
		}
	}
}
