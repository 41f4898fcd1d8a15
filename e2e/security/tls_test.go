package security_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
)

func writeAndFind(t *testing.T, gateway *client.Client, records int) {
	t.Helper()
	name, body := gatewaytest.NewStream(t, gateway, "", idColumn), []byte(nil)
	for id := range records {
		body = fmt.Appendf(body, "{\"id\": %d}\n", id)
	}
	answer, err := gateway.Send(t.Context(), name, client.Batch{Body: body, Wait: time.Minute})
	if rows := kudutest.Scan(t, kudutest.Shared(t), name); err != nil || answer.Written != records || len(rows) != records {
		t.Fatalf("got %+v, %v, and %d rows", answer, err, len(rows))
	}
}

func wantCertificate(address string, config *tls.Config, name string) error {
	conn, err := tls.Dial("tcp", address, config)
	if err != nil {
		return err
	}
	defer conn.Close()
	if shown := conn.ConnectionState().PeerCertificates[0].Subject.CommonName; shown != name {
		return fmt.Errorf("the node shows the certificate %q, want %q", shown, name)
	}
	return nil
}

func TestHTTPSAndItsRenewal(t *testing.T) {
	authority := newAuthority(t, "web")
	files := newTLSFiles(authority, authority.issue("first", time.Hour))
	node := gatewaytest.StartWith(t, gatewaytest.Options{
		KuduMasters: kudutest.Shared(t).MasterAddresses(), Client: client.Config{TLS: authority.trusted()},
		Flags: []string{"--tls-cert", files.cert, "--tls-key", files.key},
	}).Nodes()[0]
	writeAndFind(t, node.Client(), 5000)

	address, outdated := strings.TrimPrefix(node.URL, "https://"), authority.trusted()
	outdated.MinVersion, outdated.MaxVersion = tls.VersionTLS10, tls.VersionTLS11
	if wantCertificate(address, outdated, "first") == nil {
		t.Error("TLS 1.1 is accepted")
	}
	if reply, err := http.Get("http://" + address + "/livez"); err == nil {
		if must(t, reply.Body.Close()); reply.StatusCode == http.StatusOK {
			t.Error("plain HTTP is answered")
		}
	}

	renewed := authority.issue("second", time.Hour)
	replaceFile(t, files.cert, certPEM(renewed)) // its key has yet to arrive
	awaitLog(t, node, "files not reloaded", func() { must(t, wantCertificate(address, authority.trusted(), "first")) })
	files.install(renewed)
	gatewaytest.Eventually(t, func() error { return wantCertificate(address, authority.trusted(), "second") })
}

func presenting(own, authority identity) *tls.Config {
	config := authority.trusted()
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return &tls.Certificate{Certificate: [][]byte{own.cert.Raw}, PrivateKey: own.key}, nil
	}
	return config
}

// knock returns nil if the cluster port gets past TLS, to hang up on a greeting that is not a node's.
func knock(node *gatewaytest.Node, config *tls.Config) error {
	conn, err := tls.Dial("tcp", node.ClusterAddress, config)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := io.WriteString(conn, "not a node's greeting"); err != nil {
		return err
	}
	_, err = conn.Read(make([]byte, 1))
	return err
}

func TestTheClusterPortTakesOnlyItsAuthoritysNodesAndFollowsARotation(t *testing.T) {
	old, next := newAuthority(t, "old"), newAuthority(t, "next")
	var files []tlsFiles
	cluster := gatewaytest.StartWith(t, gatewaytest.Options{
		KuduMasters: kudutest.Shared(t).MasterAddresses(), Nodes: 3, Flags: []string{"--partitions", "2"},
		Prepare: func(node *gatewaytest.Node) error {
			files = append(files, newTLSFiles(old, old.issue(node.ID, time.Hour)))
			node.Flags = append(node.Flags, files[len(files)-1].clusterFlags()...)
			return nil
		},
	})
	writeAndFind(t, cluster.Client(), 100)

	first, oldMember, nextMember := cluster.Nodes()[0], old.issue("member", time.Hour), next.issue("member", time.Hour)
	gatewaytest.Eventually(t, func() error { return knock(first, presenting(oldMember, old)) })
	for name, config := range map[string]*tls.Config{
		"no certificate": old.trusted(), "another authority's": presenting(nextMember, old),
		"an expired one": presenting(old.issue("member", -time.Hour), old),
	} {
		if knock(first, config) == nil {
			t.Errorf("a caller with %s is let in", name)
		}
	}
	plain, err := net.Dial("tcp", first.ClusterAddress)
	must(t, err)
	defer plain.Close()
	_, err = io.WriteString(plain, "no TLS here")
	if reply, _ := io.ReadAll(plain); err != nil || string(reply) != "cluster TLS is required\n" {
		t.Errorf("without TLS: got %q, %v", reply, err)
	}

	// The three steps of docs/security.md.
	onEach := func(change func(tlsFiles), done func(*gatewaytest.Node) error) {
		for i := range cluster.Nodes() {
			change(files[i])
		}
		for _, node := range cluster.Nodes() {
			gatewaytest.Eventually(t, func() error { return done(node) })
		}
	}
	onEach(func(f tlsFiles) { replaceFile(t, f.authority, certPEM(old)+certPEM(next)) },
		func(node *gatewaytest.Node) error { return knock(node, presenting(nextMember, old)) })
	onEach(func(f tlsFiles) { f.install(next.issue("renewed", time.Hour)) },
		func(node *gatewaytest.Node) error { return knock(node, presenting(oldMember, next)) })
	onEach(func(f tlsFiles) { replaceFile(t, f.authority, certPEM(next)) }, func(node *gatewaytest.Node) error {
		if knock(node, presenting(oldMember, next)) == nil {
			return fmt.Errorf("%s still trusts the old authority", node.ID)
		}
		return nil
	})
	// A restart makes the two that kept running shake hands anew.
	must(t, first.Kill())
	must(t, cluster.Start(t.Context()))
	writeAndFind(t, first.Client(), 100)
}

func TestNodesOfDifferentAuthoritiesStayApartAndTheDoctorSaysWhy(t *testing.T) {
	cluster := gatewaytest.New(t, gatewaytest.Options{
		KuduMasters: kudutest.Shared(t).MasterAddresses(), Nodes: 2,
		Prepare: func(node *gatewaytest.Node) error {
			authority := newAuthority(t, node.ID+"'s")
			node.Flags = newTLSFiles(authority, authority.issue(node.ID, time.Hour)).clusterFlags()
			return nil
		},
	})
	for _, node := range cluster.Nodes() {
		must(t, node.Start(t.Context()))
	}
	gatewaytest.Eventually(t, func() error {
		findings, err := cluster.Client().Doctor(t.Context())
		if must(t, err); !slices.ContainsFunc(findings, func(f api.Finding) bool {
			return f.Code == api.FindingIncompatible && strings.Contains(f.Problem, "--cluster-tls-ca")
		}) {
			return fmt.Errorf("the doctor finds %+v", findings)
		}
		return nil
	})
	if cluster.Client().Ready(t.Context()) == nil {
		t.Error("they made a cluster")
	}
}
