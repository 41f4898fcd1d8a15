package main

import (
	"context"
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/client"
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

const maxPage = 1000

// pageFlags choose how much of a long list is printed.
type pageFlags struct {
	limit int
	after string
}

func (p *pageFlags) addTo(command *cobra.Command) {
	command.Flags().IntVar(&p.limit, "limit", 100, "how many to list; 0 lists all")
	command.Flags().StringVar(&p.after, "after", "", "carry on from where an earlier list stopped")
}

// collectPages fetches pages until the limit or the list's end. It returns where to carry on.
func collectPages[T any](p pageFlags, fetch func(limit int, after string) ([]T, string, error)) ([]T, string, error) {
	if p.limit < 0 {
		return nil, "", errors.New("--limit cannot be negative; 0 lists all")
	}
	all := []T{}
	for {
		size := maxPage
		if p.limit > 0 {
			size = min(size, p.limit-len(all))
		}
		page, next, err := fetch(size, p.after)
		all, p.after = append(all, page...), next
		if err != nil || next == "" || p.limit > 0 && len(all) >= p.limit {
			return all, next, err
		}
	}
}

func (p *printer) morePages(next string) {
	if next != "" {
		p.linef("There may be more: add --after %q, or --limit 0 for all.", next)
	}
}

func (r *remote) streamGroups() *cobra.Command {
	var page pageFlags
	var stalled bool
	var table string
	command := &cobra.Command{
		Use: "groups STREAM", Short: "List order groups and counters", Args: argumentCount(1, 1),
		RunE: r.run(func(ctx context.Context, args []string) error {
			groups, next, err := collectPages(page, func(limit int, after string) ([]stream.GroupState, string, error) {
				page, err := r.Groups(ctx, args[0], client.GroupFilter{Table: table, Stalled: stalled, Limit: limit, After: after})
				return page.Groups, page.Next, err
			})
			if err != nil {
				return err
			}
			return show(&r.printer, api.Groups{Groups: groups, Next: next}, func() {
				r.groupTable(groups...)
				r.morePages(next)
			})
		}),
	}
	command.Flags().BoolVar(&stalled, "stalled", false, "only the groups in which records wait")
	page.addTo(command)
	addTableFlag(command, &table)
	return command
}

func addTableFlag(command *cobra.Command, table *string) {
	command.Flags().StringVar(table, "table", "", "which `TABLE` of a stream of many; each has groups of its own")
}

func (r *remote) groupTable(groups ...stream.GroupState) {
	var rows [][]string
	for _, g := range groups {
		name := g.Group
		if name == "" {
			name = `""`
		}
		rows = append(rows, []string{
			name, strconv.Itoa(g.Partition), numberOrDash(g.Expected), numberOrDash(g.Maximum), yesOrDash(g.Closed),
			commas(g.Waiting), numberOrDash(g.Lowest), timeOrDash(g.WaitingSince), numberOrDash(g.NextSequence),
		})
	}
	r.table([]string{"Group", "Partition", "Awaits", "Maximum", "Closed", "Waiting", "Lowest", "Since", "Next sequence"}, rows, "No groups.")
}

func (r *remote) streamAdvance() *cobra.Command {
	return r.groupChange(client.TableGroups.Advance, "the number to await, or to give next (default: the lowest that waits)", &cobra.Command{
		Use:   "advance STREAM [GROUP]",
		Short: "Give up a group's gap, or raise a counter",
		Example: `  gateway stream advance orders batch-7             # release the records behind the gap
  gateway stream advance events --to 5000 --counter # the stream's next number is 5000`,
	})
}

func (r *remote) streamReset() *cobra.Command {
	return r.groupChange(client.TableGroups.Reset, "the number to go back to (default: forget the group)", &cobra.Command{
		Use:   "reset STREAM [GROUP]",
		Short: "Set a group back, or forget it",
	})
}

func (r *remote) streamForget() *cobra.Command {
	command := &cobra.Command{
		Use: "forget STREAM [GROUP]", Short: "Drop sequence counters; a group that returns is numbered from the start again", Args: argumentCount(1, 2),
		Example: `  gateway stream forget events session-7   # one group's
  gateway stream forget events --idle 24h  # all that have been unused for a day`,
	}
	var table string
	addTableFlag(command, &table)
	idle := command.Flags().Duration("idle", 0, "choose all counters that have been unused this long; 0s chooses all")
	command.RunE = r.run(func(ctx context.Context, args []string) error {
		var choice api.CounterChoice
		if len(args) == 2 {
			choice.Group = args[1]
		}
		if command.Flags().Changed("idle") {
			choice.Idle = (*stream.Duration)(idle)
		}
		if (choice.Group == "") == (choice.Idle == nil) {
			return errors.New("name either a group, or --idle for all counters that have been unused that long")
		}
		forgotten, err := r.GroupsOf(args[0], table).Forget(ctx, choice)
		if err != nil {
			return err
		}
		return show(&r.printer, forgotten, func() { r.linef("Forgot %s.", countOf(forgotten.Forgotten, "counter")) })
	})
	return command
}

type groupAction func(client.TableGroups, context.Context, api.GroupChange) (stream.GroupState, error)

func (r *remote) groupChange(action groupAction, toHelp string, command *cobra.Command) *cobra.Command {
	var change api.GroupChange
	var table string
	addTableFlag(command, &table)
	to := command.Flags().Int64("to", 0, toHelp)
	command.Flags().BoolVar(&change.Counter, "counter", false, "change the sequence counter of a stream that has enforce_order too")
	command.Args = argumentCount(1, 2)
	command.RunE = r.run(func(ctx context.Context, args []string) error {
		if len(args) == 2 {
			change.Group = args[1]
		}
		if command.Flags().Changed("to") {
			change.To = to
		}
		group, err := action(r.GroupsOf(args[0], table), ctx, change)
		if err != nil {
			return err
		}
		return show(&r.printer, group, func() {
			r.linef("Done. The group now stands at:")
			r.groupTable(group)
		})
	})
	return command
}
