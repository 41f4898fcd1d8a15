package rpc

import (
	"context"
	"errors"
	"sync"
)

// ErrClosed is returned once the pool is closed.
var ErrClosed = errors.New("the client is closed")

// Pool keeps one connection to each server.
type Pool struct {
	dial   func(ctx context.Context, address string) (*Conn, error)
	ctx    context.Context // ends on Close
	cancel context.CancelFunc

	mu      sync.Mutex
	entries map[string]*entry
}

// entry is a dial, shared by all who wait for it so that none of them can cancel it for the others.
type entry struct {
	ready chan struct{}
	conn  *Conn
	err   error
}

// NewPool returns an empty pool. The dial function must limit its own time.
func NewPool(dial func(ctx context.Context, address string) (*Conn, error)) *Pool {
	ctx, cancel := context.WithCancel(context.Background())
	return &Pool{dial: dial, ctx: ctx, cancel: cancel, entries: map[string]*entry{}}
}

// Get returns the connection to a server, dialling if there is no usable one.
func (p *Pool) Get(ctx context.Context, address string) (*Conn, error) {
	p.mu.Lock()
	if p.ctx.Err() != nil {
		p.mu.Unlock()
		return nil, ErrClosed
	}
	e := p.entries[address]
	if e != nil && e.conn != nil && !e.conn.usable() {
		e.conn.Close()
		e = nil
	}
	if e == nil {
		e = &entry{ready: make(chan struct{})}
		p.entries[address] = e
		go p.connect(address, e)
	}
	p.mu.Unlock()
	select {
	case <-e.ready:
		return e.conn, e.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (p *Pool) connect(address string, e *entry) {
	conn, err := p.dial(p.ctx, address)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		if err == nil {
			conn.Close()
		}
		conn, err = nil, ErrClosed
	}
	if err != nil {
		delete(p.entries, address)
	}
	e.conn, e.err = conn, err
	close(e.ready)
}

// Close closes every connection and stops the dials in progress.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cancel()
	for _, e := range p.entries {
		if e.conn != nil {
			e.conn.Close()
		}
	}
}
