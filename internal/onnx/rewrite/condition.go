package rewrite

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/onnx/form"
)

// Condition is a comparison (= != < <= > >=), or one of these predicates:
//
//	within(?a, ?b)   ?a broadcasts to the shape of ?b
//	flat(?a, c)      ?a, aligned with the first input of node c, has size 1 along the axes on which c acts
//	apart(c, d)      the two nodes read tensors of one rank, and act on different axes
//
// A number is compared with each element of a list.
type Condition struct {
	Relation    string
	Left, Right *Expr
}

// Expr is a number or a list of numbers that depends on a site.
type Expr struct {
	// Kind is "number", "list", "attribute" (Name.Attr), an operation (+ - *) or
	// a function; or, as the argument of one, "variable" or "label".
	Kind       string
	Name, Attr string
	Number     float64
	Args       []*Expr
}

// The arguments of functions and predicates: v is a variable, l a label and n a number.
var (
	functions  = map[string]string{"rank": "v", "size": "v", "shape": "v", "kernel": "v", "dim": "vn"}
	predicates = map[string]string{"within": "vv", "flat": "vl", "apart": "ll"}
)

var (
	exprTokens = regexp.MustCompile(`\?\w+|[A-Za-z_]\w*(?:\.\w+)?|[0-9.]+(?:[eE][-+]?\d+)?|[<>!=]=|\S`)
	wordSyntax = regexp.MustCompile(`^\w+$`)
)

// maxTokens bounds the depth of recursion.
const maxTokens = 1024

// commaSeparated reads the items of a whole text.
func commaSeparated[T any](text string, item func(*parser) (T, error)) ([]T, error) {
	p := &parser{tokens: exprTokens.FindAllString(text, maxTokens+1)}
	if len(p.tokens) > maxTokens {
		return nil, errors.New("they are too long")
	}
	var items []T
	for more := true; more; more = p.accept(",") || p.accept("and") {
		next, err := item(p)
		if err != nil {
			return nil, err
		}
		items = append(items, next)
	}
	if len(p.tokens) > 0 {
		return nil, unexpected(p.next(), "a comma")
	}
	return items, nil
}

func unexpected(token, want string) error {
	if token == "" {
		return fmt.Errorf("%s is missing at the end", want)
	}
	return fmt.Errorf("%q stands where %s must", token, want)
}

func (p *parser) expect(token string) error {
	if got := p.next(); got != token {
		return unexpected(got, strconv.Quote(token))
	}
	return nil
}

func parseStated(braces string) ([]Stated, error) {
	text, closed := strings.CutSuffix(braces[1:], "}")
	if !closed {
		return nil, errors.New("a } is missing")
	}
	var names []string
	return commaSeparated(text, func(p *parser) (s Stated, err error) {
		if s.Name = p.next(); !wordSyntax.MatchString(s.Name) {
			return s, unexpected(s.Name, "a name, as in {axis=1},")
		}
		if slices.Contains(names, s.Name) {
			return s, fmt.Errorf("%s is given twice", s.Name)
		}
		if names, err = append(names, s.Name), p.expect("="); err == nil {
			s.Value, err = p.sum()
		}
		return s, err
	})
}

func parseConditions(text string) ([]*Condition, error) {
	return commaSeparated(text, (*parser).condition)
}

func (p *parser) condition() (*Condition, error) {
	if len(p.tokens) > 0 && predicates[p.tokens[0]] != "" {
		name := p.next()
		args, err := p.arguments(predicates[name])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return &Condition{name, args[0], args[1]}, nil
	}
	left, err := p.sum()
	if err != nil {
		return nil, err
	}
	relation := strings.Replace(p.next(), "==", "=", 1)
	if comparisons[relation] == nil && relation != "!=" {
		return nil, unexpected(relation, "one of = != < <= > >=")
	}
	right, err := p.sum()
	return &Condition{relation, left, right}, err
}

func (p *parser) arguments(kinds string) ([]*Expr, error) {
	var args []*Expr
	for i, kind := range kinds {
		if err := p.expect([]string{"(", ","}[min(i, 1)]); err != nil {
			return nil, err
		}
		arg, err := p.argument(kind)
		if err != nil {
			return nil, err
		}
		args = append(args, arg)
	}
	return args, p.expect(")")
}

func (p *parser) argument(kind rune) (*Expr, error) {
	if kind == 'n' {
		return p.sum()
	}
	token := p.next()
	name, variable := strings.CutPrefix(token, "?")
	switch {
	case kind == 'v' && (!variable || name == ""):
		return nil, unexpected(token, "a variable")
	case kind == 'v':
		return &Expr{Kind: "variable", Name: name}, nil
	case !wordSyntax.MatchString(token):
		return nil, unexpected(token, "a label")
	}
	return &Expr{Kind: "label", Name: name}, nil
}

func (p *parser) sum() (*Expr, error) { return p.chain((*parser).product, "+", "-") }

func (p *parser) product() (*Expr, error) { return p.chain((*parser).atom, "*") }

func (p *parser) chain(operand func(*parser) (*Expr, error), operations ...string) (*Expr, error) {
	e, err := operand(p)
	for err == nil && len(p.tokens) > 0 && slices.Contains(operations, p.tokens[0]) {
		e = &Expr{Kind: p.next(), Args: []*Expr{e, nil}}
		e.Args[1], err = operand(p)
	}
	return e, err
}

func (p *parser) atom() (e *Expr, err error) {
	token := p.next()
	label, attr, dotted := strings.Cut(token, ".")
	number, notNumber := strconv.ParseFloat(token, 64)
	switch {
	case token == "end":
		return &Expr{Kind: "number", Number: form.End}, nil
	case notNumber == nil && token[0] <= '9':
		return &Expr{Kind: "number", Number: number}, nil
	case token == "-":
		if e, err = p.atom(); err == nil && e.Kind == "number" {
			return &Expr{Kind: "number", Number: 0 - e.Number}, nil
		}
		return &Expr{Kind: "-", Args: []*Expr{{Kind: "number"}, e}}, err
	case token == "(":
		if e, err = p.sum(); err != nil {
			return nil, err
		}
		return e, p.expect(")")
	case token == "[":
		return p.list()
	case functions[token] != "":
		args, err := p.arguments(functions[token])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", token, err)
		}
		return &Expr{Kind: token, Args: args}, nil
	case dotted && wordSyntax.MatchString(label):
		return &Expr{Kind: "attribute", Name: label, Attr: attr}, nil
	}
	return nil, unexpected(token, "a number, a list, label.attribute, or one of rank, dim, shape, size and kernel")
}

func (p *parser) list() (*Expr, error) {
	e := &Expr{Kind: "list"}
	for !p.accept("]") {
		if len(e.Args) > 0 && !p.accept(",") {
			return nil, unexpected(p.next(), `"," or "]"`)
		}
		item, err := p.sum()
		if err != nil {
			return nil, err
		}
		e.Args = append(e.Args, item)
	}
	return e, nil
}
