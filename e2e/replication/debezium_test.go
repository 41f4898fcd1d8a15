//go:build system

package replication_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kudugateway/kudu-gateway/internal/local/child"
	"github.com/kudugateway/kudu-gateway/internal/local/maven"
	"github.com/kudugateway/kudu-gateway/internal/local/proxy"
)

const debeziumVersion = "3.7.1.Final"

// java returns the command that runs a class in dir, with Debezium and one of its connectors.
func (r *replica) java(dir, connector string, arguments ...string) *exec.Cmd {
	return exec.Command("java", append([]string{"-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.net.preferIPv4Stack=true",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", r.classPath(dir, connector)}, arguments...)...)
}

func (r *replica) classPath(dir, connector string) string {
	libraries := must(maven.Libraries(r.t.Context(), "Debezium", os.Stderr, "org.slf4j:slf4j-simple:1.7.36", "io.debezium:debezium-embedded:"+debeziumVersion,
		"io.debezium:debezium-storage-file:"+debeziumVersion, "io.debezium:debezium-connector-"+connector+":"+debeziumVersion))
	return dir + string(os.PathListSeparator) + filepath.Join(libraries, "*")
}

// engine is Debezium's, which sends to one node through a proxy.
type engine struct {
	*child.Process
	replica        *replica
	dir, connector string
	link           *proxy.Proxy
}

// startEngine sends to the primary, so that the death of that node also breaks a request.
func (r *replica) startEngine(connector, recipe string) *engine {
	e := &engine{replica: r, dir: r.t.TempDir(), connector: connector, link: must(proxy.Start(strings.TrimPrefix(r.primary().URL, "http://")))}
	r.t.Cleanup(func() { _ = e.link.Close() })
	write(e.dir, "application.properties", recipe)
	run(r.t, exec.Command("javac", "-proc:none", "-cp", r.classPath(e.dir, connector), "-d", e.dir, example("KeyInEvent.java"), "testdata/Engine.java"))
	e.start()
	return e
}

func (e *engine) start() {
	cmd := e.replica.java(e.dir, e.connector, "Engine", "application.properties")
	cmd.Dir, cmd.Env = e.dir, e.replica.environment("http://"+e.link.Address())
	e.Process = server(e.replica.t, cmd)
}

// killUnanswered kills it while it waits for the answer to events that the gateway has taken, so that it sends them again.
// work must cause events.
func (e *engine) killUnanswered(work func()) {
	dropped := e.link.DroppedReplies()
	e.link.DropReplies()
	work()
	await(e.replica.t, e.Process, func() error {
		if e.link.DroppedReplies() == dropped {
			return errors.New("nothing was answered")
		}
		return nil
	})
	must(0, e.Kill())
	e.link.Disconnect()
	e.link.Heal()
}
