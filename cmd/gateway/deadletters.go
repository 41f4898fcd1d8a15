package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/kudugateway/kudu-gateway/cmd/gateway/internal/terminal"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
)

const shownRecordWidth = 60

func newDeadLettersCommand() *cobra.Command {
	r := &remote{}
	return r.parent("dead-letters", "List, replay or purge the records that did not reach their table",
		r.deadLettersList(), r.deadLettersReplay(), r.deadLettersPurge())
}

// momentFlag is a time, given as such or as an age.
type momentFlag struct{ *time.Time }

func (m momentFlag) Set(text string) error {
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		*m.Time = time.Now().Add(-age)
		return nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if parsed, err := time.Parse(layout, text); err == nil {
			*m.Time = parsed
			return nil
		}
	}
	return errors.New("give an age such as 2h, a UTC day such as 2026-01-31, or a time such as 2026-01-31T09:00:00Z")
}

func (momentFlag) String() string { return "" }
func (momentFlag) Type() string   { return "time" }

func addDeadLetterFilter(command *cobra.Command, filter *client.DeadLetterFilter) {
	flags := command.Flags()
	flags.StringVar(&filter.Code, "code", "", "only those with this code, such as invalid_value")
	flags.StringVar(&filter.Batch, "batch", "", "only those of this batch")
	flags.StringSliceVar(&filter.IDs, "id", nil, "only those with these ids")
	flags.Var(momentFlag{&filter.Since}, "since", "only those since a time (2026-01-31T09:00:00Z) or an age (2h)")
	flags.Var(momentFlag{&filter.Until}, "until", "only those before a time or an age")
	// An unset shell variable must not turn "these" into "all".
	command.PreRunE = func(*cobra.Command, []string) error {
		for name, empty := range map[string]bool{"code": filter.Code == "", "batch": filter.Batch == "", "id": len(filter.IDs) == 0} {
			if empty && flags.Changed(name) {
				return fmt.Errorf("--%s is empty; leave it out to choose all", name)
			}
		}
		return nil
	}
}

func (r *remote) deadLettersList() *cobra.Command {
	var filter client.DeadLetterFilter
	var page pageFlags
	command := &cobra.Command{
		Use: "list STREAM", Short: "List dead letters, oldest first; --json shows whole records", Args: argumentCount(1, 1),
		RunE: r.run(func(ctx context.Context, args []string) error {
			letters, next, err := collectPages(page, func(limit int, after string) ([]api.DeadLetter, string, error) {
				filter.Limit, filter.After = limit, after
				page, err := r.DeadLetters(ctx, args[0], filter)
				return page.DeadLetters, page.Next, err
			})
			if err != nil {
				return err
			}
			return show(&r.printer, api.DeadLetters{DeadLetters: letters, Next: next}, func() {
				var rows [][]string
				for _, letter := range letters {
					rows = append(rows, []string{
						letter.ID, timeOrDash(&letter.Time), letter.Code, orDash(letter.Column),
						terminal.Shorten(string(letter.Record), shownRecordWidth), letter.Message,
					})
				}
				r.table([]string{"ID", "Time", "Code", "Column", "Record", "Message"}, rows, "No dead letters.")
				r.morePages(next)
			})
		}),
	}
	addDeadLetterFilter(command, &filter)
	page.addTo(command)
	return command
}

func (r *remote) deadLettersReplay() *cobra.Command {
	var filter client.DeadLetterFilter
	var overwrite bool
	command := &cobra.Command{
		Use: "replay STREAM", Short: "Send dead letters through the stream again, once their cause is mended", Args: argumentCount(1, 1),
		RunE: r.run(func(ctx context.Context, args []string) error {
			replayed, err := r.ReplayDeadLetters(ctx, args[0], filter, overwrite)
			if err != nil {
				return err
			}
			err = show(&r.printer, replayed, func() {
				r.recordErrors(replayed.Errors)
				r.linef("Replayed %s: %s.", countOf(replayed.Received, "dead letter"), describeCounts(replayed.Counts))
				if replayed.Superseded > 0 {
					r.linef("Left %s as superseded: a later write may have the same key. Purge them, or add --overwrite.", countOf(replayed.Superseded, "dead letter"))
				}
			})
			if failed := replayed.Failed + replayed.Unconfirmed; failed > 0 {
				return failedRecords(failed, args[0])
			}
			return err
		}),
	}
	command.Flags().BoolVar(&overwrite, "overwrite", false, "also write those whose key may have been written since, and so undo that")
	addDeadLetterFilter(command, &filter)
	return command
}

func (r *remote) deadLettersPurge() *cobra.Command {
	var filter client.DeadLetterFilter
	var yes bool
	command := &cobra.Command{
		Use: "purge STREAM", Short: "Delete dead letters for good: those chosen or, once confirmed, all the stream's", Args: argumentCount(1, 1),
		RunE: r.run(func(ctx context.Context, args []string) error {
			if filter.ChoosesAll() && !yes && !confirmed(ctx, fmt.Sprintf("Delete every dead letter of %q for good?", args[0])) {
				return errors.New("nothing was purged; to delete all of the stream's dead letters add --yes, or choose some with a filter such as --code")
			}
			purged, err := r.PurgeDeadLetters(ctx, args[0], filter)
			if err != nil {
				return err
			}
			return show(&r.printer, purged, func() { r.linef("Purged %s.", countOf(purged.Purged, "dead letter")) })
		}),
	}
	command.Flags().BoolVar(&yes, "yes", false, "with no filter, delete all without asking")
	addDeadLetterFilter(command, &filter)
	return command
}
