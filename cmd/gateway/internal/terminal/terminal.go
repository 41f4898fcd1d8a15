// Package terminal prints text that came from users, so that it cannot act on
// the terminal or pass for the program's own output.
package terminal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/mattn/go-isatty"
	"github.com/mattn/go-runewidth"
)

const columnGap = 2

// Is reports whether w is a terminal.
func Is(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && isatty.IsTerminal(file.Fd())
}

// isUnsafe leaves alone the joiners that emoji and some scripts need.
func isUnsafe(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Safe spells out control characters, line breaks and bytes that are not UTF-8, as Go would.
func Safe(text string) string {
	var safe strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if isUnsafe(r) || r == utf8.RuneError && size == 1 {
			safe.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		} else {
			safe.WriteString(text[:size])
		}
		text = text[size:]
	}
	return safe.String()
}

// Lines is Safe for text whose line breaks are the program's own.
func Lines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Safe(line)
	}
	return strings.Join(lines, "\n")
}

// Paragraph is Safe for a message of several lines: it indents all but the first.
func Paragraph(text string) string {
	return strings.ReplaceAll(Lines(strings.ReplaceAll(strings.TrimRight(text, "\n"), "\t", "  ")), "\n", "\n  ")
}

// Shorten cuts text to about that many columns.
func Shorten(text string, width int) string { return runewidth.Truncate(text, width, "…") }

// Table lines up rows in columns, by the width that their text takes on screen.
func Table(rows [][]string) string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], runewidth.StringWidth(Safe(cell)))
		}
	}
	var table strings.Builder
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(runewidth.FillRight(Safe(cell), widths[i]+columnGap))
		}
		table.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	return table.String()
}

// JSON indents a value, and escapes the control characters that JSON allows unescaped.
func JSON[T any](value T) (string, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return "", err
	}
	var safe strings.Builder
	for _, r := range encoded.String() {
		if r == '\n' || !isUnsafe(r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	return safe.String(), nil
}

// Cells picks the named members of JSON objects, for Table. Numbers keep every digit.
func Cells(names []string, objects []json.RawMessage) [][]string {
	rows := make([][]string, len(objects))
	for i, object := range objects {
		var members map[string]json.RawMessage
		_ = json.Unmarshal(object, &members) // anything but an object has no members
		for _, name := range names {
			text := "NULL" // which Unmarshal leaves for a null
			if value := members[name]; value != nil && json.Unmarshal(value, &text) != nil {
				text = string(value)
			}
			rows[i] = append(rows[i], text)
		}
	}
	return rows
}
