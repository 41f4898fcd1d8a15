package localkafka

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/kudugateway/kudu-gateway/internal/local/child"
)

const plainListener, controllerListener = "PLAINTEXT", "CONTROLLER"

var loneBrokerProperties = []string{
	"process.roles=broker,controller",
	"node.id=1",
	"log.dirs=data",
	"auto.create.topics.enable=false",
	"offsets.topic.replication.factor=1",
	"offsets.topic.num.partitions=1",
	"transaction.state.log.replication.factor=1",
	"transaction.state.log.min.isr=1",
	"transaction.state.log.num.partitions=1",
	"group.initial.rebalance.delay.ms=0",
	"log.cleaner.dedupe.buffer.size=4194304", // the default is half of a small heap
}

var fastProperties = []string{
	"log.cleaner.backoff.ms=200",
	"log.retention.check.interval.ms=500",
	"log.initial.task.delay.ms=100",
}

// format reserves the ports, writes the settings and prepares the data directory.
func (b *Broker) format(ctx context.Context) error {
	protocols := map[string]string{plainListener: "PLAINTEXT", controllerListener: "PLAINTEXT"}
	maps.Copy(protocols, b.options.Listeners)
	var listeners, protocolMap []string
	for _, name := range slices.Sorted(maps.Keys(protocols)) {
		port, err := child.ReservePort()
		if err != nil {
			return err
		}
		b.ports[name] = port
		listeners, protocolMap = append(listeners, name+"://"+port.Address()), append(protocolMap, name+":"+protocols[name])
	}
	lines := loneBrokerProperties
	if b.options.Fast {
		lines = slices.Concat(lines, fastProperties)
	}
	// The addresses follow the caller's lines, so that those cannot open the broker beyond loopback.
	lines = slices.Concat(lines, b.options.Properties, []string{
		"listeners=" + strings.Join(listeners, ","),
		"advertised.listeners=" + strings.Join(listeners, ","),
		"listener.security.protocol.map=" + strings.Join(protocolMap, ","),
		"controller.listener.names=" + controllerListener,
		"controller.quorum.voters=1@" + b.AddressOf(controllerListener),
	})
	if err := os.WriteFile(b.propertiesPath(), []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		return err
	}
	id := uuid.New()
	_, err := child.Output(b.java(ctx, "kafka.tools.StorageTool", "format",
		"--cluster-id="+base64.RawURLEncoding.EncodeToString(id[:]), "--config="+b.propertiesPath()))
	if err != nil {
		return fmt.Errorf("preparing the local Kafka, which needs Java 17 or later: %w", err)
	}
	return nil
}

func (b *Broker) propertiesPath() string { return filepath.Join(b.dir, "server.properties") }

// java opens no port for JMX, unlike Kafka's own scripts.
func (b *Broker) java(ctx context.Context, class string, args ...string) *exec.Cmd {
	flags := []string{"-Xmx512m"}
	if b.options.Fast {
		flags = []string{"-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"}
	}
	cmd := exec.CommandContext(ctx, "java", slices.Concat(flags, b.options.JavaFlags, []string{
		"-XX:-UsePerfData", "-Djava.io.tmpdir=" + b.dir, // or a killed JVM leaves files behind
		"-Djava.net.preferIPv4Stack=true", "-cp", filepath.Join(b.libraries, "*"), class,
	}, args)...)
	cmd.Dir = b.dir
	return cmd
}
