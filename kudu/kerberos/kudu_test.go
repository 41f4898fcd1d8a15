//go:build system

package kerberos

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/local/localkudu"
	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/kudu/openssl"
)

// site is a Kudu that requires authentication and encryption, with its KDC.
type site struct {
	*localkudu.Cluster
	t *testing.T
}

func newSite(t *testing.T, kerberos localkudu.Kerberos, options localkudu.Options) site {
	options.Fast, options.Kerberos = true, &kerberos
	options.TabletServerFlags = append(options.TabletServerFlags, "--tserver_enforce_access_control")
	return site{kudutest.Start(t, options), t}
}

// addUser returns the configuration that logs a new principal in from its keytab.
func (s site) addUser(name string, ticketLifetime time.Duration) Config {
	keytab, err := s.KDC().AddPrincipal(s.t.Context(), name, ticketLifetime)
	must(s.t, err)
	return Config{Principal: name, Keytab: keytab, Krb5Conf: s.KDC().ConfigPath()}
}

// kinit returns the configuration that uses a ticket cache in place of the user's keytab.
func (s site) kinit(user Config) Config {
	cache := user.Keytab + ".ccache"
	must(s.t, s.KDC().Kinit(s.t.Context(), user.Principal, user.Keytab, cache))
	return Config{TicketCache: "FILE:" + cache, Krb5Conf: user.Krb5Conf}
}

func (s site) clientConfig(login Config) kudu.Config {
	authenticator, err := New(login)
	must(s.t, err)
	library, err := openssl.Load()
	must(s.t, err)
	return kudu.Config{Masters: s.MasterAddresses(), Encryption: kudu.EncryptionRequired, TLS: library, Authenticator: authenticator}
}

func (s site) open(config kudu.Config) *kudu.Client {
	client, err := kudu.NewClient(config)
	must(s.t, err)
	s.t.Cleanup(func() { _ = client.Close() })
	return client
}

func (s site) ping(login Config) error { return s.open(s.clientConfig(login)).Ping(s.t.Context()) }

func createTable(t *testing.T, client *kudu.Client) *kudu.Table {
	name := kudutest.TableName(t)
	must(t, client.CreateTable(t.Context(), kudu.TableSpec{
		Name: name, Columns: []kudu.Column{{Name: "id", Type: kudu.Int64, Key: true}},
		Hash: []kudu.HashRule{{Columns: []string{"id"}, Buckets: 2}},
	}))
	table, err := client.OpenTable(t.Context(), name)
	must(t, err)
	return table
}

func insert(t *testing.T, table *kudu.Table, first, count int) {
	t.Helper()
	builder := kudu.NewRowBuilder(table.Schema())
	var rows []kudu.Row
	for i := range count {
		must(t, builder.SetInt(0, int64(first+i)))
		rows = append(rows, builder.AppendRow(nil, kudu.Insert))
	}
	if rejected, err := table.Write(t.Context(), rows); err != nil || len(rejected) > 0 {
		t.Fatalf("writing from row %d: %v, %v", first, rejected, err)
	}
}

func (s site) wantRows(table *kudu.Table, want int) {
	s.t.Helper()
	count, err := table.Count(s.t.Context())
	if scanned := len(kudutest.Scan(s.t, s.Cluster, table.Name())); err != nil || int(count) != want || scanned != want {
		s.t.Errorf("we count %d rows (%v) and Kudu's tool %d, want %d", count, err, scanned, want)
	}
}

// eventually waits for check to fail with the given text, or to pass if that is empty.
func eventually(t *testing.T, want string, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(200 * time.Millisecond) {
		err := check()
		if (err == nil) == (want == "") && strings.Contains(fmt.Sprint(err), want) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("got %v, want %q", err, want)
		}
	}
}

func TestRowsAreWrittenWithAKeytabOrATicketCache(t *testing.T) {
	s := newSite(t, localkudu.Kerberos{}, localkudu.Options{})
	user := s.addUser("gateway", 0)
	for _, login := range []Config{user, {Keytab: user.Keytab, Krb5Conf: user.Krb5Conf}, s.kinit(user)} {
		table := createTable(t, s.open(s.clientConfig(login)))
		insert(t, table, 0, 20000)
		s.wantRows(table, 20000)
		if described, err := s.CLI(t.Context(), "table", "describe", s.DirectMasters(), table.Name()); !strings.Contains(described, "OWNER gateway") {
			t.Errorf("Kudu does not know who made the table: %s %v", described, err)
		}
	}
}

func TestEveryAESKeyTypeWorks(t *testing.T) {
	s := newSite(t, localkudu.Kerberos{}, localkudu.Options{})
	for _, keyType := range []string{"aes128-cts-hmac-sha1-96", "aes128-cts-hmac-sha256-128", "aes256-cts-hmac-sha384-192"} {
		user := s.addUser(keyType, 0)
		// The keytab keeps the old keys too, with the same timestamp.
		must(t, s.KDC().Admin(t.Context(), "ktadd", "-k", user.Keytab, "-e", keyType+":normal", user.Principal))
		must(t, s.ping(user))
	}
}

func TestACustomServiceName(t *testing.T) {
	s := newSite(t, localkudu.Kerberos{ServiceName: "store"}, localkudu.Options{})
	user := s.addUser("gateway", 0)
	wantError(t, s.ping(user), "unknown service principal: the KDC does not know kudu/127.0.0.1@KUDU.TEST")
	user.ServiceName = "store"
	table := createTable(t, s.open(s.clientConfig(user)))
	insert(t, table, 0, 1)
	s.wantRows(table, 1)
}

func TestAnAddressIsResolvedToItsPrincipalsHostOnlyIfKrb5ConfAllows(t *testing.T) {
	s := newSite(t, localkudu.Kerberos{}, localkudu.Options{})
	names, err := net.LookupAddr("127.0.0.1")
	must(t, err)
	user := s.addUser("gateway", 0)
	user.ServiceName = "named"
	s.addUser("named/"+normalHost(names[0]), 0)
	_, err = user.fetchTicket("127.0.0.1")
	wantError(t, err, "unknown service principal")

	user.Krb5Conf = writeFile(t, t.TempDir(), "krb5.conf", "[libdefaults]\nrdns = true\ndns_canonicalize_hostname = fallback\ninclude "+user.Krb5Conf)
	_, err = user.fetchTicket("127.0.0.1")
	must(t, err)
}

// zone is a DNS in which two names lead to one address, whose own name is a third.
type zone struct{}

func (zone) LookupCNAME(_ context.Context, host string) (string, error) {
	return strings.Replace(host, "cname", "Canonical", 1) + ".", nil
}
func (zone) LookupHost(context.Context, string) ([]string, error) { return []string{"127.0.0.1"}, nil }
func (zone) LookupAddr(context.Context, string) ([]string, error) {
	return []string{"Node1.test."}, nil
}

func TestAnAliasIsResolvedAsKudusOwnClientsDo(t *testing.T) {
	s := newSite(t, localkudu.Kerberos{}, localkudu.Options{})
	user := s.addUser("gateway", 0)
	s.addUser("kudu/node1.test", 0)
	s.addUser("kudu/canonical.test", 0)
	for _, test := range []struct{ settings, service, host, want string }{
		{"rdns = true", "kudu", "alias.test", "kudu/node1.test"},
		{"rdns = true", "kudu", "cname.other", "kudu/node1.test"},
		{"rdns = true", "kudu", "cname.test", "kudu/canonical.test"},
		{"rdns = false", "kudu", "cname.test", "kudu/canonical.test"},
		{"rdns = false", "kudu", "alias.test", "does not know kudu/alias.test"},
		{"rdns = true", "store", "alias.test", "store/node1.test is unknown too"},
		{"rdns = true\ndns_canonicalize_hostname = false", "kudu", "cname.test", "does not know kudu/cname.test"},
	} {
		config := user
		config.Krb5Conf = writeFile(t, t.TempDir(), "krb5.conf",
			"[libdefaults]\n"+test.settings+"\ndns_canonicalize_hostname = true\ninclude "+user.Krb5Conf)
		l, err := config.readLogin()
		must(t, err)
		ticket, err := l.ticketTo(test.service, test.host, zone{})
		if !strings.HasPrefix(test.want, "kudu/") {
			wantError(t, err, test.want)
		} else if err != nil || ticket.sealed.SName.PrincipalNameString() != test.want {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}

func TestWritingOutlastsTicketsAndTokens(t *testing.T) {
	t.Parallel()
	const lifetime, grace = 5 * time.Second, 3 * time.Second
	s := newSite(t, localkudu.Kerberos{TokenLifetime: 4 * time.Second, ClockSkew: grace}, localkudu.Options{})
	config := s.clientConfig(s.addUser("gateway", lifetime))
	var tokensRefused atomic.Int64
	config.OnRetry = func(reason string) {
		if reason == "token_expired" {
			tokensRefused.Add(1)
		}
	}
	table := createTable(t, s.open(config))
	written := 0
	for range 2 {
		for end := time.Now().Add(lifetime + grace + time.Second); time.Now().Before(end); time.Sleep(200 * time.Millisecond) {
			insert(t, table, written, 10)
			written += 10
		}
		// An open connection outlives its ticket, so make the client open new ones.
		for _, server := range s.Servers() {
			must(t, server.Kill())
			must(t, server.Start(t.Context()))
		}
	}
	insert(t, table, written, 10)
	s.wantRows(table, written+10)
	if tokensRefused.Load() == 0 {
		t.Error("no token expired during the test")
	}
}

func TestARefreshedCacheAndAReplacedKeytabArePickedUp(t *testing.T) {
	t.Parallel()
	s := newSite(t, localkudu.Kerberos{}, localkudu.Options{})
	user := s.addUser("gateway", 5*time.Second)
	reconnect := func(config kudu.Config) func() error {
		return func() error { return s.open(config).Ping(t.Context()) }
	}
	withCache, withKeytab := reconnect(s.clientConfig(s.kinit(user))), reconnect(s.clientConfig(user))
	must(t, withKeytab())
	rotated := filepath.Join(t.TempDir(), "keytab")
	must(t, s.KDC().Admin(t.Context(), "ktadd", "-k", rotated, user.Principal))
	eventually(t, "wrong key", withKeytab)
	eventually(t, "run kinit", withCache)

	must(t, s.KDC().Admin(t.Context(), "modprinc", "-maxlife", "1h", user.Principal))
	must(t, os.Rename(rotated, user.Keytab))
	s.kinit(user)
	eventually(t, "", withKeytab)
	eventually(t, "", withCache)
}

func TestAValidTicketCarriesTheClientThroughAnOutageOfTheKDC(t *testing.T) {
	s := newSite(t, localkudu.Kerberos{}, localkudu.Options{})
	user := s.addUser("gateway", 0)
	config := s.clientConfig(user)
	must(t, s.open(config).Ping(t.Context()))
	must(t, s.KDC().Kill())
	wantError(t, s.ping(user), "cannot reach a KDC of the realm KUDU.TEST")

	authenticator := config.Authenticator.(*Authenticator)
	host := authenticator.hosts["127.0.0.1"]
	host.nextFetch = time.Time{}
	eventually(t, "cannot reach", func() error {
		must(t, s.open(config).Ping(context.Background()))
		authenticator.mu.Lock()
		defer authenticator.mu.Unlock()
		return host.err
	})
}

// A site's own certificate may be signed with a longer hash, which the channel binding then uses.
func TestACertificateSignedWithSHA384(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "kudu"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true, SignatureAlgorithm: x509.SHA384WithRSA,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	writePEM := func(kind string, data []byte) string {
		return writeFile(t, t.TempDir(), "file.pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data})))
	}
	certificate := writePEM("CERTIFICATE", der)
	flags := []string{
		"--rpc_certificate_file=" + certificate, "--rpc_ca_certificate_file=" + certificate,
		"--rpc_private_key_file=" + writePEM("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key)),
	}
	s := newSite(t, localkudu.Kerberos{}, localkudu.Options{MasterFlags: flags, TabletServerFlags: flags})
	must(t, s.ping(s.addUser("gateway", 0)))
}
