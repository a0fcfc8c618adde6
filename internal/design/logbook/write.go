package logbook

import (
	"bufio"
	"bytes"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/burnish-rl/burnish/internal/sheet"
)

const byteOrderMark = "\uFEFF"

// Dialect is how a table is saved, so that the spreadsheet that saved a log opens the proposals too.
type Dialect struct {
	Separator    byte
	DecimalComma bool
	// Marked says that the spreadsheet reads UTF-8 only after a byte order mark.
	Marked bool
}

// needsMark reports whether a file starts with a byte order mark, or is text in another encoding than UTF-8.
func needsMark(file *bufio.Reader) bool {
	start, _ := file.Peek(file.Size()) // an error comes again when the file is read
	if bytes.HasPrefix(start, []byte{0x1f, 0x8b}) {
		return false
	}
	return bytes.HasPrefix(start, []byte(byteOrderMark)) || !utf8.Valid(start[:bytes.LastIndexAny(start, "\r\n")+1])
}

// Write writes a table that is safe to open in a spreadsheet: a cell that would
// run as a formula stays text, and a negative number stays a number.
func (d Dialect) Write(w io.Writer, rows [][]string) error {
	out := bufio.NewWriter(w)
	if d.Marked && slices.ContainsFunc(slices.Concat(rows...), func(text string) bool { return utf8.RuneCountInString(text) < len(text) }) {
		_, _ = out.WriteString(byteOrderMark)
	}
	for _, row := range rows {
		for i, text := range row {
			if i > 0 {
				_ = out.WriteByte(d.Separator)
			}
			_, _ = out.WriteString(d.guarded(text))
		}
		_ = out.WriteByte('\n')
	}
	return out.Flush()
}

func (d Dialect) guarded(text string) string {
	c := typedCell(text)
	switch {
	case !c.hasNumber || !finite(c.written) || c.unit != "" && c.unit != "%" || strings.ContainsAny(text, "( '\t\r\n"):
		return sheet.Guard(text)
	case d.Separator == ',' && strings.Contains(text, ","):
		return `"` + text + `"`
	}
	return text
}
