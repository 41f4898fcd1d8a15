//go:build system

package security_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kafkatest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/local/localkudu"
)

const scramPassword = secret + "-scräm,="

// securedKafka is a real broker with a port for each kind of protection.
type securedKafka struct {
	*kafkatest.Broker
	topic       string
	credentials string // the path of a file with an entry for each of ways
	ways        []way
}

// way is an entry of the credentials file. It works unless it has a refusal.
type way struct{ name, listener, settings, refusal string }

func startSecuredKafka(t *testing.T) *securedKafka {
	dir, authority, stranger := t.TempDir(), newAuthority(t, "kafka"), newAuthority(t, "stranger")
	server, own := newTLSFiles(authority, authority.issue("broker", time.Hour)), newTLSFiles(authority, authority.issue("gateway", time.Hour))
	foreign := newTLSFiles(stranger, stranger.issue("gateway", time.Hour))
	replaceFile(t, filepath.Join(dir, "broker.pem"), readText(t, server.key)+readText(t, server.cert))

	kdc, err := localkudu.StartKDC(t.Context(), dir, localkudu.Kerberos{ServiceName: "kafka"})
	must(t, err)
	t.Cleanup(func() { must(t, kdc.Kill()) })
	keytab, err := kdc.AddPrincipal(t.Context(), "gateway", 0)
	must(t, err)

	const modules = "org.apache.kafka.common.security."
	listeners := map[string]string{"TLS": "SSL", "MUTUAL": "SSL", "LOGIN": "SASL_SSL", "BARE": "SASL_PLAINTEXT"}
	properties := []string{
		"ssl.keystore.type=PEM", "ssl.keystore.location=" + filepath.Join(dir, "broker.pem"),
		"ssl.truststore.type=PEM", "ssl.truststore.location=" + server.authority, "listener.name.mutual.ssl.client.auth=required",
		"sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,GSSAPI", "sasl.kerberos.service.name=kafka",
	}
	for _, prefix := range []string{"listener.name.login.", "listener.name.bare."} {
		properties = append(properties,
			prefix+"plain.sasl.jaas.config="+modules+`plain.PlainLoginModule required user_gateway="`+secret+`";`,
			prefix+"scram-sha-256.sasl.jaas.config="+modules+"scram.ScramLoginModule required;",
			prefix+"scram-sha-512.sasl.jaas.config="+modules+"scram.ScramLoginModule required;",
			prefix+fmt.Sprintf(`gssapi.sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required `+
				`useKeyTab=true storeKey=true keyTab=%q principal="kafka/127.0.0.1@%s";`, kdc.ServiceKeytab(), localkudu.Realm))
	}
	k := &securedKafka{credentials: filepath.Join(dir, "kafka.yaml"), Broker: kafkatest.Start(t, kafkatest.Options{
		Listeners: listeners, Properties: properties, JavaFlags: []string{"-Djava.security.krb5.conf=" + kdc.ConfigPath()},
	})}
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		user := kadm.UpsertSCRAM{User: "gateway", Mechanism: mechanism, Iterations: 4096, Password: scramPassword}
		altered, err := kafkatest.Admin(t, k.Broker).AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{user})
		must(t, err)
		must(t, altered.Error())
	}
	// The broker applies changes in order, so it knows the users once it has the topic.
	k.topic = kafkatest.Topic(t, k.Broker, 1)
	kafkatest.Produce(t, k.Broker, &kgo.Record{Topic: k.topic, Value: []byte(`{"id": 7}`)})

	ca := fmt.Sprintf("ca: %q", own.authority)
	pair := func(files tlsFiles) string { return fmt.Sprintf("%s, cert: %q, key: %q", ca, files.cert, files.key) }
	login := func(mechanism, password string) string {
		return fmt.Sprintf(", mechanism: %s, user: gateway, password: %q", mechanism, password)
	}
	kerberos := fmt.Sprintf(", mechanism: GSSAPI, keytab: %q, krb5_conf: %q", keytab, kdc.ConfigPath())
	k.ways = []way{
		{"tls", "TLS", ca, ""},
		{"certificate", "MUTUAL", pair(own), ""},
		{"plain", "LOGIN", ca + login("PLAIN", secret), ""},
		{"scram-256", "LOGIN", ca + login("SCRAM-SHA-256", scramPassword), ""},
		{"scram-512", "LOGIN", ca + login("SCRAM-SHA-512", scramPassword), ""},
		{"scram-bare", "BARE", "tls: false" + login("SCRAM-SHA-512", scramPassword), ""},
		{"kerberos", "LOGIN", ca + kerberos, ""},
		{"kerberos-bare", "BARE", "tls: false" + kerberos, ""},

		{"other-authority", "LOGIN", fmt.Sprintf("ca: %q", foreign.authority) + login("PLAIN", secret), "unknown authority"},
		{"no-certificate", "MUTUAL", ca, "certificate"},
		{"other-certificate", "MUTUAL", pair(foreign), "certificate"},
		{"port-without-tls", "BARE", ca + login("PLAIN", secret), "is TLS misconfigured"},
		{"wrong-plain", "LOGIN", ca + login("PLAIN", secret+"x"), "SASL_AUTHENTICATION_FAILED"},
		{"wrong-scram", "LOGIN", ca + login("SCRAM-SHA-256", secret), "SASL_AUTHENTICATION_FAILED"},
		{"wrong-service", "LOGIN", ca + kerberos + ", service_name: other", "the KDC does not know other/127.0.0.1"},
	}
	k.writeCredentials(t)
	return k
}

func (k *securedKafka) writeCredentials(t *testing.T) {
	var file strings.Builder
	for _, w := range k.ways {
		fmt.Fprintf(&file, "- {name: %s, brokers: [%q], %s}\n", w.name, k.AddressOf(w.listener), w.settings)
	}
	replaceFile(t, k.credentials, "credentials:\n"+file.String())
}

func readText(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func TestEachKindOfKafkaCredentialsReadsOrNamesItsRefusal(t *testing.T) {
	k := startSecuredKafka(t)
	node := startGuardedWith(t, []string{"--kafka-credentials", k.credentials})
	put := func(status int, name, table, credentials, broker string) {
		node.want(status, "admin", http.MethodPut, "/v1/streams/"+name, fmt.Sprintf(
			`{"table": %q, "source": {"kafka": {"brokers": [%q], "topics": [%q], "credentials": %q}}}`, table, broker, k.topic, credentials))
	}
	for _, w := range k.ways {
		table := kudutest.TableName(t)
		_, err := node.Client().CreateTable(t.Context(), api.Table{Name: table, Buckets: 2, Columns: []api.Column{idColumn}})
		must(t, err)
		put(http.StatusCreated, w.name, table, w.name, k.AddressOf(w.listener))
		put(http.StatusBadRequest, "stray", table, w.name, k.Address())
		put(http.StatusBadRequest, "stray", table, "absent", k.Address())
	}
	for _, w := range k.ways {
		gatewaytest.Eventually(t, func() error {
			status := gatewaytest.Parse[api.Stream](t, node.as("admin", http.MethodGet, "/v1/streams/"+w.name, ""), http.StatusOK).Status
			if (status.Totals.Written == 1) != (w.refusal == "") || !strings.Contains(status.Source.Error, w.refusal) {
				return fmt.Errorf("%s has written %d, with the error %q; want %q", w.name, status.Totals.Written, status.Source.Error, w.refusal)
			}
			return nil
		})
	}
	for _, path := range []string{"/v1/streams", "/v1/cluster/doctor", "/metrics"} {
		node.want(http.StatusOK, "admin", http.MethodGet, path, "")
	}
}
