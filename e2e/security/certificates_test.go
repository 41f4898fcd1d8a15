package security_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"path/filepath"
	"testing"
	"time"
)

// identity is a certificate for 127.0.0.1 with its key. It can sign others.
type identity struct {
	t    *testing.T
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

func newAuthority(t *testing.T, name string) identity { return identity{t: t}.issue(name, time.Hour) }

func (parent identity) issue(name string, validFor time.Duration) identity {
	t := parent.t
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-2 * time.Hour), NotAfter: time.Now().Add(validFor),
		IsCA: parent.cert == nil, BasicConstraintsValid: true,
	}
	if template.IsCA {
		parent.cert, parent.key = template, key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent.cert, key.Public(), parent.key)
	must(t, err)
	cert, err := x509.ParseCertificate(der)
	must(t, err)
	return identity{t, cert, key}
}

func (parent identity) trusted() *tls.Config {
	pool := x509.NewCertPool()
	pool.AddCert(parent.cert)
	return &tls.Config{RootCAs: pool}
}

func certPEM(of identity) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: of.cert.Raw}))
}

// tlsFiles are the paths that a node is given.
type tlsFiles struct{ cert, key, authority string }

func newTLSFiles(authority, own identity) tlsFiles {
	dir := own.t.TempDir()
	files := tlsFiles{filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key"), filepath.Join(dir, "ca.crt")}
	replaceFile(own.t, files.authority, certPEM(authority))
	files.install(own)
	return files
}

func (f tlsFiles) install(own identity) {
	der, err := x509.MarshalPKCS8PrivateKey(own.key)
	must(own.t, err)
	replaceFile(own.t, f.cert, certPEM(own))
	replaceFile(own.t, f.key, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})))
}

func (f tlsFiles) clusterFlags() []string {
	return []string{"--cluster-tls-cert", f.cert, "--cluster-tls-key", f.key, "--cluster-tls-ca", f.authority}
}
