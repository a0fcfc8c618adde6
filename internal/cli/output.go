package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"

	"github.com/burnish-rl/burnish/internal/words"
)

// output remembers whether anything was printed and the first failure, so that
// commands print without checking.
type output struct {
	w    io.Writer
	used bool
	err  error
}

func (o *output) Write(p []byte) (n int, err error) {
	if o.used = true; o.err == nil {
		n, o.err = o.w.Write(p)
	}
	return n, o.err
}

func (a *app) printf(format string, args ...any) { _, _ = fmt.Fprintf(a.stdout, format, args...) }

func (a *app) printJSON(value any) {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		a.stdout.err = err
	}
}

// evidence is the outcome of a command, for people and for programs.
type evidence interface {
	WriteSummary(io.Writer) error
	WriteJSON(io.Writer) error
}

func (a *app) printEvidence(e evidence) error {
	var summary strings.Builder
	err := e.WriteSummary(&summary)
	if a.console.events {
		a.console.send(event{Event: "summary", Text: summary.String()})
	}
	if a.json {
		return e.WriteJSON(a.stdout)
	}
	headline, rest, _ := strings.Cut(summary.String(), "\n")
	a.printf("%s\n%s", a.bold(headline), rest)
	return err
}

func (a *app) bold(text string) string { return a.styles.NewStyle().Bold(true).Render(text) }

// printTable aligns all columns but the last, which wraps on a terminal. The first row is the heading.
func (a *app) printTable(rows [][]string) {
	const gap, narrowest = 2, 30
	last := len(rows[0]) - 1
	widths := make([]int, last)
	for _, row := range rows {
		for i := range widths {
			widths[i] = max(widths[i], lipgloss.Width(words.Plain(row[i]))+gap)
		}
	}
	for n, row := range rows {
		line := ""
		for i, width := range widths {
			line += a.styles.NewStyle().Width(width).Render(words.Plain(row[i]))
		}
		text, indent := words.Plain(row[last]), lipgloss.Width(line)
		if a.width-indent >= narrowest {
			text = strings.ReplaceAll(ansi.Wrap(text, a.width-indent, ""), "\n", "\n"+strings.Repeat(" ", indent))
		}
		if line += text; n == 0 {
			line = a.bold(line)
		}
		a.printf("%s\n", line)
	}
}

// printNotes prints a headline, and the notes indented below it.
func (a *app) printNotes(headline string, notes []string) {
	a.printf("%s\n", a.bold(words.Plain(headline)))
	for _, note := range notes {
		a.printf("  %s\n", words.Plain(note))
	}
}

// printSection prints a table after an empty line, unless it has no rows.
func printSection[T any](a *app, items []T, heading []string, row func(int, T) []string) {
	rows := [][]string{heading}
	for i, item := range items {
		rows = append(rows, row(i, item))
	}
	if len(items) > 0 {
		a.printf("\n")
		a.printTable(rows)
	}
}
