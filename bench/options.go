package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/pflag"
)

type options struct {
	only           string
	list, markdown bool
	runs, rows     int
	warmups        int
	out, dir       string
	kuduMasters    []string

	binary, profile          string
	engineHeap               string
	gatewayFlags, gatewayEnv []string
	connections, batchSize   int
	interval                 time.Duration
	streamSettings           map[string]json.RawMessage
}

func parseOptions(arguments []string, usage io.Writer) (options, error) {
	var o options
	flags := pflag.NewFlagSet("bench", pflag.ContinueOnError)
	flags.SetOutput(usage)
	flags.SortFlags = false
	flags.StringVar(&o.only, "only", ".*", "run the cases whose whole name matches this `regexp`")
	flags.BoolVar(&o.list, "list", false, "list the cases, and run nothing")
	flags.IntVar(&o.runs, "runs", 3, "timed runs of each case")
	flags.IntVar(&o.rows, "rows", 2_000_000, "rows in a run of the base case; the others scale with it")
	flags.IntVar(&o.warmups, "warmups", 5, "untimed runs, of half the rows, for each JVM")
	flags.StringVar(&o.engineHeap, "engine-heap", "512m", "largest heap of Flink and Spark, as a `size` for -Xmx")
	flags.StringVar(&o.out, "out", "bench-results", "`directory` for the JSON, the Markdown and the chart")
	flags.BoolVar(&o.markdown, "markdown", false, "print the tables as Markdown")
	flags.StringVar(&o.dir, "dir", "", "`directory` on the disk to measure (default: the temporary directory)")
	flags.StringSliceVar(&o.kuduMasters, "kudu-masters", nil, "make and drop tables in this Kudu, in place of a local one")
	flags.StringVar(&o.binary, "binary", "", "gateway `program` to measure (default: build this tree)")
	flags.StringVar(&o.profile, "profile", "", "write each node's CPU and heap profiles to this `directory`, from one more run")
	flags.StringArrayVar(&o.gatewayFlags, "gateway-flag", nil, "`flag` for every node, such as --partitions=2; may be repeated")
	flags.StringArrayVar(&o.gatewayEnv, "gateway-env", nil, "`variable` for every node, such as GOGC=200; may be repeated")
	flags.IntVar(&o.connections, "connections", 0, "HTTP connections, in place of each case's own")
	flags.IntVar(&o.batchSize, "batch-size", 0, "flush.batch_size, for the cases that set none")
	flags.DurationVar(&o.interval, "interval", 0, "flush.interval")
	settings := flags.String("stream", "{}", `more stream settings, such as {"concurrent_tasks": 2}`)
	if err := flags.Parse(arguments); err != nil {
		return o, err
	}
	if err := json.Unmarshal([]byte(*settings), &o.streamSettings); err != nil {
		return o, fmt.Errorf("--stream must be a JSON object: %w", err)
	}
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q: choose cases with --only", flags.Arg(0))
	case o.runs < 1 || o.rows < 1:
		return o, errors.New("--runs and --rows must be at least 1")
	case min(o.warmups, o.connections, o.batchSize) < 0 || o.interval < 0:
		return o, errors.New("--warmups, --connections, --batch-size and --interval cannot be negative")
	case o.streamSettings["table"] != nil || o.streamSettings["flush"] != nil:
		return o, errors.New("--stream cannot set table or flush: use --batch-size and --interval")
	}
	return o, nil
}
