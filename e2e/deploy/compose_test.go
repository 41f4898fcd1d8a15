//go:build system

package deploy_test

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/local/child"
	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/internal/local/localgateway"
)

type service struct {
	Image, Command string
	Environment    map[string]string
	Volumes        []string
	Healthcheck    struct{ Test []string }
}

// stack runs docker-compose.yml without containers. Each service's ports become
// free ones on loopback, and its volume a directory; nothing else changes.
type stack struct {
	t        *testing.T
	services map[string]service
	ports    map[string]*child.Port // by service:port
	dirs     map[string]string
}

var servedPorts = []string{"7050", "7051", "8080", "8081"}

func newStack(t *testing.T) *stack {
	var file struct{ Services map[string]service }
	must(t, yaml.Unmarshal([]byte(shell{t: t, dir: root}.run("docker-compose", "config")), &file))
	s := &stack{t, file.Services, map[string]*child.Port{}, map[string]string{}}
	for name := range s.services {
		s.dirs[name] = t.TempDir()
		for _, number := range servedPorts {
			port, err := child.ReservePort()
			must(t, err)
			t.Cleanup(port.Release)
			s.ports[name+":"+number] = port
		}
	}
	return s
}

func (s *stack) localize(name string, words []string) (local []string) {
	pairs := []string{strings.Split(s.services[name].Volumes[0], ":")[1], s.dirs[name]}
	for address, port := range s.ports {
		pairs = append(pairs, address, port.Address())
	}
	for _, number := range servedPorts {
		own := s.ports[name+":"+number]
		pairs = append(pairs, "0.0.0.0:"+number, own.Address(), "127.0.0.1:"+number, own.Address(),
			"127.0.0.1/"+number, fmt.Sprint("127.0.0.1/", own.Number()))
	}
	for _, word := range words {
		word = strings.NewReplacer(pairs...).Replace(word)
		if strings.Contains(word, "0.0.0.0") || strings.Contains(word, "=/var/") {
			s.t.Fatalf("%s has an unknown port, or data outside its volume: %s", name, word)
		}
		local = append(local, word)
	}
	return local
}

func (s *stack) awaitHealthy(name string) {
	check := s.localize(name, s.services[name].Healthcheck.Test)
	gatewaytest.Eventually(s.t, func() error {
		cmd := exec.Command(check[1], check[2:]...)
		cmd.Env = append(cmd.Environ(), "no_proxy=*")
		if printed, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s is not healthy: %w: %s", name, err, printed)
		}
		return nil
	})
}

func (s *stack) startKudu(name string) {
	t, command := s.t, strings.Fields(s.services[name].Command)
	for _, flag := range []string{"--wall_clock_jump_detection=disabled", "--time_source=system_unsync", "--webserver_enabled=false"} {
		if !slices.Contains(command, flag) {
			t.Fatalf("%s lacks %s, and would reach beyond the machine", name, flag)
		}
	}
	// These spare the test a host name that resolves, and a hundredth of a large disk.
	args := append(s.localize(name, command[1:]), "--host_for_tests=127.0.0.1", "--fs_wal_dir_reserved_bytes=0", "--fs_data_dirs_reserved_bytes=0")
	tool := kudutest.Shared(t)
	var running sync.WaitGroup
	ctx, stop := context.WithCancel(context.Background())
	t.Cleanup(func() { stop(); running.Wait() })
	running.Go(func() {
		if _, err := tool.CLI(ctx, args...); ctx.Err() == nil {
			t.Errorf("%s ended: %v", name, err)
		}
	})
	s.awaitHealthy(name)
}

// startGateways returns a client, and a function that kills them all.
func (s *stack) startGateways(names ...string) (gateway *client.Client, kill func()) {
	var processes []*child.Process
	var urls []string
	kill = func() {
		for _, process := range processes {
			must(s.t, process.Kill())
		}
	}
	s.t.Cleanup(kill)
	for _, name := range names {
		cmd := exec.Command(gatewaytest.Binary(s.t), s.localize(name, strings.Fields(s.services[name].Command))...)
		cmd.Env, cmd.Stderr = localgateway.Environ(), s.t.Output()
		for variable, value := range s.services[name].Environment {
			cmd.Env = append(cmd.Env, s.localize(name, []string{variable + "=" + value})...)
		}
		process, err := child.Start(cmd)
		must(s.t, err)
		processes, urls = append(processes, process), append(urls, "http://"+s.ports[name+":8080"].Address())
	}
	for _, name := range names {
		s.awaitHealthy(name)
	}
	gateway, err := client.New(client.Config{URLs: urls})
	must(s.t, err)
	return gateway, kill
}

func TestTheComposeFilesCommandLinesMakeAClusterThatKeepsItsData(t *testing.T) {
	s, gateways := newStack(t), []string{"gateway-1", "gateway-2", "gateway-3"}
	if len(s.services) != 5 {
		t.Fatalf("the file has %d services, and this test starts five", len(s.services))
	}
	s.startKudu("kudu-master")
	s.startKudu("kudu-tserver")
	gateway, kill := s.startGateways(gateways...)
	name := gatewaytest.NewStream(t, gateway, "", idColumn)
	write := func(body string) {
		if answer, err := gateway.Send(t.Context(), name, client.Batch{Body: []byte(body), Wait: time.Minute}); err != nil || answer.Written != 1 {
			t.Fatalf("got %+v, %v", answer, err)
		}
	}
	write(`{"id": 1}`)
	kill()
	gateway, _ = s.startGateways(gateways...)
	write(`{"id": 2}`)

	if cluster, err := gateway.Cluster(t.Context()); err != nil || len(cluster.Nodes) != 3 {
		t.Errorf("the cluster is %+v, %v", cluster, err)
	}
	rows, err := kudutest.Shared(t).CLI(t.Context(), "table", "scan", s.ports["kudu-master:7051"].Address(), name, "--show_values")
	if err != nil || !strings.Contains(rows, "(int64 id=1)") || !strings.Contains(rows, "(int64 id=2)") {
		t.Errorf("Kudu has %s, %v", rows, err)
	}
}
