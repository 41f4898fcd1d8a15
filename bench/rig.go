package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/kudugateway/kudu-gateway/internal/local/localkudu"
	"github.com/kudugateway/kudu-gateway/kudu"
)

const module = "github.com/kudugateway/kudu-gateway"

// rig is what the cases share.
type rig struct {
	options
	log *log.Logger

	scratch     string
	tablePrefix string
	local       *localkudu.Cluster
	kuduPIDs    []int // none with --kudu-masters
	client      *kudu.Client
	kafka       *kafkaRig         // nil until a case needs it
	built       map[string]string // the target directory of each Maven project
	jvms        map[string]*jvm   // by case
}

func cores() int { return runtime.GOMAXPROCS(0) }

// prepare starts and builds what the cases need, and returns those that can run here.
func (r *rig) prepare(ctx context.Context, cases []benchCase) (_ []benchCase, err error) {
	r.tablePrefix, r.built, r.jvms = "bench_"+strings.ToLower(rand.Text()[:8])+"_", map[string]string{}, map[string]*jvm{}
	if r.scratch, err = os.MkdirTemp(r.dir, "bench-"); err != nil {
		return nil, err
	}
	needsJava := func(c benchCase) bool { return writtenBy[jvmWriter](c) || c.readsKafka() }
	if missing := missingJavaTool(); missing != "" && slices.ContainsFunc(cases, needsJava) {
		r.log.Printf("Leaving out the Java peers and Kafka: they need a JDK (17 or later) and Maven, and %s is not on the PATH", missing)
		cases = slices.DeleteFunc(cases, needsJava)
	}
	if err := r.buildPeers(ctx, cases); err != nil {
		return nil, err
	}
	if len(cases) == 0 {
		return nil, errors.New("no case is left to run")
	}
	if r.binary == "" && slices.ContainsFunc(cases, benchCase.isGateway) {
		r.binary = filepath.Join(r.scratch, "gateway")
		if _, err := outputOf(exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", r.binary, module+"/cmd/gateway")); err != nil {
			return nil, fmt.Errorf("building the gateway: %w", err)
		}
	}
	// Beside --kudu-masters, a local Kudu only lends its tool to loadgen.
	if len(r.kuduMasters) == 0 || slices.ContainsFunc(cases, writtenBy[loadgenWriter]) {
		if r.local, err = localkudu.Start(ctx, localkudu.Options{Dir: r.scratch, Progress: r.log.Writer()}); err != nil {
			return nil, err
		}
	}
	if len(r.kuduMasters) == 0 {
		r.kuduMasters = r.local.MasterAddresses()
		for _, server := range r.local.Servers() {
			r.kuduPIDs = append(r.kuduPIDs, server.PID())
		}
	}
	if r.client, err = kudu.NewClient(kudu.Config{Masters: r.kuduMasters}); err != nil {
		return nil, err
	}
	return cases, r.client.Ping(ctx)
}

func (r *rig) close() (err error) {
	for _, each := range r.jvms {
		err = errors.Join(err, each.close())
	}
	if r.kafka != nil {
		err = errors.Join(err, r.kafka.close())
	}
	if r.client != nil {
		err = errors.Join(err, r.client.Close())
	}
	if r.local != nil {
		err = errors.Join(err, r.local.Close())
	}
	return errors.Join(err, os.RemoveAll(r.scratch))
}

// describe names the hardware and the versions.
func (r *rig) describe() string {
	processor := runtime.GOARCH
	cpuInfo, _ := os.ReadFile("/proc/cpuinfo") // procfs's reader of it compiles for Linux only
	if model := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(cpuInfo); model != nil {
		processor = string(model[1])
	}
	where := "an outside Kudu"
	if len(r.kuduPIDs) > 0 {
		where = "Kudu " + r.local.Version() + " on the same cores, fsync on"
	}
	runs := fmt.Sprintf("Medians of %d runs", r.runs)
	if r.runs == 1 {
		runs = "One run"
	}
	return fmt.Sprintf("%s on %d cores (%s); %s; %s", runs, cores(), processor, where, runtime.Version())
}

func outputOf(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", filepath.Base(cmd.Path), err, stdout, stderr.String())
	}
	return strings.TrimSpace(string(stdout)), nil
}
