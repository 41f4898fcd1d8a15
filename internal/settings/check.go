package settings

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/kudugateway/kudu-gateway/internal/stream"
)

const (
	minMemory       = 64 << 20
	maxRequestLimit = 1 << 30
	maxDepth        = 1000
	maxPartitions   = 64
)

// IsLoopback reports whether a host can only mean this machine.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func onLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return IsLoopback(host)
}

// ListensOnLoopback reports whether only this machine can reach the HTTP port.
func (s *Settings) ListensOnLoopback() bool { return onLoopback(s.Listen) }

func checkAddress(flag, address string) error {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return fmt.Errorf("--%s must be host:port: %w", flag, err)
	}
	return nil
}

func (s *Settings) check() error {
	for _, list := range [][]string{s.Kudu.Masters, s.Peers} {
		for i := range list {
			list[i] = strings.TrimSpace(list[i])
		}
	}
	return cmp.Or(
		checkAddress("listen", s.Listen), checkAddress("cluster-listen", s.ClusterListen),
		s.checkValues(), s.checkURL(), s.checkSecurity(),
		stream.OneOf("--log-level", s.LogLevel, "debug", "info", "warn", "error"),
		stream.OneOf("--log-format", s.LogFormat, "text", "json"),
	)
}

func (s *Settings) checkValues() error {
	switch {
	case len(s.Kudu.Masters) == 0:
		return errors.New("--kudu-masters is missing; to try the gateway without a Kudu of your own, run `gateway demo`")
	case slices.Contains(s.Kudu.Masters, "") || slices.Contains(s.Peers, ""):
		return errors.New("--kudu-masters and --peers cannot have an empty entry")
	case len(s.Peers) > 0 && s.Join != "":
		return errors.New("--peers founds a cluster and --join enters one: give only one of them")
	case s.Partitions < 1 || s.Partitions > maxPartitions:
		return fmt.Errorf("--partitions must be from 1 to %d", maxPartitions)
	case s.MaxMemory < minMemory:
		return fmt.Errorf("--max-memory must be at least %s", stream.Size(minMemory))
	case min(s.MaxBody, s.MaxInflated, s.MaxRows) < 1 || max(s.MaxBody, s.MaxInflated, s.MaxRows) > maxRequestLimit:
		return fmt.Errorf("--max-body, --max-inflated and --max-rows must be from 1B to %s", stream.Size(maxRequestLimit))
	case s.MaxDepth < 1 || s.MaxDepth > maxDepth:
		return fmt.Errorf("--max-depth must be from 1 to %d", maxDepth)
	case s.DataDir == "" || s.DeadLetterTable == "" || s.KuduMemory <= 0:
		return errors.New("--data-dir, --dead-letter-table and --kudu-memory cannot be empty or 0")
	}
	return nil
}

// checkURL does not quote the URL, which it may refuse for holding a password.
func (s *Settings) checkURL() error {
	parsed, err := url.Parse(s.URL)
	if s.URL != "" && (err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" || parsed.User != nil) {
		return errors.New("--advertise-url must be like https://gateway-1.example.com:8080, without a user or password")
	}
	return nil
}

func (s *Settings) checkSecurity() error {
	clusterTLS := s.ClusterTLSCert != ""
	switch {
	case (s.TLSCert == "") != (s.TLSKey == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case clusterTLS != (s.ClusterTLSKey != "") || clusterTLS != (s.ClusterTLSCA != ""):
		return errors.New("--cluster-tls-cert, --cluster-tls-key and --cluster-tls-ca go together")
	case s.Insecure:
	case s.httpIsOpen():
		return fmt.Errorf("--listen %s lets anyone on the network write and administer: add --tokens-file, or --insecure", s.Listen)
	case s.tokensAreExposed():
		return fmt.Errorf("--listen %s would take tokens from the network in the clear: "+
			"add --tls-cert and --tls-key, or --behind-tls-proxy if a proxy in front does TLS, or --insecure", s.Listen)
	case s.clusterIsOpen():
		return fmt.Errorf("--cluster-listen %s lets anyone on the network act as a node: add the --cluster-tls settings, or --insecure", s.ClusterListen)
	}
	return nil
}

func (s *Settings) httpIsOpen() bool { return !s.ListensOnLoopback() && s.TokensFile == "" }

func (s *Settings) tokensAreExposed() bool {
	return !s.ListensOnLoopback() && s.TokensFile != "" && s.TLSCert == "" && !s.BehindTLSProxy
}

func (s *Settings) clusterIsOpen() bool {
	return !onLoopback(s.ClusterListen) && s.ClusterTLSCert == ""
}

// Risks lists what the settings leave open to the network.
func (s *Settings) Risks() (risks []string) {
	if s.httpIsOpen() {
		risks = append(risks, "anyone who reaches --listen can write and administer; add --tokens-file")
	}
	if s.clusterIsOpen() {
		risks = append(risks, "anyone who reaches --cluster-listen can act as a node; add the --cluster-tls settings")
	}
	if s.tokensAreExposed() {
		risks = append(risks, "tokens cross the network in the clear; add --tls-cert and --tls-key, or --behind-tls-proxy if a proxy in front does TLS")
	}
	return risks
}
