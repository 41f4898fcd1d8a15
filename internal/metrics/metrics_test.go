package metrics

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/stream"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

func TestAStreamDeletedWhileTheNodeOwnedNothingLosesItsSeries(t *testing.T) {
	m, state := New(), State{}
	m.Watch(func() State { return state })
	scrapeTwice := func() (text string) {
		for range 2 {
			reply := httptest.NewRecorder()
			m.Handler().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/", nil))
			text = reply.Body.String()
		}
		return text
	}
	m.Verdicts("kept", verdict.Counts{Written: 1}, verdict.Counts{Written: 3})
	m.Verdicts("gone", verdict.Counts{}, verdict.Counts{Failed: 1})
	m.Flush("gone", time.Second)
	if text := scrapeTwice(); !strings.Contains(text, `{outcome="failed",stream="gone"} 1`) {
		t.Errorf("a node that owns nothing must keep its last counts:\n%s", text)
	}
	state = State{Owned: 1, Streams: map[string]stream.Stats{"kept": {}}}
	if text := scrapeTwice(); strings.Contains(text, `"gone"`) || !strings.Contains(text, `{outcome="written",stream="kept"} 2`) {
		t.Errorf("want only the stream that exists:\n%s", text)
	}
}
