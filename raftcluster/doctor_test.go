package raftcluster

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
)

func TestDoctorSaysWhyAClusterIsNotFounded(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		spoil      func(*member)
		code, node string
	}{
		"peer lists differ":       {func(m *member) { m.config.Peers = append([]string{reserveAddress(m.t)}, m.config.Peers...) }, api.FindingPeersDiffer, ""},
		"partition counts differ": {func(m *member) { m.config.Partitions = 8 }, api.FindingPeersDiffer, ""},
		"duplicate id":            {func(m *member) { m.config.NodeID = "n1" }, api.FindingDuplicateNodeID, "n1"},
		"closed advertised port":  {func(m *member) { m.config.Advertise = reserveAddress(m.t) }, api.FindingUnreachable, "n3"},
		"data of another cluster": {func(m *member) {
			peers := m.config.Peers
			m.config.Peers = nil
			cluster{m}.start()[0].kill()
			m.config.Peers = peers
		}, api.FindingForeignData, "n3"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nodes := plan(t, 3)
			c.spoil(nodes[2])
			for _, m := range nodes {
				m.start()
			}
			for _, m := range nodes {
				m.finding(c.code, c.node)
			}
			if status := nodes[0].status(); status.ID != "" || nodes[0].Partitions() != 0 || nodes[0].Ready() == nil {
				t.Errorf("a cluster was founded: %+v", status)
			}
		})
	}
}

func TestNodesOnCopiesOfOneDataDirectoryDoNotFound(t *testing.T) {
	t.Parallel()
	c := plan(t, 2)
	c[0].start().kill()
	must(t, os.CopyFS(c[1].config.DataDir, os.DirFS(c[0].config.DataDir)))
	c[1].start()
	if finding := c[0].start().finding(api.FindingDuplicateNodeID, ""); !strings.Contains(finding.Problem, "copies") {
		t.Errorf("finding: %+v", finding)
	}
}

func TestFoundingWaitsForEveryPeer(t *testing.T) {
	t.Parallel()
	c := plan(t, 3)
	c[1].start()
	if finding := c[0].start().finding(api.FindingUnreachable, ""); finding.Severity != api.SeverityError {
		t.Errorf("finding: %+v", finding)
	}
	if c[0].Partitions()+c[1].Partitions() != 0 {
		t.Error("two of three peers founded a cluster")
	}
	c[2].start()
	c.ready()
}

func TestDoctorSaysOnBothSidesWhyANodeCannotJoin(t *testing.T) {
	t.Parallel()
	first := alone(t)
	twin, hidden, lost := newMember(t, "n1"), newMember(t, "n2"), newMember(t, "n3")
	twin.config.Join, hidden.config.Join = first.address(), first.address()
	hidden.config.Advertise = reserveAddress(t)
	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	lost.config.Join = web.Listener.Addr().String()

	twin.start().finding(api.FindingDuplicateNodeID, "n1")
	first.finding(api.FindingDuplicateNodeID, "n1")
	hidden.start().finding(api.FindingUnreachable, "n2")
	first.finding(api.FindingUnreachable, "n2")
	lost.start().finding(api.FindingIncompatible, "")
	if nodes := first.status().Nodes; len(nodes) != 1 {
		t.Errorf("someone was let in: %+v", nodes)
	}
}

func TestDoctorFindsAMemberStartedOnAnotherClustersData(t *testing.T) {
	t.Parallel()
	c, other := plan(t, 3).start(), cluster{newMember(t, "n3")}.start()[0]
	other.kill()
	c[2].kill()
	c[2].config.DataDir = other.config.DataDir
	c[2].start().finding(api.FindingForeignData, "n3")
	c[0].finding(api.FindingForeignData, "n3")
}

func TestDoctorGathersEveryNodesOwnCheck(t *testing.T) {
	t.Parallel()
	c := plan(t, 2)
	c[1].config.Check = func(context.Context) []api.Finding {
		return []api.Finding{{Code: api.FindingKuduUnreachable, Severity: api.SeverityError, Problem: "No master.", Remedy: "Check --kudu-masters."}}
	}
	c.start()[0].finding(api.FindingKuduUnreachable, "n2")
}

// trustingItself returns a configuration for both ends, with a certificate that is its own authority.
func trustingItself(t *testing.T) *tls.Config {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	certificate, err := x509.ParseCertificate(der)
	must(t, err)
	pool := x509.NewCertPool()
	pool.AddCert(certificate)
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}},
		RootCAs:      pool, ClientCAs: pool, ClientAuth: tls.RequireAndVerifyClientCert,
	}
}

func TestMutualTLSCarriesTheClusterAndKeepsOthersOut(t *testing.T) {
	t.Parallel()
	c, w, ours := plan(t, 2), newWriter(t), trustingItself(t)
	for _, m := range c {
		m.config.ServerTLS, m.config.ClientTLS = ours, ours
	}
	for _, m := range c.start() {
		must(t, w.write(m.Node, 0, noise(2<<20)))
	}
	w.verify(c[0])
	unsigned := trustingItself(t)
	unsigned.RootCAs = ours.RootCAs
	for want, config := range map[string]*tls.Config{"only one side": nil, "x509": trustingItself(t), "remote error": unsigned} {
		outsider := newMember(t, "outsider")
		outsider.config.Join, outsider.config.ServerTLS, outsider.config.ClientTLS = c[0].address(), config, config
		if finding := outsider.start().finding(api.FindingIncompatible, ""); !strings.Contains(finding.Problem, want) {
			t.Errorf("want %q in %+v", want, finding)
		}
	}
}
