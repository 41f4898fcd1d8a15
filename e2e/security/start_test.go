package security_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

func TestAnUnsafeOrBrokenStartIsRefusedByName(t *testing.T) {
	file := func(text string) string {
		path := filepath.Join(t.TempDir(), "file.yaml")
		replaceFile(t, path, text)
		return path
	}
	authority, split := newAuthority(t, "cluster"), strings.Fields
	expired := newTLSFiles(authority, authority.issue("node", -time.Hour))
	foreign := newTLSFiles(authority, newAuthority(t, "other").issue("node", time.Hour))
	// A missing certificate ends the start before a port is opened, so this test never listens beyond loopback.
	const wide = "--tls-cert missing --tls-key missing --listen :0 --cluster-listen :0"
	for _, c := range []struct {
		flags, env []string
		want       string
	}{
		{flags: split(wide), want: "add --tokens-file, or --insecure"},
		{flags: split(wide + " --tokens-file tokens"), want: "add the --cluster-tls settings, or --insecure"},
		{flags: split(wide + " --insecure"), want: `WARN msg="anyone who reaches --listen can write`},
		{flags: split(wide), env: split("GATEWAY_INSECURE=true"), want: "--tls-cert and --tls-key: open missing"},
		{flags: append(split(wide), "--config", file("insecure: true")), want: `WARN msg="anyone who reaches --cluster-listen`},
		// So does a missing keytab.
		{flags: split("--kudu-keytab missing --listen :0 --tokens-file tokens"), want: "or --behind-tls-proxy"},
		{flags: split("--kudu-keytab missing --listen :0 --tokens-file tokens --behind-tls-proxy"), want: "keytab"},
		{flags: split("--token-file tokens"), want: "unknown flag: --token-file"},
		{env: split("GATEWAY_TOKEN_FILE=tokens"), want: "GATEWAY_TOKEN_FILE: there is no setting"},
		{flags: []string{"--config", file("token_file: tokens")}, want: "token_file: there is no setting"},
		{flags: split("--tokens-file missing"), want: "--tokens-file: open missing"},
		{flags: []string{"--tokens-file", file(tokenOf("bare"))}, want: "--tokens-file: line 1"},
		{flags: split("--advertise-url https://app:" + secret + "@localhost"), want: "--advertise-url"},
		{flags: expired.clusterFlags(), want: "certificate has expired"},
		{flags: foreign.clusterFlags(), want: "--cluster-tls-cert fails against --cluster-tls-ca"},
	} {
		node := gatewaytest.New(t, gatewaytest.Options{KuduMasters: kudutest.Shared(t).MasterAddresses(), Flags: c.flags, Env: c.env}).Nodes()[0]
		if node.Start(t.Context()) == nil || node.Wait() == nil || !strings.Contains(node.Log(), c.want) {
			t.Errorf("%q %q: want a failure with %q, got:\n%s", c.flags, c.env, c.want, node.Log())
		}
		wantNoSecret(t, "the log", node.Log())
	}
}
