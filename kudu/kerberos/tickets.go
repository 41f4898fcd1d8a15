package kerberos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

const lookupTimeout = 5 * time.Second

// ticket is immutable.
type ticket struct {
	sealed  messages.Ticket
	key     types.EncryptionKey
	expires time.Time
	// The holder, for service tickets.
	name  types.PrincipalName
	realm string
}

// fetchTicket reads the files, logs in and asks the KDC for a ticket to the Kudu server on host.
func (c Config) fetchTicket(host string) (*ticket, error) {
	l, err := c.readLogin()
	if err != nil {
		return nil, err
	}
	defer l.client.Destroy()
	granting, err := l.grantingTicket()
	if err != nil {
		return nil, err
	}
	host = normalHost(host)
	t, err := l.serviceTicket(granting, c.ServiceName, host)
	if errors.Is(err, errUnknownService) {
		if canonical := l.canonicalHost(host); canonical != host {
			return l.serviceTicket(granting, c.ServiceName, canonical)
		}
	}
	return t, err
}

func (l *login) grantingTicket() (*ticket, error) {
	if l.cached != nil {
		if time.Now().After(l.cached.expires) {
			return nil, fmt.Errorf("the ticket in %s expired at %s: run kinit, or use a keytab",
				l.source, l.cached.expires.UTC().Format(time.RFC3339))
		}
		return l.cached, nil
	}
	realm := l.client.Credentials.Domain()
	request, err := messages.NewASReqForTGT(realm, l.client.Config, l.client.Credentials.CName())
	if err != nil {
		return nil, err
	}
	reply, err := l.client.ASExchange(realm, request, 0)
	if err != nil {
		return nil, l.explain(err, "krbtgt/"+realm, realm)
	}
	return l.ticketIn(reply.KDCRepFields), nil
}

func (l *login) serviceTicket(granting *ticket, service, host string) (*ticket, error) {
	home := l.client.Credentials.Domain()
	realm := cmp.Or(l.profile.realmOf(host), home)
	if realm != home {
		var err error
		if granting, err = l.exchange(granting, grantingService(realm), home); err != nil {
			return nil, fmt.Errorf("crossing to the realm %s, where [domain_realm] puts %s: %w", realm, host, err)
		}
	}
	return l.exchange(granting, types.NewPrincipalName(nametype.KRB_NT_PRINCIPAL, service+"/"+host), realm)
}

func (l *login) exchange(granting *ticket, service types.PrincipalName, realm string) (*ticket, error) {
	_, reply, err := l.client.TGSREQGenerateAndExchange(service, realm, granting.sealed, granting.key, false)
	if err != nil {
		return nil, l.explain(err, service.PrincipalNameString(), realm)
	}
	return l.ticketIn(reply.KDCRepFields), nil
}

func (l *login) ticketIn(reply messages.KDCRepFields) *ticket {
	return &ticket{
		sealed: reply.Ticket, key: reply.DecryptedEncPart.Key, expires: reply.DecryptedEncPart.EndTime,
		name: l.client.Credentials.CName(), realm: l.client.Credentials.Domain(),
	}
}

// canonicalHost resolves an alias or an address as far as krb5.conf allows. If it cannot, it returns host.
func (l *login) canonicalHost(host string) string {
	if !l.profile.enabled("dns_canonicalize_hostname") {
		return host
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	if net.ParseIP(host) == nil {
		name, _ := net.DefaultResolver.LookupCNAME(ctx, host)
		return normalHost(cmp.Or(name, host))
	}
	if !l.profile.enabled("rdns") {
		return host
	}
	names, _ := net.DefaultResolver.LookupAddr(ctx, host)
	return normalHost(cmp.Or(append(names, host)...))
}

func normalHost(host string) string { return strings.ToLower(strings.TrimSuffix(host, ".")) }
