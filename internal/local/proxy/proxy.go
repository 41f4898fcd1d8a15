// Package proxy is a loopback TCP proxy that injects faults: it cuts connections, and holds or
// drops their bytes. Requests are the bytes from client to server, replies those coming back.
package proxy

import (
	"net"
	"sync"
)

type direction int

const (
	requests direction = iota
	replies
)

type treatment int

const (
	pass treatment = iota
	hold
	drop
)

// Proxy forwards connections to one target. A fault applies to open and new connections alike,
// until Heal or AdmitNew.
type Proxy struct {
	listener net.Listener
	target   string
	running  sync.WaitGroup

	mu                sync.Mutex
	changed           *sync.Cond // any field below, or of a link
	cut               bool
	closed            bool
	initial           [2]treatment // for new links, by direction
	links             map[*link]struct{}
	dropped           int
	find, replacement []byte // of RewriteReplies
}

// Start listens on a free loopback port and forwards to target.
func Start(target string) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener, target: target, links: map[*link]struct{}{}}
	p.changed = sync.NewCond(&p.mu)
	p.running.Go(p.accept)
	return p, nil
}

// Address returns the address that clients dial.
func (p *Proxy) Address() string { return p.listener.Addr().String() }

// Cut closes every connection, discarding held bytes, and closes new ones at once.
func (p *Proxy) Cut() {
	p.update(func() {
		p.cut = true
		p.closeLinks()
	})
}

// Disconnect closes every connection, discarding held bytes. New ones are treated as before.
func (p *Proxy) Disconnect() { p.update(p.closeLinks) }

// HoldRequests keeps what clients send. Heal delivers it, even if the client has closed by then.
func (p *Proxy) HoldRequests() { p.treat(requests, hold) }

// HoldReplies keeps what the server sends until Heal.
func (p *Proxy) HoldReplies() { p.treat(replies, hold) }

// DropReplies discards what the server sends. Heal closes the connections that lost bytes.
func (p *Proxy) DropReplies() { p.treat(replies, drop) }

// RewriteReplies replaces bytes in what the server sends from now on, where they arrive in one piece.
func (p *Proxy) RewriteReplies(find, replacement []byte) {
	p.update(func() { p.find, p.replacement = find, replacement })
}

// AdmitNew lets connections made from now on flow, while the open ones keep their faults.
func (p *Proxy) AdmitNew() {
	p.update(func() { p.cut, p.initial = false, [2]treatment{} })
}

// Abandon is AdmitNew, and also hangs up on the open connections' clients. What they have sent
// stays held, so Heal delivers it late.
func (p *Proxy) Abandon() {
	p.update(func() {
		p.cut, p.initial = false, [2]treatment{}
		for l := range p.links {
			_ = l.client.Close()
		}
	})
}

// Heal ends every fault and delivers what was held.
func (p *Proxy) Heal() {
	p.update(func() {
		p.cut, p.initial = false, [2]treatment{}
		for l := range p.links {
			if l.lostBytes {
				l.close()
			}
			l.flows[requests].treatment, l.flows[replies].treatment = pass, pass
		}
	})
}

// HeldRequests returns how many bytes from clients are being held.
func (p *Proxy) HeldRequests() int { return p.held(requests) }

// HeldReplies returns how many bytes from the server are being held.
func (p *Proxy) HeldReplies() int { return p.held(replies) }

// DroppedReplies returns how many bytes DropReplies has discarded so far.
func (p *Proxy) DroppedReplies() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.dropped
}

// Connections returns how many connections are open.
func (p *Proxy) Connections() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.links)
}

// Close stops the proxy and closes its connections.
func (p *Proxy) Close() error {
	err := p.listener.Close()
	p.update(func() {
		p.closed = true
		p.closeLinks()
	})
	p.running.Wait()
	return err
}

func (p *Proxy) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.changed.Broadcast()
}

func (p *Proxy) treat(d direction, t treatment) {
	p.update(func() {
		p.initial[d] = t
		for l := range p.links {
			l.flows[d].treatment = t
		}
	})
}

func (p *Proxy) held(d direction) (bytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		if l.flows[d].treatment == hold {
			bytes += len(l.flows[d].pending)
		}
	}
	return bytes
}

func (p *Proxy) closeLinks() {
	for l := range p.links {
		l.close()
	}
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.running.Go(func() { p.serve(client) })
	}
}
