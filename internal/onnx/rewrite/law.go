package rewrite

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/form"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// Law is a one-line rule that can be verified:
//
//	name: (Concat:c (Relu ?a) (Relu ?b)) => (Relu (Concat:c ?a ?b))
//	name: (Slice{axes=0,starts=0,ends=dim(?a,0)} (Concat{axis=0} ?a ?b)) => ?a if rank(?a) > 1
//
// It claims that wherever the pattern is valid and the conditions hold, the
// replacement is valid, of the same shape, and equal. Its nodes are those of
// package form, so it reads the same in every opset. An attribute that the
// pattern does not state may have any value. A node of the replacement has the
// attributes of the node with its label, or else the defaults.
type Law struct {
	Name                 string
	Pattern, Replacement *Term
	Conditions           []*Condition

	body    string
	pattern *Pattern
	// labelled holds the first node of the pattern with each label.
	labelled map[string]*Term
}

func (l *Law) String() string { return l.Name + ": " + l.body }

var (
	// A count in this pattern would cost every start of the program 8 MB.
	nameSyntax = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN_.-]*$`)
	ifSyntax   = regexp.MustCompile(`[\s)](if)\b`)
)

// ParseLaw reads a law. It does not check that the law is true.
func ParseLaw(line string) (*Law, error) {
	l, err := parseLine(line)
	if err == nil {
		err = l.formalize()
	}
	if err != nil {
		return nil, err
	}
	return l, nil
}

func parseLine(line string) (*Law, error) {
	name, body, named := strings.Cut(line, ":")
	left, right, arrow := strings.Cut(body, "=>")
	if name = strings.TrimSpace(name); !named || !arrow || name == "" || strings.Contains(name, "(") {
		return nil, errors.New("this is no rule; write it as name: pattern => replacement, on one line")
	}
	if !nameSyntax.MatchString(name) || utf8.RuneCountInString(name) > 200 {
		return nil, fmt.Errorf("%.60q is no name for a rule; use up to 200 letters, digits, hyphens, dots and underscores", name)
	}
	l := &Law{Name: name, body: strings.Join(strings.Fields(body), " ")}
	var err error
	if l.pattern, err = parsePattern(left); err != nil {
		return nil, l.fault("pattern", err)
	}
	l.Pattern = l.pattern.root
	if at := ifSyntax.FindStringSubmatchIndex(right); at != nil {
		if l.Conditions, err = parseConditions(right[at[3]:]); err != nil {
			return nil, l.fault("conditions", err)
		}
		right = right[:at[2]]
	}
	if l.Replacement, err = parseTerm(right); err == nil {
		err = l.Replacement.buildable(l.pattern)
	}
	if err != nil {
		return nil, l.fault("replacement", err)
	}
	return l, nil
}

func (l *Law) fault(part string, err error) error {
	return fmt.Errorf("rule %s: %s: %w", l.Name, part, err)
}

// formalize checks that a line keeps to what can be verified.
func (l *Law) formalize() error {
	l.labelled = map[string]*Term{}
	for t := range l.Pattern.All() {
		if t.Kind == OpTerm && t.Name != "" && !t.Swaps() && l.labelled[t.Name] == nil {
			l.labelled[t.Name] = t
		}
	}
	types := map[string]tensor.Type{}
	spec, _ := form.Lookup(l.Pattern.Ops[0])
	if err := l.checkTerm(l.Pattern, spec.Result(), types); err != nil {
		return l.fault("pattern", err)
	}
	if err := l.checkTerm(l.Replacement, spec.Result(), types); err != nil {
		return l.fault("replacement", err)
	}
	for _, c := range l.Conditions {
		if err := cmp.Or(l.checkExpr(c.Left), l.checkExpr(c.Right)); err != nil {
			return l.fault("conditions", err)
		}
	}
	return nil
}

// checkTerm checks a term that must be of a type. Types collects those of the variables.
func (l *Law) checkTerm(t *Term, want tensor.Type, types map[string]tensor.Type) error {
	switch t.Kind {
	case AnyTerm:
		return nil
	case NumberTerm:
		if want == tensor.Bool {
			return fmt.Errorf("the number %v stands where a bool must", t.Number)
		}
		return checkNumber(t.Number)
	case VarTerm:
		if types[t.Name] = cmp.Or(types[t.Name], want); types[t.Name] != want {
			return fmt.Errorf("?%s is used both as a bool and as a number", t.Name)
		}
		return nil
	}
	if t.rest || t.Ops[0] == "*" {
		return errors.New("* and ... match more than can be verified; name each operator and input")
	}
	if first := l.labelled[t.Name]; first != nil && !slices.Equal(first.Ops, t.Ops) {
		return fmt.Errorf("the label %s is on %s and on %s; to share an attribute, write it as in {axes=%[1]s.axes}",
			t.Name, strings.Join(first.Ops, "|"), strings.Join(t.Ops, "|"))
	}
	t.formal = true
	for _, op := range t.Ops {
		if err := l.checkNode(t, op, want); err != nil {
			return err
		}
	}
	for i, arg := range t.Args {
		spec, _ := form.Lookup(t.Ops[0])
		for _, op := range t.Ops {
			if other, _ := form.Lookup(op); other.Operand(i) != spec.Operand(i) {
				return fmt.Errorf("%s and %s take different types; write a rule for each", t.Ops[0], op)
			}
		}
		if err := l.checkTerm(arg, spec.Operand(i), types); err != nil {
			return err
		}
	}
	return nil
}

// checkNumber keeps a number to those that float32 holds at full precision.
func checkNumber(v float64) error {
	if size := math.Abs(v); size > math.MaxFloat32 || size != 0 && size < 0x1p-126 {
		return fmt.Errorf("%v is beyond the range of float32", v)
	}
	return nil
}

func (l *Law) checkNode(t *Term, op string, want tensor.Type) error {
	spec, ok := form.Lookup(op)
	switch {
	case !ok:
		return fmt.Errorf("rules with %s cannot be verified; %sthe operators are %s",
			op, fault.Suggestion(op, form.Operators()), strings.Join(form.Operators(), ", "))
	case spec.Result() != want:
		return fmt.Errorf("%s gives a %s where a %s must stand", op, spec.Result(), want)
	case len(t.Args) < spec.Least:
		return fmt.Errorf("%s takes at least %d inputs, not %d", op, spec.Least, len(t.Args))
	case len(t.Args) > spec.Most:
		return fmt.Errorf("%s takes at most %d inputs, not %d; %s", op, spec.Most, len(t.Args), attributesOf(op))
	}
	for _, s := range t.Stated {
		a := spec.Attr(s.Name)
		switch {
		case a == nil:
			return fmt.Errorf("%s has no attribute %s; %s", op, s.Name, attributesOf(op))
		case t.Swaps():
			return errors.New("the label swap already says what the perm is")
		}
		if err := l.checkExpr(s.Value); err != nil {
			return err
		}
	}
	return nil
}

func attributesOf(op string) string {
	spec, _ := form.Lookup(op)
	var names []string
	for _, a := range spec.Attrs {
		names = append(names, a.Name)
	}
	if names == nil {
		return "it has no attributes"
	}
	text := "it has " + strings.Join(names, ", ") + ", which go in braces in every opset"
	if strings.HasPrefix(op, "Conv") {
		text += ", and kernel(?w) gives the sizes of its kernel"
	}
	return text
}

func (l *Law) checkExpr(e *Expr) error {
	if e == nil {
		return nil
	}
	switch e.Kind {
	case "number":
		return checkNumber(e.Number)
	case "variable":
		if !l.Pattern.binds(VarTerm, e.Name) {
			return fmt.Errorf("the pattern has no ?%s", e.Name)
		}
	case "label", "attribute":
		t := l.labelled[e.Name]
		if t == nil {
			return fmt.Errorf("the pattern has no label %s", e.Name)
		}
		for _, op := range t.Ops {
			if spec, _ := form.Lookup(op); e.Kind == "attribute" && spec.Attr(e.Attr) == nil {
				return fmt.Errorf("%s has no attribute %s; %s", op, e.Attr, attributesOf(op))
			}
		}
	}
	for _, arg := range e.Args {
		if err := l.checkExpr(arg); err != nil {
			return err
		}
	}
	return nil
}

// Site is what the parts of a law's pattern stand for in one place.
type Site struct {
	// Shapes holds the shape of each variable that is not an omitted input.
	Shapes map[string]graph.Shape
	Nodes  map[*Term]Normal
}

// Normal is an operator in normal form, with the ranks of its operands.
type Normal struct {
	Op    *graph.Node
	Ranks []int
}

// Admits reports whether the labels, attributes and conditions of the law are
// proved at a site, for every size of its symbolic dimensions.
func (l *Law) Admits(s Site) bool {
	for t, n := range s.Nodes {
		if first := l.labelled[t.Name]; first != nil && !form.Same(s.Nodes[first].Op, n.Op) {
			return false
		}
		if t.Stated == nil && !t.Swaps() {
			continue
		}
		if op, err := l.Restate(t, n.Op, s, n.Ranks); err != nil || !form.Same(op, n.Op) {
			return false
		}
	}
	return !slices.ContainsFunc(l.Conditions, func(c *Condition) bool { return !l.holds(c, s) })
}

// Restate returns the normal form of an operator with the attributes that a term states.
func (l *Law) Restate(t *Term, op *graph.Node, s Site, ranks []int) (*graph.Node, error) {
	spec, _ := form.Lookup(op.Op)
	for _, stated := range t.Stated {
		a, ok := l.evaluate(stated.Value, s).attribute(*spec.Attr(stated.Name))
		if !ok {
			return nil, fmt.Errorf("the %s of %s cannot be worked out, or is not what that attribute takes", stated.Name, op.Op)
		}
		op = op.With(a)
	}
	if t.Swaps() && len(ranks) > 0 {
		if ranks[0] < 2 {
			return nil, fmt.Errorf("a Transpose:swap cannot take a tensor of rank %d", ranks[0])
		}
		op = op.With(graph.Ints("perm", SwapPerm(ranks[0])...))
	}
	return form.Complete(op, ranks...)
}

// Operator returns what a node of the replacement is at a site, given the ranks of its operands.
func (l *Law) Operator(t *Term, s Site, ranks []int) (*graph.Node, error) {
	op := &graph.Node{Op: t.Ops[0]}
	if first := l.labelled[t.Name]; first != nil {
		op = s.Nodes[first].Op
	}
	return l.Restate(t, op, s, ranks)
}
