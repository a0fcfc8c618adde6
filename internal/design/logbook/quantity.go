package logbook

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/sheet"
)

// scale is the unit in which a column's cells are compared: the smallest that it uses.
type scale struct {
	unit string
	// binary says that a bare K is 1024.
	binary bool
	// mixed says that the column has several units, so that a number needs one.
	mixed bool
}

// size returns what a unit measures, and how much of it. Two units of one kind convert.
func (s scale) size(unit string) (kind string, factor float64) {
	lower := strings.ToLower(unit)
	if seconds, ok := times[lower]; ok {
		return "time", seconds
	}
	multiple := func(prefix string, base float64) (float64, bool) {
		power := slices.Index([]string{"", "k", "m", "g", "t"}, prefix)
		return math.Pow(base, float64(power)), power >= 0
	}
	for _, suffix := range []string{"ib", "b", "bytes", "byte", "i"} {
		if prefix, ok := strings.CutSuffix(lower, suffix); ok && unit != "i" {
			if factor, ok := multiple(prefix, 1024); ok {
				return "count", factor
			}
		}
	}
	base := 1000.0
	if s.binary {
		base = 1024
	}
	if factor, ok := multiple(lower, base); ok {
		return "count", factor
	}
	for _, suffix := range []string{"hz", "b/s", "bps", "bit", "flops", "flop/s", "ops"} {
		if prefix, ok := strings.CutSuffix(lower, suffix); ok {
			if factor, ok := multiple(prefix, 1000); ok {
				return suffix, factor
			}
		}
	}
	for _, suffix := range []string{"W", "J", "V"} {
		if prefix, ok := strings.CutSuffix(unit, suffix); ok && fractions[prefix] > 0 {
			return suffix, fractions[prefix]
		}
	}
	return lower, 1
}

var (
	times = map[string]float64{
		"ps": 1e-12, "ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "sec": 1, "min": 60, "h": 3600,
	}
	fractions = map[string]float64{"p": 1e-12, "n": 1e-9, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "m": 1e-3, "": 1, "k": 1e3}
)

// measure chooses the column's unit, and converts the cells to it.
func (c *column) measure() {
	all := slices.Concat(c.cells, c.extra, c.listed)
	c.scale = scale{binary: true}
	uses := map[string]int{}
	for _, cell := range all {
		if cell.hasNumber && finite(cell.written) && cell.written > 0 {
			uses[cell.unit]++
			c.binary = c.binary && powerOfTwo(cell.written)
		}
	}
	units := byUse(uses)
	// Bare numbers beside "12 ms" are in that unit too, but beside "4KB" they are bytes.
	if len(units) > 1 && units[0] == "" {
		if kind, _ := c.size(units[1]); kind == "time" || kind == "hz" || kind == "%" {
			units = units[1:]
		}
	}
	if len(units) > 0 {
		c.unit = units[0]
	}
	for _, unit := range units {
		own, least := c.size(c.unit)
		if kind, factor := c.size(unit); kind == own && factor != least {
			if c.mixed = true; factor < least {
				c.unit = unit
			}
		}
	}
	for _, cell := range all {
		c.convert(cell)
	}
}

func (s scale) convert(c *cell) {
	c.value, c.numeric, c.memo = c.written, c.hasNumber, ""
	if !c.hasNumber || c.unit == s.unit || c.unit == "" {
		return
	}
	own, one := s.size(s.unit)
	kind, factor := s.size(c.unit)
	// Rounding makes 1.1 s and 1100 ms one level.
	c.value, c.numeric = rounded(c.written*factor/one, 14), kind == own
}

var duration = regexp.MustCompile(`^(?:(\d+) days?,? )?(\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?)$`)

// readDurations turns 1:02:03, as spreadsheets write it, and pandas' 0 days 01:02:03 into
// seconds. It is not for every column, since a time of day looks the same.
func (c *column) readDurations() {
	for _, cell := range c.cells {
		if cell.hasNumber {
			continue
		}
		if m := duration.FindStringSubmatch(cell.text); m != nil {
			cell.written, cell.unit, cell.hasNumber = 0, "s", true
			for i, seconds := range []float64{86400, 3600, 60, 1} {
				v, _ := strconv.ParseFloat(strings.Replace(m[i+1], ",", ".", 1), 64) // no days are 0
				cell.written += v * seconds
			}
		}
	}
	c.measure()
}

// typed reads a value from the command line as a cell of the column.
func (c *column) typed(text string) *cell {
	if c.decimalComma && !strings.Contains(text, ".") && strings.Count(text, ",") == 1 {
		if point := typedCell(strings.Replace(text, ",", ".", 1)); point.hasNumber {
			point.text = text
			c.convert(point)
			return point
		}
	}
	cell := typedCell(text)
	c.convert(cell)
	return cell
}

// number reports whether the cell holds a finite number.
func (c *cell) number() bool { return c.numeric && finite(c.value) }

// missing reports whether the cell is empty, or says so.
func (c *cell) missing() bool {
	return sheet.Missing(c.text) || c.text == "-" || c.text == "–" || c.text == "—" || c.numeric && math.IsNaN(c.value)
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

func powerOfTwo(v float64) bool {
	fraction, _ := math.Frexp(v)
	return fraction == 0.5
}
