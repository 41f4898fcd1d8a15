package node

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"

	"github.com/kudugateway/kudu-gateway/internal/reload"
	"github.com/kudugateway/kudu-gateway/internal/settings"
)

func keyPair(logger *slog.Logger, certFile, keyFile string) (*reload.Value[*tls.Certificate], error) {
	return reload.New(logger, func(files [][]byte) (*tls.Certificate, error) {
		pair, err := tls.X509KeyPair(files[0], files[1])
		return &pair, err
	}, certFile, keyFile)
}

// httpsConfig returns nil for plain HTTP.
func httpsConfig(given *settings.Settings, logger *slog.Logger) (*tls.Config, error) {
	if given.TLSCert == "" {
		return nil, nil
	}
	pair, err := keyPair(logger, given.TLSCert, given.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	return &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return pair.Get(), nil },
	}, nil
}

// clusterConfig serves both ends of the cluster port, and is nil without cluster
// TLS. A peer is whoever the cluster's authority signed: nodes change address,
// so names are not checked, and the cluster's own handshake says which node it is.
func clusterConfig(given *settings.Settings, logger *slog.Logger) (*tls.Config, error) {
	if given.ClusterTLSCert == "" {
		return nil, nil
	}
	pair, err := keyPair(logger, given.ClusterTLSCert, given.ClusterTLSKey)
	if err != nil {
		return nil, fmt.Errorf("--cluster-tls-cert and --cluster-tls-key: %w", err)
	}
	authority, err := reload.New(logger, func(files [][]byte) (*x509.CertPool, error) {
		pool := x509.NewCertPool()
		if !pool.AppendCertsFromPEM(files[0]) {
			return nil, errors.New("the file holds no PEM certificate")
		}
		return pool, nil
	}, given.ClusterTLSCA)
	if err != nil {
		return nil, fmt.Errorf("--cluster-tls-ca: %w", err)
	}
	if err := verifyOwn(pair.Get(), authority.Get()); err != nil {
		return nil, fmt.Errorf("--cluster-tls-cert fails against --cluster-tls-ca, so other nodes would refuse it: %w", err)
	}
	return &tls.Config{
		MinVersion:           tls.VersionTLS13,
		GetCertificate:       func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return pair.Get(), nil },
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return pair.Get(), nil },
		// The built-in checks cannot follow a reloaded authority, so VerifyConnection does them.
		ClientAuth: tls.RequireAnyClientCert, InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error { return verifyPeer(state.PeerCertificates, authority.Get()) },
	}, nil
}

func verifyOwn(pair *tls.Certificate, authority *x509.CertPool) error {
	chain, err := x509.ParseCertificates(bytes.Join(pair.Certificate, nil))
	if err != nil {
		return err
	}
	return verifyChain(chain, authority)
}

// verifyPeer fails with crypto/tls's own type, by which the doctor tells a refusal from an outage.
func verifyPeer(chain []*x509.Certificate, authority *x509.CertPool) error {
	if err := verifyChain(chain, authority); err != nil {
		cause := fmt.Errorf("the other node's certificate fails against --cluster-tls-ca: %w", err)
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: cause}
	}
	return nil
}

func verifyChain(chain []*x509.Certificate, authority *x509.CertPool) error {
	if len(chain) == 0 {
		return errors.New("there is no certificate")
	}
	options := x509.VerifyOptions{Roots: authority, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	_, err := chain[0].Verify(options)
	return err
}
