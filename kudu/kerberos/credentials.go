package kerberos

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

// aesTypes are the encryption types whose tokens have the form of RFC 4121. RC4 and DES use older ones.
var aesTypes = []int32{
	etypeID.AES256_CTS_HMAC_SHA1_96, etypeID.AES128_CTS_HMAC_SHA1_96,
	etypeID.AES256_CTS_HMAC_SHA384_192, etypeID.AES128_CTS_HMAC_SHA256_128,
}

// login is the user's files as they were when last read. It serves one ticket request, so a
// replaced keytab or a refreshed cache is picked up without a restart.
type login struct {
	profile profile
	client  *client.Client
	source  string  // "the keytab PATH" or "the ticket cache PATH", for messages
	cached  *ticket // the cache's ticket-granting ticket; nil with a keytab
}

func (c Config) readLogin() (*login, error) {
	p, err := readProfile(cmp.Or(c.Krb5Conf, os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if err != nil {
		return nil, err
	}
	settings, err := p.forLibrary()
	if err != nil {
		return nil, err
	}
	principal := c.Principal
	if principal != "" && !strings.Contains(principal, "@") {
		realm := p.first("libdefaults/default_realm")
		if realm == "" {
			return nil, fmt.Errorf("the principal %q names no realm, and krb5.conf has no default_realm", principal)
		}
		principal += "@" + realm
	}
	l := &login{profile: p}
	if c.Keytab != "" {
		return l, l.readKeytab(c.Keytab, principal, settings)
	}
	return l, l.readCache(cmp.Or(c.TicketCache, os.Getenv("KRB5CCNAME"), p.first("libdefaults/default_ccache_name"), "/tmp/krb5cc_%{uid}"),
		principal, settings)
}

func (l *login) principal() string {
	return l.client.Credentials.CName().PrincipalNameString() + "@" + l.client.Credentials.Domain()
}

func (l *login) readKeytab(path, principal string, settings *config.Config) error {
	l.source = "the keytab " + path
	keys := keytab.New()
	if err := parseSecretFile(path, "keytab", keys.Unmarshal); err != nil {
		return err
	}
	keyTypes := map[string][]int32{}
	for i, entry := range keys.Entries {
		keyTypes[entry.Principal.String()] = append(keyTypes[entry.Principal.String()], entry.Key.KeyType)
		// gokrb5 takes the key with the latest timestamp, but ktadd and ktutil stamp old and new keys alike.
		keys.Entries[i].Timestamp = time.Unix(int64(entry.KVNO), 0)
	}
	held := slices.Sorted(maps.Keys(keyTypes))
	if principal == "" {
		if len(held) != 1 {
			return fmt.Errorf("%s holds %d principals %q: name the one to use", l.source, len(held), held)
		}
		principal = held[0]
	}
	if keyTypes[principal] == nil {
		return fmt.Errorf("no keytab entry for %s: %s holds %q", principal, l.source, held)
	}
	usable := slices.DeleteFunc(slices.Clone(aesTypes), func(t int32) bool { return !slices.Contains(keyTypes[principal], t) })
	if len(usable) == 0 {
		return fmt.Errorf("%s has no AES key for %s, and RC4 and DES are not supported: export it with AES keys", l.source, principal)
	}
	settings.LibDefaults.DefaultTktEnctypeIDs = usable
	at := strings.LastIndex(principal, "@")
	// Active Directory does not answer the FAST negotiation that gokrb5 would insist on.
	l.client = client.NewWithKeytab(principal[:at], principal[at+1:], keys, settings, client.DisablePAFXFAST(true))
	return nil
}

func (l *login) readCache(name, principal string, settings *config.Config) error {
	path := strings.NewReplacer("%{uid}", strconv.Itoa(os.Getuid()), "%{euid}", strconv.Itoa(os.Geteuid()), "%{TEMP}", os.TempDir()).
		Replace(strings.TrimPrefix(name, "FILE:"))
	if kind, _, found := strings.Cut(path, ":"); found && !strings.Contains(kind, "/") {
		return fmt.Errorf("the ticket cache %s is not a file: use a keytab, or set KRB5CCNAME=FILE:PATH and run kinit", name)
	}
	l.source = "the ticket cache " + path
	cache := new(credentials.CCache)
	if err := parseSecretFile(path, "ticket cache", cache.Unmarshal); err != nil {
		return fmt.Errorf("%w: run kinit, or use a keytab", err)
	}
	realm := cache.GetClientRealm()
	l.client = client.NewWithKeytab(cache.GetClientPrincipalName().PrincipalNameString(), realm, keytab.New(), settings)
	if principal != "" && principal != l.principal() {
		return fmt.Errorf("wrong principal: %s belongs to %s, not %s", l.source, l.principal(), principal)
	}
	entry, found := cache.GetEntry(grantingService(realm))
	var granting messages.Ticket
	if !found || granting.Unmarshal(entry.Ticket) != nil {
		return fmt.Errorf("%s holds no ticket-granting ticket: run kinit", l.source)
	}
	l.cached = &ticket{sealed: granting, key: entry.Key, expires: entry.EndTime}
	return nil
}

// parseSecretFile hides gokrb5's errors, which quote the file's keys, and its panics on short files.
func parseSecretFile(path, kind string, parse func([]byte) error) (err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("reading the %s: %w", kind, err)
	}
	damaged := fmt.Errorf("%s is not a %s, or is damaged", path, kind)
	defer func() {
		if recover() != nil {
			err = damaged
		}
	}()
	if parse(slices.Clip(data)) != nil {
		return damaged
	}
	return nil
}

func grantingService(realm string) types.PrincipalName {
	return types.NewPrincipalName(nametype.KRB_NT_SRV_INST, "krbtgt/"+realm)
}
