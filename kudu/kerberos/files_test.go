package kerberos

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}

func writeFile(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func keytabFor(t *testing.T, keyType int32, names ...string) string {
	keys := keytab.New()
	for _, name := range names {
		must(t, keys.AddEntry(name, "KUDU.TEST", "password", time.Now(), 1, keyType))
	}
	data, err := keys.Marshal()
	must(t, err)
	return string(data)
}

func TestKrb5ConfIsReadAsMITReadsIt(t *testing.T) {
	included := t.TempDir()
	writeFile(t, included, "site.conf", "[libdefaults]\ndefault_realm = A.TEST\n[realms]\nA.TEST = {\nkdc = one.test\n}\n")
	writeFile(t, included, "site.conf.rpmsave", "[realms]\nA.TEST = {\nkdc = stale.test\n}\n")
	path := writeFile(t, t.TempDir(), "krb5.conf", strings.ReplaceAll("\ufeffincludedir "+included+`
# a comment
[libdefaults]
	default_realm = IGNORED.TEST
	dns_canonicalize_hostname = fallback
	dns_lookup_kdc = off
	clockskew = 1m
[realms]
	A.TEST = {
		auth_to_local_names = {
			kdc = nobody
		}
		auth_to_local = RULE:[1:$1@$0](.{3}@A.TEST)s/@.*//
		kdc = "two.test:750"
	}
[domain_realm]
	.b.test = B.TEST
	odd.b.test = A.TEST
`, "\n", "\r\n"))
	p, err := readProfile(path)
	must(t, err)
	settings, err := p.forLibrary()
	must(t, err)
	if len(settings.Realms) != 1 || !slices.Equal(settings.Realms[0].KDC, []string{"one.test:88", "two.test:750"}) {
		t.Errorf("realms: %+v", settings.Realms)
	}
	if p.first("libdefaults/default_realm") != "A.TEST" || !p.enabled("dns_canonicalize_hostname") ||
		settings.LibDefaults.DNSLookupKDC || settings.LibDefaults.Clockskew != time.Minute {
		t.Errorf("defaults: %v", p)
	}
	for host, want := range map[string]string{"x.y.b.test": "B.TEST", "odd.b.test": "A.TEST", "other.test": ""} {
		if got := p.realmOf(host); got != want {
			t.Errorf("%s is in the realm %q, want %q", host, got, want)
		}
	}
}

func TestUnusableFilesAreRefusedWithTheCause(t *testing.T) {
	dir := t.TempDir()
	file := func(name, text string) string { return writeFile(t, dir, name, text) }
	conf := file("krb5.conf", "[libdefaults]\ndefault_realm = KUDU.TEST\n")
	two := file("two", keytabFor(t, etypeID.AES256_CTS_HMAC_SHA1_96, "ann", "bob"))
	for want, config := range map[string]Config{
		"reading the Kerberos configuration": {Krb5Conf: dir + "/missing"},
		"line 2: expected NAME = VALUE":      {Krb5Conf: file("typo", "[libdefaults]\ndefault_realm A\n")},
		"includes itself":                    {Krb5Conf: file("loop", "include "+dir+"/loop")},
		"no default_realm":                   {Krb5Conf: file("bare", ""), Principal: "ann", Keytab: two},
		"reading the keytab":                 {Krb5Conf: conf, Keytab: dir + "/missing"},
		"is not a keytab":                    {Krb5Conf: conf, Keytab: conf},
		"name the one to use":                {Krb5Conf: conf, Keytab: two},
		"no keytab entry for eve@KUDU.TEST":  {Krb5Conf: conf, Keytab: two, Principal: "eve"},
		"has no AES key":                     {Krb5Conf: conf, Keytab: file("rc4", keytabFor(t, etypeID.RC4_HMAC, "ann"))},
		"run kinit":                          {Krb5Conf: conf, TicketCache: dir + "/missing"},
		"is not a ticket cache":              {Krb5Conf: conf, TicketCache: file("empty", "")},
		"KRB5CCNAME=FILE:":                   {Krb5Conf: conf, TicketCache: "KEYRING:persistent:1000"},
	} {
		_, err := New(config)
		wantError(t, err, want)
	}
}

func TestACutOffKeytabNeverShowsItsKeys(t *testing.T) {
	dir := t.TempDir()
	conf, whole := writeFile(t, dir, "krb5.conf", ""), keytabFor(t, etypeID.AES256_CTS_HMAC_SHA1_96, "ann")
	for size := range len(whole) {
		path := writeFile(t, dir, "keytab", whole[:size])
		_, err := New(Config{Krb5Conf: conf, Keytab: path})
		allowed := []string{
			"kerberos: " + path + " is not a keytab, or is damaged",
			"kerberos: the keytab " + path + " holds 0 principals []: name the one to use",
		}
		if !slices.Contains(allowed, fmt.Sprint(err)) {
			t.Fatalf("cut at %d: %q", size, err)
		}
	}
}
