//go:build shippers

// These tests need programs that are too large for every run; docs/producers.md says which.

package producers_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/child"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/proxy"
)

// startShipper runs a program until the test ends. It returns once the gateway's
// first answer has been lost, and the program has been sent the answer to its retry.
func startShipper(t *testing.T, node *gatewaytest.Node, cmd *exec.Cmd) *child.Process {
	link := must(proxy.Start(strings.TrimPrefix(node.URL, "http://")))
	link.DropReplies()
	log := must(os.Create(filepath.Join(t.TempDir(), "log")))
	cmd.Env, cmd.Stdout, cmd.Stderr = environment("http://"+link.Address()), log, log
	process := must(child.Start(cmd))
	t.Cleanup(func() {
		_, _, _ = process.Kill(), link.Close(), log.Close()
		printed := must(os.ReadFile(log.Name()))
		t.Logf("the log ends:\n%s", printed[max(0, len(printed)-6000):])
	})
	await := func(what string, bytes func() int) {
		gatewaytest.Eventually(t, func() error {
			select {
			case <-process.Done():
				t.Fatalf("the program ended before %s: %v", what, process.Wait())
			default:
			}
			if bytes() == 0 {
				return errors.New("awaiting " + what)
			}
			return nil
		})
	}
	await("its first request", link.DroppedReplies)
	link.HoldReplies()
	link.Disconnect()
	await("its retry", link.HeldReplies)
	link.Heal()
	return process
}

// java makes the command for a program under testdata, with the libraries of the pom.xml beside it.
func java(t *testing.T, source string, arguments ...string) *exec.Cmd {
	classpath := filepath.Join(t.TempDir(), "classpath")
	run(t, "mvn", "-q", "-B", "-f", filepath.Join(filepath.Dir(source), "pom.xml"), "dependency:build-classpath", "-Dmdep.outputFile="+classpath)
	return exec.Command("java", append([]string{"-XX:TieredStopAtLevel=1", "-cp", string(must(os.ReadFile(classpath))), source}, arguments...)...)
}

func TestTheNiFiRecipe(t *testing.T) {
	cmd := java(t, "testdata/nifi/Flow.java", example("nifi/invokehttp.properties"), example("orders.jsonl"))
	node := startGateway(t)
	applyRecipe(t, node, "nifi")
	nifi := startShipper(t, node, cmd)
	if err := errors.Join(nifi.Wait(), outcome(t, node, "events", "quantity", goodOrders...)); err != nil {
		t.Error(err)
	}
}

func TestTheTelegrafRecipe(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("GOBIN", dir)
	// All its plugins together take long to build.
	run(t, "go", "install", "-tags", "custom,inputs.tail,parsers.influx,outputs.http,serializers.json", "github.com/influxdata/telegraf/cmd/telegraf@v1.37.2")
	writeFile(t, filepath.Join(dir, "readings.log"), `air,sensor=roof celsius=21.5 1769850000123456789
air,sensor=cellar celsius="warm" 1769850000000000000
air,sensor=porch celsius=-3 1769850001000000000
`)
	agent := writeFile(t, filepath.Join(dir, "agent.conf"), "[agent]\nflush_interval = \"1s\"\n")
	cmd := exec.Command(filepath.Join(dir, "telegraf"), "--strict-env-handling", "--config", agent, "--config", example("telegraf/telegraf.conf"))
	cmd.Dir = dir
	node := startGateway(t)
	applyRecipe(t, node, "telegraf")
	startShipper(t, node, cmd)
	gatewaytest.Eventually(t, func() error {
		return outcome(t, node, "readings", "celsius",
			`(string sensor="porch", unixtime_micros time=2026-01-31T09:00:01.000000Z, double celsius=-3)`,
			`(string sensor="roof", unixtime_micros time=2026-01-31T09:00:00.123456Z, double celsius=21.5)`)
	})
}

func run(t *testing.T, program string, arguments ...string) {
	t.Helper()
	if printed, err := exec.CommandContext(t.Context(), program, arguments...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, printed)
	}
}
