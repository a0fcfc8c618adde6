package rulegen

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/form"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rules"
	"github.com/burnish-rl/burnish/internal/onnx/rules/generated"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
	"github.com/burnish-rl/burnish/target"
)

const sampleOpset = 17

// model writes t on the sample shapes. The variables in the set of constants are
// weights, and the small ones have one element.
func (t *term) model(constants, small uint) *graph.Model {
	s := build.NewSketch(sampleOpset, 1)
	inputs := make([]build.Value, len(inputRoles))
	for i, r := range inputRoles {
		if small&(1<<i) != 0 {
			r = scalar
		}
		if constants&(1<<i) != 0 {
			inputs[i] = s.Const(s.Uniform(tensor.Float32, 2, 3, sampleDims[r]...))
		} else {
			inputs[i] = s.Input(sampleDims[r]...)
		}
	}
	var write func(*term) build.Value
	write = func(t *term) build.Value {
		if t.symbol == nil {
			return inputs[t.variable]
		}
		operands, shapes := make([]build.Value, len(t.args)), make([][]int64, len(t.args))
		for i, a := range t.args {
			operands[i] = write(a)
			shapes[i], _ = operands[i].Shape.Sizes()
		}
		op, _, _ := form.Resolve(t.symbol.node, shapes...) // it has been evaluated on these shapes
		return form.Write(s.Builder, op, operands...)
	}
	s.Output(s.Op("Identity", write(t)))
	return s.Model()
}

// A verdict says what a rule is good for on its samples, over all choices of constants.
type verdict struct {
	// pays is set when it saves something, and adds when it does where no written rule would.
	pays, adds bool
	// known is set when a written rule ever does the same.
	known bool
}

// judge adds what left => right does on its sample. Filters are always constants,
// and some data never is. Inputs of pointwise operators may also be small.
func (v *verdict) judge(ctx context.Context, e equation) error {
	filters := withRole(filter)
	free := e.left.uses &^ filters
	pointwise := !slices.ContainsFunc(slices.Concat(e.left.symbols(), e.right.symbols()), func(s *symbol) bool { return !s.pointwise })
	var cases [][2]uint
	for chosen := range free {
		if chosen&^free != 0 || free&withRole(data)&^chosen == 0 {
			continue
		}
		if cases = append(cases, [2]uint{chosen | filters, 0}); pointwise && chosen != 0 {
			cases = append(cases, [2]uint{0, chosen})
		}
	}
	for _, c := range cases {
		before, after := e.left.model(c[0], c[1]), e.right.model(c[0], c[1])
		known, err := restates(ctx, before, after)
		if err != nil {
			return err
		}
		pays := generated.Saves(before, after)
		v.pays, v.adds, v.known = v.pays || pays, v.adds || pays && !known, v.known || known
	}
	return nil
}

// restates reports whether the clean-ups and at most one written move turn one model into the other.
func restates(ctx context.Context, before, after *graph.Model) (bool, error) {
	written := rules.Written()
	for i := range written {
		written[i].Promising = nil // little is promising on so small a sample
	}
	engine := rewrite.NewEngine(before, written)
	want, _, err := engine.Tidy(ctx, after, rewrite.Fold)
	if err != nil {
		return false, err
	}
	if before, _, err = engine.Tidy(ctx, before, rewrite.Fold); err != nil || outline(before) == outline(want) {
		return true, err
	}
	offers, err := engine.Offers(ctx, before)
	for _, offer := range offers {
		after, _, err := engine.Apply(ctx, before, offer.Move)
		if errors.Is(err, target.ErrNotApplicable) {
			continue
		} else if err == nil {
			after, _, err = engine.Tidy(ctx, after, rewrite.Fold)
		}
		if err != nil || outline(after) == outline(want) {
			return true, err
		}
	}
	return false, err
}

// outline spells a model's output by its operators and shapes, without its constants.
func outline(m *graph.Model) string {
	infos := infer.Model(m, nil)
	outlines := map[string]string{}
	for _, p := range m.Graph.Inputs {
		outlines[p.Name] = p.Name
	}
	for _, n := range m.Graph.Nodes {
		var operands []string
		for _, name := range n.Inputs {
			if outlines[name] != "" {
				operands = append(operands, outlines[name])
			}
		}
		if n.Is("Add", "Mul", "Max", "Min") {
			slices.Sort(operands)
		}
		op := n.Op
		switch byConstant := outlines[n.Input(1)] == ""; {
		case n.Is("Flatten", "Squeeze", "Unsqueeze"):
			op = "Reshape"
		case n.Is("Sub") && byConstant:
			op = "Add"
		case n.Is("Div") && byConstant:
			op = "Mul"
		}
		if n.Is("Identity") {
			outlines[n.Outputs[0]] = strings.Join(operands, " ")
		} else if operands != nil {
			outlines[n.Outputs[0]] = "(" + op + " " + infos[n.Outputs[0]].Shape.String() + " " + strings.Join(operands, " ") + ")"
		}
	}
	return outlines[m.Graph.Outputs[0].Name]
}
