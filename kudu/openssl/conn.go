package openssl

import (
	"context"
	"errors"
	"io"
	"net"
	"runtime"
	"sync"
)

// chunkSize is the most that one call into OpenSSL takes, so a large write does not hold up reads.
const chunkSize = 64 << 10

var (
	errWantsInput = errors.New("OpenSSL needs more input")
	errNoMemory   = errors.New("OpenSSL is out of memory")
)

// conn is TLS over a transport. OpenSSL works on two memory buffers and never blocks; all waiting
// happens in the transport, so its deadlines apply.
type conn struct {
	net.Conn
	c *functions

	readMu   sync.Mutex
	received []byte

	writeMu sync.Mutex
	sending []byte

	mu           sync.Mutex // held for every call into OpenSSL, and never while waiting
	ssl, in, out uintptr    // ssl is 0 once closed
}

// Handshake runs a TLS 1.2 or 1.3 handshake and returns the server's certificates in DER form, its
// own first. It does not verify them: Kerberos does, by channel binding.
func (t *TLS) Handshake(ctx context.Context, transport net.Conn) (net.Conn, [][]byte, error) {
	c := &conn{Conn: transport, c: &t.c, received: make([]byte, chunkSize)}
	c.ssl, c.in, c.out = t.c.newSSL(t.context), t.c.newBIO(t.c.memoryMethod()), t.c.newBIO(t.c.memoryMethod())
	if c.ssl == 0 || c.in == 0 || c.out == 0 {
		return nil, nil, errNoMemory
	}
	t.c.setBIOs(c.ssl, c.in, c.out)

	stop := context.AfterFunc(ctx, func() { _ = transport.Close() })
	chain, err := c.handshake()
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		c.free()
		return nil, nil, err
	}
	return c, chain, nil
}

func (c *conn) handshake() ([][]byte, error) {
	for {
		_, err := c.call(func() int32 { return c.c.connect(c.ssl) })
		if err != nil && !errors.Is(err, errWantsInput) {
			return nil, err
		}
		if err := c.send(); err != nil {
			return nil, err
		}
		if err == nil {
			return c.certificates()
		}
		if err := c.receive(); err != nil {
			return nil, err
		}
	}
}

func (c *conn) certificates() ([][]byte, error) {
	scratch := c.c.newBIO(c.c.memoryMethod())
	if scratch == 0 {
		return nil, errNoMemory
	}
	defer c.c.freeBIO(scratch)
	var chain [][]byte
	stack := c.c.peerChain(c.ssl)
	for i := range c.c.stackSize(stack) {
		if c.c.encodeCertificate(scratch, c.c.stackItem(stack, i)) != 1 {
			return nil, errNoMemory
		}
		chain = append(chain, c.c.drain(scratch, nil))
	}
	if len(chain) == 0 {
		return nil, errors.New("the server showed no certificate")
	}
	return chain, nil
}

// Read leaves any answer that TLS owes, such as to a key update, for the next Write to send.
func (c *conn) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	c.readMu.Lock()
	defer c.readMu.Unlock()
	for {
		n, err := c.call(func() int32 { return c.c.read(c.ssl, &p[0], int32(min(len(p), chunkSize))) })
		if !errors.Is(err, errWantsInput) {
			return n, err
		}
		if err := c.receive(); err != nil {
			return 0, err
		}
	}
}

func (c *conn) Write(p []byte) (written int, err error) {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	for written < len(p) {
		n, err := c.call(func() int32 { return c.c.write(c.ssl, &p[written], int32(min(len(p)-written, chunkSize))) })
		if err != nil {
			return written, err
		}
		if err := c.send(); err != nil {
			return written, err
		}
		written += n
	}
	return written, nil
}

// Close sends no closing alert, which could block. Kudu's frames carry their own lengths.
func (c *conn) Close() error {
	c.free()
	return c.Conn.Close()
}

func (c *conn) free() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.c.freeSSL(c.ssl) // and its buffers
	c.ssl = 0
}

// call runs one function that returns a positive number on success. OpenSSL keeps errors in a queue
// per thread, where another connection's could be taken for this one's.
func (c *conn) call(function func() int32) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ssl == 0 {
		return 0, net.ErrClosed
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	c.c.clearErrors()
	result := function()
	if result > 0 {
		return int(result), nil
	}
	switch c.c.errorKind(c.ssl, result) {
	case errorWantRead:
		return 0, errWantsInput
	case errorZeroReturn:
		return 0, io.EOF
	default:
		return 0, c.c.threadError()
	}
}

// receive waits for bytes from the transport and hands them to OpenSSL.
func (c *conn) receive() error {
	n, err := c.Conn.Read(c.received)
	if n == 0 {
		return err
	}
	_, err = c.call(func() int32 { return c.c.writeBIO(c.in, &c.received[0], int32(n)) })
	return err
}

// send passes what OpenSSL has produced to the transport.
func (c *conn) send() error {
	_, err := c.call(func() int32 {
		c.sending = c.c.drain(c.out, c.sending)
		return 1
	})
	if err == nil && len(c.sending) > 0 {
		_, err = c.Conn.Write(c.sending)
	}
	return err
}
