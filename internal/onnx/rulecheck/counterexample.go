package rulecheck

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/onnx/exact"
	"github.com/burnish-rl/burnish/internal/onnx/form"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// Counterexample is the error for a law that is false.
type Counterexample struct {
	sampler *sampler
	draw    *draw
	values  values
	spread  spread

	want, got *exact.Tensor
	// invalid says why the replacement has no result.
	invalid error
	// at is the first element that differs, or -1 when the shapes do.
	at int
}

// Is makes the error match ErrRefused.
func (c *Counterexample) Is(target error) bool { return target == ErrRefused }

// Meets reports whether conditions, written as after "if", hold in the counterexample.
func (c *Counterexample) Meets(conditions string) bool {
	return c.sampler.law.Proves(conditions, c.draw.Site)
}

const (
	// shrinkAttempts in a row that find nothing smaller end the shrinking.
	shrinkAttempts = 600
	// shownElements is how many elements of a tensor are printed, and simplified.
	shownElements = 24
)

// Shrink returns a counterexample with tensors as small, and numbers as round, as it can find.
func (c *Counterexample) Shrink() *Counterexample {
	s := c.sampler
	for idle := int64(0); idle < shrinkAttempts; idle += 1 + c.draw.largest/usualLimit {
		s.pool = append(s.pool[:0], c.draw)
		d := s.attempt()
		if s.chance(0.3) {
			d = c.narrowed()
		}
		if d == nil || s.bulk(d) >= s.bulk(c.draw) {
			continue
		}
		for _, how := range []spread{whole, c.spread, c.spread} {
			if smaller := s.compare(d, s.values(d, how), &tally{}); smaller != nil {
				smaller.spread, c, idle = c.spread, smaller, 0
				break
			}
		}
	}
	for _, l := range s.leaves {
		if t := c.values[l.key]; t != nil && l.Kind != rewrite.NumberTerm && l.typ != tensor.Bool && len(t.Values) <= shownElements {
			for i := range t.Values {
				c = c.rounded(l, i)
			}
		}
	}
	return c
}

// narrowed lowers one size everywhere, or returns nil if the pattern does not allow that.
func (c *Counterexample) narrowed() *draw {
	s, d := c.sampler, c.draw.clone()
	dims := d.dims[pick(s, s.leaves...).key]
	if len(dims) == 0 {
		return nil
	}
	size := pick(s, dims...)
	if s.resize(d, size, 1+s.Int64N(size)); !s.complete(d) || !s.law.Admits(d.Site) {
		return nil
	}
	return d
}

// bulk measures how much there is to read in an instance.
func (s *sampler) bulk(d *draw) int64 {
	bulk := 2 * d.total
	for _, dims := range d.dims {
		bulk += int64(len(dims))
	}
	for _, n := range d.Nodes {
		for _, a := range n.Op.Attrs {
			for _, v := range a.Ints {
				bulk += min(max(v, -v), 3)
			}
		}
	}
	return bulk
}

// rounded simplifies one element, if the law then still fails.
func (c *Counterexample) rounded(l *leaf, i int) *Counterexample {
	old := c.values[l.key]
	v := old.Values[i].Float()
	oneDigit, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', 0, 64), 64)
	for _, simple := range []float64{1, -1, 2, -2, 0, 3, -3, oneDigit} {
		if l.above && simple <= 0 {
			continue
		}
		values := maps.Clone(c.values)
		values[l.key] = &exact.Tensor{Dims: old.Dims, Values: slices.Clone(old.Values)}
		values[l.key].Values[i] = exact.Decimal(simple)
		if simpler := c.sampler.compare(c.draw, values, &tally{}); simpler != nil {
			return simpler
		}
	}
	return c
}

func (c *Counterexample) Error() string {
	var rows [][2]string
	for _, l := range c.sampler.leaves {
		if t := c.values[l.key]; l.Kind == rewrite.VarTerm {
			rows = append(rows, [2]string{"?" + l.Name, c.show(t)})
		} else if l.Kind == rewrite.AnyTerm {
			rows = append(rows, [2]string{"_", c.show(t)})
		} else if len(t.Dims) > 0 {
			rows = append(rows, [2]string{fmt.Sprint(l.Number), c.show(t)})
		}
	}
	for _, t := range c.sampler.nodes {
		op := c.draw.Nodes[t].Op
		row := [2]string{cmp.Or(t.Name, "node"), form.Spell(op)}
		if (len(op.Attrs) > 0 || len(t.Ops) > 1) && !slices.Contains(rows, row) {
			rows = append(rows, row)
		}
	}
	rows = append(rows, [2]string{"pattern", c.show(c.want)})
	if c.invalid != nil {
		rows = append(rows, [2]string{"replacement", c.invalid.Error()})
	} else {
		rows = append(rows, [2]string{"replacement", c.show(c.got)})
	}
	text := "it is unsound: " + c.fault()
	for _, row := range rows {
		text += fmt.Sprintf("\n    %-12s %s", row[0], row[1])
	}
	return text
}

func (c *Counterexample) fault() string {
	switch {
	case c.invalid != nil:
		return "the replacement is not valid here, though the pattern is"
	case c.at < 0:
		return "the results differ in shape"
	}
	want, got := c.want.Values[c.at], c.got.Values[c.at]
	switch {
	case !got.Defined():
		return "the replacement is undefined here, though the pattern is not"
	case !want.Apart(got):
		return "the results differ, by less than can be printed"
	case len(c.want.Values) == 1:
		return "the results differ"
	}
	return fmt.Sprintf("the results differ at element %d, %s against %s", c.at, spellNumber(want), spellNumber(got))
}

// show gives a tensor's shape, and its values where they matter.
func (c *Counterexample) show(t *exact.Tensor) string {
	if t == nil {
		return "omitted"
	}
	shape := "shape " + graph.FixedShape(t.Dims...).String()
	switch {
	case len(t.Dims) == 0 && c.at < 0:
		return "a scalar"
	case c.at < 0:
		return shape
	case len(t.Dims) == 0:
		return spellNumber(t.Values[0])
	case len(t.Values) > shownElements:
		return nested([]int64{shownElements}, t.Values[:shownElements]) + " and so on, " + shape
	}
	return nested(t.Dims, t.Values) + ", " + shape
}

func nested(dims []int64, values []exact.Number) string {
	if len(dims) == 0 {
		return spellNumber(values[0])
	}
	var parts []string
	for part := range slices.Chunk(values, len(values)/int(dims[0])) {
		parts = append(parts, nested(dims[1:], part))
	}
	return "[" + strings.Join(parts, " ") + "]"
}

func spellNumber(v exact.Number) string {
	switch {
	case math.IsNaN(v.Float()):
		return "undefined"
	case !v.Known():
		return "?"
	}
	return strconv.FormatFloat(v.Float(), 'g', 13, 64)
}
