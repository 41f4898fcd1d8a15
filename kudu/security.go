package kudu

import (
	"fmt"
	"os/user"
	"time"

	"github.com/kudugateway/kudu-gateway/kudu/internal/rpc"
)

// Kudu itself gives a negotiation three seconds by default.
const maxConnectTime = 5 * time.Second

// Encryption says when connections use TLS.
type Encryption uint8

const (
	// EncryptionOptional encrypts whenever the server can. Like Kudu's own clients, it spares loopback
	// connections unless the server insists.
	EncryptionOptional Encryption = iota
	// EncryptionRequired encrypts every connection, and refuses a server that cannot.
	EncryptionRequired
	// EncryptionDisabled never uses TLS.
	EncryptionDisabled
)

// TLS is a TLS implementation. Its one method,
//
//	Handshake(ctx context.Context, transport net.Conn) (conn net.Conn, chain [][]byte, err error)
//
// runs a client handshake over transport, writing all of it before it returns. It returns the encrypted
// connection and the server's certificates as DER, leaf first. The connection must allow a Read concurrent
// with a Write, and Close at any time, more than once.
type TLS = rpc.TLS

// Authenticator is a SASL mechanism, safe for concurrent use. Its methods are
//
//	Mechanism() string
//	Start(ctx context.Context, host string) (first []byte, session SASLSession, err error)
//
// Start returns the first message for a server. The session is nil if the mechanism needs nothing more.
type Authenticator = rpc.Authenticator

// SASLSession is one connection's authentication. Its methods are
//
//	Step(challenge []byte) (response []byte, err error)
//	Wrap(message []byte) ([]byte, error)
//	Unwrap(token []byte) ([]byte, error)
//
// Step answers each challenge. Wrap and Unwrap protect the server's nonce and the TLS channel binding,
// and must fail unless the steps have proved the server's identity.
type SASLSession = rpc.Session

func newDialer(config Config) (*rpc.Dialer, error) {
	d := &rpc.Dialer{TLS: config.TLS, Authenticator: config.Authenticator, Timeout: min(config.AttemptTimeout, maxConnectTime)}
	if d.TLS == nil {
		d.TLS = rpc.StandardTLS{}
	}
	if d.Authenticator == nil {
		d.Authenticator = rpc.Plain{User: loginName()}
	}
	switch config.Encryption {
	case EncryptionOptional:
	case EncryptionRequired:
		d.RequireTLS = true
	case EncryptionDisabled:
		d.TLS = nil
	default:
		return nil, fmt.Errorf("kudu: %d is not an Encryption setting", config.Encryption)
	}
	return d, nil
}

// loginName is who Kudu records as a table's owner. In a container the user may have no name.
func loginName() string {
	if current, err := user.Current(); err == nil && current.Username != "" {
		return current.Username
	}
	return "kudu-go"
}
