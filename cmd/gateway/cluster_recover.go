package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kudugateway/kudu-gateway/raftcluster"
)

type recoverFlags struct {
	dataDir   string
	others    []string
	confirmed bool
}

func (r *remote) clusterRecover() *cobra.Command {
	var f recoverFlags
	command := &cobra.Command{
		Use:   "recover --data-dir DIR",
		Short: "Make a stopped survivor a cluster of one, when the majority is gone for good",
		Long: `Make a stopped survivor a cluster of one, when the majority is gone for good.

It works on the node's data directory, and calls no gateway. It says what may be
lost, and changes nothing without --yes. If the other nodes can still be started,
start them instead: that loses nothing.`,
		Args: argumentCount(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			r.out = command.OutOrStdout()
			return f.recover(&r.printer)
		},
	}
	command.Flags().StringVar(&f.dataDir, "data-dir", "", "the stopped survivor's data directory")
	command.Flags().StringArrayVar(&f.others, "include", nil, "another survivor's data `directory`, whose logs may be more complete; may be repeated")
	command.Flags().BoolVar(&f.confirmed, "yes", false, "accept what may be lost, and recover")
	_ = command.MarkFlagRequired("data-dir") // fails only for an unknown flag
	return command
}

func (f *recoverFlags) recover(p *printer) error {
	plan, err := raftcluster.PlanRecovery(f.dataDir, f.others...)
	if err != nil {
		return err
	}
	err = show(p, plan, func() {
		p.linef("Node %s becomes a cluster of one. Members dropped: %s.", plan.Node, orDash(strings.Join(plan.Dropped, ", ")))
		p.list("What may be lost:", plan.Warnings)
	})
	if err != nil {
		return err
	}
	if !f.confirmed {
		return errors.New("nothing has been changed; add --yes to recover")
	}
	done, err := raftcluster.Recover(f.dataDir, f.others...)
	if err == nil && !p.asJSON {
		p.list("Recovered. Next:", done.NextSteps)
	}
	return err
}

func (p *printer) list(title string, items []string) {
	if len(items) > 0 {
		p.linef("")
		p.linef("%s", title)
	}
	for _, item := range items {
		p.linef("  - %s", item)
	}
}
