package settings

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

type sources struct{ flags, variables, file string }

func (given sources) read(t *testing.T) (*Settings, error) {
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	s, environment := Define(flags), strings.Fields(given.variables)
	if given.file != "" {
		path := filepath.Join(t.TempDir(), "gateway.yaml")
		if err := os.WriteFile(path, []byte(given.file), 0o600); err != nil {
			t.Fatal(err)
		}
		environment = append(environment, "GATEWAY_CONFIG="+path)
	}
	if err := flags.Parse(strings.Fields(given.flags)); err != nil {
		return s, err
	}
	err := s.Complete(flags, environment)
	s.Config = ""
	return s, err
}

func TestEverySettingIsAFlagAVariableAndAKey(t *testing.T) {
	samples := map[string]string{"string": "010", "stringSlice": "a:1,b:2", "int": "7", "duration": "90s", "size": "96MiB", "bool": "true"}
	all := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	defaults := Define(all)
	all.VisitAll(func(flag *pflag.Flag) {
		if flag.Name == "config" {
			return
		}
		value, key := samples[flag.Value.Type()], strings.ReplaceAll(flag.Name, "-", "_")
		// One setting alone may fail the checks, but it is set before them.
		want, _ := sources{flags: "--" + flag.Name + "=" + value}.read(t)
		if reflect.DeepEqual(want, defaults) {
			t.Errorf("--%s=%s changes nothing", flag.Name, value)
		}
		for _, given := range []sources{
			{variables: "GATEWAY_" + strings.ToUpper(key) + "=" + value}, {file: key + ": " + value}, {file: flag.Name + ": " + value},
		} {
			if got, err := given.read(t); !reflect.DeepEqual(got, want) {
				t.Errorf("%+v gives %+v (%v), want %+v", given, got, err, want)
			}
		}
	})
}

func TestAFlagBeatsAVariableWhichBeatsTheFile(t *testing.T) {
	s, err := sources{
		flags:     "--node-id flag",
		variables: "GATEWAY_NODE_ID=variable GATEWAY_DATA_DIR=variable GATEWAY_TOKEN=x GATEWAY_PORT=tcp://x GATEWAY_PEERS_SERVICE_HOST=x",
		file:      "node-id: file\ndata-dir: file\ndead-letter-table: no\nkudu-masters: [a, 'b:1']",
	}.read(t)
	if got := strings.Join(append(s.Kudu.Masters, s.NodeID, s.DataDir, s.DeadLetterTable), " "); err != nil || got != "a b:1 flag variable no" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAFaultIsNamed(t *testing.T) {
	for given, want := range map[sources]string{
		{variables: "GATEWAY_LISTEM=x"}:                `GATEWAY_LISTEM: there is no setting "listem"`,
		{variables: "GATEWAY_PARTITIONS=many"}:         "GATEWAY_PARTITIONS: invalid argument",
		{file: "\nlistem: x"}:                          "line 2: listem: there is no setting",
		{file: "node-id: a\nnode_id: b"}:               "the same setting",
		{file: "node-id: a\nnode-id: b"}:               "already defined",
		{file: "node-id: a\n---\ntokens-file: b"}:      "more than one YAML document",
		{file: "tokens-file:"}:                         "tokens-file: it has no value",
		{file: "data-dir: [a, b]"}:                     "data-dir: expected a value of the type string",
		{file: "data-dir: {a: b}"}:                     "data-dir: expected",
		{file: "config: other.yaml"}:                   "cannot name another",
		{file: "- listen"}:                             "expected lines like",
		{flags: "--peers a:1,,b:1"}:                    "empty entry",
		{flags: "--peers a:1 --join b:1"}:              "only one of them",
		{flags: "--listen 8080"}:                       "--listen must be host:port",
		{flags: "--max-memory 1MiB"}:                   "at least 64MiB",
		{flags: "--log-level loud"}:                    "--log-level",
		{flags: "--advertise-url javascript:alert(1)"}: "--advertise-url",
		{flags: "--advertise-url https://u:p@host"}:    "without a user or password",
		{flags: "--tls-cert c"}:                        "go together",
		{flags: "--cluster-tls-ca c"}:                  "go together",
		{flags: "--listen :8080"}:                      "add --tokens-file, or --insecure",
		{flags: "--listen localhost.example:8080"}:     "add --tokens-file, or --insecure",
		{flags: "--listen :8080 --behind-tls-proxy"}:   "add --tokens-file, or --insecure",
		{flags: "--listen :8080 --tokens-file t"}:      "add --tls-cert and --tls-key, or --behind-tls-proxy",
		{flags: "--cluster-listen [::]:8081"}:          "add the --cluster-tls settings, or --insecure",
	} {
		given.flags += " --kudu-masters kudu"
		if _, err := given.read(t); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", given, err, want)
		}
	}
}

func TestRisksAreCounted(t *testing.T) {
	const wide = "--listen :8080 --cluster-listen :8081 "
	const clusterTLS = " --cluster-tls-cert c --cluster-tls-key k --cluster-tls-ca a"
	for flags, want := range map[string]int{
		"--listen [::1]:8080 --cluster-listen localhost:8081": 0,
		wide + "--insecure": 2,
		"--tokens-file t":   0,
		wide + "--tokens-file t --behind-tls-proxy" + clusterTLS:       0,
		wide + "--tokens-file t --insecure" + clusterTLS:               1,
		wide + "--tokens-file t --tls-cert c --tls-key k" + clusterTLS: 0,
	} {
		if s, err := (sources{flags: flags + " --kudu-masters kudu"}).read(t); err != nil || len(s.Risks()) != want {
			t.Errorf("%s: got %q, %v", flags, s.Risks(), err)
		}
	}
}
