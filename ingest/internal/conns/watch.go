package conns

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"
)

const (
	// Most requests are answered sooner than watchDelay, and so cost no goroutine.
	watchDelay = 250 * time.Millisecond
	// maxAhead bounds what is kept of a next request. A client that sends more is taken to be there.
	maxAhead = 4 << 10
)

// Watch returns a context that also ends when the client hangs up. Nothing else may read the connection until stop
// has returned. It has to read, not peek, since under TLS a closing message stands before the end.
func (c *Conn) Watch(parent context.Context) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancel(parent)
	_ = c.SetReadDeadline(time.Time{}) // fails only on a closed socket, as the read then does
	done := make(chan struct{})
	start := time.AfterFunc(watchDelay, func() {
		defer close(done)
		if err := c.readAhead(); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			cancel()
		}
	})
	return ctx, func() {
		cancel()
		if !start.Stop() {
			_ = c.SetReadDeadline(time.Now())
			<-done
			_ = c.SetReadDeadline(time.Time{})
		}
	}
}

func (c *Conn) readAhead() error {
	for len(c.ahead) < maxAhead {
		c.ahead = slices.Grow(c.ahead, 64)
		read, err := c.Conn.Read(c.ahead[len(c.ahead):cap(c.ahead)])
		if c.ahead = c.ahead[:len(c.ahead)+read]; err != nil {
			return err
		}
	}
	return nil
}
