package transport

import (
	"context"
	"io"
	"net"
	"sync/atomic"
	"time"
)

// Traffic is a kind of call. Each kind has its own connection to a peer, so that a heartbeat never queues behind megabytes.
type Traffic int

// The kinds of traffic.
const (
	Urgent Traffic = iota
	Entries
	Requests
	Files
	trafficKinds
)

const (
	redialPause = 50 * time.Millisecond
	// A node cannot vote while it receives a snapshot, so it must not wait long for a paused sender.
	streamIdleTimeout = 5 * time.Second
	streamReplyWait   = 5 * time.Minute
)

// Peer calls one member, wherever it listens now. It connects on demand.
type Peer struct {
	dialer      *Dialer
	contact     atomic.Pointer[Contact]
	closed      atomic.Bool
	heard       atomic.Uint64 // counts calls of Heard
	connections [trafficKinds]connection
}

// connection is made again whenever it has failed.
type connection struct {
	client atomic.Pointer[Client]

	dialing  chan struct{} // guards the rest
	failedAt time.Time
	failure  error
	heard    uint64 // the peer's count before that dial
}

// NewPeer does not connect.
func NewPeer(dialer *Dialer, contact Contact) *Peer {
	p := &Peer{dialer: dialer}
	p.contact.Store(&contact)
	for i := range p.connections {
		p.connections[i].dialing = make(chan struct{}, 1)
	}
	return p
}

// Name returns the member's node id.
func (p *Peer) Name() string { return p.contact.Load().Name }

// Move notes where the member listens since its last start.
func (p *Peer) Move(contact Contact) {
	if old := p.contact.Swap(&contact); old.Address != contact.Address {
		p.Reset()
	}
}

// Heard notes that the member has just been in touch. An earlier failure to dial it then says nothing about now.
func (p *Peer) Heard() { p.heard.Add(1) }

// Reset drops the connections; the next call makes a new one.
func (p *Peer) Reset() {
	for i := range p.connections {
		if client := p.connections[i].client.Swap(nil); client != nil {
			client.Close()
		}
	}
}

// Close drops the connections for good.
func (p *Peer) Close() {
	p.closed.Store(true)
	p.Reset()
}

// Call is Client.Call on the connection for that traffic.
func (p *Peer) Call(ctx context.Context, traffic Traffic, method Method, group uint16, parts ...[]byte) ([]byte, error) {
	client, err := p.connect(ctx, &p.connections[traffic])
	if err != nil {
		return nil, err
	}
	return client.Call(ctx, method, group, parts...)
}

func (c *connection) live() *Client {
	if client := c.client.Load(); client != nil && client.conn.ctx.Err() == nil {
		return client
	}
	return nil
}

func (p *Peer) connect(ctx context.Context, c *connection) (*Client, error) {
	if client := c.live(); client != nil {
		return client, nil
	}
	select {
	case c.dialing <- struct{}{}:
		defer func() { <-c.dialing }()
	case <-ctx.Done():
		return nil, linkError(ctx.Err())
	}
	if client := c.live(); client != nil {
		return client, nil
	}
	if p.closed.Load() {
		return nil, linkError(net.ErrClosed)
	}
	heard := p.heard.Load()
	if time.Since(c.failedAt) < redialPause && c.heard == heard {
		return nil, c.failure
	}
	client, err := p.dialer.dial(ctx, *p.contact.Load(), false)
	if err != nil {
		if ctx.Err() == nil {
			c.failedAt, c.failure, c.heard = time.Now(), err, heard
		}
		return nil, err
	}
	c.client.Store(client)
	if p.closed.Load() {
		client.Close()
	}
	return client, nil
}

// Stream makes one call on a connection of its own, and sends data after the request.
func (p *Peer) Stream(ctx context.Context, method Method, group uint16, request []byte, data io.Reader) ([]byte, error) {
	client, err := p.dialer.dial(ctx, *p.contact.Load(), true)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	defer context.AfterFunc(ctx, client.Close)()
	id, answer := client.expect()
	out := impatient{socket: client.conn.socket}
	if _, err = out.Write(append(header{id: id, method: method, group: group}.appendTo(nil, len(request)), request...)); err == nil {
		_, err = io.Copy(out, data)
	}
	if err != nil {
		return nil, linkError(err)
	}
	ctx, cancel := context.WithTimeout(ctx, streamReplyWait)
	defer cancel()
	return client.await(ctx, id, answer)
}

// impatient fails a read or write that makes no progress.
type impatient struct {
	socket net.Conn
	reader io.Reader
}

func (s impatient) Write(data []byte) (int, error) {
	_ = s.socket.SetWriteDeadline(time.Now().Add(streamIdleTimeout))
	return s.socket.Write(data)
}

func (s impatient) Read(data []byte) (int, error) {
	_ = s.socket.SetReadDeadline(time.Now().Add(streamIdleTimeout))
	return s.reader.Read(data)
}
