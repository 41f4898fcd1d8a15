package writing_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

// BenchmarkManyLargeUploads offers a node twice its --max-memory at once, and reports
// its peak resident size on Linux as a share of that setting.
func BenchmarkManyLargeUploads(b *testing.B) {
	const maxMemory, size, uploads = 256 << 20, 8 << 20, 64
	node := gatewaytest.Start(b, kudutest.Shared(b), 1, "--max-memory", "256MiB").Nodes()[0]
	name := gatewaytest.NewStream(b, node.Client(), `"operation": "upsert"`,
		api.Column{Name: "id", Type: "INT64", Key: true}, api.Column{Name: "name", Type: "STRING"})
	var body bytes.Buffer
	for id := 0; body.Len() < size; id++ {
		fmt.Fprintf(&body, `{"id": %d, "name": "%01000d"}`+"\n", id, id)
	}
	request := gatewaytest.Request{Method: http.MethodPost, URL: node.URL + "/v1/streams/" + name + "/records", Body: body.Bytes()}

	var accepted atomic.Int64
	for b.Loop() {
		var senders sync.WaitGroup
		for range uploads {
			senders.Go(func() {
				for range 10 {
					if gatewaytest.Do(b, request).Status != http.StatusServiceUnavailable {
						accepted.Add(1)
						return
					}
					time.Sleep(time.Second)
				}
			})
		}
		senders.Wait()
	}

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", node.PID()))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes float64
	if _, scanErr := fmt.Sscan(peak, &kilobytes); scanErr != nil {
		b.Fatal("reading the peak resident size: ", err, scanErr)
	}
	b.ReportMetric(kilobytes*1024/maxMemory, "peak/max-memory")
	b.ReportMetric(float64(accepted.Load())/float64(b.N), "accepted/op")
}
