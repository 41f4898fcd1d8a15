// Bench measures the gateway and its peers against real Kudu. See docs/performance.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/pflag"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run fails if a case does. A missed target is a result, not a failure.
func run(ctx context.Context, arguments []string, stdout, stderr io.Writer) (err error) {
	o, err := parseOptions(arguments, stderr)
	if err != nil {
		return err
	}
	cases, err := chooseCases(o)
	if err != nil {
		return err
	}
	if o.list {
		_, err := io.WriteString(stdout, caseTable(cases).text())
		return err
	}
	if err := os.MkdirAll(o.out, 0o755); err != nil {
		return err
	}
	r := &rig{options: o, log: log.New(stderr, "", 0)}
	defer func() { err = errors.Join(err, r.close()) }()
	if cases, err = r.prepare(ctx, cases); err != nil {
		return err
	}
	results, failures := r.measure(ctx, cases)
	if len(results) == 0 {
		return failures
	}
	found := report{Setup: r.describe(), Results: results, Targets: judge(results)}
	if _, err := io.WriteString(stdout, found.tables(o.markdown)); err != nil {
		return err
	}
	if err := found.save(o.out); err != nil {
		return err
	}
	r.log.Printf("Wrote %s, %s and %s in %s", jsonFile, markdownFile, chartFile, o.out)
	return failures
}
