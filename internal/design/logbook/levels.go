package logbook

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/burnish-rl/burnish/internal/design/space"
	"github.com/burnish-rl/burnish/internal/sheet"
)

// gridSteps is how many steps lie between the ends of a continuous parameter.
const gridSteps = 64

// key is equal for the spellings of one level: 8 and 8.0, 1MB and 1024KB, True and TRUE.
func (c *cell) key() string {
	if c.memo == "" {
		c.memo = c.canonical()
	}
	return c.memo
}

func (c *cell) canonical() string {
	if c.number() && !c.pair {
		return strconv.FormatFloat(c.value+0, 'g', -1, 64) // adding 0 makes -0 into 0
	}
	if len(c.text) == 1 {
		return c.text // n and N may well differ
	}
	if truth, ok := sheet.Bool(c.text); ok && len(c.text) > 3 {
		return strconv.FormatBool(truth)
	}
	return strings.ToLower(strings.Join(strings.Fields(norm.NFKC.String(c.text)), " "))
}

// level is one value of a column.
type level struct {
	keys []string
	*cell
	// at is the number that places it.
	at float64
}

// distinct lists the values of some cells in the order of their first use, each in its commonest spelling.
func distinct(cells []*cell) []level {
	uses, index := map[*cell]int{}, map[string]int{}
	var once []*cell
	for _, c := range cells {
		if uses[c]++; uses[c] == 1 {
			once = append(once, c)
		}
	}
	var levels []level
	for _, c := range once {
		key := c.key()
		if i, seen := index[key]; !seen {
			index[key], levels = len(levels), append(levels, level{[]string{key}, c, c.value})
		} else if uses[c] > uses[levels[i].cell] {
			levels[i].cell = c
		}
	}
	return levels
}

func (c *column) spellings() (texts []string) {
	for _, l := range distinct(c.cells) {
		texts = append(texts, l.text)
	}
	return texts
}

// param makes a column into a parameter, and returns the level of each key.
func (c *column) param(grid bool) (space.Param, map[string]int) {
	// The log's spelling wins over that of the candidates.
	levels := distinct(c.cells)
	logged := map[string]bool{}
	for _, l := range levels {
		logged[l.keys[0]] = true
	}
	levels = append(levels, slices.DeleteFunc(distinct(slices.Concat(c.extra, c.listed)), func(l level) bool { return logged[l.keys[0]] })...)

	p := space.Param{Name: c.name}
	if ordered, ok := c.orderNumbers(&p, levels, grid && c.listed == nil); ok {
		levels = ordered
	} else {
		levels = c.orderWords(&p, levels)
	}
	index := map[string]int{}
	for i, l := range levels {
		p.Values = append(p.Values, l.text)
		for _, key := range l.keys {
			index[key] = i
		}
	}
	return p, index
}

func places(levels []level) []float64 {
	at := make([]float64, len(levels))
	for i, l := range levels {
		at[i] = l.at
	}
	return at
}

func byPlace(a, b level) int { return cmp.Compare(a.at, b.at) }

// orderNumbers orders numbers, with at most one word such as auto below them and one such as unlimited above.
func (c *column) orderNumbers(p *space.Param, all []level, grid bool) (levels []level, ok bool) {
	var below, above []level
	for _, l := range all {
		switch {
		case l.number() && !l.pair:
			levels = append(levels, l)
		case endless.MatchString(l.keys[0]):
			above = append(above, l)
		case l.missing() && len(below) > 0 && below[0].missing():
			below[0].keys = append(below[0].keys, l.keys...)
		default:
			below = append(below, l)
		}
	}
	if len(levels) == 0 || len(below) > 1 || len(above) > 1 {
		return nil, false
	}
	slices.SortFunc(levels, byPlace)
	p.Log = logarithmic(places(levels))
	if p.Real = continuous(places(levels), c.count((*cell).number)); p.Real && grid && !c.mixed {
		levels = c.withGrid(levels, p.Log)
	}
	low, high := levels[0].at, levels[len(levels)-1].at
	step := max((high-low)/float64(min(max(len(levels)-1, 1), 8)), 1e-9*math.Abs(low))
	if step == 0 {
		step = 1
	}
	if p.Unset = len(below) > 0; p.Unset {
		if below[0].at = low - step; p.Log && low > 0 {
			below[0].at = low / 2
		} else {
			p.Log = false
		}
	}
	if len(above) > 0 {
		if above[0].at = high + step; p.Log {
			above[0].at = 2 * high
		}
	}
	levels = slices.Concat(below, levels, above)
	p.Numbers = places(levels)
	return levels, finite(p.Numbers[len(levels)-1] - p.Numbers[0])
}

// logarithmic reports whether rising numbers are spread more evenly by their ratios than by their differences.
func logarithmic(numbers []float64) bool {
	n := len(numbers)
	if n < 3 || numbers[0] < 0 || numbers[n-1] < 4*cmp.Or(numbers[0], numbers[1]) {
		return false
	}
	unevenness := func(log bool) (sum float64) {
		for i, at := range (space.Param{Values: make([]string, n), Numbers: numbers, Log: log}).Positions() {
			sum += math.Abs(at - float64(i)/float64(n-1))
		}
		return sum
	}
	return unevenness(true) < unevenness(false)-1e-9
}

// continuous reports whether a parameter was drawn from a range, so that its values seldom repeat.
func continuous(numbers []float64, rows int) bool {
	least := 8
	if !slices.ContainsFunc(numbers, func(v float64) bool { return v != math.Trunc(v) }) {
		least = 20
	}
	return len(numbers) >= least && 5*len(numbers) > 3*rows && slices.ContainsFunc(numbers, func(v float64) bool { return !powerOfTwo(v) })
}

var exponent = regexp.MustCompile(`\d[eE][-+]?\d`)

// withGrid adds values between the logged ones, no finer than those are written.
func (c *column) withGrid(levels []level, log bool) []level {
	decimals, stride := 0, int64(0)
	for _, l := range levels {
		_, fraction, _ := strings.Cut(strconv.FormatFloat(l.at, 'f', -1, 64), ".")
		decimals = max(decimals, len(fraction))
		for rest := int64(min(l.at-levels[0].at, 1<<53)); rest != 0; {
			stride, rest = rest, stride%rest
		}
	}
	low, high := levels[0].at, levels[len(levels)-1].at
	if log && low == 0 {
		low = levels[1].at
	}
	last := levels[len(levels)-1]
	suffix, form := "", byte('f')
	if slices.ContainsFunc(levels, func(l level) bool { return exponent.MatchString(l.text) }) && decimals > 0 {
		form = 'g'
	}
	if i := strings.LastIndexAny(last.text, "0123456789"); last.unit != "" {
		suffix = last.text[i+1:]
	}
	for i := 1; i < gridSteps; i++ {
		share := float64(i) / gridSteps
		v := low + share*(high-low)
		if log {
			v = low * math.Pow(high/low, share)
		}
		if decimals == 0 {
			v = low + math.Round((v-low)/float64(stride))*float64(stride)
		} else {
			// Four digits, and more where the range is narrow for its size.
			v = rounded(v, 4+max(0, int(math.Log10(max(math.Abs(v)/(high-low), 1)))))
			v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'f', decimals, 64), 64)
		}
		fresh := level{cell: &cell{text: strconv.FormatFloat(v+0, form, -1, 64) + suffix, value: v, numeric: true}, at: v}
		if c.decimalComma {
			fresh.text = strings.Replace(fresh.text, ".", ",", 1)
		}
		if at, taken := slices.BinarySearchFunc(levels, fresh, byPlace); !taken && v > low && v < high {
			fresh.keys = []string{fresh.key()}
			levels = slices.Insert(levels, at, fresh)
		}
	}
	return levels
}

func rounded(v float64, digits int) float64 {
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64)
	return v
}

var numbered = regexp.MustCompile(`^(\D*)(\d{1,9})(\D*)$`)

// orderWords orders words by a ladder, or as O1, O2 and O3 are. Others are sorted only to be shown.
func (c *column) orderWords(p *space.Param, levels []level) []level {
	*p = space.Param{Name: p.Name}
	slices.SortFunc(levels, func(a, b level) int {
		rank := func(l level) int { return slices.Index([]bool{l.text == "", l.number(), true}, true) }
		if a.number() && b.number() {
			return cmp.Or(byPlace(a, b), cmp.Compare(a.text, b.text))
		}
		return cmp.Or(rank(a)-rank(b), cmp.Compare(a.keys[0], b.keys[0]))
	})
	words := levels
	if p.Unset = levels[0].text == ""; p.Unset {
		words = levels[1:]
	}
	if len(words) < 2 {
		return levels
	}
	place := func(number func(key string) (float64, bool)) bool {
		taken := map[float64]bool{}
		for i := range words {
			at, ok := number(folded(words[i].keys[0]))
			if !ok || taken[at] {
				return false
			}
			words[i].at, taken[at] = at, true
		}
		slices.SortFunc(words, byPlace)
		return true
	}
	var listed []string
	for _, v := range c.listed {
		listed = append(listed, folded(v.key()))
	}
	first := numbered.FindStringSubmatch(folded(words[0].keys[0]))
	switch {
	case slices.ContainsFunc(append([][]string{listed}, ladders...), func(ladder []string) bool {
		return place(func(key string) (float64, bool) { i := slices.Index(ladder, key); return float64(i), i >= 0 })
	}):
		for i := range words {
			words[i].at = float64(i)
		}
	case first != nil && place(func(key string) (float64, bool) {
		m := numbered.FindStringSubmatch(key)
		if m == nil {
			return 0, false
		}
		v, _ := strconv.ParseFloat(m[2], 64)
		return v, m[1] == first[1] && m[3] == first[3]
	}):
		p.Log = !p.Unset && logarithmic(places(words))
	default:
		return levels
	}
	if p.Unset {
		levels[0].at = words[0].at - 1
	}
	p.Numbers = places(levels)
	return levels
}

// byUse lists the keys of a count, the commonest first.
func byUse(uses map[string]int) []string {
	return slices.SortedFunc(maps.Keys(uses), func(a, b string) int { return cmp.Or(uses[b]-uses[a], cmp.Compare(a, b)) })
}
