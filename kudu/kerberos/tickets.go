package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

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
	return l.ticketTo(c.ServiceName, normalHost(host), net.DefaultResolver)
}

// ticketTo tries the host as it is addressed, then its other names.
func (l *login) ticketTo(service, host string, dns resolver) (*ticket, error) {
	granting, err := l.grantingTicket()
	if err != nil {
		return nil, err
	}
	t, unknown := l.serviceTicket(granting, service, host)
	if !errors.Is(unknown, errUnknownService) {
		return t, unknown
	}
	for _, name := range l.profile.otherNames(host, dns) {
		if t, err := l.serviceTicket(granting, service, name); !errors.Is(err, errUnknownService) {
			return t, err
		}
		unknown = fmt.Errorf("%w; %s/%s is unknown too", unknown, service, name)
	}
	return nil, unknown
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
