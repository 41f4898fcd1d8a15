package rpc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/kudugateway/kudu-gateway/kudu/internal/pb"
)

const (
	preamble      = "hrpc\x09\x00\x00"
	negotiationID = -33
	contextID     = -3
)

// ErrIncompatible marks a negotiation that failed for a reason that trying again will not change.
var ErrIncompatible = errors.New("security settings do not match")

// Dialer connects to servers and negotiates encryption and authentication.
type Dialer struct {
	TLS           TLS // nil: never encrypt
	RequireTLS    bool
	Authenticator Authenticator
	Timeout       time.Duration
}

// negotiation is the state of one connection's opening exchange.
type negotiation struct {
	*Dialer
	host   string
	socket net.Conn
	stream net.Conn // socket until TLS takes over
	chain  [][]byte // the server's certificates, if there was a handshake
}

// Dial returns a connection that is ready for calls.
func (d *Dialer) Dial(ctx context.Context, address string) (*Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, d.Timeout)
	defer cancel()
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	n := &negotiation{Dialer: d, host: host, socket: socket, stream: socket}
	stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
	err = n.run(ctx)
	if !stop() {
		err = fmt.Errorf("no answer in %s", d.Timeout)
	}
	if err != nil {
		_ = socket.Close()
		_ = n.stream.Close()
		return nil, fmt.Errorf("negotiating: %w", err)
	}
	return newConn(socket, n.stream), nil
}

func (n *negotiation) run(ctx context.Context) error {
	if _, err := n.socket.Write([]byte(preamble)); err != nil {
		return err
	}
	offered := n.features()
	err := n.send(&pb.Negotiate{
		Step:            pb.Negotiate_NEGOTIATE.Enum(),
		Features:        offered,
		Authentications: []*pb.Negotiate_Authentication{{Sasl: &pb.Empty{}}},
	})
	if err != nil {
		return err
	}
	server, err := n.receive(pb.Negotiate_NEGOTIATE)
	if err != nil {
		return err
	}
	if err := n.checkMechanism(server.GetMechanisms()); err != nil {
		return err
	}
	agreed := func(f pb.Negotiate_Feature) bool {
		return slices.Contains(offered, f) && slices.Contains(server.GetFeatures(), f)
	}
	if agreed(pb.Negotiate_TLS) {
		if err := n.handshake(ctx, !agreed(pb.Negotiate_TLS_AUTHENTICATION_ONLY)); err != nil {
			return fmt.Errorf("TLS handshake: %w", err)
		}
	} else if n.RequireTLS {
		return fmt.Errorf("%w: encryption is required, but the server has it disabled", ErrIncompatible)
	}
	wrappedNonce, err := n.authenticate(ctx)
	if err != nil {
		return err
	}
	return writeFrame(n.stream, &pb.RequestHeader{CallId: new(int32(contextID))}, &pb.ConnectionContext{WrappedNonce: wrappedNonce})
}

func (n *negotiation) features() []pb.Negotiate_Feature {
	features := []pb.Negotiate_Feature{pb.Negotiate_APPLICATION_FEATURE_FLAGS}
	if n.TLS == nil {
		return features
	}
	features = append(features, pb.Negotiate_TLS)
	if peer, ok := n.socket.RemoteAddr().(*net.TCPAddr); ok && peer.IP.IsLoopback() && !n.RequireTLS {
		features = append(features, pb.Negotiate_TLS_AUTHENTICATION_ONLY)
	}
	return features
}

func (n *negotiation) send(message *pb.Negotiate) error {
	return writeFrame(n.stream, &pb.RequestHeader{CallId: new(int32(negotiationID))}, message)
}

func (n *negotiation) receive(expected ...pb.Negotiate_Step) (*pb.Negotiate, error) {
	f, err := readFrame(n.stream)
	if err != nil {
		return nil, err
	}
	message := new(pb.Negotiate)
	if err := f.decode(message); err != nil {
		return nil, err
	}
	if !slices.Contains(expected, message.GetStep()) {
		return nil, fmt.Errorf("%w: got step %s in place of %s", ErrMalformed, message.GetStep(), expected[0])
	}
	return message, nil
}
