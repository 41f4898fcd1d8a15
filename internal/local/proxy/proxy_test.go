package proxy_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/local/proxy"
)

const patience = time.Minute

type rig struct {
	*proxy.Proxy
	t      *testing.T
	target net.Listener
}

func newRig(t *testing.T) rig {
	target, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	p, err := proxy.Start(target.Addr().String())
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(p.Close(), target.Close())) })
	return rig{p, t, target}
}

// connect returns the two ends of a new connection through the proxy, once the proxy has it.
func (r rig) connect() (client, server net.Conn) {
	before := r.Connections()
	client, server = r.dial()
	eventually(r.t, r.Connections, before+1)
	return client, server
}

func (r rig) dial() (client, server net.Conn) {
	client, err := net.Dial("tcp", r.Address())
	must(r.t, err)
	server, err = r.target.Accept()
	must(r.t, err)
	for _, conn := range []net.Conn{client, server} {
		must(r.t, conn.SetDeadline(time.Now().Add(patience)))
		r.t.Cleanup(func() { _ = conn.Close() })
	}
	return client, server
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, get func() int, want int) {
	t.Helper()
	for deadline := time.Now().Add(patience); get() != want; time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("got %d, want %d", get(), want)
		}
	}
}

func send(t *testing.T, conn net.Conn, text string) {
	t.Helper()
	_, err := io.WriteString(conn, text)
	must(t, err)
}

func expect(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(conn, got); err != nil || string(got) != want {
		t.Fatalf("got %.20q (%v), want %.20q", got, err, want)
	}
}

func expectClosed(t *testing.T, conn net.Conn) {
	t.Helper()
	if got, err := io.ReadAll(conn); len(got) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("got %q (%v), want a closed connection", got, err)
	}
}

func TestBytesAndClosingPassBothWays(t *testing.T) {
	r := newRig(t)
	client, server := r.connect()
	large := bytes.Repeat([]byte("0123456789"), 1<<20)
	go func() { _, _ = client.Write(large) }()
	expect(t, server, string(large))
	send(t, server, "bye")
	must(t, server.Close())
	expect(t, client, "bye")
	expectClosed(t, client)
	eventually(t, r.Connections, 0)
}

func TestCutClosesOldAndNewConnectionsUntilHealed(t *testing.T) {
	r := newRig(t)
	client, server := r.connect()
	r.Cut()
	expectClosed(t, client)
	expectClosed(t, server)
	client, _ = r.dial()
	expectClosed(t, client)
	r.Heal()
	client, server = r.connect()
	send(t, client, "back")
	expect(t, server, "back")
}

func TestHeldRequestsArriveAfterTheirClientHasGone(t *testing.T) {
	r := newRig(t)
	old, oldServer := r.connect()
	r.HoldRequests()
	send(t, old, "late")
	must(t, old.Close())
	eventually(t, r.HeldRequests, 4)
	send(t, oldServer, "to nobody")

	r.AdmitNew()
	client, server := r.connect()
	send(t, client, "new")
	expect(t, server, "new")
	eventually(t, r.HeldRequests, 4)

	r.Heal()
	expect(t, oldServer, "late")
	expectClosed(t, oldServer)
}

func TestDisconnectDiscardsHeldRequests(t *testing.T) {
	r := newRig(t)
	client, server := r.connect()
	r.HoldRequests()
	send(t, client, "lost")
	eventually(t, r.HeldRequests, 4)
	r.Disconnect()
	r.Heal()
	expectClosed(t, server)
}

func TestHeldRepliesWaitWhileRequestsPass(t *testing.T) {
	r := newRig(t)
	r.HoldReplies()
	client, server := r.connect()
	send(t, client, "ask")
	expect(t, server, "ask")
	send(t, server, "answer")
	eventually(t, r.HeldReplies, 6)
	r.Heal()
	expect(t, client, "answer")
}

func TestAConnectionThatLostRepliesDoesNotSurviveHealing(t *testing.T) {
	r := newRig(t)
	client, server := r.connect()
	r.DropReplies()
	send(t, server, "answer")
	eventually(t, r.DroppedReplies, 6)
	r.Heal()
	expectClosed(t, client)
}

func TestAbandonedRequestArrivesAfterItsClientWasHungUpOn(t *testing.T) {
	r := newRig(t)
	client, server := r.connect()
	r.HoldRequests()
	_, err := client.Write([]byte("late"))
	must(t, err)
	eventually(t, r.HeldRequests, 4)
	r.Abandon()
	if _, err := client.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Fatalf("the client got %v, want the end of its connection", err)
	}
	eventually(t, r.HeldRequests, 4)
	r.Heal()
	if got, err := io.ReadAll(server); string(got) != "late" || err != nil {
		t.Errorf("the server got %q, %v", got, err)
	}
}
