package main

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
)

// refusalPause is shorter than Retry-After, which would let the queue run dry and Kudu idle.
const refusalPause = 50 * time.Millisecond

// request is all the bytes of one POST.
type request struct{ head, body []byte }

func newRequest(stream string, number int, keyed bool, f format, body []byte) request {
	const lines = "POST /v1/streams/%s/records HTTP/1.1\r\nHost: localhost\r\nContent-Type: %s\r\nContent-Length: %d\r\n"
	head := fmt.Appendf(nil, lines, stream, f, len(body))
	if keyed {
		head = fmt.Appendf(head, "Idempotency-Key: bench-%d\r\n", number)
	}
	return request{append(head, "\r\n"...), body}
}

// sender is an HTTP client that costs a write and a read for each request, since it shares the cores that it measures.
type sender struct {
	connections  []*connection
	needVerdicts bool // a 202 is an error
	refusals     atomic.Int64
}

type connection struct {
	address  string
	socket   net.Conn
	reader   *bufio.Reader
	response fasthttp.Response
	unwatch  func() bool
}

// dialSender spreads its connections over the nodes.
func dialSender(ctx context.Context, urls []string, connections int, needVerdicts bool) (*sender, error) {
	s := &sender{needVerdicts: needVerdicts}
	for i := range connections {
		c := &connection{address: strings.TrimPrefix(urls[i%len(urls)], "http://")}
		if err := c.dial(ctx); err != nil {
			s.close()
			return nil, err
		}
		s.connections = append(s.connections, c)
	}
	return s, nil
}

func (s *sender) close() {
	for _, c := range s.connections {
		c.close()
	}
}

// send counts a refused request's latency from its first attempt.
func (s *sender) send(ctx context.Context, requests []request) (timing, error) {
	took, err := timeCalls(ctx, len(requests), len(s.connections), func(ctx context.Context, worker, i int) error {
		return s.post(ctx, s.connections[worker], requests[i])
	})
	took.refusals = int(s.refusals.Load())
	return took, err
}

func (s *sender) post(ctx context.Context, c *connection, r request) error {
	for ctx.Err() == nil {
		if err := c.exchange(ctx, r); err != nil {
			return err
		}
		switch status := c.response.StatusCode(); {
		case status == http.StatusOK, status == http.StatusAccepted && !s.needVerdicts:
			return nil
		case status != http.StatusServiceUnavailable:
			return fmt.Errorf("the gateway answered %d: %.500s", status, c.response.Body())
		}
		s.refusals.Add(1)
		time.Sleep(refusalPause)
	}
	return ctx.Err()
}

func (c *connection) dial(ctx context.Context) error {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", c.address)
	if err != nil {
		return err
	}
	c.socket, c.reader = socket, bufio.NewReader(socket)
	c.unwatch = context.AfterFunc(ctx, func() { _ = socket.Close() })
	return nil
}

func (c *connection) close() {
	c.unwatch()
	_ = c.socket.Close()
}

func (c *connection) exchange(ctx context.Context, r request) error {
	if c.response.ConnectionClose() {
		c.close()
		if err := c.dial(ctx); err != nil {
			return err
		}
	}
	if _, err := (&net.Buffers{r.head, r.body}).WriteTo(c.socket); err != nil {
		return err
	}
	return c.response.Read(c.reader)
}
