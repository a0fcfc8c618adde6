package rewrite

import (
	"slices"
	"strconv"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/form"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// Rule returns the law as a move of the search. It fires only on nodes that
// form.Read accepts, where its conditions follow from the inferred shapes, and
// where the model's opset can spell the replacement.
func (l *Law) Rule() Rule {
	return Rule{
		Name: l.Name, Doc: l.body, Class: Portable, Pattern: l.pattern,
		When: func(m Match) bool {
			s := m.lawSite()
			if !l.Admits(s) {
				return false
			}
			trial := build.New(m.Opset(), m.Info)
			trial.Fresh = func(string) string { return m.u.prefix + "trial" + strconv.Itoa(len(trial.Nodes)+len(trial.Weights)) }
			return l.write(l.Replacement, m, s, trial).Present()
		},
		Build: func(m Match, g *Builder) Value { return l.write(l.Replacement, m, m.lawSite(), g.Builder) },
	}
}

// reading is the answer of form.Read. Its operands are nil for a node that has no normal form.
type reading struct {
	Normal
	operands []string
}

// normal reads each node once, however many laws ask.
func (e *editor) normal(n *graph.Node) reading {
	r, ok := e.normals[n]
	if ok {
		return r
	}
	if op, operands, ok := form.Read(n, e.opset, e.info); ok {
		r = reading{Normal{Op: op}, operands}
		for _, name := range operands {
			r.Ranks = append(r.Ranks, e.info(name).Rank())
		}
	}
	if e.normals == nil {
		e.normals = map[*graph.Node]reading{}
	}
	e.normals[n] = r
	return r
}

func (m Match) lawSite() Site {
	s := Site{Shapes: map[string]graph.Shape{}, Nodes: map[*Term]Normal{}}
	for _, b := range m.u.bound {
		if b.slot != nil {
			s.Nodes[b.term] = m.u.normal(b.slot.node).Normal
		} else if b.value != "" {
			s.Shapes[b.name] = m.Info(b.value).Shape
		}
	}
	return s
}

// write instantiates a term of the replacement, or returns the zero Value.
func (l *Law) write(t *Term, m Match, s Site, b *build.Builder) Value {
	switch t.Kind {
	case VarTerm:
		return m.Value(t.Name)
	case NumberTerm:
		return b.Scalar(tensor.Float32, t.Number)
	}
	var operands []Value
	var ranks []int
	for _, arg := range t.Args {
		v := l.write(arg, m, s, b)
		if v.Present() {
			operands, ranks = append(operands, v), append(ranks, v.Rank())
		} else if arg.Kind != VarTerm {
			return Value{}
		}
	}
	if slices.Contains(ranks, -1) {
		return Value{}
	}
	op, err := l.Operator(t, s, ranks)
	if err != nil {
		return Value{}
	}
	return form.Write(b, op, operands...)
}
