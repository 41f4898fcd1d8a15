//go:build system && picture

package console_test

import (
	"context"
	"fmt"
	"math"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

// TestPicture takes docs/console.png, after a minute of paced traffic.
func TestPicture(t *testing.T) {
	cluster := gatewaytest.Start(t, kudutest.Shared(t), 3)
	gateway := cluster.Client()
	putStream(t, gateway, "orders", "")
	putStream(t, gateway, "readings", `, "flush": {"mode": "AUTO_FLUSH_BACKGROUND", "interval": "2s"}`)
	putStream(t, gateway, "payments", ordered)
	send(t, gateway, "payments", records(1, 240, `, "note": "till-7"`))
	if view := must(gateway.Cluster(t.Context())); view.Primary == view.Coordinator {
		if err := gateway.Transfer(t.Context(), api.Transfer{Role: api.RoleCoordinator}); err != nil {
			t.Fatal(err)
		}
	}

	b := openConsole(t, cluster.Node("n1"), "")
	b.do(chromedp.EmulateViewport(1280, 860, chromedp.EmulateScale(1.5)))
	b.see(card("Nodes"), "n3")

	ctx, stop := context.WithCancel(t.Context())
	var producers sync.WaitGroup
	defer producers.Wait()
	defer stop()
	producers.Go(func() { produce(ctx, t, gateway, "orders", 3000, 37*time.Second) })
	producers.Go(func() { produce(ctx, t, gateway, "readings", 600, 23*time.Second) })
	time.Sleep(63 * time.Second)
	b.see(card("Doctor"), "waiting", "payments")
	b.picture("console")
}

// produce sends four batches a second, whose size swings round the mean.
func produce(ctx context.Context, t *testing.T, gateway *client.Client, stream string, mean float64, period time.Duration) {
	started, next := time.Now(), 0
	for range time.Tick(time.Second / 4) {
		size := int(mean * (1 + 0.4*math.Sin(2*math.Pi*time.Since(started).Seconds()/period.Seconds())))
		body := records(next, size, fmt.Sprintf(`, "note": %q`, stream))
		next += size
		_, err := gateway.Send(ctx, stream, client.Batch{Body: []byte(body)})
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			t.Error(err)
			return
		}
	}
}
