package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/kudugateway/kudu-gateway/cmd/gateway/internal/demo"
)

func newDemoCommand() *cobra.Command {
	var exit, kafka bool
	command := &cobra.Command{
		Use:   "demo",
		Short: "Run a real local Kudu and three nodes, take a short tour, then try it yourself",
		Long: `Run a real local Kudu and three nodes, take a short tour, then try it yourself.

Everything listens on loopback, lives in a temporary directory and ends with this
command. The first run fetches Kudu through Maven; KUDU_HOME names binaries that
you already have.`,
		Args: argumentCount(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			binary, err := os.Executable()
			if err != nil {
				return err
			}
			// A closed terminal or pipe should remove the directory too.
			ctx, stop := signal.NotifyContext(command.Context(), syscall.SIGHUP)
			defer stop()
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			return demo.Run(ctx, demo.Options{Binary: binary, Exit: exit, Kafka: kafka, Out: command.OutOrStdout(), Progress: command.ErrOrStderr()})
		},
	}
	command.Flags().BoolVar(&exit, "exit", false, "stop after the tour")
	command.Flags().BoolVar(&kafka, "kafka", false, "also run a real Kafka, and read a topic; needs Java 17 or later")
	return command
}
