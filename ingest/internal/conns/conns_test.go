package conns

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// pipes is a listener without sockets, so that tests can run on synctest's clock.
type pipes struct {
	net.Listener
	next chan net.Conn
	errs []error
}

func (p *pipes) Accept() (net.Conn, error) {
	if len(p.errs) > 0 {
		err := p.errs[0]
		p.errs = p.errs[1:]
		return nil, err
	}
	return <-p.next, nil
}

func (*pipes) Close() error { return nil }

func listen(limit int, errs ...error) *Listener {
	return Listen(&pipes{next: make(chan net.Conn, 1), errs: errs}, limit)
}

func knock(l *Listener) (client net.Conn) {
	client, server := net.Pipe()
	l.Listener.(*pipes).next <- server
	return client
}

func connect(t *testing.T, l *Listener, wantWait time.Duration) (client net.Conn, server *Conn) {
	t.Helper()
	client, started := knock(l), time.Now()
	accepted, err := l.Accept()
	if waited := time.Since(started); err != nil || waited != wantWait {
		t.Fatalf("accepted after %s, want %s: %v", waited, wantWait, err)
	}
	return client, Of(accepted)
}

func TestANewConnectionReplacesTheLongestIdleAndNeverABusyOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := listen(3)
		_, busy := connect(t, l, 0)
		_, reused := connect(t, l, 0)
		idleClient, idle := connect(t, l, 0)
		busy.Begin()
		reused.Begin()
		reused.End()
		_, fourth := connect(t, l, grace)
		if _, err := idleClient.Read(nil); !errors.Is(err, io.EOF) || idle.Begin() {
			t.Errorf("the idle connection is still open: %v", err)
		}
		_ = idle.Close() // as the server then does; it frees no second place
		if !reused.Begin() || !fourth.Begin() {
			t.Error("another connection was closed")
		}
		time.AfterFunc(time.Minute-retryPause/2, func() { _ = busy.Close() })
		_, fifth := connect(t, l, time.Minute)

		fifth.Begin()
		knock(l)
		time.AfterFunc(time.Minute, func() { _ = l.Close() })
		if _, err := l.Accept(); !errors.Is(err, net.ErrClosed) {
			t.Errorf("a full listener that was closed gave %v", err)
		}
	})
}

func TestALackOfFileDescriptorsDoesNotEndTheListener(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		connect(t, listen(1, &net.OpError{Op: "accept", Err: syscall.EMFILE}), retryPause)
	})
}

func TestWatchingLosesNoByteOfTheNextRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, size := range []int{100, 3 * maxAhead} {
			client, server := connect(t, listen(1), 0)
			sent := make([]byte, size)
			for i := range sent {
				sent[i] = byte(i % 251)
			}
			go func() { _, _ = client.Write(sent) }()
			_ = server.SetReadDeadline(time.Now().Add(time.Second)) // left over from the body
			ctx, stop := server.Watch(t.Context())
			time.Sleep(time.Minute)
			ended := ctx.Err()
			stop()
			if ended != nil || len(server.ahead) > 2*maxAhead {
				t.Errorf("with the client there, the wait has %v and %d bytes are kept", ended, len(server.ahead))
			}
			got := make([]byte, size)
			if _, err := io.ReadFull(server, got); err != nil || string(got) != string(sent) {
				t.Errorf("%d bytes came back changed: %v", size, err)
			}
		}
	})
}

func TestAHangUpIsSeenUnderTLS(t *testing.T) {
	// It lends its certificate, and a client that trusts that.
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l := tls.NewListener(Listen(socket, 1), lender.TLS)
	defer l.Close()
	go func() {
		if client, err := tls.Dial("tcp", l.Addr().String(), lender.Client().Transport.(*http.Transport).TLSClientConfig); err == nil {
			_ = client.Close()
		}
	}()
	server, err := l.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	if err := server.(*tls.Conn).Handshake(); err != nil {
		t.Fatal(err)
	}
	ctx, stop := Of(server).Watch(t.Context())
	defer stop()
	select {
	case <-ctx.Done():
	case <-time.After(time.Minute):
		t.Error("the wait goes on")
	}
}

func TestDrainWaitsForConnectionsThatAreStillInUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := listen(9)
		drain := func(limit, want time.Duration) {
			t.Helper()
			started := time.Now()
			if l.Drain(limit); time.Since(started) < want || time.Since(started) > want+2*retryPause {
				t.Errorf("drained after %s, want %s", time.Since(started), want)
			}
		}
		_, left := connect(t, l, 0)
		for i := range time.Duration(4) { // a client uses each of its pool once more
			_, pooled := connect(t, l, 0)
			time.AfterFunc((i+1)*grace/2, func() { _ = pooled.Close() })
		}
		drain(time.Minute, 3*grace)
		left.Begin()
		drain(time.Minute, time.Minute)
		_ = left.Close()
		drain(time.Minute, 0)
	})
}

func TestAConnectionThatWasAcceptedAsTheListenerClosedIsServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := listen(1)
		_ = l.Close()
		if _, server := connect(t, l, 0); !server.Begin() {
			t.Error("it was dropped")
		}
	})
}
