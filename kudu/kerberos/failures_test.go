//go:build system

package kerberos

import (
	"context"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/local/localkudu"
	"github.com/kudugateway/kudu-gateway/kudu"
)

func TestEachFailedLoginSaysWhy(t *testing.T) {
	s := newSite(t, localkudu.Kerberos{}, localkudu.Options{MasterFlags: []string{"--user_acl=gateway"}})
	admin := func(args ...string) { must(t, s.KDC().Admin(t.Context(), args...)) }
	user := s.addUser("gateway", 0)
	must(t, s.ping(user))

	wantError(t, s.ping(s.addUser("stranger", 0)), "Not authorized: unauthorized access")

	deleted := s.addUser("deleted", 0)
	admin("delprinc", "-force", "deleted")
	wantError(t, s.ping(deleted), "wrong principal: the KDC does not know deleted@KUDU.TEST")

	cached := s.kinit(user)
	cached.Principal = "other"
	_, err := New(cached)
	wantError(t, err, "belongs to gateway@KUDU.TEST, not other@KUDU.TEST")

	locked := s.addUser("locked", 0)
	admin("modprinc", "-allow_tix", "locked")
	wantError(t, s.ping(locked), "locked or has expired")

	rekeyed := s.addUser("rekeyed", 0)
	admin("cpw", "-randkey", "rekeyed")
	wantError(t, s.ping(rekeyed), "wrong key")
	admin("modprinc", "-requires_preauth", "rekeyed")
	wantError(t, s.ping(rekeyed), "wrong key")

	admin("cpw", "-randkey", "kudu/127.0.0.1")
	wantError(t, s.ping(user), "the server refused the login")
}

func TestClockSkewIsNamed(t *testing.T) {
	s := newSite(t, localkudu.Kerberos{}, localkudu.Options{})
	user := s.addUser("gateway", 0)
	user.ServiceName = "kudu"
	cached := s.kinit(user)
	cached.ServiceName = "kudu"
	valid, err := user.fetchTicket("127.0.0.1")
	must(t, err)
	for _, skew := range []time.Duration{-time.Hour, time.Hour} {
		wrongTime := time.Now().Add(skew)
		var skewed fixedStart
		// The bubble's clock is false, while the KDC and Kudu keep the true one.
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(time.Until(wrongTime))
			for _, login := range []Config{user, cached} {
				_, err := login.fetchTicket("127.0.0.1")
				wantError(t, err, "clock skew")
			}
			skewed.token, skewed.session, err = startSession(valid, integrityLayer)
			must(t, err)
		})
		config := s.clientConfig(user)
		config.Authenticator = skewed
		wantError(t, s.open(config).Ping(t.Context()), "lock skew")
	}
}

type fixedStart struct {
	*Authenticator
	token   []byte
	session kudu.SASLSession
}

func (f fixedStart) Start(context.Context, string) ([]byte, kudu.SASLSession, error) {
	return f.token, f.session, nil
}

// otherCertificate is what the client would see if something between it and Kudu ended TLS.
type otherCertificate struct{ kudu.TLS }

func (o otherCertificate) Handshake(ctx context.Context, transport net.Conn) (net.Conn, [][]byte, error) {
	conn, _, err := o.TLS.Handshake(ctx, transport)
	return conn, [][]byte{[]byte("another certificate")}, err
}

func TestMismatchedSecurityIsRefusedByName(t *testing.T) {
	s := newSite(t, localkudu.Kerberos{}, localkudu.Options{})
	user := s.addUser("gateway", 0)
	plain := kudutest.Start(t, localkudu.Options{Fast: true})
	for want, change := range map[string]func(*kudu.Config){
		"certificate is not the authenticated server's": func(c *kudu.Config) { c.TLS = otherCertificate{c.TLS} },
		"the server requires Kerberos":                  func(c *kudu.Config) { c.Authenticator, c.TLS = nil, nil },
		"the server does not use Kerberos":              func(c *kudu.Config) { c.Masters = plain.MasterAddresses() },
		"kudu/openssl":                                  func(c *kudu.Config) { c.TLS = nil },
		"required TLS encryption":                       func(c *kudu.Config) { c.Encryption = kudu.EncryptionDisabled },
	} {
		config := s.clientConfig(user)
		change(&config)
		wantError(t, s.open(config).Ping(t.Context()), want)
	}
}
