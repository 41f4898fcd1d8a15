package openssl

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newCertificate(t *testing.T) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	certificate := tls.Certificate{PrivateKey: key}
	for range 2 {
		der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, key.Public(), key)
		must(t, err)
		certificate.Certificate = append(certificate.Certificate, der)
	}
	return certificate
}

// handshakeWith runs serve on one end of a loopback connection, and a handshake on the other.
func handshakeWith(ctx context.Context, t *testing.T, serve func(net.Conn)) (net.Conn, [][]byte, error) {
	library, err := Load()
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	transport, err := net.Dial("tcp", listener.Addr().String())
	must(t, err)
	server, err := listener.Accept()
	must(t, err)
	t.Cleanup(func() { _, _ = transport.Close(), server.Close() })
	must(t, transport.SetDeadline(time.Now().Add(time.Minute)))
	go serve(server)
	return library.Handshake(ctx, transport)
}

func echo(certificate tls.Certificate, version uint16) func(net.Conn) {
	return func(transport net.Conn) {
		server := tls.Server(transport, &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: version, MaxVersion: version})
		_, _ = io.Copy(server, server)
	}
}

func connect(t *testing.T, serve func(net.Conn)) net.Conn {
	conn, _, err := handshakeWith(t.Context(), t, serve)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func checkEcho(t *testing.T, conn net.Conn, size int) {
	sent, got := make([]byte, size), make([]byte, size)
	_, _ = rand.Read(sent)
	go func() { _, _ = conn.Write(sent) }()
	if _, err := io.ReadFull(conn, got); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("%d bytes did not come back: %v", size, err)
	}
}

func TestDataFlowsBothWaysAtOnce(t *testing.T) {
	certificate := newCertificate(t)
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		t.Run(tls.VersionName(version), func(t *testing.T) {
			conn, chain, err := handshakeWith(t.Context(), t, echo(certificate, version))
			must(t, err)
			defer conn.Close()
			if !slices.EqualFunc(chain, certificate.Certificate, bytes.Equal) {
				t.Error("the chain is not the server's")
			}
			for _, size := range []int{1, chunkSize, chunkSize + 1, 20 << 20} {
				checkEcho(t, conn, size)
			}
		})
	}
}

func TestOldVersionsAreRefused(t *testing.T) {
	_, _, err := handshakeWith(t.Context(), t, echo(newCertificate(t), tls.VersionTLS11))
	if err == nil || !strings.Contains(err.Error(), "protocol version") {
		t.Errorf("got %v", err)
	}
}

func TestFailingConnectionsDoNotDisturbHealthyOnes(t *testing.T) {
	serve := echo(newCertificate(t), tls.VersionTLS13)
	var healthy sync.WaitGroup
	for range 4 {
		conn := connect(t, serve)
		healthy.Go(func() {
			for range 300 {
				checkEcho(t, conn, 100)
			}
		})
	}
	for range 100 {
		_, _, err := handshakeWith(t.Context(), t, func(server net.Conn) { _, _ = io.WriteString(server, "this is not TLS") })
		if err == nil || !strings.Contains(err.Error(), "SSL routines") {
			t.Errorf("got %v, want OpenSSL's reason", err)
		}
	}
	healthy.Wait()
}

func TestAReadSurvivesItsDeadlineAndEndsOnClose(t *testing.T) {
	conn := connect(t, echo(newCertificate(t), tls.VersionTLS13))
	must(t, conn.SetReadDeadline(time.Now()))
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %v, want a timeout", err)
	}
	must(t, conn.SetReadDeadline(time.Now().Add(time.Minute)))
	checkEcho(t, conn, 10)

	time.AfterFunc(10*time.Millisecond, func() { _ = conn.Close() })
	_, readErr := conn.Read(make([]byte, 1))
	_, writeErr := conn.Write([]byte{1})
	if !errors.Is(readErr, net.ErrClosed) || !errors.Is(writeErr, net.ErrClosed) {
		t.Errorf("after Close: read %v, write %v", readErr, writeErr)
	}
}

func TestTheServersGoodbyeIsEOF(t *testing.T) {
	config := &tls.Config{Certificates: []tls.Certificate{newCertificate(t)}}
	conn := connect(t, func(transport net.Conn) {
		server := tls.Server(transport, config)
		_, _ = io.WriteString(server, "bye")
		_ = server.CloseWrite()
	})
	if got, err := io.ReadAll(conn); err != nil || string(got) != "bye" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestCancellingEndsAHandshake(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, _, err := handshakeWith(ctx, t, func(net.Conn) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAMissingLibrarySaysWhatToInstall(t *testing.T) {
	if _, err := load(t.TempDir() + "/libssl.so.3"); err == nil || !strings.Contains(err.Error(), "install libssl3") {
		t.Errorf("got %v", err)
	}
}
