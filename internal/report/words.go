package report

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

// digits writes three significant digits, or more to avoid an exponent.
func digits(v float64) string {
	decimals := 0
	switch size := math.Abs(v); {
	case size < 9.995:
		decimals = 2
	case size < 99.95:
		decimals = 1
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}

// scaled writes v in the first of the units, each a thousand times the last, that keeps it under 1000.
func scaled(v float64, units ...string) string {
	for math.Abs(v) >= 999.5 && len(units) > 1 {
		v, units = v/1000, units[1:]
	}
	return digits(v) + units[0]
}

func duration(seconds float64) string { return scaled(seconds*1e6, " µs", " ms", " s") }

// ByteSize writes a size in decimal units.
func ByteSize(bytes int64) string {
	if bytes < 1000 {
		return fmt.Sprintf("%d B", bytes)
	}
	return scaled(float64(bytes)/1000, " kB", " MB", " GB")
}

func quantity(v float64) string {
	if v < 1000 {
		return fmt.Sprintf("%.0f", v)
	}
	return scaled(v/1000, " k", " M", " G", " T")
}

// share writes a small ratio with one digit, as 2e-6.
func share(v float64) string {
	if v == 0 || v >= 0.01 {
		return strconv.FormatFloat(v, 'g', 2, 64)
	}
	return strings.Replace(strconv.FormatFloat(v, 'e', 0, 64), "e-0", "e-", 1)
}

func percent(v float64) string {
	if math.Abs(v) < 0.0005 {
		return "0%"
	}
	return strings.Replace(fmt.Sprintf("%+.1f%%", 100*v), "-", "−", 1)
}

// grouped writes a count in full, as 12,345, because every byte of a flash memory matters.
func grouped(n int) string {
	s := strconv.Itoa(n)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

func signed(n int) string {
	if n > 0 {
		return "+" + grouped(n)
	}
	return strings.Replace(grouped(n), "-", "−", 1)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// firstFew joins up to limit items and counts the rest.
func firstFew(items []string, limit int) string {
	if len(items) <= limit+1 {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}

// quoted shortens a name, which exporters make as long as they like, and quotes it.
func quoted(name string) string { return strconv.Quote(shortened(name, 60)) }

func shortened(name string, limit int) string {
	if runes := []rune(name); len(runes) > limit {
		return string(runes[:limit/2]) + "…" + string(runes[len(runes)-(limit-1)/2:])
	}
	return name
}
