package main

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// table is a heading and rows, for a terminal or for Markdown.
type table struct {
	words int // the first columns, which are aligned left; the rest are numbers
	rows  [][]string
}

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

func (t *table) text() string {
	widths := make([]int, len(t.rows[0]))
	for _, row := range t.rows {
		for col, cell := range row {
			widths[col] = max(widths[col], utf8.RuneCountInString(cell))
		}
	}
	var out strings.Builder
	for _, row := range t.rows {
		var line string
		for col, cell := range row {
			width := widths[col]
			if col < t.words {
				width = -width
			}
			line += fmt.Sprintf("%*s  ", width, cell)
		}
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return out.String()
}

func (t *table) markdown() string {
	var out strings.Builder
	for i, row := range t.rows {
		out.WriteString("| " + strings.Join(row, " | ") + " |\n")
		if i == 0 {
			out.WriteString(strings.Repeat("|---", t.words) + strings.Repeat("|--:", len(row)-t.words) + "|\n")
		}
	}
	return out.String()
}

// figure keeps three digits, which is more than two runs agree on. 0 was not measured.
func figure(value float64) string {
	switch {
	case value == 0:
		return "-"
	case value < 9.995:
		return fmt.Sprintf("%.2f", value)
	case value < 99.95:
		return fmt.Sprintf("%.1f", value)
	}
	unit := max(1, math.Pow(10, math.Floor(math.Log10(value))-2))
	return humanize.Comma(int64(math.Round(value/unit) * unit))
}
