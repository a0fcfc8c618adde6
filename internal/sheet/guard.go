package sheet

import "strings"

// guarded are the starts of a formula, and the apostrophe that disarms one.
const guarded = "=+-@\t\r\n'"

// Guard returns a CSV cell that a spreadsheet shows as this text and never runs. The
// quotes keep it one cell where the spreadsheet splits at semicolons or tabs too.
func Guard(text string) string {
	if needsGuard(text) {
		text = "'" + text
	}
	if strings.ContainsAny(text, "\",;|\t\r\n[(#") || strings.TrimSpace(text) != text {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return text
}

func needsGuard(text string) bool {
	text = strings.TrimLeft(text, " ")
	return text != "" && strings.IndexByte(guarded, text[0]) >= 0
}

// Unguard removes the apostrophe that Guard put before a cell's text.
func Unguard(cell string) string {
	if text, ok := strings.CutPrefix(cell, "'"); ok && needsGuard(text) {
		return text
	}
	return cell
}
