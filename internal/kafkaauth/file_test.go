package kafkaauth

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const good = "name: prod, brokers: [kafka-1:9093]"

func load(t *testing.T, text string) (*Credentials, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kafka.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path, slog.New(slog.DiscardHandler))
}

func TestABadFileIsRefusedWithItsCauseAndNoSecret(t *testing.T) {
	one := func(settings string) string { return "credentials:\n- {" + settings + "}\n" }
	plain := func(password string) string { return one(good + ", mechanism: PLAIN, user: u, password: " + password) }
	for text, want := range map[string]string{
		"":                              "a list under credentials",
		"hunter2":                       "line 1 is not YAML",
		"credentials: {prod: hunter2}":  "a list under credentials",
		"credentials: []\nhunter2: x":   "nothing else",
		"credentials: []\n---\nhunter2": "more than one",
		"credentials: [hunter2]":        "entry 1, from line 1: it must be settings",

		plain("abc,hunter2"):                "line 2 has an unknown key",
		plain("*hunter2"):                   "is not YAML",
		plain("!hunter2 abc"):               "password must be text",
		plain("[hunter2]"):                  "password must be text",
		plain("null"):                       "password must be text",
		plain("hunter2, password: hunter2"): "each given once",
		plain("hunter2, keytab: k"):         "need the mechanism GSSAPI",

		one("brokers: [k:1]"):                              "needs a name",
		one("name: prod"):                                  "brokers is missing",
		one("name: prod, brokers: hunter2"):                "brokers must be a list",
		one("name: prod, brokers: ['u:hunter2@k:1']"):      "item 1 of brokers",
		one("name: prod, brokers: [k:1, k]"):               "item 2 of brokers",
		one("name: prod, brokers: ['*:9093']"):             "item 1 of brokers",
		one("name: prod, brokers: ['k.*:9093']"):           "item 1 of brokers",
		one("name: prod, brokers: ['10.0.0.*:9093']"):      "item 1 of brokers",
		one(good) + "- {" + good + "}":                     "entry 2, from line 3: an earlier entry",
		one(good + ", tls: hunter2"):                       "true or false",
		one(good + ", tls: "):                              "true or false",
		one(good + ", tls: false, ca: ca.pem"):             "but tls is false",
		one(good + ", cert: c.pem"):                        "go together",
		one(good + ", ca: missing.pem"):                    "missing.pem: no such file",
		one(good + ", ca: kafka.yaml"):                     "no PEM certificate",
		one(good + ", cert: c, key: '-----BEGIN hunter2'"): "not their contents",
		one(good + ", mechanism: hunter2"):                 "mechanism must be",
		one(good + ", mechanism: PLAIN, user: u"):          "needs a user and a password",
		one(good + ", user: u, password: hunter2"):         "need the mechanism PLAIN",
		one(good + ", mechanism: GSSAPI, krb5_conf: x"):    "Kerberos configuration",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestAPasswordKeepsItsTextHoweverTheFileWasSaved(t *testing.T) {
	const block = "credentials:\n  - name: prod\n    brokers: [k:1]\n    mechanism: plain\n    user: 007\n    password: 1e30\n"
	for _, text := range []string{
		block, "\ufeff" + strings.ReplaceAll(block, "\n", "\r\n"),
		`{"credentials": [{"name": "prod", "brokers": ["k:1"], "mechanism": "PLAIN", "user": "007", "password": 1e30}]}`,
	} {
		credentials, err := load(t, text)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		e := credentials.file.Get()["prod"]
		if _, sent, err := e.login.Authenticate(t.Context(), "k:1"); err != nil || string(sent) != "\x00007\x001e30" || !e.tls {
			t.Errorf("%q sends %q with TLS %v: %v", text, sent, e.tls, err)
		}
	}
}

func TestAnEntryIsOnlyForItsOwnBrokers(t *testing.T) {
	credentials, err := load(t, `credentials: [{name: prod, brokers: [Kafka-1:9093, "b*.example.com:9093", "[::1]:9093"]}]`)
	if err != nil {
		t.Fatal(err)
	}
	for address, want := range map[string]bool{
		"kafka-1:9093": true, "KAFKA-1:9093": true, "b12.example.com:9093": true, "[::1]:9093": true,
		"kafka-1:9092": false, "kafka-1:90931": false, "kafka-1": false, "kafka-10:9093": false, "my-kafka-1:9093": false,
		"kafka-1.example.org:9093": false, "b1.other.example.com:9093": false, "b1-example.com:9093": false, "b1.example.com.org:9093": false,
	} {
		if _, err := credentials.Options("prod", []string{"kafka-1:9093", address}); (err == nil) != want {
			t.Errorf("%s gave %v", address, err)
		}
	}
	if _, err := credentials.Options("test", nil); err == nil || !strings.Contains(err.Error(), `no entry named "test"`) {
		t.Errorf("an unknown name gave %v", err)
	}
}

func TestANodeWithoutAFileServesOnlyStreamsWithoutCredentials(t *testing.T) {
	credentials, _ := Load("", nil)
	options, err := credentials.Options("", []string{"k:1"})
	if err != nil || len(options) != 1 {
		t.Errorf("got %d options, %v", len(options), err)
	}
	if _, err := credentials.Options("prod", []string{"k:1"}); err == nil || !strings.Contains(err.Error(), "no --kafka-credentials") {
		t.Errorf("got %v", err)
	}
}
