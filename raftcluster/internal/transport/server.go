package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

// Request is a call that reached this node.
type Request struct {
	From   *Hello
	Guest  bool // the caller has not shown that it belongs to this cluster
	Method Method
	Group  uint16
	Body   []byte    // the handler's to keep
	Data   io.Reader // what Peer.Stream sends after the request, else nil
}

// Server answers calls on the cluster port.
type Server struct {
	Self   func() Hello
	TLS    *tls.Config
	Handle func(context.Context, Request) ([]byte, error)
	// Missed is told of a caller that wanted another identity at this address.
	Missed func(Hello)
}

// Serve returns when ctx has ended, the listener is closed and every handler has returned.
func (s *Server) Serve(ctx context.Context, listener net.Listener) {
	var running sync.WaitGroup
	defer running.Wait()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		raw, err := listener.Accept()
		switch {
		case err == nil:
			running.Go(func() { s.serveConn(ctx, raw) })
		case errors.Is(err, net.ErrClosed):
			return
		default: // out of file descriptors, for one
			time.Sleep(redialPause)
		}
	}
}

func (s *Server) serveConn(ctx context.Context, raw net.Conn) {
	socket := raw
	if s.TLS != nil {
		socket = tls.Server(raw, s.TLS)
	}
	c := newConn(ctx, socket, raw)
	defer c.cancel(net.ErrClosed)
	_ = raw.SetDeadline(time.Now().Add(handshakeTimeout))
	self := s.Self()
	hello, err := readHello(c.reader, self)
	if errors.As(err, new(tls.RecordHeaderError)) {
		_, _ = raw.Write([]byte("cluster TLS is required\n"))
		return
	}
	if errors.Is(err, ErrIncompatible) {
		_ = writeHello(socket, Hello{Version: self.Version, Knows: self.Knows}) // this lets the caller name the cause
	}
	if err != nil || writeHello(socket, self) != nil {
		return
	}
	_ = raw.SetDeadline(time.Time{})
	switch {
	case hello.Target != "" && !hello.reaches(self):
		s.Missed(hello)
	case hello.Target != "" && hello.Stream:
		s.serveStream(c, &hello)
	default:
		s.serveCalls(c, &hello)
	}
}

func (s *Server) serveStream(c *conn, from *Hello) {
	h, body, err := readFrame(c.reader, maxGuestBody)
	if err != nil {
		return
	}
	socket := impatient{socket: c.socket, reader: c.reader}
	h, body = s.answer(c.ctx, h.id, Request{From: from, Method: h.method, Group: h.group, Body: body, Data: socket})
	_, _ = socket.Write(append(h.appendTo(nil, len(body)), body...))
}

func (s *Server) answer(ctx context.Context, id uint64, request Request) (header, []byte) {
	body, err := s.Handle(ctx, request)
	if err == nil && len(body) > MaxBody {
		err = errors.New("the reply is too large to send between nodes")
	}
	if err != nil {
		return header{id: id, method: methodError}, encodeError(err)
	}
	return header{id: id, method: methodReply}, body
}

func (s *Server) serveCalls(c *conn, from *Hello) {
	guest, limit := from.Target == "", MaxBody
	if guest {
		limit = maxGuestBody
	}
	calls := openCalls{cancels: map[uint64]context.CancelFunc{}}
	var running sync.WaitGroup
	defer running.Wait()
	for {
		h, body, err := readFrame(c.reader, limit)
		if err != nil {
			c.cancel(err)
			return
		}
		if h.method == methodCancel {
			calls.end(h.id)
			continue
		}
		ctx := calls.begin(c.ctx, h.id)
		running.Go(func() {
			defer calls.end(h.id)
			head, reply := s.answer(ctx, h.id, Request{From: from, Guest: guest, Method: h.method, Group: h.group, Body: body})
			// A handler cut short by this node's stop has given no answer: the caller must try elsewhere.
			if ctx.Err() == nil {
				_ = c.send(c.ctx, head, reply)
			}
		})
	}
}

type openCalls struct {
	mu      sync.Mutex
	cancels map[uint64]context.CancelFunc
}

func (o *openCalls) begin(ctx context.Context, id uint64) context.Context {
	o.mu.Lock()
	defer o.mu.Unlock()
	ctx, o.cancels[id] = context.WithCancel(ctx)
	return ctx
}

func (o *openCalls) end(id uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if cancel := o.cancels[id]; cancel != nil {
		cancel()
		delete(o.cancels, id)
	}
}
