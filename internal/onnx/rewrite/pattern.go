package rewrite

import (
	"errors"
	"fmt"
	"iter"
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
//	?x:positive     a constant whose elements are all above zero
//	?x?  ?x:const?  the input may be omitted
//	0.5             such a scalar with this value, to the precision of its type
//	_               anything
//
// The two inputs of a commutative operator match in either order. The label
// "swap" on Transpose also asks that it exchanges just the last two axes.
// A Law adds attributes and conditions to this language.
type Pattern struct {
	text string
	root *Term
}

// TermKind says what a Term stands for.
type TermKind int

// A node, a variable, a number, and _.
const (
	OpTerm TermKind = iota
	VarTerm
	NumberTerm
	AnyTerm
)

// Term is a part of a pattern or a replacement. It is read-only.
type Term struct {
	Kind     TermKind
	Name     string // of a variable, or a node's label
	Ops      []string
	Args     []*Term
	Stated   []Stated
	Must     string // "", "const", "scalar" or "positive"
	Optional bool
	Number   float64

	rest bool
	// formal marks the nodes of a Law, which are read and written in normal form.
	formal bool
}

// Stated is an attribute in a node's braces.
type Stated struct {
	Name  string
	Value *Expr
}

// All yields the term and then those within it.
func (t *Term) All() iter.Seq[*Term] { return func(yield func(*Term) bool) { t.walk(yield) } }

func (t *Term) walk(yield func(*Term) bool) bool {
	return yield(t) && !slices.ContainsFunc(t.Args, func(arg *Term) bool { return !arg.walk(yield) })
}

func (t *Term) hasBraces() bool {
	return t.Stated != nil || slices.ContainsFunc(t.Args, (*Term).hasBraces)
}

// maxTerms bounds the depth of recursion and the cost of trying both orders of commutative nodes.
const maxTerms = 64

var (
	tokenSyntax = regexp.MustCompile(`\{[^{}]*\}?|[()]|[^\s(){]+`)
	headSyntax  = regexp.MustCompile(`^(\*|[A-Z]\w*(?:\|[A-Z]\w*)*)(?::(\w+))?$`)
	varSyntax   = regexp.MustCompile(`^\?(\w+)(?::(const|scalar|positive))?(\?)?$`)
)

// Parse reads a pattern.
func Parse(text string) (*Pattern, error) {
	p, err := parsePattern(text)
	if err == nil && p.root.hasBraces() {
		err = errors.New("only a whole rule can state attributes")
	}
	if err != nil {
		return nil, fmt.Errorf("pattern %q: %w", text, err)
	}
	return p, nil
}

func parsePattern(text string) (*Pattern, error) {
	root, err := parseTerm(text)
	if err != nil {
		return nil, err
	}
	if root.Kind != OpTerm {
		return nil, errors.New("it must start with an operator, as in (Relu ?x)")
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

func parseTerm(text string) (*Term, error) {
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

func (p *parser) term() (*Term, error) {
	if p.terms++; p.terms > maxTerms {
		return nil, fmt.Errorf("it has more than %d terms", maxTerms)
	}
	token := p.next()
	switch token {
	case "":
		return nil, errors.New("it ends too early; is a ) missing?")
	case "(":
		return p.node()
	case "_":
		return &Term{Kind: AnyTerm, Optional: true}, nil
	}
	if parts := varSyntax.FindStringSubmatch(token); parts != nil {
		return &Term{Kind: VarTerm, Name: parts[1], Must: parts[2], Optional: parts[3] != ""}, nil
	}
	if v, err := strconv.ParseFloat(token, 64); err == nil && !math.IsNaN(v) {
		return &Term{Kind: NumberTerm, Must: "scalar", Number: v}, nil
	}
	return nil, fmt.Errorf("%q is no variable, number or node, such as ?x, 0.5 or (Relu ?x)", token)
}

func (p *parser) node() (*Term, error) {
	head := p.next()
	parts := headSyntax.FindStringSubmatch(head)
	if parts == nil {
		return nil, fmt.Errorf("%q is no operator; spell it as ONNX does, such as MatMul", head)
	}
	t := &Term{Kind: OpTerm, Ops: strings.Split(parts[1], "|"), Name: parts[2]}
	if len(p.tokens) > 0 && p.tokens[0][0] == '{' {
		var err error
		if t.Stated, err = parseStated(p.next()); err != nil {
			return nil, fmt.Errorf("the attributes of %s: %w", head, err)
		}
	}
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
		t.Args = append(t.Args, arg)
	}
	return t, nil
}

func (t *Term) accepts(op string) bool { return t.Ops[0] == "*" || slices.Contains(t.Ops, op) }

func (t *Term) binds(kind TermKind, name string) bool {
	return t.Kind == kind && t.Name == name || slices.ContainsFunc(t.Args, func(a *Term) bool { return a.binds(kind, name) })
}

// buildable checks that a replacement uses only what the pattern binds.
func (t *Term) buildable(p *Pattern) error {
	switch {
	case t.Kind == AnyTerm || t.rest:
		return errors.New("_ and ... stand for nothing here")
	case t.Kind == VarTerm && !p.root.binds(VarTerm, t.Name):
		return fmt.Errorf("the pattern has no ?%s", t.Name)
	case t.Kind == OpTerm && t.Name != "" && !t.Swaps() && !p.root.binds(OpTerm, t.Name):
		return fmt.Errorf("the pattern has no label %s", t.Name)
	case t.Kind == OpTerm && t.Name == "" && (len(t.Ops) > 1 || t.Ops[0] == "*"):
		return errors.New("a choice of operators needs the label of a matched node")
	}
	for _, arg := range t.Args {
		if err := arg.buildable(p); err != nil {
			return err
		}
	}
	return nil
}

// Swaps reports whether the term is a Transpose of just the last two axes.
func (t *Term) Swaps() bool { return t.Name == "swap" && t.Ops[0] == "Transpose" }

// SwapPerm exchanges the last two of rank axes.
func SwapPerm(rank int) []int64 {
	perm := make([]int64, rank)
	for i := range perm {
		perm[i] = int64(i)
	}
	perm[rank-2], perm[rank-1] = perm[rank-1], perm[rank-2]
	return perm
}

// build instantiates a replacement. A labelled node copies the matched one's
// operator and attributes, and a number takes the type of the result.
func (t *Term) build(m Match, g *Builder) Value {
	switch t.Kind {
	case VarTerm:
		return m.Value(t.Name)
	case NumberTerm:
		if !m.Result().Type.Numeric() {
			return Value{}
		}
		return g.Scalar(m.Result().Type, t.Number)
	}
	inputs := make([]Value, len(t.Args))
	for i, arg := range t.Args {
		if inputs[i] = arg.build(m, g); !inputs[i].Present() && arg.Kind != VarTerm {
			return Value{}
		}
	}
	switch {
	case t.Swaps():
		if len(inputs) != 1 || inputs[0].Rank() < 2 {
			return Value{}
		}
		return g.Transpose(inputs[0], SwapPerm(inputs[0].Rank())...)
	case t.Name != "":
		return g.Like(m.Node(t.Name), inputs...)
	default:
		return g.Op(t.Ops[0], inputs...)
	}
}
