// Package rewrite finds patterns in ONNX graphs and replaces them. It holds the
// pattern language and all the bookkeeping: graph outputs, other users, values
// that subgraphs capture, names and dead nodes. It holds no rules, and knows
// nothing of cost.
package rewrite

import (
	"github.com/burnish-rl/burnish/internal/onnx/build"
)

// Value is a named tensor and what is known of it.
type Value = build.Value

// Class says when a rule is applied.
type Class int

const (
	// Exact rules change no bit of a result and only simplify. They are applied
	// everywhere, even to a model that cannot be run.
	Exact Class = iota
	// Fold rules only simplify too, but may change rounding. They are applied
	// everywhere in a model that can be verified.
	Fold
	// Portable rules are moves of the search whose benefit does not rest on the
	// processor's vector width or on the runtime's choice of kernels.
	Portable
	// Hardware rules are moves of the search that do rest on those.
	Hardware
)

func (c Class) String() string { return [...]string{"exact", "fold", "portable", "hardware"}[c] }

// Searched reports whether rules of this class are moves, not clean-ups.
func (c Class) Searched() bool { return c >= Portable }

// Rule is one rewrite.
type Rule struct {
	Name string
	// Doc states the algebra in one line.
	Doc     string
	Class   Class
	Pattern *Pattern
	// Args lists the variants of a searched rule; Match.Arg is the one in use.
	Args []string
	// Shared lets the rule fire although inner nodes of the match have other
	// users, and so stay in the graph.
	Shared bool
	// Generated marks a rule that the generator found.
	Generated bool
	// When holds the conditions that the pattern cannot state.
	When func(Match) bool
	// Promising says whether a legal match is worth offering to a search on this
	// machine. It is not asked when a move names its site.
	Promising func(Match) bool
	// Build returns what replaces the first output of the pattern's root. It may
	// replace other values with Builder.Replace. When it replaces nothing, and
	// returns the zero Value, the rule declines.
	Build func(Match, *Builder) Value
	// Example draws a model on which the rule fires. It is the rule's property
	// test and its entry in the listing.
	Example func(*build.Sketch)
}

// ParseRule reads a structural rule, written "name: pattern => replacement".
// The caller sets its class and example. A line that states attributes or
// conditions is a Law, and keeps to the domain of one.
func ParseRule(line string) (Rule, error) {
	l, err := parseLine(line)
	if err != nil {
		return Rule{}, err
	}
	if l.Conditions != nil || l.Pattern.hasBraces() || l.Replacement.hasBraces() {
		if err := l.formalize(); err != nil {
			return Rule{}, err
		}
		return l.Rule(), nil
	}
	return Rule{
		Name: l.Name, Doc: l.body, Pattern: l.pattern,
		Build: func(m Match, g *Builder) Value { return l.Replacement.build(m, g) },
	}, nil
}

// Line is ParseRule for a rule in the source.
func Line(class Class, line string, example func(*build.Sketch)) Rule {
	rule, err := ParseRule(line)
	if err != nil {
		panic(err)
	}
	rule.Class, rule.Example = class, example
	return rule
}
