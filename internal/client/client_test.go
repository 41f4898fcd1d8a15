package client_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/child"
)

const (
	hangUp = -1
	hang   = -2
)

// node answers with a script of statuses, whose last one repeats.
type node struct {
	url      string
	mu       sync.Mutex
	requests []*http.Request
}

func startNode(t *testing.T, script ...int) *node {
	n := &node{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		n.mu.Lock()
		status := script[min(len(n.requests), len(script)-1)]
		n.requests = append(n.requests, r)
		n.mu.Unlock()
		switch status {
		case hangUp:
			panic(http.ErrAbortHandler)
		case hang:
			<-r.Context().Done()
		default:
			w.WriteHeader(status)
			_, _ = io.WriteString(w, `{"detail": "the cause", "received": 1}`)
		}
	}))
	t.Cleanup(server.Close)
	n.url = server.URL
	return n
}

func (n *node) seen() []*http.Request {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.requests)
}

func closedURL(t *testing.T) string {
	port, err := child.ReservePort()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(port.Release)
	return "http://" + port.Address()
}

func connect(t *testing.T, config client.Config, urls ...string) *client.Client {
	config.URLs = urls
	c, err := client.New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func TestSendRetriesWithOneKey(t *testing.T) {
	n := startNode(t, 503, hangUp, 207)
	answer, err := connect(t, client.Config{Token: "secret"}, closedURL(t), n.url).Send(t.Context(), "a b?#%", client.Batch{Body: []byte("{}")})
	if err != nil || answer.Status != 207 || answer.Received != 1 || len(n.seen()) != 3 {
		t.Fatalf("got %+v, %v after %d requests", answer, err, len(n.seen()))
	}
	key := n.seen()[0].Header.Get("Idempotency-Key")
	for _, r := range n.seen() {
		if key == "" || r.Header.Get("Idempotency-Key") != key || r.Header.Get("Authorization") != "Bearer secret" ||
			r.URL.Path != "/v1/streams/a b?#%/records" {
			t.Errorf("a request went to %s with %v", r.URL, r.Header)
		}
	}
}

func TestSendSaysNothingWasAcceptedOnlyWhenThatIsCertain(t *testing.T) {
	for name, c := range map[string]struct {
		url     string
		status  int
		certain bool
	}{
		"refused":                  {startNode(t, 400).url, 400, true},
		"never connected":          {closedURL(t), 0, true},
		"refused after no answer":  {startNode(t, hangUp, 401).url, 401, false},
		"full until time runs out": {startNode(t, 503).url, 503, false},
	} {
		config := client.Config{RetryFor: 100 * time.Millisecond}
		if c.status == 401 {
			config.RetryFor = 0
		}
		_, err := connect(t, config, c.url).Send(t.Context(), "s", client.Batch{})
		if err == nil || client.StatusOf(err) != c.status || errors.Is(err, client.ErrNothingAccepted) != c.certain {
			t.Errorf("%s: got %#v", name, err)
		}
	}
}

func TestANodeThatHangsIsLeftAndNotTriedFirstAgain(t *testing.T) {
	stuck, healthy := startNode(t, hang), startNode(t, 200)
	c := connect(t, client.Config{Timeout: time.Second}, stuck.url, healthy.url)
	for range 2 {
		if _, err := c.Cluster(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	if len(stuck.seen()) != 1 || len(healthy.seen()) != 2 {
		t.Errorf("the nodes saw %d and %d requests", len(stuck.seen()), len(healthy.seen()))
	}
}

func TestAnActionThatMayHaveHappenedIsNotRepeated(t *testing.T) {
	first, second := startNode(t, hangUp), startNode(t, 200)
	err := connect(t, client.Config{}, closedURL(t), first.url, second.url).Transfer(t.Context(), api.Transfer{Role: api.RolePrimary})
	if err == nil || len(first.seen()) != 1 || len(second.seen()) != 0 {
		t.Errorf("got %v; the nodes saw %d and %d requests", err, len(first.seen()), len(second.seen()))
	}
}

func TestAnErrorThatIsNotTheGatewaysIsStillAProblem(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	_, err := connect(t, client.Config{}, server.URL).Streams(t.Context())
	if problem, ok := errors.AsType[*api.Problem](err); !ok || problem.Status != 404 || !strings.Contains(problem.Detail, "page not found") {
		t.Errorf("got %#v", err)
	}
}
