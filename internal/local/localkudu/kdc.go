package localkudu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/local/child"
)

// Realm is the local KDC's realm.
const Realm = "KUDU.TEST"

// Kerberos describes a Kerberized cluster. It needs Debian's krb5-kdc and krb5-admin-server.
type Kerberos struct {
	// ServiceName is the first part of the servers' principal. Default: "kudu".
	ServiceName string
	// TokenLifetime is how long Kudu's authentication and authorization tokens last, in whole
	// seconds. Default: Kudu's own.
	TokenLifetime time.Duration
	// ClockSkew is how far clocks may differ, and so how long an expired ticket is still
	// accepted. Default: five minutes.
	ClockSkew time.Duration
}

// KDC is an MIT key distribution center on loopback.
type KDC struct {
	*Server
	options Kerberos
	dir     string
}

const krb5Conf = `[libdefaults]
  default_realm = ` + Realm + `
  dns_lookup_kdc = false
  dns_lookup_realm = false
  dns_canonicalize_hostname = false
  rdns = false
  udp_preference_limit = 1
  clockskew = %d
  # Kudu 1.15 expects its principal to hold the machine's name.
  ignore_acceptor_hostname = true
[realms]
  ` + Realm + ` = {
    kdc = %s
  }
`

const kdcConf = `[kdcdefaults]
  kdc_listen = ""
  kdc_tcp_listen = %[1]s
[realms]
  ` + Realm + ` = {
    database_name = "%[2]s/principals"
    key_stash_file = "%[2]s/stash"
    max_life = 7d
    max_renewable_life = 7d
    supported_enctypes = aes256-cts-hmac-sha1-96:normal aes128-cts-hmac-sha1-96:normal
  }
[logging]
  default = STDERR
`

// StartKDC runs a KDC without a Kudu, with its files in dir. Kill stops it.
func StartKDC(ctx context.Context, dir string, options Kerberos) (*KDC, error) {
	for _, name := range []string{"krb5kdc", "kdb5_util", "kadmin.local", "kinit"} {
		if !exists(kerberosProgram(name)) {
			return nil, fmt.Errorf("a local KDC needs MIT's %s: apt install krb5-kdc krb5-admin-server", name)
		}
	}
	server, err := newServer(dir, "kdc")
	if err != nil {
		return nil, err
	}
	k := &KDC{Server: server, options: options, dir: filepath.Join(dir, "kdc")}
	k.options.ServiceName = cmp.Or(k.options.ServiceName, "kudu")
	k.command = func() *exec.Cmd { return k.program(context.Background(), "krb5kdc", "-n") }
	if err = k.createRealm(ctx); err == nil {
		err = k.Start(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, k.close())
	}
	return k, nil
}

func (c *Cluster) startKDC(ctx context.Context) error {
	k, err := StartKDC(ctx, c.dir, *c.options.Kerberos)
	if err != nil {
		return err
	}
	c.kdc = k
	// Kudu's tool logs in as the servers do, which makes it a superuser.
	cache := filepath.Join(k.dir, "tool.ccache")
	c.programs.env = append(c.programs.env, "KRB5_CONFIG="+k.ConfigPath(), "KRB5CCNAME=FILE:"+cache, "KRB5RCACHEDIR="+k.dir)
	return k.Kinit(ctx, k.servicePrincipal(), k.ServiceKeytab(), cache)
}

func (k *KDC) createRealm(ctx context.Context) error {
	skew := int(cmp.Or(k.options.ClockSkew, 5*time.Minute).Seconds())
	err := errors.Join(
		os.Mkdir(k.dir, 0o700),
		os.WriteFile(k.ConfigPath(), fmt.Appendf(nil, krb5Conf, skew, k.Address()), 0o600),
		os.WriteFile(filepath.Join(k.dir, "kdc.conf"), fmt.Appendf(nil, kdcConf, k.Address(), k.dir), 0o600))
	if err != nil {
		return err
	}
	if _, err := child.Output(k.program(ctx, "kdb5_util", "create", "-s", "-P", "local test realm")); err != nil {
		return err
	}
	_, err = k.AddPrincipal(ctx, k.servicePrincipal(), 0)
	return err
}

// ConfigPath returns the krb5.conf that clients use.
func (k *KDC) ConfigPath() string { return filepath.Join(k.dir, "krb5.conf") }

// AddPrincipal makes a principal that must preauthenticate, and returns the path of its keytab.
// Its tickets last ticketLifetime, or a week if that is zero.
func (k *KDC) AddPrincipal(ctx context.Context, name string, ticketLifetime time.Duration) (keytab string, err error) {
	lifetime := fmt.Sprintf("%ds", int(cmp.Or(ticketLifetime, 7*24*time.Hour).Seconds()))
	if err := k.Admin(ctx, "addprinc", "-randkey", "+requires_preauth", "-maxlife", lifetime, name); err != nil {
		return "", err
	}
	keytab = k.keytabPath(name)
	return keytab, k.Admin(ctx, "ktadd", "-k", keytab, name)
}

// Admin runs one kadmin command.
func (k *KDC) Admin(ctx context.Context, args ...string) error {
	_, err := child.Output(k.program(ctx, "kadmin.local", args...))
	return err
}

// Kinit logs in from a keytab and writes the ticket to the cache file.
func (k *KDC) Kinit(ctx context.Context, principal, keytab, cache string) error {
	_, err := child.Output(k.program(ctx, "kinit", "-k", "-t", keytab, "-c", "FILE:"+cache, principal))
	return err
}

func (k *KDC) servicePrincipal() string { return k.options.ServiceName + "/127.0.0.1" }

// ServiceKeytab returns the keytab of the service on 127.0.0.1.
func (k *KDC) ServiceKeytab() string { return k.keytabPath(k.servicePrincipal()) }

func (k *KDC) keytabPath(principal string) string {
	return filepath.Join(k.dir, strings.ReplaceAll(principal, "/", "_")+".keytab")
}

func (k *KDC) program(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, kerberosProgram(name), args...)
	cmd.Env = append(os.Environ(), "KRB5_CONFIG="+k.ConfigPath(), "KRB5_KDC_PROFILE="+filepath.Join(k.dir, "kdc.conf"))
	return cmd
}

// kerberosProgram also looks in /usr/sbin, which Debian leaves off an ordinary user's PATH.
func kerberosProgram(name string) string {
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	return filepath.Join("/usr/sbin", name)
}

func (k *KDC) serverFlags() []string {
	if k == nil {
		return nil
	}
	return []string{
		"--rpc_authentication=required", "--rpc_encryption=required", "--rpc_encrypt_loopback_connections",
		"--keytab_file=" + k.ServiceKeytab(), "--principal=" + k.servicePrincipal(),
	}
}

func (k *KDC) masterFlags() []string {
	if k == nil || k.options.TokenLifetime == 0 {
		return nil
	}
	seconds := int(k.options.TokenLifetime.Seconds())
	return []string{
		fmt.Sprint("--authn_token_validity_seconds=", seconds),
		fmt.Sprint("--authz_token_validity_seconds=", seconds),
		fmt.Sprint("--tsk_rotation_seconds=", max(seconds/2, 1)),
	}
}

func (k *KDC) toolFlags() []string {
	if k == nil || k.options.ServiceName == "kudu" {
		return nil
	}
	return []string{"--sasl_protocol_name=" + k.options.ServiceName}
}
