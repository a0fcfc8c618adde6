package logbook

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/design/space"
	"github.com/burnish-rl/burnish/internal/words"
)

var (
	limitForm = regexp.MustCompile(`^(.*?[^<>=!\s])\s*(<=|=<|≤|>=|=>|≥|!=|≠|==|=|<|>)\s*([^<>=≤≥]*)$`)
	operators = map[string]space.Op{
		"<=": space.AtMost, "=<": space.AtMost, "≤": space.AtMost, ">=": space.AtLeast, "=>": space.AtLeast, "≥": space.AtLeast,
		"!=": space.Unequal, "≠": space.Unequal, "==": space.Equal, "=": space.Equal, "<": space.Below, ">": space.Above,
	}
)

// limitToListed keeps the proposals to the values of --values, where the log or the candidates have others.
func (r *reader) limitToListed() {
	for i, c := range r.params {
		if c.listed == nil {
			continue
		}
		p, index := c.param(false)
		limit := space.Limit{Name: c.name, Op: space.Equal, Text: c.name + " of --values", Allowed: make([]bool, p.Levels())}
		limit.Allowed[0] = r.log.Data.Space.Params[i].When != nil
		for _, v := range c.listed {
			limit.Allowed[index[v.key()]] = true
		}
		if slices.Contains(limit.Allowed, false) {
			r.log.Limits = append(r.log.Limits, limit)
		}
	}
}

func (r *reader) readLimits() error {
	r.limitToListed()
	for _, text := range r.Limits {
		m := limitForm.FindStringSubmatch(strings.TrimSpace(text))
		if m == nil || strings.ContainsAny(m[1], "<>≤≥") && r.match(m[1]) == nil {
			return r.faultf("--limit %q is not one comparison; write it in quotes, as --limit 'area<=27', and repeat the flag for another", text)
		}
		if terms := strings.FieldsFunc(m[1], func(c rune) bool { return strings.ContainsRune("*×/+-()", c) }); r.match(m[1]) == nil && len(terms) > 1 && r.match(terms[0]) != nil {
			return r.faultf("--limit %q is on a formula, and a limit is on one column; add the formula's column to the log, or list the designs that meet it with --candidates", text)
		}
		c, err := r.find("--limit", m[1])
		if err != nil {
			return err
		}
		bound := c.typed(strings.Trim(m[3], `"'`))
		limit := space.Limit{Name: c.name, Op: operators[m[2]], Bound: bound.value, Text: strings.TrimSpace(text)}
		if bound.number() && bound.unit == "" && bound.value != 0 && c.mixed && c.unit != "" {
			return r.faultf("--limit %q needs a unit, since the column has several; write it as %s%s%s%s", text, c.name, m[2], bound.text, c.unit)
		}
		if i := slices.Index(r.params, c); i >= 0 {
			err = r.limitParameter(&limit, r.log.Data.Space.Params[i], c, bound)
		} else {
			err = r.limitResult(limit, c, bound)
		}
		if err != nil {
			return err
		}
		r.log.Limits = append(r.log.Limits, limit)
	}
	return nil
}

func (r *reader) limitParameter(limit *space.Limit, p space.Param, c *column, bound *cell) error {
	_, index := c.param(r.candidates == nil)
	at, isLevel := index[bound.key()]
	equality := limit.Op == space.Equal || limit.Op == space.Unequal
	hasNumbers := slices.ContainsFunc(c.cells, (*cell).number)
	limit.Allowed = make([]bool, p.Levels())
	for level, text := range p.Values {
		switch value := c.typed(text); {
		case equality && (isLevel || bound.number() && hasNumbers):
			limit.Allowed[level] = (isLevel && level == at) == (limit.Op == space.Equal)
		case !equality && bound.number() && hasNumbers && (value.missing() || !p.Ordered() || p.Unset && level == 0):
			// A parameter that is not set breaks no limit, but a word such as auto may.
			limit.Allowed[level] = value.missing() || value.number() && limit.Holds(value.value)
		case !equality && bound.number() && hasNumbers && endless.MatchString(value.key()):
			limit.Allowed[level] = limit.Holds(math.Inf(1))
		case !equality && bound.number() && hasNumbers:
			limit.Allowed[level] = limit.Holds(p.Numbers[level])
		case isLevel && p.Ordered():
			limit.Allowed[level] = space.Limit{Op: limit.Op, Bound: float64(at)}.Holds(float64(level))
		case isLevel:
			return r.faultf("--limit %q: the values of %s have no order; use = or !=", limit.Text, p.Name)
		default:
			return r.faultf("--limit %q: %s is never %q; its values are %s", limit.Text, p.Name, bound.text, words.FirstFew(p.Values, 12))
		}
	}
	both := slices.Clone(limit.Allowed)
	texts := []string{}
	for _, other := range append(slices.Clone(r.log.Limits), *limit) {
		if other.Name == p.Name {
			texts = append(texts, other.Text)
			for level := range both {
				both[level] = both[level] && other.Allowed[level]
			}
		}
	}
	if !slices.Contains(both, true) {
		values := words.FirstFew(p.Values, 12)
		if p.Ordered() && p.Levels() > 13 {
			values = "from " + p.Values[0] + " to " + p.Values[p.Levels()-1]
		}
		return r.faultf("nothing meets the limit %s: the values of %s are %s; loosen it, or offer others with --values or --candidates", strings.Join(texts, " and "), p.Name, values)
	}
	return nil
}

func (r *reader) limitResult(limit space.Limit, c *column, bound *cell) error {
	d := r.log.Data
	at := d.Result(c.name)
	switch {
	case c.flaw != nil:
		return c.flaw
	case at < 0 && c != r.objective:
		return r.faultf("--limit %q: %q is %s, and only a parameter or a result in numbers can be limited", limit.Text, c.name, strings.Replace(string(c.role), string(result), "text", 1))
	case !bound.number():
		return r.faultf("--limit %q: %q is not a number like those of %s; give one such as %s", limit.Text, bound.text, c.name, c.cells[slices.IndexFunc(c.cells, (*cell).number)].text)
	case limit.Op == space.Equal || limit.Op == space.Unequal:
		return r.faultf("--limit %q: %s is a result, which can only be predicted; bound it with <= or >=", limit.Text, c.name)
	case c == r.objective:
		return nil // to beat every logged row is the point
	}
	low, high := math.Inf(1), math.Inf(-1)
	for row, v := range d.Results[at].Values {
		if d.Feasible[row] && limit.Holds(v) {
			return nil
		} else if d.Feasible[row] && finite(v) {
			low, high = min(low, v), max(high, v)
		}
	}
	if low > high {
		return r.faultf("--limit %q: no feasible row has a value of %s, so it cannot be predicted", limit.Text, c.name)
	}
	spell := func(v float64) string { return strconv.FormatFloat(rounded(v, 9), 'f', -1, 64) + c.unit }
	return r.faultf("nothing meets the limit %s: in the feasible rows %s runs from %s to %s; loosen it", limit.Text, c.name, spell(low), spell(high))
}
