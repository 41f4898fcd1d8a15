package kafkaauth

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/kudugateway/kudu-gateway/internal/reload"
)

const dialTimeout = 10 * time.Second

// entry is one way to reach a Kafka. It never changes, though the files that it names may.
type entry struct {
	brokers   brokers
	tls       bool
	authority *reload.Value[*x509.CertPool]  // nil: the system's
	pair      *reload.Value[tls.Certificate] // nil: no client certificate
	login     sasl.Mechanism                 // nil: no SASL
}

func newEntry(w *written, logger *slog.Logger) (e *entry, err error) {
	e = &entry{tls: w.tls}
	if e.brokers, err = parseBrokers(w.brokers); err != nil {
		return nil, err
	}
	if e.login, err = newLogin(w); err != nil {
		return nil, err
	}
	switch {
	case !w.tls && w.ca+w.cert+w.key != "":
		return nil, errors.New("ca, cert and key are for TLS, but tls is false")
	case (w.cert == "") != (w.key == ""):
		return nil, errors.New("cert and key go together")
	}
	if w.ca != "" {
		if e.authority, err = reload.New(logger, parseAuthority, w.ca); err != nil {
			return nil, fmt.Errorf("ca: %w", err)
		}
	}
	if w.cert != "" {
		parsePair := func(files [][]byte) (tls.Certificate, error) { return tls.X509KeyPair(files[0], files[1]) }
		if e.pair, err = reload.New(logger, parsePair, w.cert, w.key); err != nil {
			return nil, fmt.Errorf("cert and key, which must be PEM without a passphrase: %w", err)
		}
	}
	return e, nil
}

func parseAuthority(files [][]byte) (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(files[0]) {
		return nil, errors.New("the file holds no PEM certificate; `keytool -list -rfc` prints those of a Java trust store")
	}
	return pool, nil
}

func (e *entry) dial(ctx context.Context, address string) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: dialTimeout}
	if !e.tls {
		return dialer.DialContext(ctx, "tcp", address)
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if e.authority != nil {
		config.RootCAs = e.authority.Get()
	}
	if e.pair != nil {
		config.Certificates = []tls.Certificate{e.pair.Get()}
	}
	return (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext(ctx, "tcp", address)
}
