package rpc

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"fmt"
	"slices"

	"github.com/kudugateway/kudu-gateway/kudu/internal/pb"
)

const kerberosMechanism = "GSSAPI"

// Authenticator is documented as kudu.Authenticator.
type Authenticator interface {
	Mechanism() string
	Start(ctx context.Context, host string) (first []byte, session Session, err error)
}

// Session is documented as kudu.SASLSession.
type Session interface {
	Step(challenge []byte) (response []byte, err error)
	Wrap(message []byte) ([]byte, error)
	Unwrap(token []byte) ([]byte, error)
}

// Plain is SASL PLAIN. Kudu takes the user's name on trust and ignores the password.
type Plain struct{ User string }

// Mechanism returns "PLAIN".
func (Plain) Mechanism() string { return "PLAIN" }

// Start returns the mechanism's only message.
func (p Plain) Start(context.Context, string) ([]byte, Session, error) {
	return []byte("\x00" + p.User + "\x00unused"), nil, nil
}

// checkMechanism comes before TLS, whose failure on a Kerberized server would hide the real cause.
func (n *negotiation) checkMechanism(offered []*pb.Negotiate_Mechanism) error {
	var names []string
	for _, m := range offered {
		names = append(names, m.GetName())
	}
	switch mechanism := n.Authenticator.Mechanism(); {
	case slices.Contains(names, mechanism):
		return nil
	case mechanism == kerberosMechanism:
		return fmt.Errorf("%w: this client logs in with Kerberos, but the server does not use Kerberos", ErrIncompatible)
	case slices.Equal(names, []string{kerberosMechanism}):
		return fmt.Errorf("%w: the server requires Kerberos, and this client has no keytab or principal", ErrIncompatible)
	default:
		return fmt.Errorf("%w: the server authenticates with %q, and this client with %s", ErrIncompatible, names, mechanism)
	}
}

// authenticate runs SASL, and returns the server's nonce wrapped for the connection context, if it sent one.
func (n *negotiation) authenticate(ctx context.Context) ([]byte, error) {
	mechanism := n.Authenticator.Mechanism()
	token, session, err := n.Authenticator.Start(ctx, n.host)
	if err != nil {
		return nil, err
	}
	success, err := n.exchange(session, &pb.Negotiate{
		Step: pb.Negotiate_SASL_INITIATE.Enum(), SaslToken: token, Mechanisms: []*pb.Negotiate_Mechanism{{Name: &mechanism}},
	})
	if refusal, refused := errors.AsType[*Error](err); refused && refusal.Code == pb.RpcError_UNAUTHORIZED {
		return nil, fmt.Errorf("the server refused the login: %w", err)
	}
	if err != nil || session == nil {
		return nil, err
	}
	if err := n.checkChannelBinding(session, success.GetChannelBindings()); err != nil {
		return nil, err
	}
	return session.Wrap(success.GetNonce())
}

// exchange answers challenges until the server reports success.
func (n *negotiation) exchange(session Session, message *pb.Negotiate) (*pb.Negotiate, error) {
	expected := []pb.Negotiate_Step{pb.Negotiate_SASL_SUCCESS}
	if session != nil {
		expected = append(expected, pb.Negotiate_SASL_CHALLENGE)
	}
	for {
		if err := n.send(message); err != nil {
			return nil, err
		}
		reply, err := n.receive(expected...)
		if err != nil || reply.GetStep() == pb.Negotiate_SASL_SUCCESS {
			return reply, err
		}
		token, err := session.Step(reply.GetSaslToken())
		if err != nil {
			return nil, err
		}
		// Kudu wants the field present even when it is empty.
		message = &pb.Negotiate{Step: pb.Negotiate_SASL_RESPONSE.Enum(), SaslToken: append([]byte{}, token...)}
	}
}

// checkChannelBinding proves that the TLS peer is the server that was authenticated.
func (n *negotiation) checkChannelBinding(session Session, wrapped []byte) error {
	if len(n.chain) == 0 {
		return nil
	}
	binding, err := session.Unwrap(wrapped)
	if err != nil {
		return fmt.Errorf("reading the channel binding: %w", err)
	}
	if !isDigestOf(n.chain[0], binding) {
		return fmt.Errorf("%w: the TLS certificate is not the authenticated server's", ErrIncompatible)
	}
	return nil
}

// isDigestOf accepts each hash that a certificate may be signed with, as the binding uses that one (RFC 5929).
func isDigestOf(certificate, binding []byte) bool {
	short, medium, long := sha256.Sum256(certificate), sha512.Sum384(certificate), sha512.Sum512(certificate)
	return bytes.Equal(binding, short[:]) || bytes.Equal(binding, medium[:]) || bytes.Equal(binding, long[:])
}
