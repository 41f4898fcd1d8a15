package security_test

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

// The callers beside the admin: "own" may write to the stream in the path, "other" only to another.
const (
	public     = "public"
	adminOnly  = ""
	readers    = "reader"
	writers    = "writer own"
	concerned  = "reader writer own"
	anyWriters = "writer own other"
	notMonitor = "reader writer own other"
	monitors   = "monitor reader"
	watchers   = "monitor reader writer own"
)

// allowed is written out apart from the product's table, so that a change of rights is made twice.
var allowed = map[string]string{
	"POST /v1/streams/{}/records":             writers,
	"POST /v1/streams/{}/flush":               writers,
	"GET /v1/streams/{}/batches/{}":           concerned,
	"GET /v1/streams/{}":                      watchers,
	"GET /v1/tables/{}":                       concerned,
	"POST /v1/schemas":                        anyWriters,
	"GET /v1/schemas/{}":                      notMonitor,
	"GET /v1/streams":                         monitors,
	"GET /v1/streams/{}/groups":               readers,
	"GET /v1/streams/{}/dead-letters":         readers,
	"GET /v1/streams/{}/dead-letters/causes":  readers,
	"GET /v1/tables":                          readers,
	"GET /v1/tables/{}/rows":                  readers,
	"GET /v1/tables/{}/count":                 readers,
	"GET /v1/tables/{}/ranges":                readers,
	"GET /v1/cluster":                         monitors,
	"GET /v1/cluster/doctor":                  monitors,
	"GET /v1/whoami":                          monitors,
	"GET /metrics":                            monitors,
	"PUT /v1/streams/{}":                      adminOnly,
	"DELETE /v1/streams/{}":                   adminOnly,
	"POST /v1/streams/{}/preview":             adminOnly,
	"POST /v1/streams/{}/pause":               adminOnly,
	"POST /v1/streams/{}/resume":              adminOnly,
	"POST /v1/streams/{}/seek":                adminOnly,
	"POST /v1/streams/{}/groups/advance":      adminOnly,
	"POST /v1/streams/{}/groups/forget":       adminOnly,
	"POST /v1/streams/{}/groups/reset":        adminOnly,
	"DELETE /v1/streams/{}/dead-letters":      adminOnly,
	"POST /v1/streams/{}/dead-letters/replay": adminOnly,
	"POST /v1/tables":                         adminOnly,
	"DELETE /v1/tables/{}":                    adminOnly,
	"POST /v1/tables/{}/alter":                adminOnly,
	"POST /v1/tables/{}/ranges":               adminOnly,
	"POST /v1/cluster/transfer":               adminOnly,
	"POST /v1/cluster/nodes/{}/drain":         adminOnly,
	"POST /v1/cluster/nodes/{}/undrain":       adminOnly,
	"DELETE /v1/cluster/nodes/{}":             adminOnly,
	"GET /debug/pprof/{}":                     adminOnly,
	"GET /livez":                              public,
	"GET /readyz":                             public,
	"GET /openapi.yaml":                       public,
	"GET /openapi.json":                       public,
	"GET /":                                   public,
	"GET /console/{}":                         public,
}

type route struct{ method, pattern string }

func (r route) String() string { return r.method + " " + r.pattern }

// path has a parameter that no route takes, so a request that is let in changes nothing.
func (r route) path(name string) string {
	return strings.ReplaceAll(r.pattern, "{}", name) + "?probe=1"
}

// routesOf asks the node, whose OpenAPI file other tests hold equal to its router.
func routesOf(t *testing.T, node *gatewaytest.Node) (routes []route) {
	var file struct {
		Paths map[string]map[string]yaml.Node
	}
	must(t, yaml.Unmarshal(gatewaytest.Do(t, gatewaytest.Request{URL: node.URL + "/openapi.yaml"}).Body, &file))
	unseen, parameter := maps.Clone(allowed), regexp.MustCompile(`\{\w+\}`)
	for path, operations := range file.Paths {
		for method := range operations {
			if !slices.Contains([]string{"get", "put", "post", "delete", "patch", "head", "options"}, method) {
				continue
			}
			r := route{strings.ToUpper(method), parameter.ReplaceAllString(path, "{}")}
			if _, decided := allowed[r.String()]; !decided {
				t.Errorf("%s is new: say in this test and in docs/security.md who may use it", r)
			}
			routes = append(routes, r)
			delete(unseen, r.String())
		}
	}
	if len(unseen) > 0 {
		t.Fatalf("the node does not list %q", slices.Sorted(maps.Keys(unseen)))
	}
	return routes
}

// refusal is the status with which who is turned away, or 0.
func refusal(rule, who string) int {
	switch {
	case rule == public, who == "admin", slices.Contains(strings.Fields(rule), who):
		return 0
	case who == "" || who == "stranger":
		return http.StatusUnauthorized
	}
	return http.StatusForbidden
}

func TestEveryRouteWithEachRoleAndWithNone(t *testing.T) {
	own, other := kudutest.TableName(t), kudutest.TableName(t)
	g := startGuarded(t, entry("monitor", "roles: [monitor]"), entry("reader", "roles: [read]"), entry("writer", "roles: [write]"),
		entry("own", "roles: [write], streams: ["+own+"]"), entry("other", "roles: [write], streams: ["+other+"]"))
	g.addStream(own)
	g.addStream(other)
	for _, r := range routesOf(t, g.Node) {
		methods := []string{r.method}
		if r.method == http.MethodGet {
			methods = append(methods, http.MethodHead)
		}
		for _, method := range methods {
			for _, who := range []string{"", "stranger", "monitor", "reader", "writer", "own", "other", "admin"} {
				reply, want := g.as(who, method, r.path(own), ""), refusal(allowed[r.String()], who)
				letIn := reply.Status < 500 && !slices.Contains([]int{401, 403, 405}, reply.Status)
				if want == 0 && !letIn || want != 0 && reply.Status != want {
					t.Errorf("%s %s as %q: got %d, want the refusal %d: %s", method, r.pattern, who, reply.Status, want, reply.Body)
				}
				if want == http.StatusUnauthorized && reply.Header.Get("WWW-Authenticate") != "Bearer" {
					t.Errorf("%s: a 401 does not ask for a bearer token", r)
				}
			}
		}
	}
}

func TestAStreamsTokenWritesToThatStreamOnly(t *testing.T) {
	own := kudutest.TableName(t)
	other := own + "_2"
	g := startGuarded(t, entry("shop", "roles: [write], streams: ["+own+"]"))
	g.addStream(own)
	g.addStream(other)
	g.want(http.StatusOK, "shop", http.MethodPost, "/v1/streams/"+own+"/records", `{"id": 1}`)
	for _, name := range []string{other, strings.ToUpper(own), own + "%5F2", own + "%2F..%2F" + other, own + "/../" + other} {
		if reply := g.as("shop", http.MethodPost, "/v1/streams/"+name+"/records", `{"id": 2}`); reply.Status != 403 && reply.Status != 404 {
			t.Errorf("writing to %s: got %d: %s", name, reply.Status, reply.Body)
		}
	}
	kudu := kudutest.Shared(t)
	if rows := append(kudutest.Scan(t, kudu, own), kudutest.Scan(t, kudu, other)...); !slices.Equal(rows, []string{"(int64 id=1)"}) {
		t.Errorf("Kudu has %q", rows)
	}
}
