package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/kudugateway/kudu-gateway/cmd/gateway/internal/streamfile"
	"github.com/kudugateway/kudu-gateway/cmd/gateway/internal/terminal"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/stream"
)

var countHeadings = []string{"Written", "Failed", "Queued", "Waiting", "Oldest"}

func countCells(stats stream.Stats) []string {
	totals := stats.Totals
	return []string{commas(totals.Written), commas(totals.Failed + totals.Unconfirmed), commas(totals.Queued), commas(totals.Waiting), oldestRecord(stats)}
}

func (r *remote) streamList() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the streams, with their queues and their health", Args: argumentCount(0, 0),
		RunE: r.run(func(ctx context.Context, _ []string) error {
			streams, err := r.Streams(ctx)
			if err != nil {
				return err
			}
			var rows [][]string
			var findings []api.Finding
			for _, s := range streams {
				table := s.Table
				if s.HasManyTables() {
					table += " (" + countOf(len(s.Status.Tables), "table") + ")"
				}
				health := s.Status.Health
				rows = append(rows, slices.Concat([]string{s.Name, table, s.Flush.Mode}, countCells(s.Status.Stats), []string{stateText(health.State, health.Findings)}))
				findings = append(findings, health.Findings...)
			}
			return show(&r.printer, api.Streams{Streams: streams}, func() {
				r.table(slices.Concat([]string{"Stream", "Table", "Flush mode"}, countHeadings, []string{"State"}),
					rows, "There are no streams. Make one with `gateway stream apply`.")
				if findings = slices.DeleteFunc(findings, isNote); len(findings) > 0 {
					r.linef("")
					r.findings(findings)
				}
			})
		}),
	}
}

func oldestRecord(stats stream.Stats) string {
	if stats.OldestSeconds == 0 {
		return "-"
	}
	return time.Duration(stats.OldestSeconds * float64(time.Second)).Round(100 * time.Millisecond).String()
}

// stateText adds the codes of what is wrong to a state.
func stateText(state string, findings []api.Finding) string {
	if codes := problemCodes(findings); codes != "" {
		return state + ": " + codes
	}
	return orDash(state)
}

func problemCodes(findings []api.Finding) string {
	var codes []string
	for _, finding := range findings {
		if !isNote(finding) && !slices.Contains(codes, finding.Code) {
			codes = append(codes, finding.Code)
		}
	}
	return strings.Join(codes, ", ")
}

func (r *remote) streamShow() *cobra.Command {
	return &cobra.Command{
		Use: "show STREAM", Short: "Show a stream's settings and state; the output can be applied again", Args: argumentCount(1, 1),
		RunE: r.run(func(ctx context.Context, args []string) error {
			s, err := r.Stream(ctx, args[0])
			if err != nil {
				return err
			}
			text, err := streamfile.Format(s.Name, s.Definition)
			if err != nil {
				return err
			}
			return show(&r.printer, s, func() {
				r.streamStatusComment(s.Status)
				r.write(terminal.Lines(text))
			})
		}),
	}
}

func (r *remote) streamStatusComment(status api.StreamStatus) {
	r.linef("# State:   %s", stateText(status.Health.State, status.Health.Findings))
	for _, line := range findingLines(status.Health.Findings) {
		r.linef("#          %s", line)
	}
	r.linef("# Records: %s received; %s", commas(status.Totals.Received), describeCounts(status.Totals))
	r.linef("# Held:    %s queued, %s waiting, %s; oldest record: %s", humanize.IBytes(uint64(status.QueuedBytes)),
		humanize.IBytes(uint64(status.WaitingBytes)), countOf(status.Groups, "group"), oldestRecord(status.Stats))
	budgets := status.Budgets.ByName()
	var shares []string
	for _, name := range slices.Sorted(maps.Keys(budgets)) {
		shares = append(shares, fmt.Sprintf("%s %d%%", name, 100*budgets[name].UsedBytes/max(1, budgets[name].LimitBytes)))
	}
	r.linef("# Budgets: %s; %s of the queue on disk", strings.Join(shares, ", "), humanize.IBytes(uint64(status.SpilledBytes)))
	if refused := status.Health.Refused; refused.Last != nil {
		r.linef("# Refused: %s with a 4xx, %s with a 503; the last at %s, with a %d: %s", countOf(int(refused.Rejected), "write"),
			commas(int(refused.Unavailable)), timeOrDash(&refused.Last.Time), refused.Last.Status, refused.Last.Reason)
	}
	r.sourceComment(status.Source)
	var rows [][]string
	for _, table := range status.Tables {
		own := slices.DeleteFunc(slices.Clone(status.Health.Findings), func(f api.Finding) bool { return f.Table != table.Table })
		rows = append(rows, slices.Concat([]string{table.Table}, countCells(table.Stats), []string{orDash(problemCodes(own))}))
	}
	r.tableComment(slices.Concat([]string{"Table"}, countHeadings, []string{"Problems"}), rows)
}

func (r *remote) sourceComment(source *api.SourceStatus) {
	switch {
	case source == nil:
	case source.IsKafka():
		r.linef("# Source:  Kafka, as the group %s; lag: %s; error: %s", source.ConsumerGroup, numberOrDash(source.Lag), orDash(source.Error))
		var rows [][]string
		for _, p := range source.Partitions {
			rows = append(rows, []string{
				p.Topic, strconv.Itoa(int(p.Partition)), orDash(p.Node), numberOrDash(&p.Offset), numberOrDash(&p.End), numberOrDash(&p.Lag), p.State,
			})
		}
		r.tableComment([]string{"Topic", "Partition", "Node", "Offset", "End", "Lag", "State"}, rows)
	default:
		r.linef("# Source:  %s loaded, %d set aside; reading: %s; error: %s",
			countOf(source.Loaded, "file"), source.SetAside, orDash(source.File), orDash(source.Error))
	}
}

func (r *remote) tableComment(header []string, rows [][]string) {
	if len(rows) > 0 {
		for line := range strings.Lines(terminal.Table(append([][]string{header}, rows...))) {
			r.write("#   " + line)
		}
	}
}
