package kerberos

import (
	"context"
	"net"
	"slices"
	"strings"
	"time"
)

const lookupTimeout = 5 * time.Second

// resolver is what is needed of a net.Resolver.
type resolver interface {
	LookupCNAME(ctx context.Context, host string) (string, error)
	LookupHost(ctx context.Context, host string) ([]string, error)
	LookupAddr(ctx context.Context, address string) ([]string, error)
}

// otherNames returns what a host's principal may be named after, as far as krb5.conf allows: the host's canonical
// name, then the names of its addresses. Kudu's own clients end up with one of those. A failed lookup adds none.
func (p profile) otherNames(host string, dns resolver) (others []string) {
	if !p.enabled("dns_canonicalize_hostname") {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	add := func(name string) {
		if name = normalHost(name); name != "" && name != host && !slices.Contains(others, name) {
			others = append(others, name)
		}
	}
	if net.ParseIP(host) == nil {
		canonical, _ := dns.LookupCNAME(ctx, host)
		add(canonical)
	}
	if !p.enabled("rdns") {
		return others
	}
	addresses, _ := dns.LookupHost(ctx, host) // an address gives itself
	for _, address := range addresses {
		names, _ := dns.LookupAddr(ctx, address)
		for _, name := range names {
			add(name)
		}
	}
	return others
}

func normalHost(host string) string { return strings.ToLower(strings.TrimSuffix(host, ".")) }
