package kudu_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/kudu"
)

func TestABadConfigIsRefused(t *testing.T) {
	for _, address := range []string{"", "a:b", "a:0", "a:65536", ":7051", "http://a:7051", "a,b", "a:7051,b:7051", "::1"} {
		_, err := kudu.NewClient(kudu.Config{Masters: []string{address}})
		mentions(t, err, "not of the form host:port")
	}
	masters := []string{"a", " b:7051 ", "[::1]", "[::1]:7051"}
	for fault, config := range map[string]kudu.Config{
		"no master":         {},
		"negative":          {Masters: masters, Timeout: -time.Second},
		"not an Encryption": {Masters: masters, Encryption: 9},
	} {
		_, err := kudu.NewClient(config)
		mentions(t, err, fault)
	}
	client, err := kudu.NewClient(kudu.Config{Masters: masters})
	check(t, err)
	check(t, client.Close())
}

func TestAWebPortIsNotTakenForKudu(t *testing.T) {
	web := httptest.NewUnstartedServer(http.NotFoundHandler())
	web.Config.ReadHeaderTimeout = 50 * time.Millisecond
	web.Start()
	defer web.Close()
	client, err := kudu.NewClient(kudu.Config{Masters: []string{web.Listener.Addr().String()}})
	check(t, err)
	defer client.Close()
	mentions(t, client.Ping(t.Context()), "Kudu's RPC port")
}
