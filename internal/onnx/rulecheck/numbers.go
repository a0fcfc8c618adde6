package rulecheck

import (
	"fmt"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/form"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
)

func terms(law *rewrite.Law) []*rewrite.Term {
	return slices.AppendSeq(slices.Collect(law.Pattern.All()), law.Replacement.All())
}

// parts lists an expression and all within it.
func parts(e *rewrite.Expr) []*rewrite.Expr {
	all := []*rewrite.Expr{e}
	for _, arg := range e.Args {
		all = append(all, parts(arg)...)
	}
	return all
}

// noteNumbers collects the numbers that the law is written with.
func (s *sampler) noteNumbers() {
	var exprs []*rewrite.Expr
	for _, t := range terms(s.law) {
		if t.Kind == rewrite.NumberTerm {
			s.numbers = append(s.numbers, t.Number)
		}
		for _, stated := range t.Stated {
			exprs = append(exprs, parts(stated.Value)...)
		}
	}
	for _, c := range s.law.Conditions {
		exprs = slices.Concat(exprs, parts(c.Left), parts(c.Right))
	}
	for _, e := range exprs {
		if e.Kind == "number" && e.Number != form.End {
			s.numbers = append(s.numbers, e.Number)
			s.noteCount(e.Number)
		}
	}
}

func (s *sampler) noteCount(v float64) {
	if size := math.Abs(v); size > 1 && size <= maxCount && size == math.Trunc(size) && !slices.Contains(s.counts, int64(size)) {
		s.counts = append(s.counts, int64(size))
		s.limit = max(s.limit, 4*int64(size)+4)
	}
}

// bounds lists the expressions that an integer attribute is given, or is compared with.
func (s *sampler) bounds() (exprs []*rewrite.Expr) {
	for _, t := range terms(s.law) {
		for _, stated := range t.Stated {
			if spec, _ := form.Lookup(t.Ops[0]); spec.Attr(stated.Name).Kind != graph.KindFloat {
				exprs = append(exprs, stated.Value)
			}
		}
	}
	for _, c := range s.law.Conditions {
		if slices.ContainsFunc(append(parts(c.Left), parts(c.Right)...), func(e *rewrite.Expr) bool {
			return slices.Contains([]string{"starts", "ends", "steps", "strides"}, e.Attr)
		}) {
			exprs = append(exprs, c.Left, c.Right)
		}
	}
	return slices.DeleteFunc(exprs, func(e *rewrite.Expr) bool { return e.Kind == "attribute" })
}

// reachDraws is the number of instances on which a law's bounds are worked out.
const reachDraws = 20

// reach widens the sizes to pass every bound of a Slice and every stride that the
// law computes, since on smaller tensors those have no effect. It refuses one
// that no size can pass.
func (s *sampler) reach() error {
	var found []float64
	for _, e := range s.bounds() {
		largest := 0.0
		for range reachDraws {
			d, err := s.next()
			if err != nil {
				return err
			}
			values, _ := s.law.Sizes(e, d.Site)
			for _, v := range values {
				if size := math.Abs(float64(v)); size < form.End {
					largest = max(largest, size)
				}
			}
		}
		if largest > maxCount {
			return fmt.Errorf("it cannot be verified: it has an attribute of %.0f, and sizes are drawn only around numbers up to %d; for a Slice to the end, write end", largest, maxCount)
		}
		found = append(found, largest)
	}
	for _, v := range found {
		s.noteCount(v)
	}
	return nil
}
