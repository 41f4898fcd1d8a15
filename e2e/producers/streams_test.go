package producers_test

import (
	"net/http"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
)

// This runs no shipper. It holds each recipe's table and stream to a body in the shipper's shape, with a bad record.
func TestTheShippersStreamsTakeARepeatedBodyOnce(t *testing.T) {
	node := startGateway(t)
	for _, c := range []struct {
		recipe, stream, body, badColumn, row string
		status                               int
	}{
		{"vector", "logs", `[{"host":"a","id":"1","message":"up","time":"2026-01-31T09:00:00.123456789Z"},{"id":"2","time":"soon"}]`, "time",
			`(string id="1", unixtime_micros time=2026-01-31T09:00:00.123456Z, string host="a", string message="up")`, http.StatusMultiStatus},
		{"fluent-bit", "lines", `{"time":"2026-01-31T09:00:00.123456Z","file":"f","offset":0,"log":"up","host":"a"}
{"time":"2026-01-31T09:00:00.123457Z","file":"f","offset":"x","log":"down","host":"a"}`, "offset",
			`(string host="a", string file="f", unixtime_micros time=2026-01-31T09:00:00.123456Z, int64 offset=0, string log="up")`, http.StatusAccepted},
		{"telegraf", "readings", `{"metrics":[{"fields":{"celsius":21.5},"name":"air","tags":{"host":"a","sensor":"roof"},"timestamp":1769850000123456},
{"fields":{"celsius":"warm"},"name":"air","tags":{"host":"a","sensor":"cellar"},"timestamp":1769850000000000}]}`, "celsius",
			`(string sensor="roof", unixtime_micros time=2026-01-31T09:00:00.123456Z, double celsius=21.5)`, http.StatusMultiStatus},
	} {
		applyRecipe(t, node, c.recipe)
		for range 2 {
			gatewaytest.Parse[api.Receipt](t, gatewaytest.Do(t, gatewaytest.Request{
				Method: http.MethodPost, URL: node.URL + "/v1/streams/" + c.stream + "/records", Body: []byte(c.body),
				Header: map[string]string{"Authorization": "Bearer " + token, "Content-Type": "application/json"},
			}), c.status)
		}
		if err := outcome(t, node, c.stream, c.badColumn, c.row); err != nil {
			t.Errorf("%s: %v", c.recipe, err)
		}
	}
}
