package rulegen

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
)

// A candidate is an equation, up to renaming.
type candidate struct {
	equation
	key string
	// samples holds the equation in each setting of its operators in which it was found.
	samples []equation
}

// pairs returns the equations between graphs of one fingerprint that are
// neither renamings of each other nor hold a common subgraph, the simplest first.
func (c *census) pairs(ctx context.Context, counts *Counts) ([]candidate, error) {
	random := rand.New(rand.NewPCG(2, 2))
	var found []candidate
	index := map[string]int{}
	for _, fingerprint := range c.order {
		class := c.classes[fingerprint]
		for i, larger := range class {
			// Classes are in order of size, and a rule that leads to a graph which is not the smallest stops halfway.
			for _, smaller := range class[:i] {
				if smaller.size > class[0].size {
					break
				}
				if e := (equation{larger, smaller}); e.plausible() {
					found = append(found, candidate{equation: e})
				}
			}
		}
	}
	counts.Pairs = len(found)
	distinct := found[:0]
	for _, f := range found {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		f.key, f.samples = f.equation.key(), []equation{f.equation}
		// A law that holds of whole tensors is the better witness.
		if i, seen := index[f.key]; !seen {
			index[f.key], distinct = len(distinct), append(distinct, f)
		} else if f.scalars() < distinct[i].scalars() {
			distinct[i] = f
		} else if f.scalars() == distinct[i].scalars() && !slices.ContainsFunc(distinct[i].samples, f.sameSettings) {
			distinct[i].samples = append(distinct[i].samples, f.equation)
		}
	}
	counts.Renamings = len(distinct)
	distinct = slices.DeleteFunc(distinct, candidate.sharesOutput)
	counts.SharedOutput = len(distinct)
	distinct = slices.DeleteFunc(distinct, func(f candidate) bool { return ctx.Err() != nil || c.sharesInput(f.equation, random) })
	counts.SharedInput = len(distinct)
	slices.SortFunc(distinct, simplestFirst)
	return distinct, ctx.Err()
}

// plausible reports whether e can be written as a rule, and is no accident of the
// sample. Inputs cancel in pairs of operators, so a larger graph loses none. When
// both sides read one twice, the law is an instance of one with more inputs.
func (e equation) plausible() bool {
	return e.left.role == data && (e.directed() || e.flipped().directed()) && (e.left.uses == e.right.uses || e.left.size <= 2) &&
		(!e.left.rereads() || !e.right.rereads())
}

func (e equation) sameSettings(o equation) bool {
	mine := slices.Concat(e.left.symbols(), e.right.symbols())
	return !slices.ContainsFunc(slices.Concat(o.left.symbols(), o.right.symbols()), func(s *symbol) bool { return !slices.Contains(mine, s) })
}

func (e equation) scalars() int { return e.count(withRole(scalar)) }

// simplestFirst puts an equation ahead of its instances and consequences.
func simplestFirst(a, b candidate) int {
	return cmp.Or(
		a.left.size+a.right.size-b.left.size-b.right.size,
		a.left.size-b.left.size,
		a.left.reads-a.left.variables()-b.left.reads+b.left.variables(),
		a.scalars()-b.scalars(),
		cmp.Compare(a.key, b.key),
	)
}

// independent keeps the candidates that do not follow from those before them.
func independent(ctx context.Context, candidates []candidate) ([]candidate, error) {
	known := theory{}
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool {
		if ctx.Err() != nil || known.implies(c.equation) {
			return true
		}
		known.add(c.equation)
		return false
	})
	return candidates, ctx.Err()
}

// sharesOutput reports whether both sides end in one operator over equal
// operands. The rule between those operands is then the whole of it.
func (e equation) sharesOutput() bool {
	l, r := e.left, e.right
	if l.symbol == nil || l.symbol != r.symbol {
		return false
	}
	same := func(a, b *term) bool { return a.fingerprint == b.fingerprint }
	return slices.EqualFunc(l.args, r.args, same) || l.symbol.commutes && same(l.args[0], r.args[1]) && same(l.args[1], r.args[0])
}

// sharesInput reports whether both sides hold one subgraph, and stay equal when a new input takes its place.
func (c *census) sharesInput(e equation, random *rand.Rand) bool {
	for part := range e.left.parts() {
		if part.symbol == nil || part == e.left || !slices.Contains(slices.Collect(e.right.parts()), part) {
			continue
		}
		fresh := drawValues(random, c.outputs[part][0].Dims)
		left, ok := c.with(e.left, part, fresh)
		right, alsoOK := c.with(e.right, part, fresh)
		if ok && alsoOK && left.fingerprint() == right.fingerprint() {
			return true
		}
	}
	return false
}

// with evaluates t with other values in the place of one of its parts.
func (c *census) with(t, part *term, instead values) (values, bool) {
	if t == part {
		return instead, true
	}
	if known, ok := c.outputs[t]; ok && !slices.Contains(slices.Collect(t.parts()), part) {
		return known, true
	}
	operands := make([]values, len(t.args))
	for i, a := range t.args {
		operands[i], _ = c.with(a, part, instead)
	}
	return evaluate(t.symbol.node, operands...)
}
