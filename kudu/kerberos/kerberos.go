// Package kerberos logs a Kudu client in from a keytab or a ticket cache, in pure Go. Use it with
// the package openssl, because crypto/tls cannot read a Kerberized Kudu's certificates.
package kerberos

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/kudugateway/kudu-gateway/kudu"
)

const (
	// refreshAfter is short, so that a server's new key is soon picked up. Tickets are fetched
	// only when a connection is opened.
	refreshAfter = time.Minute
	// retryAfter keeps a retrying client from flooding the KDC.
	retryAfter = 2 * time.Second
	// expiryMargin leaves a ticket time to reach the server.
	expiryMargin = time.Second
)

// Config says who logs in, and how. The zero value uses the ticket that kinit made.
type Config struct {
	// Principal is "name" or "name@REALM". Default: the keytab's only principal, or the cache's.
	Principal string
	// Keytab is the path of a keytab with AES keys. Without one, the ticket cache is used.
	Keytab string
	// TicketCache is a cache file. Default: KRB5CCNAME, default_ccache_name, then /tmp/krb5cc_UID.
	TicketCache string
	// Krb5Conf is the path of krb5.conf. Default: KRB5_CONFIG, then /etc/krb5.conf.
	Krb5Conf string
	// ServiceName is the first part of the servers' principal. Default: "kudu".
	ServiceName string
	// LoginOnly chooses no SASL security layer, as Kafka requires. Kudu requires one.
	LoginOnly bool
}

// Authenticator is SASL GSSAPI, for kudu.Config.Authenticator. It gets new tickets as old ones
// expire, reading its files afresh each time. It is safe for concurrent use and needs no closing.
type Authenticator struct {
	config Config

	mu    sync.Mutex
	hosts map[string]*hostTicket
}

// hostTicket is guarded by the Authenticator's mutex.
type hostTicket struct {
	ticket    *ticket
	err       error         // of the last fetch
	nextFetch time.Time     // no sooner, unless the last fetch succeeded and its ticket has expired
	fetching  chan struct{} // closed when the fetch under way ends; nil if there is none
}

// New checks the files that config names. It does not contact the KDC.
func New(config Config) (*Authenticator, error) {
	config.ServiceName = cmp.Or(config.ServiceName, "kudu")
	if _, err := config.readLogin(); err != nil {
		return nil, fmt.Errorf("kerberos: %w", err)
	}
	return &Authenticator{config: config, hosts: map[string]*hostTicket{}}, nil
}

// Mechanism returns "GSSAPI".
func (*Authenticator) Mechanism() string { return "GSSAPI" }

// Start begins authenticating to the Kudu server on host.
func (a *Authenticator) Start(ctx context.Context, host string) ([]byte, kudu.SASLSession, error) {
	t, err := a.ticketFor(ctx, host)
	if err != nil {
		return nil, nil, fmt.Errorf("kerberos: %w", err)
	}
	if a.config.LoginOnly {
		return startSession(t, noLayer)
	}
	return startSession(t, integrityLayer)
}

// ticketFor waits for the KDC only when there is no valid ticket, so an outage of the KDC goes
// unnoticed for as long as the tickets last.
func (a *Authenticator) ticketFor(ctx context.Context, host string) (*ticket, error) {
	h, fetched := a.refresh(host)
	if fetched != nil {
		select {
		case <-fetched:
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for the KDC: %w", ctx.Err())
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if h.err != nil && !h.valid() {
		return nil, h.err
	}
	return h.ticket, nil
}

// refresh starts a fetch if one is due. It returns a channel if the caller has to wait for it.
func (a *Authenticator) refresh(host string) (*hostTicket, <-chan struct{}) {
	a.mu.Lock()
	defer a.mu.Unlock()
	h := a.hosts[host]
	if h == nil {
		h = new(hostTicket)
		a.hosts[host] = h
	}
	if h.fetching == nil && (time.Now().After(h.nextFetch) || h.err == nil && !h.valid()) {
		h.fetching = make(chan struct{})
		go a.fetch(host, h)
	}
	if h.valid() {
		return h, nil
	}
	return h, h.fetching
}

func (a *Authenticator) fetch(host string, h *hostTicket) {
	t, err := a.config.fetchTicket(host)
	a.mu.Lock()
	defer a.mu.Unlock()
	h.err, h.nextFetch = err, time.Now().Add(retryAfter)
	if err == nil {
		h.ticket, h.nextFetch = t, time.Now().Add(refreshAfter)
	}
	close(h.fetching)
	h.fetching = nil
}

func (h *hostTicket) valid() bool {
	return h.ticket != nil && time.Until(h.ticket.expires) > expiryMargin
}
