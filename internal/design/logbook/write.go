package logbook

import (
	"bufio"
	"io"
	"strings"

	"github.com/burnish-rl/burnish/internal/sheet"
)

// Write writes a table that is safe to open in a spreadsheet: a cell that would
// run as a formula stays text, and a negative number stays a number.
func Write(w io.Writer, rows [][]string, separator byte) error {
	out := bufio.NewWriter(w)
	for _, row := range rows {
		for i, text := range row {
			if i > 0 {
				_ = out.WriteByte(separator)
			}
			_, _ = out.WriteString(guarded(text))
		}
		_ = out.WriteByte('\n')
	}
	return out.Flush()
}

func guarded(text string) string {
	c := typedCell(text)
	switch {
	case !c.hasNumber || !finite(c.written) || c.unit != "" && c.unit != "%" || strings.ContainsAny(text, "( '\t\r\n"):
		return sheet.Guard(text)
	case strings.Contains(text, ","):
		return `"` + text + `"`
	}
	return text
}
