// Package rulecheck verifies one-line rules: in exact arithmetic on many drawn
// shapes, attributes and values, and then on ONNX Runtime through the rewrite
// engine. That is testing without rounding, not a proof. It knows no rule.
package rulecheck

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/exact"
	"github.com/burnish-rl/burnish/internal/onnx/form"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
)

// Version changes whenever a law that passed might no longer pass.
const Version = 2

// Evidence says what a law was checked on.
type Evidence struct {
	// Shapes counts the distinct combinations of shapes and attributes.
	Shapes int `json:"shapes"`
	// Elements counts the elements of results that were found exactly equal.
	Elements int `json:"elements"`
	// RuntimeCases counts the instances that were rewritten and run on ONNX Runtime.
	RuntimeCases int `json:"runtime_cases"`
}

// ErrRefused is matched by every error that is the law's fault.
var ErrRefused = errors.New("the rule is refused")

type refusal struct{ error }

func (refusal) Is(target error) bool { return target == ErrRefused }

// Verify runs every check: Exact, the corners that it rarely reaches, Loops and Runtime. A counterexample is made small.
func Verify(ctx context.Context, runtime *ort.Runtime, law *rewrite.Law) (Evidence, error) {
	evidence, err := exactly(ctx, law, defaultDraws)
	c, _ := errors.AsType[*Counterexample](err)
	if err == nil {
		c, err = corners(ctx, law), ctx.Err()
	}
	if c != nil {
		return evidence, c.Shrink()
	}
	if err == nil {
		err = Loops(ctx, law)
	}
	if err == nil {
		evidence.RuntimeCases, err = Runtime(ctx, runtime, law)
	}
	return evidence, err
}

const (
	defaultDraws = 2000
	// leastDraws must have had a result to compare.
	leastDraws = 12
	// elementsPerDraw ends the drawing early for a law that needs large tensors.
	elementsPerDraw = 2000
)

// Exact compares the two sides of a law on a number of draws, or on the default
// number when that is 0. The same law always gets the same draws.
func Exact(law *rewrite.Law, draws int) (Evidence, error) {
	return exactly(context.Background(), law, cmp.Or(draws, defaultDraws))
}

// tally counts the elements of results.
type tally struct {
	equal int
	// undecided ones overflowed in the replacement.
	undecided int
	// unproved ones agree only to float64's rounding.
	unproved int
}

func exactly(ctx context.Context, law *rewrite.Law, draws int) (Evidence, error) {
	s, seen := newSampler(law, 0), map[string]bool{}
	if err := s.reach(); err != nil {
		return Evidence{}, refusal{err}
	}
	var sum tally
	var fruitful int
	var spent int64
	for i := 0; i < draws && (spent < int64(draws)*elementsPerDraw || i < 4*leastDraws) || i < 8*leastDraws && fruitful < leastDraws; i++ {
		if err := ctx.Err(); err != nil {
			return Evidence{}, err
		}
		d, err := s.next()
		if err != nil {
			return Evidence{}, refusal{err}
		}
		how, before := spread(i%int(mixed+1)), sum.equal+sum.unproved
		if c := s.compare(d, s.values(d, how), &sum); c != nil {
			if errors.Is(c.invalid, errTooLarge) {
				return Evidence{}, refusal{errors.New("it cannot be verified: its replacement is too large to evaluate")}
			}
			c.spread = how
			return Evidence{}, c
		}
		if spent += d.total + d.work/4; sum.equal+sum.unproved > before {
			fruitful++
			seen[s.spell(law.Pattern, d, false)] = true
		}
	}
	switch {
	case sum.unproved > 0:
		return Evidence{}, refusal{errors.New("it cannot be proved: its sides agree to about 14 digits, but not by the laws of arithmetic and Exp, " +
			"and the verifier knows no identities of Sqrt, Log, Erf, Sin or Cos")}
	case fruitful < leastDraws || sum.undecided > sum.equal:
		return Evidence{}, refusal{errors.New("it cannot be verified: its result is undefined, or overflows, on nearly all values")}
	}
	return Evidence{Shapes: len(seen), Elements: sum.equal}, nil
}

// evaluate computes a side of the law. An omitted input gives nil.
func (s *sampler) evaluate(t *rewrite.Term, d *draw, v values) (*exact.Tensor, error) {
	if l := s.leafOf[t]; l != nil {
		return v[l.key], nil
	}
	switch t.Kind {
	case rewrite.VarTerm:
		return v[t.Name], nil
	case rewrite.NumberTerm:
		return exact.Scalar(t.Number), nil
	}
	var operands []*exact.Tensor
	var shapes [][]int64
	for _, arg := range t.Args {
		operand, err := s.evaluate(arg, d, v)
		if err != nil {
			return nil, err
		}
		if operand != nil {
			operands, shapes = append(operands, operand), append(shapes, operand.Dims)
		}
	}
	op, _, err := s.operator(t, d, shapes)
	if err != nil {
		return nil, err
	}
	return exact.Apply(op, operands...)
}

var errTooLarge = errors.New("it is too large to evaluate")

// operator returns a node of either side in normal form, and the shape of its result.
func (s *sampler) operator(t *rewrite.Term, d *draw, operands [][]int64) (op *graph.Node, dims []int64, err error) {
	if op = d.Nodes[t].Op; op == nil {
		ranks := make([]int, len(operands))
		for i, dims := range operands {
			ranks[i] = len(dims)
		}
		if op, err = s.law.Operator(t, d.Site, ranks); err != nil {
			return nil, nil, err
		}
	}
	if dims, err = form.Shape(op, operands...); count(dims) > 4*maxLimit || work(op, operands, dims) > 4*maxWork {
		err = errTooLarge
	}
	return op, dims, err
}

// compare evaluates both sides. Where the pattern is undefined, the replacement may be anything.
func (s *sampler) compare(d *draw, v values, sum *tally) *Counterexample {
	c := &Counterexample{sampler: s, draw: d, values: v, at: -1}
	c.want, _ = s.evaluate(s.law.Pattern, d, v)
	if c.got, c.invalid = s.evaluate(s.law.Replacement, d, v); c.got == nil && c.invalid == nil {
		c.invalid = errors.New("it is an omitted input")
	}
	if c.invalid != nil || !slices.Equal(c.want.Dims, c.got.Dims) {
		return c
	}
	for i, want := range c.want.Values {
		switch got := c.got.Values[i]; {
		case !want.Known():
		case got.Defined() && !got.Known():
			sum.undecided++
		case got.Defined() && got.Equal(want):
			sum.equal++
		case got.Defined() && !got.Apart(want) && s.transcendental():
			sum.unproved++
		default:
			c.at = i
			return c
		}
	}
	return nil
}

func (s *sampler) transcendental() bool {
	return slices.ContainsFunc(terms(s.law), func(t *rewrite.Term) bool { return slices.ContainsFunc(t.Ops, exact.Transcendental) })
}
