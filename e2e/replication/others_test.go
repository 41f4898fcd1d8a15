//go:build system && shippers

// These tests need programs that are too large for every run; docs/replication.md says which.

package replication_test

import (
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/child"
	"github.com/kudugateway/kudu-gateway/internal/local/kafkatest"
	"github.com/kudugateway/kudu-gateway/internal/local/localkafka"
	"github.com/kudugateway/kudu-gateway/internal/local/maven"
)

func freePort(t *testing.T) string {
	port := must(child.ReservePort())
	t.Cleanup(port.Release)
	return strconv.Itoa(port.Number())
}

// startMariaDB runs Debian's MariaDB on loopback. Its feedback plugin, which would report usage, is off.
func startMariaDB(t *testing.T) *database {
	dir, port := t.TempDir(), freePort(t)
	common := []string{"--no-defaults", "--datadir=" + dir, "--user=" + must(user.Current()).Username}
	run(t, exec.Command("mariadb-install-db", append(common, "--skip-test-db", "--skip-name-resolve")...))
	setUp := write(t.TempDir(), "set-up.sql", "create database shop;\ncreate user shop identified by 'unused';\ngrant all on *.* to shop;\n")
	process := server(t, exec.Command("/usr/sbin/mariadbd", append(common, "--bind-address=127.0.0.1", "--port="+port, "--socket="+filepath.Join(dir, "s"),
		"--skip-name-resolve", "--loose-feedback=OFF", "--log-bin=log", "--binlog-format=ROW", "--character-set-server=utf8mb4",
		"--default-time-zone=+00:00", "--init-file="+setUp)...))
	d := &database{
		client:      []string{"mariadb", "--no-defaults", "--default-character-set=utf8mb4", "--protocol=tcp", "-u", "shop", "shop"},
		environment: []string{"MYSQL_HOST=127.0.0.1", "MYSQL_TCP_PORT=" + port, "MYSQL_USER=shop", "MYSQL_PWD=unused", "MYSQL_DATABASE=shop"},
	}
	await(t, process, func() error { return d.command("select 1").Run() })
	return d
}

func TestMariaDBIsCopiedValueByValue(t *testing.T) {
	source := startMariaDB(t)
	work := newWorkload(source)
	source.execute(t, work.create(workloadTables-5))
	r := startReplica(t, source, example("stream.yaml"))
	_, rest, _ := strings.Cut(read(example("application.properties")), "\n\n")
	debezium := r.startEngine("mariadb", read(example("mariadb.properties"))+rest)
	r.catchUp(debezium.Process)
	r.workThroughKills(debezium, work)
	r.equals(debezium.Process, nil)
}

// copiesPostgres has start run something that passes the changes on.
func copiesPostgres(t *testing.T, streamFile string, start func(r *replica, dir string) *exec.Cmd) {
	source := startPostgres(t)
	work := newWorkload(source)
	source.execute(t, read("testdata/schema.sql")+work.create(workloadTables))
	r, dir := startReplica(t, source, streamFile), t.TempDir()
	cmd := start(r, dir)
	cmd.Dir, cmd.Env = dir, r.environment(r.URLs()[0])
	process := server(t, cmd)
	r.catchUp(process)
	source.execute(t, read("testdata/changes.sql")+read("testdata/null-default.sql")+work.changes(2*changesPerStep))
	r.equals(process, refusedRows)
}

func TestPostgresIsCopiedThroughKafkaConnect(t *testing.T) {
	broker := kafkatest.Start(t, kafkatest.Options{})
	streamFile := write(t.TempDir(), "stream.yaml", strings.Replace(read(example("kafka-stream.yaml")), "localhost:9092", broker.Address(), 1))
	copiesPostgres(t, streamFile, func(_ *replica, dir string) *exec.Cmd {
		libraries := must(maven.Libraries(t.Context(), "Kafka Connect", os.Stderr, "org.slf4j:slf4j-simple:1.7.36",
			"org.apache.kafka:connect-runtime:"+localkafka.Version, "io.debezium:debezium-connector-postgres:"+debeziumVersion))
		worker := write(dir, "worker.properties", fmt.Sprintf(`bootstrap.servers=%s
			listeners=http://127.0.0.1:%s
			offset.storage.file.filename=offsets.dat
			plugin.discovery=service_load
			key.converter=org.apache.kafka.connect.json.JsonConverter
			value.converter=org.apache.kafka.connect.json.JsonConverter
			config.providers=env
			config.providers.env.class=org.apache.kafka.common.config.provider.EnvVarConfigProvider`, broker.Address(), freePort(t)))
		return exec.Command("java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", filepath.Join(libraries, "*"),
			"org.apache.kafka.connect.cli.ConnectStandalone", worker, example("connector.properties"))
	})
}

func TestPostgresIsCopiedByDebeziumServer(t *testing.T) {
	copiesPostgres(t, example("stream.yaml"), func(r *replica, dir string) *exec.Cmd {
		sources := filepath.Join(dir, "src/main/java")
		must(0, os.MkdirAll(sources, 0o700))
		must(0, os.Mkdir(filepath.Join(dir, "config"), 0o700))
		write(sources, "KeyInEvent.java", read(example("KeyInEvent.java")))
		write(dir, "pom.xml", read("testdata/server/pom.xml"))
		// This version's sink repeats each header once more with every request, so a proxy has to add the token.
		node := must(url.Parse(r.URLs()[0]))
		proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(request *httputil.ProxyRequest) {
			request.SetURL(node)
			request.Out.Header.Del("Upgrade")
			request.Out.Header.Set("Authorization", "Bearer "+token)
		}})
		t.Cleanup(proxy.Close)
		write(dir, "config/application.properties",
			strings.NewReplacer("transforms=key,token", "transforms=key", "${GATEWAY_URL}", proxy.URL).Replace(read(example("application.properties"))))
		must(0, maven.Run(t.Context(), dir, "package"))
		return exec.Command("java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-Dquarkus.http.host=127.0.0.1", "-Dquarkus.http.port="+freePort(t),
			"-jar", "target/quarkus-app/quarkus-run.jar")
	})
}
