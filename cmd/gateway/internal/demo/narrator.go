package demo

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/kudugateway/kudu-gateway/cmd/gateway/internal/terminal"
)

const (
	indent = "   "

	bold  = "1"
	faint = "2"
	green = "32"
	cyan  = "36"
)

type narrator struct {
	out     io.Writer
	colored bool
	steps   int
	err     error // of the first write that failed
}

func newNarrator(out io.Writer) *narrator {
	return &narrator{out: out, colored: terminal.Is(out) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func (n *narrator) paint(style, text string) string {
	if !n.colored {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

func (n *narrator) line(text string) {
	if n.err == nil {
		_, n.err = fmt.Fprintln(n.out, strings.TrimRight(text, " "))
	}
}

func (n *narrator) heading(title string) { n.line("\n" + n.paint(bold, title)) }

func (n *narrator) step(title string) {
	n.steps++
	n.heading(fmt.Sprintf("%d. %s", n.steps, title))
}

func (n *narrator) say(format string, args ...any) { n.line(indent + fmt.Sprintf(format, args...)) }

func (n *narrator) command(format string, args ...any) {
	n.say("%s", n.paint(cyan, fmt.Sprintf(format, args...)))
}

func (n *narrator) checked(format string, args ...any) {
	n.say("%s %s", n.paint(green, "✓"), fmt.Sprintf(format, args...))
}

func (n *narrator) table(header []string, rows [][]string) {
	lines := strings.Split(strings.TrimSuffix(terminal.Table(append([][]string{header}, rows...)), "\n"), "\n")
	lines[0] = n.paint(faint, lines[0])
	for _, line := range lines {
		n.say("  %s", line)
	}
}
