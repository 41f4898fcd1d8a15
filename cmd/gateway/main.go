// Command gateway runs a Kudu Gateway node, and administers a cluster of them.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/kudugateway/kudu-gateway/cmd/gateway/internal/terminal"
	"github.com/kudugateway/kudu-gateway/raftcluster"
)

// exitRemoved tells a service manager that a restart cannot help. Go's own crashes exit with 2.
const exitRemoved = 3

// routesAsCommands rewords the remedies that a gateway gives to HTTP clients.
var routesAsCommands = strings.NewReplacer(
	"GET /v1/streams lists the streams, and PUT makes one", "`gateway stream list` lists the streams, and `gateway stream apply STREAM --table TABLE` makes one",
	"GET /v1/tables", "`gateway table list`",
	"GET .../groups", "`gateway stream groups`",
	"?force=true", "--force",
	`"group" must name a group`, "GROUP must name a group",
	`with "to"`, "with --to",
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	if err := newRootCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "gateway:", terminal.Paragraph(routesAsCommands.Replace(err.Error())))
		if errors.Is(err, raftcluster.ErrRemoved) {
			os.Exit(exitRemoved)
		}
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
