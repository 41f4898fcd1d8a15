package conns

import (
	"container/list"
	"crypto/tls"
	"io"
	"net"
	"sync/atomic"
	"time"
)

const lingerTime = 2 * time.Second

// Conn is a connection of a Listener.
type Conn struct {
	net.Conn
	listener *Listener
	linger   atomic.Bool
	ahead    []byte // what Watch has read, and Read returns first

	// The listener's lock guards these.
	place     *list.Element // among the idle
	idleSince time.Time
	dropped   bool
}

// Of returns the Conn of a connection that came from a Listener, with TLS over it or not.
func Of(conn net.Conn) *Conn {
	if secure, isTLS := conn.(*tls.Conn); isTLS {
		conn = secure.NetConn()
	}
	return conn.(*Conn)
}

// Begin keeps the connection its place until End. If it has lost that already, nobody would get the answer.
func (c *Conn) Begin() (open bool) {
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	c.listener.markBusy(c)
	return !c.dropped
}

// End follows Begin.
func (c *Conn) End() {
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	c.listener.markIdle(c)
}

func (c *Conn) Read(buffer []byte) (int, error) {
	if len(c.ahead) == 0 {
		return c.Conn.Read(buffer)
	}
	read := copy(buffer, c.ahead)
	c.ahead = c.ahead[read:]
	return read, nil
}

// Linger has Close read on for a moment. Closing a socket with an unread
// body resets it, and the sender would lose the reason for the refusal.
func (c *Conn) Linger() { c.linger.Store(true) }

// Close gives up the connection's place.
func (c *Conn) Close() error {
	if tcp, isTCP := c.Conn.(*net.TCPConn); isTCP && c.linger.Load() &&
		tcp.CloseWrite() == nil && tcp.SetReadDeadline(time.Now().Add(lingerTime)) == nil {
		_, _ = io.Copy(io.Discard, tcp)
	}
	c.listener.mu.Lock()
	c.listener.drop(c)
	c.listener.mu.Unlock()
	return c.Conn.Close()
}
