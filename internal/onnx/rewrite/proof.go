package rewrite

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/form"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
)

// amount is n times the size that sym stands for, like a graph.Dim, but need not be whole.
type amount struct {
	n   float64
	sym string
}

// quantity is the value of an Expr. A nil one has none, and proves nothing.
type quantity struct {
	amounts []amount
	list    bool
	// axesOf is, for axes, the rank from which a negative one counts back.
	axesOf int
}

func numberOf(n float64) *quantity { return &quantity{amounts: []amount{{n: n}}} }

func dimsOf(list bool, dims ...graph.Dim) *quantity {
	q := &quantity{list: list}
	for _, d := range dims {
		q.amounts = append(q.amounts, amount{float64(d.N), d.Sym})
	}
	return q
}

// whole returns the amounts when all are known integers.
func (q *quantity) whole() ([]int64, bool) {
	if q == nil {
		return nil, false
	}
	values := make([]int64, len(q.amounts))
	for i, a := range q.amounts {
		if values[i] = int64(a.n); a.sym != "" || a.n != math.Trunc(a.n) || math.Abs(a.n) > 1<<53 {
			return nil, false
		}
	}
	return values, true
}

// attribute gives the quantity to an attribute like a.
func (q *quantity) attribute(a graph.Attr) (graph.Attr, bool) {
	if a.Kind == graph.KindFloat {
		if q == nil || q.list || q.amounts[0].sym != "" {
			return a, false
		}
		return graph.Float(a.Name, q.amounts[0].n), true
	}
	values, ok := q.whole()
	if a.Ints = values; ok && !q.list {
		a.Kind = graph.KindInt
	}
	return a, ok
}

// pairs lines up two quantities: lists element by element, and a number with each element.
func pairs(a, b *quantity) (left, right []amount, ok bool) {
	if a == nil || b == nil {
		return nil, nil, false
	}
	left, right = a.amounts, b.amounts
	if !a.list {
		left = slices.Repeat(left, len(right))
	} else if !b.list {
		right = slices.Repeat(right, len(left))
	}
	return left, right, len(left) == len(right)
}

// Sizes returns the value of an expression at a site, if it is made of known integers.
func (l *Law) Sizes(e *Expr, s Site) ([]int64, bool) { return l.evaluate(e, s).whole() }

func (l *Law) evaluate(e *Expr, s Site) *quantity {
	switch e.Kind {
	case "number":
		return numberOf(e.Number)
	case "attribute":
		return attributeOf(s.Nodes[l.labelled[e.Name]], e.Attr)
	case "list":
		q := &quantity{list: true}
		for _, arg := range e.Args {
			item := l.evaluate(arg, s)
			if item == nil {
				return nil
			}
			q.amounts = append(q.amounts, item.amounts...)
		}
		return q
	case "+", "-", "*":
		return arithmetic(e.Kind, l.evaluate(e.Args[0], s), l.evaluate(e.Args[1], s))
	}
	shape := s.Shapes[e.Args[0].Name]
	switch {
	case shape == nil:
	case e.Kind == "rank":
		return numberOf(float64(len(shape)))
	case e.Kind == "size":
		return dimsOf(false, infer.Count(shape))
	case e.Kind == "shape":
		return dimsOf(true, shape...)
	case e.Kind == "kernel" && len(shape) > 2:
		return dimsOf(true, shape[2:]...)
	case e.Kind == "dim":
		return dimsAt(shape, l.evaluate(e.Args[1], s))
	}
	return nil
}

// dimsAt takes an axis before the first for one of size 1, as broadcasting does.
func dimsAt(shape graph.Shape, axes *quantity) *quantity {
	positions, ok := axes.whole()
	if !ok {
		return nil
	}
	var dims []graph.Dim
	for _, position := range positions {
		if axis, ok := infer.Axis(position, len(shape)); ok {
			dims = append(dims, shape[axis])
		} else if position < 0 {
			dims = append(dims, graph.Fixed(1))
		} else {
			return nil
		}
	}
	return dimsOf(axes.list, dims...)
}

func attributeOf(n Normal, name string) *quantity {
	if n.Op == nil {
		return nil
	}
	a := n.Op.Attr(name)
	if a.Kind == graph.KindFloat {
		return numberOf(form.Decimal(a.Floats[0]))
	}
	q := dimsOf(a.Kind == graph.KindInts, graph.FixedShape(a.Ints...)...)
	if name == "axis" || name == "axes" || name == "perm" {
		if q.axesOf = n.Ranks[0]; n.Op.Op == "Unsqueeze" {
			q.axesOf += len(a.Ints)
		}
	}
	return q
}

func arithmetic(operation string, a, b *quantity) *quantity {
	left, right, ok := pairs(a, b)
	if !ok {
		return nil
	}
	q := &quantity{list: a.list || b.list}
	for i, x := range left {
		switch y := right[i]; {
		case operation == "*" && (x.sym == "" || y.sym == ""):
			x = amount{x.n * y.n, x.sym + y.sym}
		case operation == "*" || x.sym != y.sym || x.sym == graph.Unknown.Sym:
			return nil
		case operation == "+":
			x.n += y.n
		default:
			x.n -= y.n
		}
		if x.n == 0 {
			x = amount{}
		}
		q.amounts = append(q.amounts, x)
	}
	return q
}

func ordered(test func(a, b float64) bool) func(a, b amount) bool {
	return func(a, b amount) bool { return a.sym == "" && b.sym == "" && test(a.n, b.n) }
}

// comparisons report whether a relation holds whatever the symbols stand for.
var comparisons = map[string]func(a, b amount) bool{
	"=":  func(a, b amount) bool { return a == b && a.sym != graph.Unknown.Sym },
	"<":  ordered(func(a, b float64) bool { return a < b }),
	"<=": ordered(func(a, b float64) bool { return a <= b }),
	">":  ordered(func(a, b float64) bool { return a > b }),
	">=": ordered(func(a, b float64) bool { return a >= b }),
}

var differ = ordered(func(a, b float64) bool { return a != b })

// fromFront reads negative numbers as axes when they are compared with axes.
func (q *quantity) fromFront(other *quantity) {
	for i, a := range q.amounts {
		if a.n < 0 && a.sym == "" {
			q.amounts[i].n += float64(other.axesOf)
		}
	}
}

// Proves reports whether conditions, written as after "if", hold at a site.
func (l *Law) Proves(conditions string, s Site) bool {
	parsed, err := parseConditions(conditions)
	return err == nil && !slices.ContainsFunc(parsed, func(c *Condition) bool {
		return l.checkExpr(c.Left) != nil || l.checkExpr(c.Right) != nil || !l.holds(c, s)
	})
}

func (l *Law) holds(c *Condition, s Site) bool {
	switch c.Relation {
	case "within":
		return form.Within(s.Shapes[c.Left.Name], s.Shapes[c.Right.Name])
	case "flat":
		shape := s.Shapes[c.Left.Name]
		axes, rank, ok := l.Axes(c.Right.Name, s)
		return ok && shape != nil && len(shape) <= rank && !slices.ContainsFunc(axes, func(axis int64) bool {
			own := int(axis) - (rank - len(shape))
			return own >= 0 && !shape[own].Is(1)
		})
	case "apart":
		first, rank, ok := l.Axes(c.Left.Name, s)
		second, otherRank, otherOK := l.Axes(c.Right.Name, s)
		return ok && otherOK && rank == otherRank && !slices.ContainsFunc(first, func(axis int64) bool { return slices.Contains(second, axis) })
	}
	a, b := l.evaluate(c.Left, s), l.evaluate(c.Right, s)
	if a == nil || b == nil {
		return false
	}
	a.fromFront(b)
	b.fromFront(a)
	left, right, ok := pairs(a, b)
	if !ok {
		return c.Relation == "!="
	}
	for i := range left {
		if c.Relation == "!=" && differ(left[i], right[i]) {
			return true
		}
		if c.Relation != "!=" && !comparisons[c.Relation](left[i], right[i]) {
			return false
		}
	}
	return c.Relation != "!="
}

// Axes returns the axes on which a labelled node acts, and the rank of its first operand.
func (l *Law) Axes(label string, s Site) (axes []int64, rank int, ok bool) {
	n := s.Nodes[l.labelled[label]]
	if n.Op == nil {
		return nil, 0, false
	}
	axes, ok = form.Axes(n.Op, n.Ranks[0])
	return axes, n.Ranks[0], ok
}
