package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

func newStreamCommand() *cobra.Command {
	r := &remote{}
	return r.parent("stream", "Define streams, and watch and steer them",
		r.streamApply(), r.streamList(), r.streamShow(), r.streamDelete(), r.streamPause(), r.streamResume(),
		r.streamFlush(), r.streamGroups(), r.streamAdvance(), r.streamReset(), r.streamForget(), r.streamSeek())
}

func (r *remote) streamDelete() *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use: "delete STREAM", Short: "Delete a stream, but not its table", Args: argumentCount(1, 1),
		RunE: r.run(func(ctx context.Context, args []string) error {
			if err := r.DeleteStream(ctx, args[0], force); err != nil {
				return err
			}
			return show(&r.printer, map[string]string{"deleted": args[0]}, func() { r.linef("Deleted stream %s.", args[0]) })
		}),
	}
	command.Flags().BoolVar(&force, "force", false, "drop the records that are still queued or waiting")
	return command
}

func (r *remote) streamPause() *cobra.Command {
	return &cobra.Command{
		Use: "pause STREAM", Short: "Stop writing to Kudu; records are still accepted", Args: argumentCount(1, 1),
		RunE: r.run(func(ctx context.Context, args []string) error {
			s, err := r.Pause(ctx, args[0])
			if err != nil {
				return err
			}
			return show(&r.printer, s, func() { r.linef("Paused stream %s.", s.Name) })
		}),
	}
}

func (r *remote) streamResume() *cobra.Command {
	return &cobra.Command{
		Use: "resume STREAM", Short: "Write again, after a pause or an error that paused the stream", Args: argumentCount(1, 1),
		RunE: r.run(func(ctx context.Context, args []string) error {
			s, err := r.Resume(ctx, args[0])
			if err != nil {
				return err
			}
			return show(&r.printer, s, func() { r.linef("Resumed stream %s.", s.Name) })
		}),
	}
}

func (r *remote) streamFlush() *cobra.Command {
	var wait time.Duration
	command := &cobra.Command{
		Use: "flush STREAM", Short: "Write all that is queued; fails if a record does, or stays queued", Args: argumentCount(1, 1),
		RunE: r.run(func(ctx context.Context, args []string) error {
			flushed, err := r.Flush(ctx, args[0], wait)
			if err != nil {
				return err
			}
			err = show(&r.printer, flushed, func() {
				r.recordErrors(flushed.Errors)
				r.linef("Flushed %s: %s.", args[0], describeCounts(verdict.Counts{Written: flushed.Written, Failed: flushed.Failed, Queued: flushed.Queued}))
			})
			switch {
			case flushed.Failed > 0:
				return failedRecords(flushed.Failed, args[0])
			case flushed.Queued > 0:
				return fmt.Errorf("%s still queued; `gateway stream show %s` says why", countOf(flushed.Queued, "record"), args[0])
			}
			return err
		}),
	}
	command.Flags().DurationVar(&wait, "wait", 30*time.Second, "how long to wait for Kudu")
	return command
}

func failedRecords(count int, streamName string) error {
	return fmt.Errorf("%s failed; see `gateway dead-letters list %s`", countOf(count, "record"), streamName)
}
