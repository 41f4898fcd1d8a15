package ingest

import (
	"crypto/tls"
	"io"
	"net"
	"sync/atomic"
	"time"
)

const lingerTime = 2 * time.Second

type lingeringListener struct{ net.Listener }

func (l lingeringListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if tcp, isTCP := conn.(*net.TCPConn); isTCP {
		return &lingeringConn{TCPConn: tcp}, err
	}
	return conn, err
}

// lingeringConn can read on for a moment after Close. Closing a socket with an
// unread body resets it, and the sender would lose the reason for the refusal.
type lingeringConn struct {
	*net.TCPConn
	linger atomic.Bool
}

func lingerOnClose(conn net.Conn) {
	if secure, isTLS := conn.(*tls.Conn); isTLS {
		conn = secure.NetConn()
	}
	if lingering, can := conn.(*lingeringConn); can {
		lingering.linger.Store(true)
	}
}

func (c *lingeringConn) Close() error {
	if c.linger.Load() && c.CloseWrite() == nil && c.SetReadDeadline(time.Now().Add(lingerTime)) == nil {
		_, _ = io.Copy(io.Discard, c.TCPConn)
	}
	return c.TCPConn.Close()
}
