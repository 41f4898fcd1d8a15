// Package health_test causes incidents on real clusters, and checks that the doctor, the list of streams and the
// metrics all tell of them, and that the remedy ends them.
package health_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kafkatest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/local/localgateway"
)

// shared has three nodes, so that what one has seen must reach the others. Its tests run one after another, since
// the doctor speaks of all streams.
var shared struct {
	once       sync.Once
	cluster    *gatewaytest.Cluster
	sourceRoot string
	err        error
}

func TestMain(m *testing.M) {
	code := gatewaytest.Main(m)
	if kafkatest.Close(); shared.cluster != nil {
		_ = shared.cluster.Close()
	}
	_ = os.RemoveAll(shared.sourceRoot)
	os.Exit(code)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var idColumn = api.Column{Name: "id", Type: "INT64", Key: true}

// incident is one stream, and the operator who looks after it.
type incident struct {
	*testing.T
	*client.Client
	cluster *gatewaytest.Cluster
	name    string
}

func onShared(t *testing.T) *incident {
	options := gatewaytest.Options{Binary: gatewaytest.Binary(t), KuduMasters: kudutest.Shared(t).MasterAddresses(), Nodes: 3}
	shared.once.Do(func() {
		if shared.sourceRoot, shared.err = os.MkdirTemp("", "health-"); shared.err == nil {
			options.Flags = []string{"--partitions", "3", "--source-root", shared.sourceRoot}
			shared.cluster, shared.err = localgateway.Start(t.Context(), options)
		}
	})
	must(t, shared.err)
	i := on(t, shared.cluster)
	t.Cleanup(func() {
		if _, err := i.Stream(context.Background(), i.name); err == nil {
			must(t, i.DeleteStream(context.Background(), i.name, true))
		}
	})
	return i
}

func on(t *testing.T, cluster *gatewaytest.Cluster) *incident {
	return &incident{T: t, Client: cluster.Client(), cluster: cluster, name: kudutest.TableName(t)}
}

// start makes the table, and a stream that answers at once.
func (i *incident) start(settings string, table api.Table) *incident {
	i.Helper()
	table.Name, table.Columns = i.name, append([]api.Column{idColumn}, table.Columns...)
	_, err := i.CreateTable(i.Context(), table)
	must(i, err)
	i.put(i.name, settings)
	return i
}

func (i *incident) put(table, settings string) {
	i.Helper()
	definition := fmt.Sprintf(`{"table": %q, "flush": {"mode": "AUTO_FLUSH_BACKGROUND", "interval": "10ms"}%s}`, table, strings.TrimSuffix(","+settings, ","))
	_, err := i.PutStream(i.Context(), i.name, []byte(definition))
	must(i, err)
}

func (i *incident) try(body string) error {
	_, err := i.SendOnce(i.Context(), i.name, client.Batch{Body: []byte(body), ContentType: "application/json"})
	return err
}

func (i *incident) send(body string) {
	i.Helper()
	_, err := i.Send(i.Context(), i.name, client.Batch{Body: []byte(body), ContentType: "application/json"})
	must(i, err)
}

func (i *incident) status() api.StreamStatus {
	i.Helper()
	s, err := i.Stream(i.Context(), i.name)
	must(i, err)
	return s.Status
}

// shell runs a line as an operator would paste it.
func (i *incident) shell(line string) (string, error) {
	command := exec.CommandContext(i.Context(), "sh", "-c", `gateway() { "$PROGRAM" "$@"; }; `+line)
	command.Env = append(localgateway.Environ(), gatewaytest.QuickExit, "PROGRAM="+gatewaytest.Binary(i), "GATEWAY_URL="+strings.Join(i.cluster.URLs(), ","))
	output, err := command.CombinedOutput()
	return regexp.MustCompile(` +`).ReplaceAllString(string(output), " "), err
}

func (i *incident) run(line string) string {
	i.Helper()
	output, err := i.shell(line)
	if err != nil {
		i.Fatalf("%s: %v\n%s", line, err, output)
	}
	return output
}

// follow runs the remedy's command that has those words, after filling in its blanks.
func (i *incident) follow(finding api.Finding, words string, blanks ...string) string {
	i.Helper()
	for _, command := range regexp.MustCompile("`(gateway [^`]+)`").FindAllStringSubmatch(finding.Remedy, -1) {
		if strings.Contains(command[1], words) {
			return i.run(strings.NewReplacer(blanks...).Replace(command[1]))
		}
	}
	i.Fatalf("the remedy has no command with %q: %s", words, finding.Remedy)
	return ""
}

func (i *incident) metrics() string {
	var all []byte
	for _, node := range i.cluster.Nodes() {
		text, err := node.Client().Get(i.Context(), "/metrics")
		must(i, err)
		all = append(all, text...)
	}
	return string(all)
}

func lacks(what, text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("%s lacks %q:\n%.3000s", what, part, text)
		}
	}
	return nil
}

// shows waits until every node, the doctor, the list and the metrics give the stream that state and finding, with the
// words in its problem. The doctor must fail if the finding is an error, and only then.
func (i *incident) shows(state, severity, code string, words ...string) (found api.Finding) {
	i.Helper()
	gatewaytest.Eventually(i, func() error {
		for _, node := range i.cluster.Nodes() {
			s, err := node.Client().Stream(i.Context(), i.name)
			health := s.Status.Health
			at := slices.IndexFunc(health.Findings, func(f api.Finding) bool { return f.Code == code && f.Severity == severity })
			if at < 0 || health.State != state {
				time.Sleep(100 * time.Millisecond)
				return fmt.Errorf("node %s gives %+v (%w)", node.ID, health, err)
			}
			found = health.Findings[at]
		}
		doctor, failure := i.shell("gateway cluster doctor")
		if (failure != nil) != (severity == api.SeverityError) {
			return fmt.Errorf("the doctor exits with %w after:\n%s", failure, doctor)
		}
		return cmp.Or(
			lacks("the problem", found.Problem, words...),
			lacks("the doctor", doctor, strings.ToUpper(severity)+": "+code),
			lacks("the list", i.run("gateway stream list | grep -F "+i.name), " "+state),
			lacks("the metrics", i.metrics(), fmt.Sprintf("gateway_stream_state{state=%q,stream=%q} 1", state, i.name),
				fmt.Sprintf("gateway_stream_finding{code=%q,severity=%q,stream=%q,table=%q} 1", code, severity, i.name, found.Table)))
	})
	i.Logf("%s\n%s", found.Problem, found.Remedy)
	return found
}

// recovers waits until the stream has written that many records and nothing is wrong with it.
func (i *incident) recovers(written int) {
	i.Helper()
	gatewaytest.Eventually(i, func() error {
		if status := i.status(); status.Health.State != api.StreamRunning || len(status.Health.Findings) > 0 || status.Totals.Written != written {
			return fmt.Errorf("the stream has %+v", status)
		}
		if doctor, err := i.shell("gateway cluster doctor"); err != nil || strings.Contains(doctor, "stream "+i.name) {
			return fmt.Errorf("the doctor exits with %w after:\n%s", err, doctor)
		}
		return nil
	})
}
