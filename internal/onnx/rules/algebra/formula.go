package algebra

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// Exporters write one formula in many orders and groupings. The readers here
// reduce scalar arithmetic to its coefficients, so that one rule fits them all.

// maxFormulaDepth is more than any activation needs, and bounds the cost of a failed reading.
const maxFormulaDepth = 6

// isReal reports whether v has a type for which the runtime computes every activation.
func isReal(v value) bool { return v.Type == tensor.Float32 || v.Type == tensor.Float16 }

// near allows for constants that a model's author rounded to five digits, or float16 to three.
func near(got, want float64, typ tensor.Type) bool {
	slack := 2e-5
	if typ == tensor.Float16 {
		slack = 2e-3
	}
	return math.Abs(got-want) <= slack*math.Abs(want)
}

// scalarBeside returns the finite number that c holds, if broadcasting it against x adds no axes.
func scalarBeside(c, x value) (float64, bool) {
	k, ok := infer.Scalar(c.Info)
	return k, ok && (c.Rank() == 0 || c.Rank() <= x.Rank()) && !math.IsInf(k, 0) && !math.IsNaN(k)
}

// withScalar splits the two inputs of n into a value and a scalar. The scalar
// may come first only where the operator is commutative.
func withScalar(m match, n *graph.Node) (x value, k float64, ok bool) {
	if n == nil || len(n.Inputs) != 2 {
		return x, 0, false
	}
	a, b := m.Input(n, 0), m.Input(n, 1)
	if k, ok = scalarBeside(b, a); ok {
		return a, k, true
	}
	k, ok = scalarBeside(a, b)
	return b, k, ok && n.Is("Add", "Mul", "Min", "Max")
}

// private returns the node that computes v, if only one node needs v.
func private(m match, v value) *graph.Node {
	if m.Only(v) == nil {
		return nil
	}
	return m.Producer(v)
}

// affine is scale·of + shift.
type affine struct {
	of           value
	scale, shift float64
}

// affineStep reads a node that adds, subtracts, multiplies by or divides by a scalar.
func affineStep(m match, n *graph.Node) (affine, bool) {
	x, k, ok := withScalar(m, n)
	switch {
	case ok && n.Is("Add"):
		return affine{x, 1, k}, true
	case ok && n.Is("Sub"):
		return affine{x, 1, -k}, true
	case ok && n.Is("Mul"):
		return affine{x, k, 0}, true
	case ok && n.Is("Div") && k != 0:
		return affine{x, 1 / k, 0}, true
	}
	return affine{}, false
}

// peel extends a over the scalar arithmetic that nothing else needs.
func (a affine) peel(m match) affine {
	for range maxFormulaDepth {
		inner, ok := affineStep(m, private(m, a.of))
		if !ok {
			break
		}
		a = affine{inner.of, a.scale * inner.scale, a.scale*inner.shift + a.shift}
	}
	return a
}

// product is scale times its factors.
type product struct {
	scale   float64
	factors []value
}

// productOf flattens the tree of Muls and of Divs by a scalar under n.
func productOf(m match, n *graph.Node, depth int) (product, bool) {
	p := product{scale: 1}
	var inputs []value
	if step, ok := affineStep(m, n); ok && n.Is("Mul", "Div") {
		p.scale, inputs = step.scale, []value{step.of}
	} else if n.Is("Mul") {
		inputs = m.Inputs(n)
	}
	if inputs == nil || depth > maxFormulaDepth {
		return p, false
	}
	for _, v := range inputs {
		inner, ok := productOf(m, private(m, v), depth+1)
		if !ok {
			inner = product{1, []value{v}}
		}
		p.scale, p.factors = p.scale*inner.scale, append(p.factors, inner.factors...)
	}
	return p, true
}

// rescaled reports whether v is only multiplied by a scalar, so that a larger match follows.
func rescaled(m match, v value) bool {
	next := m.Only(v)
	_, ok := affineStep(m, next)
	return ok && next.Is("Mul", "Div")
}

// gated is x·(scale·gate + shift), the form of the swishes and GELUs.
type gated struct {
	x    value
	gate affine
}

// gatedReadings lists the ways to read the result of n as a gated value.
func gatedReadings(m match, n *graph.Node) []gated {
	p, ok := productOf(m, n, 0)
	if !ok || len(p.factors) != 2 || !isReal(m.Output(n, 0)) || rescaled(m, m.Output(n, 0)) {
		return nil
	}
	var readings []gated
	for i, gate := range p.factors {
		readings = append(readings, gated{p.factors[1-i], affine{gate, p.scale, 0}.peel(m)})
	}
	return readings
}

// cubic holds the coefficients of a polynomial, lowest power first.
type cubic [4]float64

func (p cubic) times(q cubic) (cubic, bool) {
	var out cubic
	for i, a := range p {
		for j, b := range q {
			if i+j < len(out) {
				out[i+j] += a * b
			} else if a*b != 0 {
				return out, false
			}
		}
	}
	return out, true
}

func (p cubic) plus(k float64, q cubic) cubic {
	for i := range p {
		p[i] += k * q[i]
	}
	return p
}

// cubicOf reads v as a polynomial in x.
func cubicOf(m match, v, x value, depth int) (cubic, bool) {
	if v.Name == x.Name {
		return cubic{0, 1}, true
	}
	if k, ok := scalarBeside(v, x); ok {
		return cubic{k}, true
	}
	n := m.Producer(v)
	if depth > maxFormulaDepth || !n.Is("Add", "Sub", "Mul", "Div", "Pow") {
		return cubic{}, false
	}
	a, ok := cubicOf(m, m.Input(n, 0), x, depth+1)
	if !ok {
		return a, false
	}
	b, ok := cubicOf(m, m.Input(n, 1), x, depth+1)
	switch {
	case !ok:
		return b, false
	case n.Is("Add"):
		return a.plus(1, b), true
	case n.Is("Sub"):
		return a.plus(-1, b), true
	case n.Is("Mul"):
		return a.times(b)
	case n.Is("Div"):
		return cubic{}.plus(1/b[0], a), b == cubic{b[0]} && b[0] != 0
	}
	power, ok := a.times(a)
	if ok && b == (cubic{3}) {
		return power.times(a)
	}
	return power, ok && b == cubic{2}
}

// scaled multiplies v by k, unless k is 1 but for the rounding of the constants that it came from.
func scaled(g *builder, v value, k float64) value {
	if near(k, 1, v.Type) {
		return v
	}
	return g.Op("Mul", v, g.Scalar(v.Type, k))
}

// atLeast reports whether v may have count elements or more. A dynamic size may.
func atLeast(v value, count int64) bool {
	dims, known := v.Shape.Sizes()
	if known {
		return tensor.Count(dims) >= count
	}
	// A dynamic first axis is a batch, which is often 1.
	if v.Rank() > 1 && !slices.ContainsFunc(v.Shape[1:], func(d graph.Dim) bool { return !d.Known() }) {
		return infer.Count(v.Shape[1:]).N >= count
	}
	return true
}

// worthAPass is the number of elements from which a pass over a tensor costs more than starting a kernel.
const worthAPass = 4096

func largeResult(m match) bool { return atLeast(m.Result(), worthAPass) }
