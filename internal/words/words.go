// Package words writes counts, sizes, times and users' text for people, so that
// every message and report spells them alike. It imports nothing of burnish.
package words

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Plain makes text from a user's file safe for a terminal. It spells out line
// breaks, escape sequences, changes of writing direction and invalid bytes.
func Plain(s string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.Quote(s[:size]), `"`))
		}
		s = s[size:]
	}
	return b.String()
}

// Grouped writes a whole number in full, as 12,345.
func Grouped(n int) string {
	s := strconv.Itoa(n)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Count writes a number with a noun whose plural adds an s: 1 task, 12,345 tasks.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Grouped(n) + " " + noun + "s"
}

// FirstFew joins up to limit items and counts the rest. It never says "and 1 more".
func FirstFew(items []string, limit int) string {
	if len(items) <= limit+1 {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %s more", strings.Join(items[:limit], ", "), Grouped(len(items)-limit))
}

// Digits writes three significant digits, or more to avoid an exponent.
func Digits(v float64) string {
	decimals := 0
	switch size := math.Abs(v); {
	case size < 9.995:
		decimals = 2
	case size < 99.95:
		decimals = 1
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}

// Scaled writes v in the first of the units, each a thousand times the last, that keeps it under 1000.
func Scaled(v float64, units ...string) string {
	for math.Abs(v) >= 999.5 && len(units) > 1 {
		v, units = v/1000, units[1:]
	}
	return Digits(v) + units[0]
}

// Duration writes a time in µs, ms or s.
func Duration(seconds float64) string { return Scaled(seconds*1e6, " µs", " ms", " s") }

// ByteSize writes a size in decimal units.
func ByteSize(bytes int64) string {
	if bytes < 1000 {
		return fmt.Sprintf("%d B", bytes)
	}
	return Scaled(float64(bytes)/1000, " kB", " MB", " GB")
}
