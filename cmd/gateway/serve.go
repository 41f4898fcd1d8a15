package main

import (
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/kudugateway/kudu-gateway/internal/node"
	"github.com/kudugateway/kudu-gateway/internal/settings"
)

func newServeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run one node",
		Long: "Run one node. With neither --peers nor --join it is a cluster of one.\n" +
			"Every flag is also a variable, such as GATEWAY_KUDU_MASTERS, and a key of the --config file.",
		Example: "  gateway serve --kudu-masters kudu-1:7051,kudu-2:7051,kudu-3:7051",
		Args:    cobra.NoArgs,
	}
	given := settings.Define(command.Flags())
	command.RunE = func(command *cobra.Command, _ []string) error {
		if err := given.Complete(command.Flags(), os.Environ()); err != nil {
			return err
		}
		tuneCollector(int64(given.MaxMemory))
		logger := newLogger(given)
		logger.Info("starting", "version", buildVersion())
		for _, risk := range given.Risks() {
			logger.Warn(risk)
		}
		return node.Run(command.Context(), given, logger)
	}
	return command
}

func newLogger(given *settings.Settings) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(given.LogLevel)) // checked with the other settings
	options := &slog.HandlerOptions{Level: level}
	if given.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}
