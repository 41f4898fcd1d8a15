package main

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/kudugateway/kudu-gateway/internal/api"
)

func (r *remote) streamSeek() *cobra.Command {
	command := &cobra.Command{
		Use: "seek STREAM", Short: "Say where a Kafka source goes on; what it reads again is written again", Args: argumentCount(1, 1),
		Example: `  gateway stream seek orders --topic orders --to earliest
  gateway stream seek orders --topic orders --partition 3 --to 18200
  gateway stream seek orders --topic orders --to 2026-01-31T08:00:00Z`,
	}
	var seek api.Seek
	command.Flags().StringVar(&seek.Topic, "topic", "", "one of the stream's topics")
	command.Flags().StringVar(&seek.To, "to", "", "an offset, earliest, latest, or a time")
	partition := command.Flags().Int32("partition", 0, "one of the topic's partitions (default: all)")
	_, _ = command.MarkFlagRequired("topic"), command.MarkFlagRequired("to")
	command.RunE = r.run(func(ctx context.Context, args []string) error {
		if command.Flags().Changed("partition") {
			seek.Partition = partition
		}
		sought, err := r.Seek(ctx, args[0], seek)
		if err != nil {
			return err
		}
		return show(&r.printer, sought, func() {
			var rows [][]string
			for _, p := range sought.Partitions {
				rows = append(rows, []string{p.Topic, strconv.Itoa(int(p.Partition)), strconv.FormatInt(p.Offset, 10)})
			}
			r.table([]string{"Topic", "Partition", "Goes on from"}, rows, "")
		})
	})
	return command
}
