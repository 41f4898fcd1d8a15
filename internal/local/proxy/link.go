package proxy

import (
	"bytes"
	"net"
	"time"
)

const (
	dialTimeout = 10 * time.Second
	// maxPending is how far reading may run ahead of writing. Held bytes have no bound: a client
	// must be able to finish its write and close.
	maxPending = 1 << 20
)

// link is one proxied connection. The Proxy's mutex guards its fields.
type link struct {
	proxy          *Proxy
	client, server net.Conn
	flows          [2]flow
	lostBytes      bool
	closed         bool
}

type flow struct {
	treatment treatment
	pending   []byte
	ended     bool // the sender has closed
}

func (p *Proxy) serve(client net.Conn) {
	server, err := net.DialTimeout("tcp", p.target, dialTimeout)
	if err != nil {
		_ = client.Close()
		return
	}
	l := &link{proxy: p, client: client, server: server}
	p.update(func() {
		p.links[l] = struct{}{}
		l.flows[requests].treatment, l.flows[replies].treatment = p.initial[requests], p.initial[replies]
		if p.cut || p.closed {
			l.close()
		}
	})
	p.running.Go(func() { l.receive(&l.flows[requests], client) })
	p.running.Go(func() { l.receive(&l.flows[replies], server) })
	p.running.Go(func() {
		l.deliver(&l.flows[requests], server)
		_ = server.(*net.TCPConn).CloseWrite()
	})
	l.deliver(&l.flows[replies], client)
	p.update(l.close)
}

func (l *link) close() {
	l.closed = true
	_ = l.client.Close()
	_ = l.server.Close()
	delete(l.proxy.links, l)
}

func (l *link) receive(f *flow, from net.Conn) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		l.proxy.update(func() {
			for f.treatment == pass && len(f.pending) > maxPending && !l.closed {
				l.proxy.changed.Wait()
			}
			switch {
			case f.treatment == drop && n > 0:
				l.proxy.dropped += n
				l.lostBytes = true
			case f == &l.flows[replies] && len(l.proxy.find) > 0:
				f.pending = append(f.pending, bytes.ReplaceAll(buffer[:n], l.proxy.find, l.proxy.replacement)...)
			default:
				f.pending = append(f.pending, buffer[:n]...)
			}
			f.ended = err != nil
		})
		if err != nil {
			return
		}
	}
}

// deliver returns once the sender has closed and all it sent is passed on.
func (l *link) deliver(f *flow, to net.Conn) {
	for finished := false; !finished; {
		var data []byte
		l.proxy.update(func() {
			for !l.closed && (f.treatment == hold || len(f.pending) == 0 && !f.ended) {
				l.proxy.changed.Wait()
			}
			data, f.pending = f.pending, nil
			finished = l.closed || f.ended
		})
		// A receiver that has gone must not end the link: the other direction may hold bytes.
		_, _ = to.Write(data)
	}
}
