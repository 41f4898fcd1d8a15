package ingest

import (
	"io"
	"net"
	"sync"
	"time"

	"github.com/kudugateway/kudu-gateway/ingest/internal/budget"
)

const (
	// A sender gets senderPatience, and a second more for each minSendRate bytes that it has sent.
	senderPatience = 10 * time.Second
	minSendRate    = 32 << 10
	// A sender that has kept its reader waiting for stallTime without sending minSendRate bytes is stalled.
	stallTime  = time.Second
	stallCheck = 100 * time.Millisecond
)

// pacedReader cuts off a sender that falls below minSendRate, or goes silent.
// One that stalls is cut off sooner if other requests want the memory that it holds.
type pacedReader struct {
	source  io.Reader
	conn    net.Conn
	claim   *budget.Claim
	started time.Time
	read    int
	waited  time.Duration // in Read, since the last whole minSendRate bytes

	mu       sync.Mutex
	watching *time.Timer // set during a Read that holds memory
	gaveWay  bool
}

func (p *pacedReader) Read(buffer []byte) (int, error) {
	began, earned := time.Now(), time.Duration(p.read)*time.Second/minSendRate
	if err := p.conn.SetReadDeadline(p.started.Add(senderPatience + min(earned, began.Sub(p.started)))); err != nil {
		return 0, err
	}
	p.watch()
	read, err := p.source.Read(buffer)
	if p.unwatch() {
		return read, budget.ErrBusy
	}
	if p.waited += time.Since(began); (p.read+read)/minSendRate > p.read/minSendRate {
		p.waited = 0
	}
	p.read += read
	return read, err
}

func (p *pacedReader) watch() {
	if p.claim.Held() == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	var timer *time.Timer
	timer = time.AfterFunc(stallTime-p.waited, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		switch {
		case p.watching != timer:
		case p.claim.Wanted():
			p.gaveWay = true
			_ = p.conn.SetReadDeadline(time.Now()) // fails only on a closed socket, whose Read has ended
		default:
			timer.Reset(stallCheck)
		}
	})
	p.watching = timer
}

func (p *pacedReader) unwatch() (gaveWay bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.watching != nil {
		p.watching.Stop()
		p.watching = nil
	}
	return p.gaveWay
}
