package security_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

type header = map[string]string

func TestAnotherSiteCannotUseAnOpenNode(t *testing.T) {
	node := gatewaytest.Shared(t)
	name := gatewaytest.NewStream(t, node.Client(), "", idColumn)
	port := node.URL[strings.LastIndex(node.URL, ":"):]
	crossSite := []header{
		{"Origin": "https://other.example", "Sec-Fetch-Site": "cross-site"},
		{"Origin": "http://127.0.0.1:1", "Sec-Fetch-Site": "same-site"},
		{"Origin": "http://127.0.0.1:1"}, // an older browser
		{"Origin": "null"},
	}
	// After DNS rebinding, the browser takes the node for the other site itself.
	rebound := []header{
		{"Host": "other.example" + port},
		{"Host": "127.0.0.1.other.example" + port},
		{"Host": "other.example" + port, "Origin": "http://other.example" + port, "Sec-Fetch-Site": "same-origin"},
	}
	for _, r := range routesOf(t, node) {
		rule, refused := allowed[r.String()], rebound
		if rule == public {
			continue
		}
		if r.method != http.MethodGet || rule == adminOnly {
			refused = slices.Concat(rebound, crossSite)
		}
		for _, sent := range refused {
			if reply := gatewaytest.Do(t, gatewaytest.Request{Method: r.method, URL: node.URL + r.path(name), Header: sent}); reply.Status != http.StatusForbidden {
				t.Errorf("%s with %v: got %d: %s", r, sent, reply.Status, reply.Body)
			}
		}
	}

	records := node.URL + "/v1/streams/" + name + "/records"
	for _, method := range []string{http.MethodOptions, http.MethodGet, http.MethodPost} {
		for _, url := range []string{records, node.URL + "/v1/streams"} {
			reply := gatewaytest.Do(t, gatewaytest.Request{Method: method, URL: url, Header: crossSite[0], Body: []byte(`{"id": 1}`)})
			if reply.Header.Get("Access-Control-Allow-Origin") != "" {
				t.Errorf("%s %s lets another site read the reply", method, url)
			}
		}
	}
	if rows := kudutest.Scan(t, kudutest.Shared(t), name); len(rows) > 0 {
		t.Errorf("another site wrote %q", rows)
	}
	for i, sent := range []header{
		{}, {"Origin": node.URL}, {"Host": "localhost" + port, "Origin": "http://localhost" + port, "Sec-Fetch-Site": "same-origin"},
	} {
		record := []byte(`{"id": ` + string(rune('1'+i)) + `}`)
		if reply := gatewaytest.Do(t, gatewaytest.Request{Method: http.MethodPost, URL: records, Header: sent, Body: record}); reply.Status != http.StatusOK {
			t.Errorf("a write with %v: got %d: %s", sent, reply.Status, reply.Body)
		}
	}
}

func TestAnotherSiteCannotFrameTheConsole(t *testing.T) {
	page := gatewaytest.Do(t, gatewaytest.Request{URL: gatewaytest.Shared(t).URL + "/"})
	if policy := page.Header.Get("Content-Security-Policy"); !strings.Contains(policy, "frame-ancestors 'none'") {
		t.Errorf("the console's policy is %q", policy)
	}
}
