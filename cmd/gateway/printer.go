package main

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/kudugateway/kudu-gateway/cmd/gateway/internal/terminal"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

// printer writes a command's result, made safe for terminals.
type printer struct {
	out      io.Writer
	asJSON   bool
	writeErr error // the first; it fails the command
}

// show prints value as JSON if that was asked for, and otherwise calls forPeople.
func show[T any](p *printer, value T, forPeople func()) error {
	if !p.asJSON {
		forPeople()
		return p.writeErr
	}
	text, err := terminal.JSON(value)
	p.write(text)
	return cmp.Or(err, p.writeErr)
}

func (p *printer) write(text string) {
	if p.writeErr == nil {
		_, p.writeErr = io.WriteString(p.out, text)
	}
}

func (p *printer) linef(format string, args ...any) {
	p.write(terminal.Safe(fmt.Sprintf(format, args...)) + "\n")
}

// table prints rows under a header, or else the sentence that says there are none.
func (p *printer) table(header []string, rows [][]string, none string) {
	if len(rows) == 0 {
		p.linef("%s", none)
		return
	}
	p.write(terminal.Table(append([][]string{header}, rows...)))
}

func (p *printer) recordErrors(failures []api.RecordError) {
	var rows [][]string
	for _, failure := range failures {
		rows = append(rows, []string{orDash(failure.Batch), strconv.Itoa(failure.Index), failure.Code, orDash(failure.Column), failure.Message})
	}
	if len(rows) > 0 {
		p.table([]string{"Batch", "Index", "Code", "Column", "Message"}, rows, "")
	}
}

func orDash(text string) string { return cmp.Or(text, "-") }

func yesOrDash(yes bool) string {
	if yes {
		return "yes"
	}
	return "-"
}

func commas(n int) string { return humanize.Comma(int64(n)) }

func countOf(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return commas(n) + " " + noun
}

func numberOrDash(n *int64) string {
	if n == nil {
		return "-"
	}
	return strconv.FormatInt(*n, 10)
}

func timeOrDash(t *time.Time) string {
	if t == nil {
		return "-"
	}
	return t.UTC().Format(time.RFC3339)
}

// describeCounts gives the number written, and each other verdict that occurred.
func describeCounts(counts verdict.Counts) string {
	parts := []string{commas(counts.Written) + " written"}
	for _, other := range []struct {
		count int
		label string
	}{
		{counts.Failed, "failed"}, {counts.Skipped, "skipped"}, {counts.Unconfirmed, "unconfirmed"},
		{counts.Queued, "queued"}, {counts.Waiting, "waiting"},
	} {
		if other.count > 0 {
			parts = append(parts, commas(other.count)+" "+other.label)
		}
	}
	return strings.Join(parts, ", ")
}
