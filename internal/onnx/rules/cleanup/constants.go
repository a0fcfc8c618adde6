package cleanup

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// maxGrowth is how many bytes folding one node may add to the file. The runtime
// folds the rest when it loads the model, so they cost no time.
const maxGrowth = 16 << 10

var liftConstant = rule{
	Name:    "constant-to-initializer",
	Doc:     "Constant(c) => the initializer c",
	Pattern: rewrite.MustParse("(Constant)"),
	Build:   func(m match, g *builder) value { return g.Const(m.Result().Const) },
	Example: func(s *sketch) {
		x := someInput(s, 3)
		c := s.OpWith("Constant", build.Attrs{graph.Tensor("value", s.Uniform(tensor.Float32, -1, 1, x.Dim(2).N))})
		s.Output(s.Op("Add", x, c))
	},
}

var foldConstants = rule{
	Name:    "fold-constants",
	Doc:     "f(constants or fixed shapes) => its value, unless the file would grow",
	Pattern: rewrite.MustParse("(* ...)"),
	When:    func(m match) bool { return foldable(m) && !rounds(m) },
	Build:   fold,
	Example: func(s *sketch) {
		rows, columns := s.Int(2, 90), s.Int(2, 90)
		w := s.Weight(2*rows, columns)
		swapped := s.Concat(0, s.Slice(w, 0, rows, build.End), s.Slice(w, 0, 0, rows))
		s.Output(s.Op("Add", s.Input(columns, 1), s.Transpose(swapped, 1, 0)))
	},
}

var foldConstantMath = rule{
	Name:    "fold-constant-math",
	Doc:     "f(constants) => its value, where the runtime's f may round differently",
	Class:   rewrite.Fold,
	Pattern: rewrite.MustParse("(* ...)"),
	When:    foldable,
	Build:   fold,
	Example: func(s *sketch) {
		x := someInput(s, 2)
		s.Output(s.Op("Mul", x, s.Op(build.Pick(s, "Exp", "Log", "Tanh"), factors(s, x.Dim(1).N))))
	},
}

func foldable(m match) bool {
	return len(m.Root().Subgraphs()) == 0 && (m.Result().Const != nil || constantInputs(m, m.Root()))
}

func constantInputs(m match, n *graph.Node) bool {
	return !slices.ContainsFunc(n.Inputs, func(name string) bool { return name != "" && m.Info(name).Const == nil })
}

// rounds reports whether the root's value may differ from the runtime's in the
// last bits, by its own arithmetic or by that of a node which was left unfolded.
func rounds(m match) bool {
	inputs := m.Inputs(m.Root())
	if slices.ContainsFunc(inputs, func(v value) bool { return v.Const != nil && v.Type.IsFloat() && m.Producer(v) != nil }) {
		return true
	}
	return m.Result().Type.IsFloat() && !m.Root().Is(
		"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Concat", "Split", "Slice", "Pad", "Expand", "Tile",
		"Gather", "GatherElements", "GatherND", "Where", "Trilu", "ConstantOfShape", "EyeLike", "Cast", "CastLike",
		"Add", "Sub", "Mul", "Div", "Neg", "Abs", "Sign", "Floor", "Ceil", "Round", "Min", "Max", "Clip", "Relu")
}

func fold(m match, g *builder) value {
	room := int64(maxGrowth)
	if outputBytes(m, m.Root()) > maxGrowth {
		room += freedBytes(m)
	}
	var values []value
	for _, t := range infer.Fold(m.Root(), m.Opset(), m.Info, room) {
		values = append(values, g.Const(t))
	}
	return replaceOutputs(m, g, values)
}

// outputBytes is the size of a node's outputs. One that is not known counts as more than any file.
func outputBytes(m match, n *graph.Node) int64 {
	const unbounded = 1 << 40
	total := 0.0
	for _, name := range n.Outputs {
		v := m.Info(name)
		count := infer.Count(v.Shape)
		if !count.Known() {
			return unbounded
		}
		total += float64(count.N) * float64(v.Type.Bits()) / 8
	}
	return int64(math.Min(total, unbounded))
}

// freedBytes is the root's share of the weights that leave the file once it and
// their other users are folded, as when several Slices cut up one weight.
func freedBytes(m match) (freed int64) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(m.Root().Inputs))) {
		v := m.Named(name)
		if v.Const == nil || len(v.Const.Raw) < maxGrowth/16 || m.Escapes(v) {
			continue
		}
		share := int64(len(v.Const.Raw))
		for _, user := range m.Users(v) {
			if share > 0 && user != m.Root() {
				if share -= outputBytes(m, user); !constantInputs(m, user) {
					share = 0
				}
			}
		}
		freed += max(share, 0)
	}
	return freed
}
