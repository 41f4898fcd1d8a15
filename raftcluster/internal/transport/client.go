package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"
)

const handshakeTimeout = 3 * time.Second

// Dialer opens connections in the name of this node.
type Dialer struct {
	Self func() Hello
	TLS  *tls.Config
}

// Client is the calling end of a connection.
type Client struct {
	Remote Hello
	conn   *conn

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan reply
}

type reply struct {
	body []byte
	err  error
}

// Visit connects as a guest to whoever listens at address.
func (d *Dialer) Visit(ctx context.Context, address string) (*Client, error) {
	return d.dial(ctx, Contact{Address: address}, false)
}

// Greet asks who listens at address.
func (d *Dialer) Greet(ctx context.Context, address string) (Hello, error) {
	client, err := d.Visit(ctx, address)
	if err != nil {
		return Hello{}, err
	}
	client.Close()
	return client.Remote, nil
}

func (d *Dialer) dial(ctx context.Context, target Contact, stream bool) (*Client, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", detour(target.Address))
	if err != nil {
		return nil, linkError(err)
	}
	stop := context.AfterFunc(ctx, func() { _ = raw.Close() })
	hello := d.Self()
	hello.Target, hello.TargetName, hello.Stream = target.Identity, target.Name, stream
	socket := d.secure(raw, target.Address)
	remote, err := introduce(socket, hello)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = raw.Close()
		return nil, linkError(err)
	}
	client := &Client{Remote: remote, conn: newConn(context.WithoutCancel(ctx), socket, raw), waiting: map[uint64]chan reply{}}
	go client.receive()
	return client, nil
}

func (d *Dialer) secure(raw net.Conn, address string) net.Conn {
	if d.TLS == nil {
		return raw
	}
	config := d.TLS.Clone()
	if config.ServerName == "" {
		config.ServerName, _, _ = net.SplitHostPort(address)
	}
	return tls.Client(raw, config)
}

func introduce(socket net.Conn, hello Hello) (Hello, error) {
	var remote Hello
	err := writeHello(socket, hello)
	if err == nil {
		remote, err = readHello(socket, hello)
	}
	if refusedByTLS(err) {
		return remote, fmt.Errorf("%w: %w", ErrIncompatible, err)
	}
	if err == nil && hello.Target != "" && !hello.reaches(remote) {
		err = &StrangerError{Hello: remote, Expected: hello.Cluster}
	}
	return remote, err
}

func refusedByTLS(err error) bool {
	var alert *net.OpError
	return errors.As(err, new(*tls.CertificateVerificationError)) || errors.As(err, new(tls.RecordHeaderError)) ||
		(errors.As(err, &alert) && alert.Op == "remote error")
}

// Close ends the connection and the calls on it.
func (c *Client) Close() { c.conn.cancel(net.ErrClosed) }

func (c *Client) receive() {
	for {
		h, body, err := readFrame(c.conn.reader, MaxBody)
		if err != nil {
			c.conn.cancel(err)
			return
		}
		switch answer := c.forget(h.id); {
		case answer == nil: // the caller gave up
		case h.method == methodReply:
			answer <- reply{body: body}
		default:
			answer <- reply{err: decodeError(body)}
		}
	}
}

func (c *Client) expect() (uint64, chan reply) {
	answer := make(chan reply, 1)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	c.waiting[c.lastID] = answer
	return c.lastID, answer
}

func (c *Client) forget(id uint64) chan reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	answer := c.waiting[id]
	delete(c.waiting, id)
	return answer
}

// Call sends the parts as one request. When ctx ends, so does the handler's on the other node.
func (c *Client) Call(ctx context.Context, method Method, group uint16, parts ...[]byte) ([]byte, error) {
	id, answer := c.expect()
	if err := c.conn.send(ctx, header{id: id, method: method, group: group}, parts...); err != nil {
		c.forget(id)
		return nil, err
	}
	return c.await(ctx, id, answer)
}

func (c *Client) await(ctx context.Context, id uint64, answer chan reply) ([]byte, error) {
	select {
	case r := <-answer:
		return r.body, r.err
	case <-ctx.Done():
		c.forget(id)
		c.conn.enqueue(header{id: id, method: methodCancel}, 0, nil)
		return nil, linkError(ctx.Err())
	case <-c.conn.ctx.Done():
		if len(answer) == 0 {
			return nil, c.conn.failure()
		}
		r := <-answer
		return r.body, r.err
	}
}
