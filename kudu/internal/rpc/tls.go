package rpc

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/kudugateway/kudu-gateway/kudu/internal/pb"
)

// TLS is documented as kudu.TLS.
type TLS interface {
	Handshake(ctx context.Context, transport net.Conn) (conn net.Conn, chain [][]byte, err error)
}

// StandardTLS is crypto/tls.
type StandardTLS struct{}

// Handshake accepts any certificate. Kudu's come from the cluster's own authority, which a client learns only
// after connecting, and it is authentication that ties them to the server.
func (StandardTLS) Handshake(ctx context.Context, transport net.Conn) (net.Conn, [][]byte, error) {
	conn := tls.Client(transport, &tls.Config{InsecureSkipVerify: true, MinVersion: tls.VersionTLS12})
	if err := conn.HandshakeContext(ctx); err != nil {
		if strings.Contains(err.Error(), "malformed extension OID") {
			err = fmt.Errorf("%w: Go's TLS cannot read this server's certificate, as the server has Kerberos on: "+
				"log in with a keytab or a principal (from Go, also use kudu/openssl): %w", ErrIncompatible, err)
		}
		return nil, nil, err
	}
	var chain [][]byte
	for _, certificate := range conn.ConnectionState().PeerCertificates {
		chain = append(chain, certificate.Raw)
	}
	return conn, chain, nil
}

// handshake runs TLS inside negotiation messages. Unless encrypt is set, the connection then goes on without it.
func (n *negotiation) handshake(ctx context.Context, encrypt bool) error {
	t := &tunnel{Conn: n.socket, negotiation: n}
	conn, chain, err := n.TLS.Handshake(ctx, t)
	if err != nil {
		return err
	}
	n.chain = chain
	// TLS 1.3 ends with a message from the client, which gets no reply.
	if err = t.flush(); err != nil || !encrypt {
		t.detached = true
		_ = conn.Close()
		return err
	}
	t.negotiation = nil
	n.stream = conn
	return nil
}

// tunnel is the transport under TLS: negotiation messages during the handshake, and the bare socket after it.
type tunnel struct {
	net.Conn
	negotiation *negotiation // nil after the handshake
	detached    bool         // TLS is being discarded, and must leave the socket open
	in, out     bytes.Buffer
}

func (t *tunnel) Write(p []byte) (int, error) {
	if t.negotiation == nil {
		return t.Conn.Write(p)
	}
	return t.out.Write(p)
}

func (t *tunnel) Read(p []byte) (int, error) {
	for t.in.Len() == 0 {
		if t.negotiation == nil {
			return t.Conn.Read(p)
		}
		if err := t.flush(); err != nil {
			return 0, err
		}
		message, err := t.negotiation.receive(pb.Negotiate_TLS_HANDSHAKE)
		if err != nil {
			return 0, err
		}
		t.in.Write(message.GetTlsHandshake())
	}
	return t.in.Read(p)
}

func (t *tunnel) flush() error {
	if t.out.Len() == 0 {
		return nil
	}
	defer t.out.Reset()
	return t.negotiation.send(&pb.Negotiate{Step: pb.Negotiate_TLS_HANDSHAKE.Enum(), TlsHandshake: t.out.Bytes()})
}

func (t *tunnel) SetWriteDeadline(deadline time.Time) error {
	if t.detached {
		return nil
	}
	return t.Conn.SetWriteDeadline(deadline)
}

func (t *tunnel) Close() error {
	if t.detached {
		return nil
	}
	return t.Conn.Close()
}
