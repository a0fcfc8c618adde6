package rulegen

import (
	"slices"
	"strconv"
)

// theory holds equations, and tells which others follow from them.
// It has each in both directions, under the family of its left side's root.
type theory map[*family][]equation

// maxSteps bounds the length of a derivation.
const maxSteps = 4

func (th theory) add(e equation) {
	for _, d := range []equation{e, e.flipped()} {
		if d.left.symbol != nil && d.right.uses&^d.left.uses == 0 {
			th[d.left.symbol.family] = append(th[d.left.symbol.family], d)
		}
	}
}

// implies reports whether e is an instance of a known equation, or follows from
// a few in turn by way of no larger graph. It ignores their conditions, so it may drop a rule but never adds one.
func (th theory) implies(e equation) bool {
	frontiers := [2][]*term{{e.left}, {e.right}}
	reachedFrom := map[string]int{identity(e.left): 0, identity(e.right): 1}
	steps := maxSteps
	if e.left.size <= 2 {
		steps = 1 // no smaller rule can move one operator past another
	}
	for step := range steps {
		side := step % 2
		var next []*term
		for _, t := range frontiers[side] {
			for _, u := range th.rewrites(t, e.left.size) {
				id := identity(u)
				if from, seen := reachedFrom[id]; !seen {
					reachedFrom[id], next = side, append(next, u)
				} else if from != side {
					return true
				}
			}
		}
		frontiers[side] = next
	}
	return false
}

// identity is the same for terms that differ only in the order of commutative operands.
func identity(t *term) string {
	if t.symbol == nil {
		return strconv.Itoa(t.variable)
	}
	operands := [2]string{identity(t.args[0])}
	if len(t.args) == 2 {
		if operands[1] = identity(t.args[1]); t.symbol.commutes {
			slices.Sort(operands[:])
		}
	}
	return t.symbol.word + t.symbol.literal + "(" + operands[0] + "," + operands[1] + ")"
}

// rewrites lists what one equation makes of t, at any place, up to a size.
func (th theory) rewrites(t *term, limit int) (results []*term) {
	if t.symbol == nil {
		return nil
	}
	for _, e := range th[t.symbol.family] {
		var b bindings
		b.match(e.left, t, func() {
			if u := b.fill(e.right); u.size <= limit {
				results = append(results, u)
			}
		})
	}
	for i, arg := range t.args {
		for _, u := range th.rewrites(arg, limit-t.size+arg.size) {
			args := slices.Clone(t.args)
			args[i] = u
			results = append(results, apply(t.symbol, args...))
		}
	}
	return results
}

// bindings holds what the variables and symbols of a pattern matched.
type bindings struct {
	terms   [8]*term
	symbols [][2]*symbol
}

// match calls found for every way in which pattern fits t. A symbol fits any setting of its family.
func (b *bindings) match(pattern, t *term, found func()) {
	switch {
	case pattern.symbol == nil && b.terms[pattern.variable] == nil:
		b.terms[pattern.variable] = t
		found()
		b.terms[pattern.variable] = nil
	case pattern.symbol == nil:
		if bound := b.terms[pattern.variable]; bound == t || bound.size == t.size && bound.uses == t.uses && identity(bound) == identity(t) {
			found()
		}
	case t.symbol != nil && t.symbol.family == pattern.symbol.family:
		b.symbols = append(b.symbols, [2]*symbol{pattern.symbol, t.symbol})
		if len(t.args) == 1 {
			b.match(pattern.args[0], t.args[0], found)
		} else {
			b.match(pattern.args[0], t.args[0], func() { b.match(pattern.args[1], t.args[1], found) })
		}
		if t.symbol.commutes {
			b.match(pattern.args[0], t.args[1], func() { b.match(pattern.args[1], t.args[0], found) })
		}
		b.symbols = b.symbols[:len(b.symbols)-1]
	}
}

func (b *bindings) fill(pattern *term) *term {
	if pattern.symbol == nil {
		return b.terms[pattern.variable]
	}
	s := pattern.symbol
	if i := slices.IndexFunc(b.symbols, func(pair [2]*symbol) bool { return pair[0] == s }); i >= 0 {
		s = b.symbols[i][1]
	}
	args := make([]*term, len(pattern.args))
	for i, a := range pattern.args {
		args[i] = b.fill(a)
	}
	return apply(s, args...)
}
