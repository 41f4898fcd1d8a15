package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
)

const (
	jsonFile     = "results.json"
	markdownFile = "results.md"
	chartFile    = "chart.svg"
)

// report is all that one run of the program found.
type report struct {
	Setup   string    `json:"setup"`
	Results []result  `json:"results"`
	Targets []verdict `json:"targets"`
}

func (r report) save(dir string) error {
	encoded, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	chart, err := r.chart()
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, jsonFile), append(encoded, '\n'), 0o644),
		os.WriteFile(filepath.Join(dir, markdownFile), []byte(r.tables(true)), 0o644),
		os.WriteFile(filepath.Join(dir, chartFile), chart, 0o644),
	)
}

func (r report) tables(markdown bool) string {
	render, heading := (*table).text, ""
	if markdown {
		render, heading = (*table).markdown, "### "
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%s.\n", r.Setup)
	section := func(title string, t *table) {
		if len(t.rows) > 1 {
			fmt.Fprintf(&out, "\n%s%s\n\n%s", heading, title, render(t))
		}
	}
	section("Speed", speedTable(r.Results))
	section("CPU a row, and peak memory and disk", costTable(r.Results))
	section("Targets", targetTable(r.Targets))
	if unjudged := len(targets()) - len(r.Targets); unjudged > 0 {
		fmt.Fprintf(&out, "\n%d of %d targets need figures that this run lacks.\n", unjudged, len(targets()))
	}
	return out.String()
}

func speedTable(results []result) *table {
	t := &table{words: 2}
	t.add("Case", "Writer", "Rows/s", "Spread", "p50 ms", "p99 ms", "503s")
	for _, r := range results {
		m := r.Median
		lowest, highest := r.rateRange()
		t.add(r.Name, r.About, figure(m.RowsPerSecond), fmt.Sprintf("%.0f%%", 100*(highest-lowest)/m.RowsPerSecond),
			figure(m.P50Millis), figure(m.P99Millis), fmt.Sprintf("%.0f", m.Refusals))
	}
	return t
}

func costTable(results []result) *table {
	t := &table{words: 1}
	t.add("Case", "Gateway µs", "Client µs", "Kudu µs", "Gateway MiB", "Client MiB", "Kudu MiB", "Gateway disk MiB")
	for _, r := range results {
		m := r.Median
		t.add(r.Name, figure(m.Gateway.CPUMicrosPerRow), figure(m.Client.CPUMicrosPerRow), figure(m.Kudu.CPUMicrosPerRow),
			figure(m.Gateway.PeakMiB), figure(m.Client.PeakMiB), figure(m.Kudu.PeakMiB), figure(m.DiskMiB))
	}
	return t
}

func targetTable(verdicts []verdict) *table {
	t := &table{words: 4}
	t.add("Case", "Figure", "Divided by that of", "Target", "Ratio", "Verdict")
	for _, v := range verdicts {
		outcome := "missed"
		if v.Met {
			outcome = "met"
		}
		t.add(v.Case, v.Quantity, v.Against, v.Target, figure(v.Ratio), outcome)
	}
	return t
}

func caseTable(cases []benchCase) *table {
	t := &table{words: 2}
	t.add("Case", "Writer", "Rows")
	for _, c := range cases {
		t.add(c.name, c.about, humanize.Comma(int64(c.rows)))
	}
	return t
}
