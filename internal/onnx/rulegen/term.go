package rulegen

import (
	"iter"
	"math/bits"
	"slices"
	"strings"
)

// A term is a graph with one output: a symbol applied to terms, or a variable.
type term struct {
	symbol *symbol // nil in a variable
	args   []*term
	// variable indexes inputRoles.
	variable int
	role     role
	// size counts operators, and reads the uses of variables.
	size, reads int
	// uses has a bit for each variable.
	uses        uint
	fingerprint uint64
}

func variable(i int) *term { return &term{variable: i, role: inputRoles[i], reads: 1, uses: 1 << i} }

func apply(s *symbol, args ...*term) *term {
	t := &term{symbol: s, args: args, size: 1, role: scalar}
	for _, a := range args {
		t.size += a.size
		t.reads += a.reads
		t.uses |= a.uses
		if a.role != scalar && t.role != data {
			t.role = a.role
		}
	}
	return t
}

func (t *term) variables() int { return bits.OnesCount(t.uses) }

// withRole is the set of the variables that have a role.
func withRole(r role) (set uint) {
	for i, other := range inputRoles {
		if other == r {
			set |= 1 << i
		}
	}
	return set
}

func (t *term) rereads() bool { return t.reads > t.variables() }

// parts yields t and all terms within it, outermost first.
func (t *term) parts() iter.Seq[*term] {
	return func(yield func(*term) bool) { t.walk(yield) }
}

func (t *term) walk(yield func(*term) bool) bool {
	return yield(t) && !slices.ContainsFunc(t.args, func(a *term) bool { return !a.walk(yield) })
}

// symbolOf returns the setting in which t uses a family, or nil.
func (t *term) symbolOf(f *family) *symbol {
	for part := range t.parts() {
		if part.symbol != nil && part.symbol.family == f {
			return part.symbol
		}
	}
	return nil
}

// symbols lists the symbols of t, outermost first and each once.
func (t *term) symbols() (list []*symbol) {
	for part := range t.parts() {
		if part.symbol != nil && !slices.Contains(list, part.symbol) {
			list = append(list, part.symbol)
		}
	}
	return list
}

// A spelling writes terms in the rule language.
type spelling struct {
	names []string // by variable
	// labelled says whether a symbol is written with its label, or else by its literal.
	labelled func(*symbol) bool
	// bias follows the weights of every Conv.
	bias string
}

// of writes t. The operands of a commutative operator are sorted, so that the text is canonical.
func (s spelling) of(t *term) string {
	if t.symbol == nil {
		return s.names[t.variable]
	}
	head := strings.Join(t.symbol.ops, "|")
	if s.labelled(t.symbol) {
		head += ":" + t.symbol.label
	} else {
		head += t.symbol.literal
	}
	first := s.of(t.args[0])
	if len(t.args) == 1 {
		return "(" + head + " " + first + ")"
	}
	second := s.of(t.args[1])
	if t.symbol.commutes && second < first {
		first, second = second, first
	}
	if t.symbol.node.Is("Conv") {
		second += s.bias
	}
	return "(" + head + " " + first + " " + second + ")"
}

// An equation says that two graphs gave the same outputs.
type equation struct{ left, right *term }

func (e equation) flipped() equation { return equation{e.right, e.left} }

// labelled reports whether s is written with its label: the right side must have no other setting of its family.
func (e equation) labelled(s *symbol) bool {
	right := e.right.symbolOf(s.family)
	return s.label != "" && e.left.symbolOf(s.family) == s && (right == nil || right == s)
}

// directed reports whether left => right can be written as a rule.
func (e equation) directed() bool {
	unspelled := func(s *symbol) bool { return (s.attrs != nil || len(s.ops) > 1) && s.literal == "" && !e.labelled(s) }
	return e.left.symbol != nil && e.right.uses&^e.left.uses == 0 &&
		!slices.ContainsFunc(e.left.symbols(), unspelled) && !slices.ContainsFunc(e.right.symbols(), unspelled)
}

// spelling names the variables in the way that makes the rule's text the least,
// so that rules which differ only in their names are spelled alike.
func (e equation) spelling() (best spelling) {
	var least string
	s := spelling{names: make([]string, len(inputRoles)), labelled: e.labelled}
	var name func(i int)
	name = func(i int) {
		switch {
		case i == len(inputRoles):
			if text := s.rule(e); least == "" || text < least {
				least, best = text, spelling{names: slices.Clone(s.names), labelled: s.labelled}
			}
		case (e.left.uses|e.right.uses)&(1<<i) == 0:
			name(i + 1)
		default:
			for _, n := range e.namesFor(inputRoles[i]) {
				if !slices.Contains(s.names[:i], n) {
					s.names[i] = n
					name(i + 1)
				}
			}
		}
	}
	name(0)
	return best
}

// namesFor lists as many names as the equation has variables of a role. Scalars count as data.
func (e equation) namesFor(r role) []string {
	if r == filter {
		return []string{"?w", "?u"}[:e.count(withRole(filter))]
	}
	return []string{"?a", "?b", "?c", "?d"}[:e.count(^withRole(filter))]
}

// count says how many of a set of variables the equation reads.
func (e equation) count(set uint) int {
	return bits.OnesCount((e.left.uses | e.right.uses) & set)
}

func (s spelling) rule(e equation) string { return s.of(e.left) + " => " + s.of(e.right) }

func (e equation) String() string { return e.spelling().rule(e) }

// directions lists the ways in which the equation can be written as a rule.
func (e equation) directions() []equation {
	return slices.DeleteFunc([]equation{e, e.flipped()}, func(d equation) bool { return !d.directed() })
}

// key is the same for an equation, its inverse and their renamings.
func (e equation) key() (key string) {
	for _, d := range e.directions() {
		if text := d.String(); key == "" || text < key {
			key = text
		}
	}
	return key
}
