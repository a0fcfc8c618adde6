package rulegen

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/onnx/form"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rulecheck"
)

// A condition is a fact about shapes or attributes that a rule may need.
type condition struct {
	text string
	// weight grows with the share of real graphs that the condition shuts out.
	weight int
}

const mild, fair, strict = 2, 5, 12

// facts lists conditions that hold on the sample on which e was found.
func (e equation) facts(s spelling) (facts []condition) {
	note := func(weight int, format string, args ...any) {
		facts = append(facts, condition{fmt.Sprintf(format, args...), weight})
	}
	var variables []*term
	for part := range e.left.parts() {
		if part.symbol == nil && !slices.Contains(variables, part) {
			variables = append(variables, part)
		}
	}
	slices.SortFunc(variables, func(a, b *term) int { return strings.Compare(s.of(a), s.of(b)) })
	labelled := slices.DeleteFunc(e.left.symbols(), func(x *symbol) bool { return !e.labelled(x) })
	for i, v := range variables {
		name := s.of(v)
		switch v.role {
		case data:
			note(mild-1, "rank(%s) >= 2", name)
			note(fair, "rank(%s) >= 3", name)
			note(strict, "rank(%s) = 4", name)
		case filter:
			note(fair, "kernel(%s) = 1", name)
		case scalar:
			note(strict, "size(%s) = 1", name)
			note(fair, "dim(%s,-1) = 1", name)
			note(fair, "dim(%s,-2) = 1", name)
			for _, x := range labelled {
				if x.axial {
					note(fair, "flat(%s, %s)", name, x.label)
				}
			}
		}
		for j, w := range variables {
			other := s.of(w)
			factors := e.multiplies(v, w)
			if i != j && w.role != scalar && (v.role == scalar || v.role == w.role) {
				if note(mild, "rank(%s) <= rank(%s)", name, other); !factors {
					note(fair, "within(%s, %s)", name, other)
				}
			}
			if i < j && v.role == w.role {
				note(mild+1, "rank(%s) = rank(%s)", name, other)
			}
			if i < j && v.role == w.role && !factors {
				note(fair+1, "dim(%s,-1) = dim(%s,-1)", name, other)
				note(fair+1, "dim(%s,-2) = dim(%s,-2)", name, other)
				note(2*fair-1, "shape(%s) = shape(%s)", name, other)
			}
		}
	}
	ranked := variables[max(0, slices.IndexFunc(variables, func(v *term) bool { return v.role == data }))]
	for i, x := range labelled {
		for _, fact := range x.facts {
			note(fact.weight, "%s", strings.ReplaceAll(fact.text, "$", s.of(ranked)))
		}
		for _, y := range labelled[:i] {
			if x.axial && y.axial && x.apart(y) {
				note(fair-1, "apart(%s, %s)", y.label, x.label)
			}
		}
	}
	return facts
}

// multiplies reports whether two variables are ever the two factors of a MatMul. Their
// shapes agree on the sample by accident, and a condition that they do would only hide counterexamples.
func (e equation) multiplies(v, w *term) bool {
	for _, side := range []*term{e.left, e.right} {
		for t := range side.parts() {
			if t.symbol != nil && t.symbol.node.Is("MatMul") && v.role == w.role &&
				(t.args[0].uses&v.uses != 0 && t.args[1].uses&w.uses != 0 || t.args[0].uses&w.uses != 0 && t.args[1].uses&v.uses != 0) {
				return true
			}
		}
	}
	return false
}

// apart reports whether two symbols act on different axes of the sample.
func (s *symbol) apart(o *symbol) bool {
	axes := func(s *symbol) []int64 {
		rank := len(sampleDims[data])
		op, _ := form.Complete(s.node, slices.Repeat([]int{rank}, s.arity)...) // it has been evaluated at this rank
		list, _ := form.Axes(op, rank)
		return list
	}
	return !slices.ContainsFunc(axes(s), func(axis int64) bool { return slices.Contains(axes(o), axis) })
}

// draws is the number of shapes on which a generated rule is checked. Its
// conditions are fitted to the counterexamples, so it gets more than a user's rule.
const draws = 3000

var errNoConditions = errors.New("no conditions make it true")

// weakest returns the rule under the lightest set of facts that the verifier
// cannot refute. Each counterexample names the facts that would shut it out, and
// the next attempt is the lightest set that shuts out all so far.
func weakest(name, body string, facts []condition) (*rewrite.Law, error) {
	var refutations [][]int
	for {
		chosen, _ := lightestCover(facts, refutations, nil, 0, 1<<30)
		slices.Sort(chosen)
		line, separator := name+": "+body, " if "
		for _, i := range chosen {
			line, separator = line+separator+facts[i].text, ", "
		}
		law, err := rewrite.ParseLaw(line)
		if err != nil {
			return nil, err
		}
		var counterexample *rulecheck.Counterexample
		if _, err = rulecheck.Exact(law, draws); !errors.As(err, &counterexample) {
			return law, err
		}
		var unmet []int
		for i, fact := range facts {
			if !slices.Contains(chosen, i) && !counterexample.Meets(fact.text) {
				unmet = append(unmet, i)
			}
		}
		if unmet == nil {
			return nil, errNoConditions
		}
		refutations = append(refutations, unmet)
	}
}

// lightestCover extends chosen, which has a weight, until it holds a fact of every
// set. It returns the bound unchanged when no such cover weighs less.
func lightestCover(facts []condition, sets [][]int, chosen []int, weight, bound int) (best []int, _ int) {
	if weight >= bound {
		return nil, bound
	}
	open := slices.IndexFunc(sets, func(set []int) bool {
		return !slices.ContainsFunc(set, func(i int) bool { return slices.Contains(chosen, i) })
	})
	if open < 0 {
		return slices.Clone(chosen), weight
	}
	for _, i := range sets[open] {
		if cover, total := lightestCover(facts, sets[open+1:], append(chosen, i), weight+facts[i].weight, bound); total < bound {
			best, bound = cover, total
		}
	}
	return best, bound
}
