// Package settings defines the settings of `gateway serve`. Each is a flag, a
// GATEWAY_* variable and a key of the YAML file, in that order of precedence.
package settings

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/kudugateway/kudu-gateway/internal/stream"
)

// Settings are one node's.
type Settings struct {
	Kudu            Kudu
	KuduMemory      time.Duration
	DeadLetterTable string

	DataDir, NodeID                       string
	Listen, URL, ClusterListen, Advertise string
	Peers                                 []string
	Join                                  string
	Partitions                            int

	MaxMemory, MaxDisk, MaxBody, MaxInflated, MaxRows stream.Size
	MaxDepth                                          int

	TLSCert, TLSKey, TokensFile                 string
	ClusterTLSCert, ClusterTLSKey, ClusterTLSCA string
	SourceRoot, KafkaCredentials                string
	BehindTLSProxy, Insecure                    bool

	LogLevel, LogFormat string
	Config              string
}

// Define adds the settings to a command's flags.
func Define(flags *pflag.FlagSet) *Settings {
	s := &Settings{MaxMemory: 2 << 30, MaxBody: 32 << 20, MaxInflated: 128 << 20, MaxRows: 64 << 20}
	flags.SortFlags = false
	flags.StringVar(&s.Config, "config", "", "YAML `file` with any of these settings as keys")
	flags.StringSliceVar(&s.Kudu.Masters, "kudu-masters", nil, "Kudu's masters, as host:port (required)")
	flags.StringVar(&s.DataDir, "data-dir", "gateway-data", "`directory` of this node's logs and identity")
	flags.StringVar(&s.NodeID, "node-id", "", "this node's name in the cluster")
	flags.StringVar(&s.Listen, "listen", "127.0.0.1:8080", "`address` for HTTP")
	flags.StringVar(&s.URL, "advertise-url", "", "where users reach this node (default: from --listen and --advertise)")
	flags.StringVar(&s.ClusterListen, "cluster-listen", "127.0.0.1:8081", "`address` for other nodes")
	flags.StringVar(&s.Advertise, "advertise", "", "`address` that other nodes dial (default: --cluster-listen)")
	flags.StringSliceVar(&s.Peers, "peers", nil, "cluster addresses of the founding nodes, the same list on each")
	flags.StringVar(&s.Join, "join", "", "cluster `address` of any member of a cluster to join")
	flags.IntVar(&s.Partitions, "partitions", 4, "partitions of a new cluster; fixed from then on")
	flags.StringVar(&s.DeadLetterTable, "dead-letter-table", "gateway_dead_letters", "Kudu `table` for failed records; made when needed")
	flags.DurationVar(&s.KuduMemory, "kudu-memory", time.Hour, "how long Kudu remembers a writer: its --remember_clients_ttl_ms")
	flags.StringVar(&s.SourceRoot, "source-root", "", "`directory` that streams' sources must lie under; without it there are none")
	flags.StringVar(&s.KafkaCredentials, "kafka-credentials", "", "YAML `file` of the TLS settings and logins that Kafka sources name")

	flags.Var(&s.MaxMemory, "max-memory", "memory for queues and requests; past it, requests get a 503")
	flags.Var(&s.MaxDisk, "max-disk", "all that --data-dir may take; near it, requests get a 503. 0: half of its volume")
	flags.Var(&s.MaxBody, "max-body", "largest body, as sent")
	flags.Var(&s.MaxInflated, "max-inflated", "largest body, inflated")
	flags.Var(&s.MaxRows, "max-rows", "largest request, as rows")
	flags.IntVar(&s.MaxDepth, "max-depth", 64, "deepest nesting in a record")

	flags.StringVar(&s.TLSCert, "tls-cert", "", "PEM `file` of the HTTPS certificate chain")
	flags.StringVar(&s.TLSKey, "tls-key", "", "PEM `file` of its key")
	flags.BoolVar(&s.BehindTLSProxy, "behind-tls-proxy", false, "allow tokens beyond loopback without --tls-cert, since a proxy in front does TLS")
	flags.StringVar(&s.TokensFile, "tokens-file", "", "YAML `file` of bearer tokens and their roles")
	flags.StringVar(&s.ClusterTLSCert, "cluster-tls-cert", "", "PEM `file` of this node's certificate for the cluster port")
	flags.StringVar(&s.ClusterTLSKey, "cluster-tls-key", "", "PEM `file` of its key")
	flags.StringVar(&s.ClusterTLSCA, "cluster-tls-ca", "", "PEM `file` of the authority that signs the cluster's certificates, and no others")
	flags.BoolVar(&s.Insecure, "insecure", false, "allow listening beyond loopback without tokens, HTTPS or cluster TLS")
	flags.StringVar(&s.Kudu.Principal, "kudu-principal", "", "Kerberos principal to log in to Kudu as")
	flags.StringVar(&s.Kudu.Keytab, "kudu-keytab", "", "keytab `file` (default: the ticket cache)")
	flags.StringVar(&s.Kudu.Krb5Conf, "krb5-conf", "", "Kerberos configuration `file` (default: KRB5_CONFIG or /etc/krb5.conf)")
	flags.StringVar(&s.Kudu.SASLName, "kudu-sasl-name", "", "service name of Kudu's principals (default: kudu)")
	flags.StringVar(&s.Kudu.Encryption, "kudu-encryption", "", "optional, required or disabled (default: required with Kerberos, else optional)")

	flags.StringVar(&s.LogLevel, "log-level", "info", "debug, info, warn or error")
	flags.StringVar(&s.LogFormat, "log-format", "text", "text or json")
	return s
}

// QueueMemory is the share of --max-memory for the partitions' state. With
// RequestMemory it leaves a quarter for flushes, snapshots and garbage.
func (s *Settings) QueueMemory() int64 { return int64(s.MaxMemory) / 2 }

// RequestMemory is the share of --max-memory for requests under way.
func (s *Settings) RequestMemory() int64 { return int64(s.MaxMemory) / 4 }
