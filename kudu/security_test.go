package kudu_test

import (
	"context"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/kudu"
	"github.com/kudugateway/kudu-gateway/kudu/internal/rpc"
)

// meteredTLS counts the bytes that are sent encrypted.
type meteredTLS struct{ sent atomic.Int64 }

type meteredConn struct {
	net.Conn
	sent *atomic.Int64
}

func (m *meteredTLS) Handshake(ctx context.Context, transport net.Conn) (net.Conn, [][]byte, error) {
	conn, chain, err := rpc.StandardTLS{}.Handshake(ctx, transport)
	return meteredConn{conn, &m.sent}, chain, err
}

func (c meteredConn) Write(p []byte) (int, error) {
	c.sent.Add(int64(len(p)))
	return c.Conn.Write(p)
}

// encrypts writes and reads a megabyte, and reports whether it went through TLS.
func encrypts(t *testing.T, cluster *kudutest.Cluster, encryption kudu.Encryption) bool {
	t.Helper()
	meter := new(meteredTLS)
	f := connect(t, cluster, kudu.Config{Encryption: encryption, TLS: meter})
	table := f.create(notes(2))
	var rows []kudu.Row
	for id := range 20 {
		rows = append(rows, row(table, kudu.Insert, id, strings.Repeat("x", 1<<16)))
	}
	f.writeAll(table, rows...)
	same(t, f.scan(table, kudu.ScanSpec{Ordered: true}), rows)
	return meter.sent.Load() > 1<<20
}

func withFlags(t *testing.T, flags ...string) *kudutest.Cluster {
	return kudutest.Start(t, kudutest.Options{Fast: true, MasterFlags: flags, TabletServerFlags: flags})
}

func TestLoopbackIsEncryptedOnlyWhenRequired(t *testing.T) {
	cluster := kudutest.Shared(t)
	same(t, encrypts(t, cluster, kudu.EncryptionOptional), false)
	same(t, encrypts(t, cluster, kudu.EncryptionDisabled), false)
	same(t, encrypts(t, cluster, kudu.EncryptionRequired), true)
}

func TestAServerThatInsistsGetsEncryption(t *testing.T) {
	t.Parallel()
	for version, excluded := range map[string]string{"TLS 1.3": "", "TLS 1.2": "TLSv1.3"} {
		t.Run(version, func(t *testing.T) {
			cluster := withFlags(t, "--rpc_encrypt_loopback_connections", "--rpc_encryption=required", "--rpc_tls_excluded_protocols="+excluded)
			same(t, encrypts(t, cluster, kudu.EncryptionOptional), true)

			f := connect(t, cluster, kudu.Config{Encryption: kudu.EncryptionDisabled})
			_, err := f.client.ListTables(f.ctx)
			mentions(t, err, "encryption")
			same(t, f.ctx.Err(), nil)
		})
	}
}

func TestRequiredEncryptionRefusesAServerWithout(t *testing.T) {
	t.Parallel()
	cluster := withFlags(t, "--rpc_encryption=disabled", "--rpc_authentication=disabled")
	same(t, encrypts(t, cluster, kudu.EncryptionOptional), false)

	f := connect(t, cluster, kudu.Config{Encryption: kudu.EncryptionRequired})
	_, err := f.client.ListTables(f.ctx)
	mentions(t, err, "encryption is required, but the server has it disabled")
	same(t, f.ctx.Err(), nil)
}

func TestAnExpiredAuthorizationTokenIsRenewed(t *testing.T) {
	t.Parallel()
	var retries reasons
	f := onOwn(t, kudutest.Options{
		MasterFlags:       []string{"--authz_token_validity_seconds=1"},
		TabletServerFlags: []string{"--tserver_enforce_access_control"},
	}, kudu.Config{OnRetry: retries.record})
	table := f.create(notes(1))
	written := 0
	f.await("a token expires", func() bool {
		f.writeAll(table, row(table, kudu.Insert, written))
		written++
		return written > 1 && retries.has("token_expired")
	})
	f.recalls(f.withDuplicate(table), numbered(table, 1), false)
	same(t, len(f.scan(table, kudu.ScanSpec{})), written)
}

// A row limit takes the right to insert out of a table's tokens, as Ranger would.
func TestARestoredPrivilegeServesAtOnce(t *testing.T) {
	t.Parallel()
	f := onOwn(t, kudutest.Options{
		MasterFlags: []string{"--enable_table_write_limit"}, TabletServerFlags: []string{"--tserver_enforce_access_control"},
	}, kudu.Config{})
	table := f.create(notes(1))
	f.writeAll(table, row(table, kudu.Insert, 0))
	setLimit := func(limit string) {
		_, err := f.cluster.CLI(f.ctx, "table", "set_limit", "row_count", f.cluster.DirectMasters(), table.Name(), limit)
		check(t, err)
	}
	setLimit("0")
	insert := func(table *kudu.Table) error {
		_, err := table.Write(f.ctx, []kudu.Row{row(table, kudu.InsertIgnore, 1)})
		return err
	}
	f.await("the limit holds", func() bool {
		table = f.reopen(table)
		return insert(table) != nil
	})
	mentions(t, insert(table), "not authorized")
	setLimit("unlimited")
	reopened, err := table.Reopen(f.ctx)
	check(t, err)
	check(t, insert(reopened))
	check(t, insert(table))
}
