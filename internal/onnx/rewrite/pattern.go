package rewrite

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Pattern is a tree of operators to look for:
//
//	(Add|Sub a b)   a node of one of these operators, by its first output; * is any standard one
//	(Conv:c a b)    the same, labelled; nodes with one label have equal attributes
//	(Op a ...)      further inputs may follow
//	?x              any value; the same one wherever ?x appears
//	?x:const        a constant
//	?x:scalar       a constant of one element that adds no axes by broadcasting
//	?x?  ?x:const?  the input may be omitted
//	0.5             such a scalar with this value, to the precision of its type
//	_               anything
//
// The two inputs of a commutative operator match in either order. The label
// "swap" on Transpose also asks that it exchanges just the last two axes.
type Pattern struct {
	text string
	root *term
}

type termKind int

const (
	opTerm termKind = iota
	varTerm
	numberTerm
	anyTerm
)

type term struct {
	kind     termKind
	name     string // of a variable, or a node's label
	ops      []string
	args     []*term
	rest     bool
	must     string // "", "const" or "scalar"
	optional bool
	number   float64
}

// maxTerms bounds the depth of recursion and the cost of trying both orders of commutative nodes.
const maxTerms = 64

var (
	tokenSyntax = regexp.MustCompile(`[()]|[^\s()]+`)
	headSyntax  = regexp.MustCompile(`^(\*|[A-Z]\w*(?:\|[A-Z]\w*)*)(?::(\w+))?$`)
	varSyntax   = regexp.MustCompile(`^\?(\w+)(?::(const|scalar))?(\?)?$`)
)

// Parse reads a pattern.
func Parse(text string) (*Pattern, error) {
	root, err := parseTerm(text)
	if err == nil && root.kind != opTerm {
		err = errors.New("it must start with an operator, as in (Relu ?x)")
	}
	if err != nil {
		return nil, fmt.Errorf("pattern %q: %w", text, err)
	}
	return &Pattern{text: strings.TrimSpace(text), root: root}, nil
}

// MustParse is Parse for a pattern in the source.
func MustParse(text string) *Pattern {
	p, err := Parse(text)
	if err != nil {
		panic(err)
	}
	return p
}

func (p *Pattern) String() string { return p.text }

type parser struct {
	tokens []string
	terms  int
}

func parseTerm(text string) (*term, error) {
	p := parser{tokens: tokenSyntax.FindAllString(text, -1)}
	t, err := p.term()
	if err == nil && len(p.tokens) > 0 {
		err = fmt.Errorf("%q follows the end", p.tokens[0])
	}
	return t, err
}

func (p *parser) next() string {
	if len(p.tokens) == 0 {
		return ""
	}
	token := p.tokens[0]
	p.tokens = p.tokens[1:]
	return token
}

func (p *parser) accept(token string) bool {
	return len(p.tokens) > 0 && p.tokens[0] == token && p.next() == token
}

func (p *parser) term() (*term, error) {
	if p.terms++; p.terms > maxTerms {
		return nil, fmt.Errorf("it has more than %d terms", maxTerms)
	}
	token := p.next()
	switch token {
	case "":
		return nil, errors.New("it ends too early")
	case "(":
		return p.node()
	case "_":
		return &term{kind: anyTerm, optional: true}, nil
	}
	if parts := varSyntax.FindStringSubmatch(token); parts != nil {
		return &term{kind: varTerm, name: parts[1], must: parts[2], optional: parts[3] != ""}, nil
	}
	if v, err := strconv.ParseFloat(token, 64); err == nil && !math.IsNaN(v) {
		return &term{kind: numberTerm, must: "scalar", number: v}, nil
	}
	return nil, fmt.Errorf("%q is no variable, number or node", token)
}

func (p *parser) node() (*term, error) {
	head := p.next()
	parts := headSyntax.FindStringSubmatch(head)
	if parts == nil {
		return nil, fmt.Errorf("%q is no operator", head)
	}
	t := &term{kind: opTerm, ops: strings.Split(parts[1], "|"), name: parts[2]}
	for !p.accept(")") {
		if t.rest {
			return nil, errors.New("... must be the last input")
		}
		if t.rest = p.accept("..."); t.rest {
			continue
		}
		arg, err := p.term()
		if err != nil {
			return nil, err
		}
		t.args = append(t.args, arg)
	}
	return t, nil
}

func (t *term) accepts(op string) bool { return t.ops[0] == "*" || slices.Contains(t.ops, op) }

func (t *term) binds(kind termKind, name string) bool {
	return t.kind == kind && t.name == name || slices.ContainsFunc(t.args, func(a *term) bool { return a.binds(kind, name) })
}

// buildable checks that a replacement uses only what the pattern binds.
func (t *term) buildable(p *Pattern) error {
	switch {
	case t.kind == anyTerm || t.rest:
		return errors.New("_ and ... stand for nothing here")
	case t.kind == varTerm && !p.root.binds(varTerm, t.name):
		return fmt.Errorf("the pattern has no ?%s", t.name)
	case t.kind == opTerm && t.name != "" && !t.swaps() && !p.root.binds(opTerm, t.name):
		return fmt.Errorf("the pattern has no label %s", t.name)
	case t.kind == opTerm && t.name == "" && (len(t.ops) > 1 || t.ops[0] == "*"):
		return errors.New("a choice of operators needs the label of a matched node")
	}
	for _, arg := range t.args {
		if err := arg.buildable(p); err != nil {
			return err
		}
	}
	return nil
}

func (t *term) swaps() bool { return t.name == "swap" && t.ops[0] == "Transpose" }

// swapPerm exchanges the last two of rank axes.
func swapPerm(rank int) []int64 {
	perm := make([]int64, rank)
	for i := range perm {
		perm[i] = int64(i)
	}
	perm[rank-2], perm[rank-1] = perm[rank-1], perm[rank-2]
	return perm
}

// build instantiates a replacement. A labelled node copies the matched one's
// operator and attributes, and a number takes the type of the result.
func (t *term) build(m Match, g *Builder) Value {
	switch t.kind {
	case varTerm:
		return m.Value(t.name)
	case numberTerm:
		if !m.Result().Type.Numeric() {
			return Value{}
		}
		return g.Scalar(m.Result().Type, t.number)
	}
	inputs := make([]Value, len(t.args))
	for i, arg := range t.args {
		if inputs[i] = arg.build(m, g); !inputs[i].Present() && arg.kind != varTerm {
			return Value{}
		}
	}
	switch {
	case t.swaps():
		if len(inputs) != 1 || inputs[0].Rank() < 2 {
			return Value{}
		}
		return g.Transpose(inputs[0], swapPerm(inputs[0].Rank())...)
	case t.name != "":
		return g.Like(m.Node(t.name), inputs...)
	default:
		return g.Op(t.ops[0], inputs...)
	}
}
