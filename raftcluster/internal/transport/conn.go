package transport

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"sync"
)

// Method says what a frame is for.
type Method uint8

// The values are part of the protocol.
const (
	methodReply Method = iota
	methodError
	methodCancel
	MethodAppend
	MethodVote
	MethodPreVote
	MethodTimeoutNow
	MethodSnapshot
	MethodTerm
	MethodServe
	MethodHandOver
	MethodReport
	MethodExamine
	MethodJoin

	// Since version 2:
	MethodOffer
	MethodFile
	MethodSurvey
)

const (
	// MaxBody is the size of the largest request or reply.
	MaxBody      = 1 << 30
	maxGuestBody = 1 << 20

	headerBytes = 15
	smallFrame  = 8 << 10  // copied, so that many share one system call
	maxQueued   = 64 << 10 // beyond this, senders wait for their turn
)

type header struct {
	id     uint64
	method Method
	group  uint16
}

func (h header) appendTo(dst []byte, size int) []byte {
	dst = binary.BigEndian.AppendUint32(dst, uint32(size))
	dst = binary.BigEndian.AppendUint64(dst, h.id)
	dst = append(dst, byte(h.method))
	return binary.BigEndian.AppendUint16(dst, h.group)
}

func readFrame(r *bufio.Reader, limit int) (header, []byte, error) {
	head, err := r.Peek(headerBytes)
	if err != nil {
		return header{}, nil, err
	}
	size := binary.BigEndian.Uint32(head)
	if int64(size) > int64(limit) {
		return header{}, nil, fmt.Errorf("a frame of %d bytes is over the limit of %d", size, limit)
	}
	h := header{id: binary.BigEndian.Uint64(head[4:]), method: Method(head[12]), group: binary.BigEndian.Uint16(head[13:])}
	_, _ = r.Discard(headerBytes) // already buffered
	body := make([]byte, size)
	_, err = io.ReadFull(r, body)
	return h, body, err
}

// conn sends frames for many goroutines. It never reads a sender's bytes after send returns.
type conn struct {
	socket net.Conn
	reader *bufio.Reader
	ctx    context.Context // ends with the connection
	cancel context.CancelCauseFunc
	turn   chan struct{} // held while writing
	wake   chan struct{}

	mu     sync.Mutex
	queued []byte
}

// newConn closes raw in the end, and not socket: closing a TLS connection can block.
func newConn(ctx context.Context, socket, raw net.Conn) *conn {
	c := &conn{
		socket: socket, reader: bufio.NewReaderSize(socket, 16<<10),
		turn: make(chan struct{}, 1), wake: make(chan struct{}, 1),
	}
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	context.AfterFunc(c.ctx, func() { _ = raw.Close() })
	go c.flushQueued()
	return c
}

func (c *conn) send(ctx context.Context, h header, parts ...[]byte) error {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	if size > MaxBody {
		return fmt.Errorf("%w: %d bytes are more than can be sent between nodes", ErrInvalid, size)
	}
	if size <= smallFrame && c.enqueue(h, size, parts) {
		return nil
	}
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return linkError(ctx.Err())
	case <-c.ctx.Done():
		return c.failure()
	}
	// Half a frame cannot be taken back, so giving up ends the connection.
	defer context.AfterFunc(ctx, func() { c.cancel(ctx.Err()) })()
	buffers := append(net.Buffers{h.appendTo(nil, size)}, parts...)
	if _, err := buffers.WriteTo(c.socket); err != nil {
		c.cancel(err)
		return c.failure()
	}
	return nil
}

func (c *conn) enqueue(h header, size int, parts [][]byte) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.queued) > maxQueued && h.method != methodCancel {
		return false
	}
	c.queued = h.appendTo(c.queued, size)
	for _, part := range parts {
		c.queued = append(c.queued, part...)
	}
	select {
	case c.wake <- struct{}{}:
	default:
	}
	return true
}

func (c *conn) flushQueued() {
	var batch []byte
	for {
		select {
		case <-c.wake:
		case <-c.ctx.Done():
			return
		}
		c.turn <- struct{}{}
		c.mu.Lock()
		batch, c.queued = c.queued, batch[:0]
		c.mu.Unlock()
		if len(batch) > 0 {
			if _, err := c.socket.Write(batch); err != nil {
				c.cancel(err)
			}
		}
		<-c.turn
	}
}

func (c *conn) failure() error { return linkError(context.Cause(c.ctx)) }
