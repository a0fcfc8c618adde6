package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/words"
)

func quantity(v float64) string {
	if v < 1000 {
		return fmt.Sprintf("%.0f", v)
	}
	return words.Scaled(v/1000, " k", " M", " G", " T")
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

func signed(n int) string {
	if n > 0 {
		return "+" + words.Grouped(n)
	}
	return strings.Replace(words.Grouped(n), "-", "−", 1)
}

// quoted shortens a name, which exporters make as long as they like, and quotes it.
func quoted(name string) string { return strconv.Quote(shortened(name, 60)) }

func shortened(name string, limit int) string {
	if runes := []rune(name); len(runes) > limit {
		return string(runes[:limit/2]) + "…" + string(runes[len(runes)-(limit-1)/2:])
	}
	return name
}
