package transport

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
)

var (
	callee = Hello{Contact: Contact{Identity: "callee"}, Cluster: "ours"}
	dialer = &Dialer{Self: func() Hello { return Hello{Contact: Contact{Identity: "caller"}, Cluster: "ours"} }}
)

func serve(t *testing.T, handle func(context.Context, Request) ([]byte, error)) Contact {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	server := &Server{Self: func() Hello { return callee }, Handle: handle, Missed: func(Hello) {}}
	serving.Go(func() { server.Serve(t.Context(), listener) })
	return Contact{Identity: callee.Identity, Address: listener.Addr().String()}
}

func TestConcurrentCallsOfAllSizesGetTheirOwnReplies(t *testing.T) {
	peer := NewPeer(dialer, serve(t, func(_ context.Context, r Request) ([]byte, error) { return r.Body, nil }))
	defer peer.Close()
	var calls sync.WaitGroup
	for i := range 200 {
		calls.Go(func() {
			part := bytes.Repeat([]byte{byte(i)}, i*i)
			reply, err := peer.Call(t.Context(), Requests, MethodServe, 1, part, part)
			if err != nil || !bytes.Equal(reply, bytes.Repeat(part, 2)) {
				t.Errorf("call %d got %d bytes, %v", i, len(reply), err)
			}
		})
	}
	calls.Wait()
}

func TestGivingUpEndsTheHandler(t *testing.T) {
	ctx, giveUp := context.WithCancel(t.Context())
	ended := make(chan struct{})
	peer := NewPeer(dialer, serve(t, func(ctx context.Context, _ Request) ([]byte, error) {
		giveUp()
		<-ctx.Done()
		close(ended)
		return nil, nil
	}))
	defer peer.Close()
	if _, err := peer.Call(ctx, Requests, MethodServe, 1); !errors.Is(err, ErrLink) {
		t.Errorf("got %v", err)
	}
	<-ended
}

func TestErrorsKeepTheirKindAndText(t *testing.T) {
	for _, kind := range sharedErrors {
		sent := fmt.Errorf("%w: why", kind)
		if got := decodeError(encodeError(sent)); !errors.Is(got, kind) || got.Error() != sent.Error() {
			t.Errorf("%v became %v", sent, got)
		}
	}
}

func TestCallMeantForAnotherIdentityOrClusterNeverArrives(t *testing.T) {
	contact := serve(t, func(context.Context, Request) ([]byte, error) {
		t.Error("the call arrived")
		return nil, nil
	})
	outsider := &Dialer{Self: func() Hello { return Hello{Cluster: "theirs"} }}
	for _, peer := range []*Peer{NewPeer(outsider, contact), NewPeer(dialer, Contact{Identity: "before the wipe", Address: contact.Address})} {
		if _, err := peer.Call(t.Context(), Urgent, MethodVote, 0); !errors.As(err, new(*StrangerError)) {
			t.Errorf("got %v", err)
		}
	}
}

func TestStreamCarriesDataAfterTheRequest(t *testing.T) {
	const size = 3 << 20
	peer := NewPeer(dialer, serve(t, func(_ context.Context, r Request) ([]byte, error) {
		count, err := io.Copy(io.Discard, io.LimitReader(r.Data, size))
		return fmt.Appendf(r.Body, " %d", count), err
	}))
	reply, err := peer.Stream(t.Context(), MethodSnapshot, 0, []byte("got"), bytes.NewReader(make([]byte, size)))
	if err != nil || string(reply) != "got 3145728" {
		t.Errorf("got %q, %v", reply, err)
	}
}

func TestUnknownProtocolVersionIsRefusedByName(t *testing.T) {
	_, err := readHello(strings.NewReader(magic+"\x00\x09\x00\x00\x00\x00"), callee)
	if !errors.Is(err, ErrIncompatible) || !strings.Contains(err.Error(), "version 9") {
		t.Errorf("got %v", err)
	}
}

func FuzzFramesAndHandshakes(f *testing.F) {
	var hello bytes.Buffer
	_ = writeHello(&hello, callee)
	f.Add(hello.Bytes())
	f.Add(append(header{id: 1, method: MethodServe, group: 2}.appendTo(nil, 2), "hi"...))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = readHello(bytes.NewReader(data), callee)
		if decodeError(data) == nil {
			t.Error("an error reply became a success")
		}
		h, body, err := readFrame(bufio.NewReader(bytes.NewReader(data)), 1<<16)
		if err == nil && !bytes.HasPrefix(data, append(h.appendTo(nil, len(body)), body...)) {
			t.Errorf("%+v is not what was sent", h)
		}
	})
}

func TestAPeerThatHasBeenHeardFromIsDialledAtOnce(t *testing.T) {
	contact := serve(t, func(context.Context, Request) ([]byte, error) { return nil, nil })
	peer := NewPeer(dialer, Contact{Identity: "before the wipe", Address: contact.Address})
	defer peer.Close()
	if _, err := peer.Call(t.Context(), Urgent, MethodReport, 0); err == nil {
		t.Fatal("the wrong member answered")
	}
	peer.Move(contact)
	peer.Heard()
	if _, err := peer.Call(t.Context(), Urgent, MethodReport, 0); err != nil {
		t.Error(err)
	}
}
