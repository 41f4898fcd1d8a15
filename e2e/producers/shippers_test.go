//go:build shippers

// These tests need programs that are too large for every run; docs/producers.md says which.

package producers_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/child"
	"github.com/kudugateway/kudu-gateway/internal/localgateway/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/proxy"
)

// startShipper runs a program until the test ends. It returns once the gateway's
// first answer has been lost, and the program has been sent the answer to its retry.
func startShipper(t *testing.T, node *gatewaytest.Node, cmd *exec.Cmd) *child.Process {
	link := must(proxy.Start(strings.TrimPrefix(node.URL, "http://")))
	link.DropReplies()
	log := must(os.Create(filepath.Join(t.TempDir(), "log")))
	cmd.Env, cmd.Stdout, cmd.Stderr = append(environment("http://"+link.Address()), cmd.Env...), log, log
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

func TestTheTelegrafRecipe(t *testing.T) {
	node := startGateway(t)
	applyRecipe(t, node, "telegraf")
	cmd := exec.Command("telegraf", "--config", example("telegraf/telegraf.conf"))
	cmd.Dir = t.TempDir()
	writeFile(t, filepath.Join(cmd.Dir, "readings.log"),
		"air,sensor=roof celsius=21.5 1769850000123456789\nair,sensor=cellar celsius=\"warm\" 1769850000000000000\n")
	startShipper(t, node, cmd)
	if err := outcome(t, node, "readings", "celsius",
		`(string sensor="roof", unixtime_micros time=2026-01-31T09:00:00.123456Z, double celsius=21.5)`); err != nil {
		t.Error(err)
	}
}

func TestTheNiFiRecipe(t *testing.T) {
	classpath := filepath.Join(t.TempDir(), "classpath")
	run(t, "mvn", "-q", "-B", "-f", "testdata/nifi/pom.xml", "dependency:build-classpath", "-Dmdep.outputFile="+classpath)
	node := startGateway(t)
	applyRecipe(t, node, "nifi")
	nifi := startShipper(t, node, exec.Command("java", "-cp", string(must(os.ReadFile(classpath))),
		"testdata/nifi/Flow.java", example("nifi/invokehttp.properties"), example("orders.jsonl")))
	if err := errors.Join(nifi.Wait(), outcome(t, node, "events", "quantity", goodOrders...)); err != nil {
		t.Error(err)
	}
}

func TestTheDebeziumRecipe(t *testing.T) {
	home := os.Getenv("DEBEZIUM_HOME")
	if home == "" || os.Getenv("PGDATABASE") == "" {
		t.Fatal("set DEBEZIUM_HOME to an unpacked Debezium Server, and run under `pg_virtualenv -o wal_level=logical`")
	}
	run(t, "psql", "-c", `CREATE TABLE products (id int PRIMARY KEY, name text, price numeric(9,2));
		INSERT INTO products VALUES (1, 'bread', 3.49), (2, 'a name too long for its column', 1), (3, 'milk', 1.25), (4, 'tea', 2)`)
	node := startGateway(t)
	applyRecipe(t, node, "debezium")
	cmd := exec.Command("./run.sh")
	cmd.Dir, cmd.Env = home, []string{fmt.Sprintf(
		"JAVA_OPTS=-Dquarkus.config.locations=%s -Ddebezium.source.offset.storage.file.filename=%s "+
			"-Dquarkus.http.host=127.0.0.1 -Dquarkus.http.port=0 -Dquarkus.log.console.json=false -XX:TieredStopAtLevel=1",
		example("debezium/application.properties"), filepath.Join(t.TempDir(), "offsets.dat"))}
	startShipper(t, node, cmd)
	run(t, "psql", "-c", "UPDATE products SET price = 3.99 WHERE id = 1; DELETE FROM products WHERE id = 3; UPDATE products SET id = 5 WHERE id = 4")
	gatewaytest.Eventually(t, func() error {
		return outcome(t, node, "products", "name",
			`(int32 id=1, varchar name="bread", decimal price=399_D32)`, `(int32 id=5, varchar name="tea", decimal price=200_D32)`)
	})
}

func run(t *testing.T, program string, arguments ...string) {
	t.Helper()
	if printed, err := exec.CommandContext(t.Context(), program, arguments...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, printed)
	}
}
