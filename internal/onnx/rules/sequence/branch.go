package sequence

import (
	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// dropFailingBranch is for PyTorch's squeeze, which is exported as an If on the
// axis's size. Once ranks are known, the clean-ups remove the Ifs that test them.
// Nothing changes for an input on which the model runs.
var dropFailingBranch = rewrite.Rule{
	Name:    "drop-failing-branch",
	Doc:     "an If becomes one of its branches when the other would give a later node an input of the wrong rank",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(LSTM|GRU|RNN|Gemm|Conv|ConvTranspose|MaxPool|AveragePool|Transpose ?x ...)"),
	When: func(m match) bool {
		n, _ := forcedBranch(m)
		return n != nil
	},
	Build: func(m match, g *builder) value {
		n, body := forcedBranch(m)
		for i, v := range g.Inline(body) {
			g.Replace(m.Output(n, i), v)
		}
		return value{}
	},
	Example: func(s *build.Sketch) {
		s.Opset = max(s.Opset, 11)
		width := s.Int(2, 6)
		// The last size is 1, which only a run can tell.
		x := s.Input(-1, width, -1)
		x = s.Op("Slice", x, s.Ints(0), s.Cast(s.Op("Exp", s.Clip(s.Input(1), 0.1, 0.5)), tensor.Int64), s.Ints(2))
		squeeze := s.Branch(func(b *build.Sketch) []value { return []value{b.Squeeze(x, 2)} })
		keep := s.Branch(func(b *build.Sketch) []value { return []value{b.Op("Identity", x)} })
		condition := s.Op("Equal", s.Gather(s.Op("Shape", x), 0, s.Ints(2)), s.Ints(1))
		if s.Coin() {
			condition, squeeze, keep = s.Op("Not", condition), keep, squeeze
		}
		y := s.OpWith("If", build.Attrs{graph.Body("then_branch", squeeze), graph.Body("else_branch", keep)}, condition)
		if s.Coin() {
			s.Output(s.Op("Gemm", s.Op("Relu", y), s.Weight(width, 3)))
		} else {
			s.Output(s.Conv(s.Unsqueeze(y, 2), s.Weight(3, width, 1), value{}))
		}
	},
}

// requiredRank is the only rank that n accepts in its first input, or -1.
func requiredRank(m match, n *graph.Node) int {
	switch {
	case n.Is("LSTM", "GRU", "RNN"):
		return 3
	case n.Is("Gemm"):
		// The runtime also takes a vector, so forcedBranch objects only to more axes.
		return 2
	case n.Is("Conv", "ConvTranspose"):
		return m.Input(n, 1).Rank()
	case n.Is("Transpose") && n.Ints("perm") != nil:
		return len(n.Ints("perm"))
	case n.Ints("kernel_shape") != nil:
		return 2 + len(n.Ints("kernel_shape"))
	}
	return -1
}

// forcedBranch finds an If ahead of the root, and the branch that it must take for the root to run.
func forcedBranch(m match) (*graph.Node, *graph.Graph) {
	x, want := m.Value("x"), requiredRank(m, m.Root())
	if x.Rank() >= 0 || want < 0 {
		return nil, nil
	}
	const maxNodes = 128
	nodes, _ := ancestors(m, maxNodes, x.Name)
	for i, n := range nodes {
		if !n.Is("If") {
			continue
		}
		for taken, other := range []string{"then_branch", "else_branch"} {
			rank := supposing(m, nodes[i:], taken)(x.Name).Rank()
			fails := rank > want || rank >= 0 && rank < want && !m.Root().Is("Gemm")
			if body := n.Body(other); fails && len(body.Sparse) == 0 && len(body.Outputs) == len(n.Outputs) {
				return n, body
			}
		}
	}
	return nil, nil
}

// supposing describes what nodes compute when the first, an If, has this condition.
func supposing(m match, nodes []*graph.Node, condition int) infer.Scope {
	infos := map[string]graph.Info{}
	scope := func(name string) graph.Info {
		if info, ok := infos[name]; ok {
			return info
		}
		return m.Info(name)
	}
	name := nodes[0].Input(0)
	dims, fixed := m.Info(name).Shape.Sizes()
	if !fixed || tensor.Count(dims) != 1 {
		return scope
	}
	infos[name] = graph.ConstInfo(tensor.FromInts(tensor.Bool, []int64{int64(condition)}, dims...))
	for _, n := range nodes {
		for i, info := range infer.Node(n, m.Opset(), scope) {
			if n.Outputs[i] != "" {
				infos[n.Outputs[i]] = info
			}
		}
	}
	return scope
}
