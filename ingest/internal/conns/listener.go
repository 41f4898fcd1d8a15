// Package conns bounds a server's connections, and tells a handler when its client has gone.
package conns

import (
	"container/list"
	"errors"
	"net"
	"sync"
	"syscall"
	"time"
)

const (
	// grace is how long an idle connection is safe, since its request or its reply may be on the way.
	grace      = time.Second
	retryPause = 10 * time.Millisecond
)

// Listener keeps at most so many connections. At that limit, a new one takes the place of the one that has been
// idle for longest. So while the server bounds its requests to fewer, a new client always gets in.
type Listener struct {
	net.Listener
	limit int

	mu     sync.Mutex
	open   int
	idle   list.List // of *Conn that are in no handler, the longest so first
	closed bool
}

// Listen limits a listener.
func Listen(inner net.Listener, limit int) *Listener { return &Listener{Listener: inner, limit: limit} }

// Accept returns a *Conn, once there is room for it.
func (l *Listener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	// fasthttp stops serving at any error, and a lack of file descriptors passes.
	for errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
		time.Sleep(retryPause)
		socket, err = l.Listener.Accept()
	}
	if err != nil {
		return nil, err
	}
	c := &Conn{Conn: socket, listener: l}
	for {
		switch admitted, err := l.admit(c); {
		case err != nil:
			return nil, errors.Join(err, socket.Close())
		case admitted:
			return c, nil
		}
		time.Sleep(retryPause)
	}
}

// Close also ends an Accept that waits for room. It may be called again.
func (l *Listener) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil
	}
	l.closed = true
	return l.Listener.Close()
}

// Drain takes no more connections, and waits up to limit for the open ones to close. It stops sooner once they have all
// been idle for grace: until then, a client may be working through its pool.
func (l *Listener) Drain(limit time.Duration) {
	_ = l.Close() // the socket is of no more use either way
	began := time.Now()
	for used, before := began, 0; time.Since(began) < limit && time.Since(used) < grace; time.Sleep(retryPause) {
		l.mu.Lock()
		open, idle := l.open, l.idle.Len()
		l.mu.Unlock()
		if open == 0 {
			return
		}
		if open > idle || open != before {
			used, before = time.Now(), open
		}
	}
}

func (l *Listener) admit(c *Conn) (bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open == l.limit {
		if l.closed { // one that has room is served even then, since its request is on the way
			return false, net.ErrClosed
		}
		first := l.idle.Front()
		if first == nil {
			return false, nil
		}
		oldest := first.Value.(*Conn)
		if time.Since(oldest.idleSince) < grace {
			return false, nil
		}
		l.drop(oldest)
		_ = oldest.Conn.Close()
	}
	l.open++
	l.markIdle(c)
	return true, nil
}

// markIdle, markBusy and drop need l.mu.
func (l *Listener) markIdle(c *Conn) {
	if !c.dropped {
		c.place, c.idleSince = l.idle.PushBack(c), time.Now()
	}
}

func (l *Listener) markBusy(c *Conn) {
	if c.place != nil {
		l.idle.Remove(c.place)
		c.place = nil
	}
}

func (l *Listener) drop(c *Conn) {
	if !c.dropped {
		l.markBusy(c)
		c.dropped = true
		l.open--
	}
}
