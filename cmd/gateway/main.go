// Command gateway runs a Kudu Gateway node, and administers a cluster of them.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/kudugateway/kudu-gateway/internal/terminal"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	if err := newRootCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "gateway:", terminal.Paragraph(err.Error()))
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "gateway",
		Short:         "Kudu Gateway takes records over HTTP and writes them to Apache Kudu, in order and once",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
	})
	root.AddCommand(
		newDemoCommand(),
		newTableCommand(),
		newStreamCommand(),
		newLoadCommand(),
		newDeadLettersCommand(),
		newClusterCommand(),
		newServeCommand(),
		newVersionCommand(),
	)
	return root
}
