package rulegen

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/exact"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
)

// values are a term's outputs on three inputs: a random one, its negation, and
// one below zero throughout. On one input alone, a maximum would hardly ever be negative.
type values [3]*exact.Tensor

func drawValues(random *rand.Rand, dims []int64) values {
	x := exact.Random(random, dims...)
	drawn, _ := evaluate(&graph.Node{Op: "Neg"}, values{x, x, x})
	magnitudes, _ := evaluate(&graph.Node{Op: "Abs"}, drawn)
	negative, _ := evaluate(&graph.Node{Op: "Neg"}, magnitudes)
	return values{x, drawn[0], negative[0]}
}

// evaluate reports false when the shapes do not fit, or an element is undefined.
func evaluate(op *graph.Node, operands ...values) (out values, ok bool) {
	tensors := make([]*exact.Tensor, len(operands))
	for i := range out {
		for j, operand := range operands {
			if tensors[j] = operand[i]; tensors[j] == nil {
				return values{}, false
			}
		}
		var err error
		if out[i], err = exact.Apply(op, tensors...); err != nil || !out[i].Defined() {
			return values{}, false
		}
	}
	return out, true
}

func (v values) fingerprint() (sum uint64) {
	for _, t := range v {
		sum = sum*0x9e3779b97f4a7c15 + t.Fingerprint()
	}
	return sum
}

// A graph has at most maxVariables, and only its last operator may bring two reads of one together. It has
// at most maxKinds of operator: the laws of longer chains follow from those of their links.
const maxVariables, maxKinds = 3, 2

// census holds every graph up to a size, grouped by its outputs.
type census struct {
	symbols []*symbol
	limit   int
	// bySize holds the graphs that larger ones are built from.
	bySize  [][]*term
	outputs map[*term]values
	// inverses spares a modular inversion for each element of each quotient.
	inverses map[*term]values

	graphs  int
	classes map[uint64][]*term
	// order lists the fingerprints as they first appeared.
	order []uint64
}

// enumerate builds all graphs of up to size operators. One that equals a smaller
// graph is not built upon, since the rule between those two covers whatever holds it.
func enumerate(ctx context.Context, symbols []*symbol, size int) (*census, error) {
	c := &census{
		symbols: symbols, limit: size, bySize: make([][]*term, size+1),
		outputs: map[*term]values{}, inverses: map[*term]values{}, classes: map[uint64][]*term{},
	}
	random := rand.New(rand.NewPCG(1, 1))
	for i, r := range inputRoles {
		c.record(variable(i), drawValues(random, sampleDims[r]))
	}
	for n := 1; n <= size; n++ {
		for _, s := range symbols {
			if err := c.extend(ctx, s, n); err != nil {
				return nil, err
			}
		}
	}
	return c, nil
}

// extend adds the graphs of a size that end in s.
func (c *census) extend(ctx context.Context, s *symbol, size int) error {
	if s.arity == 1 {
		for _, x := range c.bySize[size-1] {
			c.try(s, x)
		}
		return ctx.Err()
	}
	for first := size - 1; first >= 0 && (!s.commutes || 2*first >= size-1); first-- {
		for i, x := range c.bySize[first] {
			others := c.bySize[size-1-first]
			if s.commutes && 2*first == size-1 {
				others = others[i:]
			}
			for _, y := range others {
				c.try(s, x, y)
			}
			if err := ctx.Err(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *census) try(s *symbol, args ...*term) {
	t := apply(s, slices.Clone(args)...)
	if !plausible(t) {
		return
	}
	op, operands := s.node, make([]values, len(args))
	for i, a := range args {
		operands[i] = c.outputs[a]
	}
	if op.Is("Div") {
		op, operands[1] = &graph.Node{Op: "Mul"}, c.inverse(args[1])
	}
	if out, ok := evaluate(op, operands...); ok {
		c.record(t, out)
	}
}

func (c *census) inverse(t *term) values {
	inverse, ok := c.inverses[t]
	if !ok {
		inverse, _ = evaluate(&graph.Node{Op: "Reciprocal"}, c.outputs[t])
		c.inverses[t] = inverse
	}
	return inverse
}

// plausible leaves out the graphs that no model holds.
func plausible(t *term) bool {
	s, x, y := t.symbol, t.args[0], t.args[len(t.args)-1]
	switch {
	case t.variables() > maxVariables || t.reads > t.variables()+1:
		return false
	case t.rereads() && t.size > 2 && (x.size == 0 || y.size == 0):
		return false
	case len(t.args) == 2 && x == y:
		return false
	case s.node.Is("Conv") && (x.role != data || y.role != filter):
		return false
	case !s.node.Is("Conv") && !s.pointwise && (x.role != data || y.role != data):
		return false
	case s.pointwise && x.role != y.role && x.role != scalar && y.role != scalar:
		return false
	case (s.label != "" || s.literal != "" || s.arity == 1 && t.size > 2) && (x.symbolOf(s.family) != nil || y.symbolOf(s.family) != nil):
		return false
	}
	// A family has one label, and so one setting. What a second reduction finds is mostly an accident of the sample's shape.
	symbols := t.symbols()
	first, last := symbols[0], symbols[len(symbols)-1]
	return len(symbols) == 1 || len(symbols) <= maxKinds && first.family != last.family && (!first.reduces || !last.reduces)
}

func (c *census) record(t *term, out values) {
	c.graphs++
	t.fingerprint = out.fingerprint()
	class := c.classes[t.fingerprint]
	if class == nil {
		c.order = append(c.order, t.fingerprint)
	}
	c.classes[t.fingerprint] = append(class, t)
	if t.size < c.limit && !t.rereads() && (class == nil || class[0].size == t.size) {
		c.bySize[t.size], c.outputs[t] = append(c.bySize[t.size], t), out
	}
}
