package writing_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

// crowd is more clients than a node keeps connections.
const crowd = 4200

// open sends text on a connection of its own. The node may have refused and closed it, so a failed write is no fault.
func (s site) open(text string) net.Conn {
	s.t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.node.URL, "http://"))
	must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	_, _ = io.WriteString(conn, text)
	return conn
}

func requestText(method, path string, length int, body string) string {
	return fmt.Sprintf("%s %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", method, path, length, body)
}

// fresh is a call on a new connection, as a probe's or a command's is.
func (s site) fresh(method, path, body string) answer {
	s.t.Helper()
	via := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: gatewaytest.Patience}
	return answer{s.t, gatewaytest.Do(s.t, gatewaytest.Request{Method: method, URL: s.node.URL + path, Body: []byte(body), Via: via})}
}

func (s target) wantHealthAndAdminAnswered() {
	s.t.Helper()
	for _, path := range []string{"/livez", "/metrics", "/v1/cluster", s.path} {
		s.fresh(http.MethodGet, path, "").is(http.StatusOK)
	}
	s.fresh(http.MethodPut, s.path, `{"table": "`+s.name+`"}`).is(http.StatusOK)
}

// awaitInHandler waits until the node's goroutines show that many requests of producers.
func (s site) awaitInHandler(want int) {
	s.t.Helper()
	gatewaytest.Eventually(s.t, func() error {
		stacks, got := string(s.fresh(http.MethodGet, "/debug/pprof/goroutine?debug=2", "").Body), 0
		for _, handler := range []string{"writeRecords", "getReceipt", "flushStream"} {
			got += strings.Count(stacks, "ingest.(*Server)."+handler+"(")
		}
		if got != want {
			return fmt.Errorf("%d requests are under way, want %d", got, want)
		}
		return nil
	})
}

func TestAWaitEndsWhenItsClientHangsUp(t *testing.T) {
	t.Parallel()
	cluster := kudutest.Start(t, kudutest.Options{Fast: true})
	s := newSite(t, gatewaytest.Start(t, cluster, 1).Nodes()[0], cluster).stream("")
	s.write(people(0, 1)).written(1)
	must(t, s.kudu.TabletServers()[0].Pause())
	s.post("wait=0s", people(1, 2), keyHeader, "k").queued(1)
	write := requestText(http.MethodPost, s.path+"/records?wait=10m", len(people(2, 3)), people(2, 3))
	gone := []net.Conn{
		s.open(write),
		s.open(requestText(http.MethodGet, s.path+"/batches/k?wait=10m", 0, "")),
		s.open(requestText(http.MethodPost, s.path+"/flush?wait=10m", 0, "")),
	}
	staying := s.beginWrite(fmt.Sprint("Content-Length: ", len(people(3, 4))), people(3, 4))
	s.awaitInHandler(4)
	for _, conn := range gone {
		must(t, conn.Close())
	}
	s.awaitInHandler(1)
	must(t, s.kudu.TabletServers()[0].Resume())
	staying.answer().written(1)
	s.settle()
	s.holds(peopleRows(0, 4)...)
}

// The crowds are not parallel, since they would starve the other tests.
func TestACrowdOnOneStreamStopsNobodyElse(t *testing.T) {
	node := startSite(t, gatewaytest.Options{})
	paused, healthy := node.stream(""), node.stream("")
	paused.call(http.MethodPost, paused.path+"/pause", "").is(http.StatusOK)
	for id := range crowd {
		node.open(requestText(http.MethodPost, paused.path+"/records?wait=10m", len(people(id, id+1)), people(id, id+1)))
	}
	healthy.wantHealthAndAdminAnswered()
	node.fresh(http.MethodPost, healthy.path+"/records?"+untilFinal, people(0, 3)).written(3)

	refusal := node.fresh(http.MethodPost, paused.path+"/records?wait=0s", people(crowd, crowd+1))
	key := refusal.refused(http.StatusServiceUnavailable, "requests under way").Batch
	if key == "" || refusal.Header.Get("Retry-After") == "" {
		t.Errorf("the 503 does not say how to retry: %v %s", refusal.Header, refusal.Body)
	}
	node.fresh(http.MethodPost, paused.path+"/resume", "").is(http.StatusOK)
	paused.await(func(status api.StreamStatus) bool { return status.Totals.Written > 0 && status.Unfinished() == 0 })
	node.awaitInHandler(0)
	paused.write(people(crowd, crowd+1), keyHeader, key).written(1)
}

func TestIdleConnectionsMakeRoomForNewOnes(t *testing.T) {
	s := startSite(t, gatewaytest.Options{}).stream("")
	for range crowd {
		s.open(requestText(http.MethodGet, "/livez", 0, ""))
	}
	s.wantHealthAndAdminAnswered()
	s.fresh(http.MethodPost, s.path+"/records?"+untilFinal, people(0, 3)).written(3)
}

func TestUploadsThatSendLittleLeaveTheMemoryToOthers(t *testing.T) {
	for _, c := range []struct{ uploads, sent int }{{1200, 9 << 10}, {150, 70 << 10}} {
		t.Run(fmt.Sprint(c.sent), func(t *testing.T) {
			s := startSite(t, gatewaytest.Options{Flags: []string{"--max-memory", smallMemory}}).stream("")
			for range c.uploads {
				s.open(requestText(http.MethodPost, s.path+"/records", 10<<20, strings.Repeat(" ", c.sent)))
			}
			s.wantHealthAndAdminAnswered()
			for id := range 3 {
				s.write(people(id, id+1) + strings.Repeat(" ", 400<<10)).written(1)
			}
		})
	}
}
