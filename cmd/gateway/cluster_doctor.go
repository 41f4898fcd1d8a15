package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kudugateway/kudu-gateway/internal/api"
)

// mostAlike is how many streams' findings of one kind are printed in full. An outage of Kudu gives one for each stream.
const mostAlike = 5

func (r *remote) clusterDoctor() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Say what is wrong and what to type next; fails if records are refused or do not move", Args: argumentCount(0, 0),
		RunE: r.run(func(ctx context.Context, _ []string) error {
			findings, err := r.Doctor(ctx)
			if err != nil {
				return err
			}
			err = show(&r.printer, api.Findings{Findings: append([]api.Finding{}, findings...)}, func() {
				if !slices.ContainsFunc(findings, func(f api.Finding) bool { return !isNote(f) }) {
					r.linef("The cluster is healthy.")
				}
				r.findings(findings)
			})
			if slices.ContainsFunc(findings, func(f api.Finding) bool { return f.Severity == api.SeverityError }) {
				return errors.New("the cluster needs attention")
			}
			return err
		}),
	}
}

func isNote(finding api.Finding) bool { return finding.Severity == api.SeverityNote }

func (r *remote) findings(findings []api.Finding) {
	for _, line := range findingLines(findings) {
		r.linef("%s", line)
	}
}

func findingLines(findings []api.Finding) (lines []string) {
	alike := map[string]int{}
	var heads []string
	for _, finding := range findings {
		head := strings.ToUpper(finding.Severity) + ": " + finding.Code
		if finding.Stream != "" {
			if alike[head]++; alike[head] == mostAlike+1 {
				heads = append(heads, head)
			}
			if alike[head] > mostAlike {
				continue
			}
		}
		for _, place := range [][2]string{{" on ", finding.Node}, {" in stream ", finding.Stream}, {", table ", finding.Table}} {
			if place[1] != "" {
				head += place[0] + place[1]
			}
		}
		lines = append(lines, head, "  "+finding.Problem, "  Next: "+finding.Remedy)
	}
	for _, head := range heads {
		lines = append(lines, fmt.Sprintf("%s in %d more; --json gives all", head, alike[head]-mostAlike))
	}
	return lines
}
