// Command faults tests the gateway's five promises: it runs real nodes on a real Kudu, breaks
// things under load, and compares what was acknowledged with what Kudu holds. It needs Linux.
// docs/reliability.md describes it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/kudugateway/kudu-gateway/faults/internal/rig"
	"github.com/kudugateway/kudu-gateway/faults/internal/trial"
)

func main() {
	options := trial.Options{Options: rig.Options{MaxMemory: 256 << 20, MaxDisk: 1280 << 20}, Flood: 768 << 20, Log: os.Stderr}
	pflag.Uint64Var(&options.Seed, "seed", 1, "decides the schedule and the records")
	pflag.IntVar(&options.Faults, "faults", 300, "how many faults")
	pflag.IntVar(&options.Records, "records", 10_000_000, "at least how many records")
	pflag.IntVar(&options.Messages, "messages", 1_000_000, "at least how many more through Kafka; 0 runs no broker")
	pflag.StringSliceVar(&options.Only, "only", nil, "`kinds` of fault, among "+strings.Join(trial.Kinds(), ", "))
	pflag.Var(&options.MaxMemory, "max-memory", "of each node")
	pflag.Var(&options.MaxDisk, "max-disk", "of each node, which kudu-outage fills")
	pflag.Var(&options.Flood, "flood", "how much is sent during node-down and backlog")
	pflag.DurationVar(&options.Busy, "busy", 20*time.Second, "how long busy-cores lasts")
	pflag.StringVar(&options.Binary, "gateway", "", "a `program` built with the tag faults (default: build this tree)")
	pflag.BoolVar(&options.NoRequestIDs, "no-request-ids", false, "write to Kudu as a stock client would, which the checker must catch")
	pflag.BoolVar(&options.NoLogSync, "no-log-sync", false, "leave out the log's syncs, which power-cut-all must show up")
	logs := pflag.String("logs", "", "`directory` to copy the servers' logs to")
	pflag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, options, *logs)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, options trial.Options, logs string) (err error) {
	if pflag.NArg() > 0 || options.Records < 1 || options.Messages < 0 {
		return errors.New("faults takes only flags; --records must be at least 1, and --messages at least 0")
	}
	dir, err := os.MkdirTemp("", "faults-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if options.Binary == "" {
		if options.Binary, err = rig.Build(ctx, dir); err != nil {
			return err
		}
	}
	began := time.Now()
	t, err := trial.Start(ctx, options)
	if err != nil {
		return err
	}
	defer func() {
		if logs != "" {
			err = errors.Join(err, t.SaveLogs(logs))
		}
		err = errors.Join(err, t.Close())
		fmt.Println("took", time.Since(began).Round(time.Second))
	}()
	if err := t.Play(ctx); err != nil {
		return errors.Join(err, t.Crashed())
	}
	result, err := t.Check(ctx)
	if err != nil {
		return err
	}
	failures := append(t.FailedRequests(), t.Summarize(os.Stdout, result))
	for _, example := range result.Examples {
		failures = append(failures, errors.New(example))
	}
	return errors.Join(failures...)
}
