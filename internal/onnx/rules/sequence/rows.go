package sequence

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rules/flow"
)

// selectRowsEarly is for classifiers and decoders that keep one token: of their
// last layer, only the keys and values are needed for the others.
var selectRowsEarly = rewrite.Rule{
	Name:    "select-rows-early",
	Doc:     "a Slice or Gather moves ahead of all the nodes that treat its axis row by row",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(Slice|Gather ?x ...)"),
	When:    func(m match) bool { return len(planSelection(m).steps) > 0 },
	Promising: func(m match) bool {
		s := planSelection(m)
		size := m.Value("x").Dim(s.axis)
		if size.Known() && (!s.count.Known() || 4*s.count.N > 3*size.N) {
			return false
		}
		for name := range s.steps {
			if m.Producer(m.Named(name)).Is("MatMul", "Gemm", "Softmax", "LogSoftmax", "LayerNormalization") {
				return true
			}
		}
		return false
	},
	Build: func(m match, g *builder) value {
		s := planSelection(m)
		rows := s.emit(g, m.Value("x"), s.axis, map[place]value{})
		if m.Result().Rank() < rows.Rank() {
			return g.Squeeze(rows, int64(s.axis))
		}
		return rows
	},
	Example: func(s *build.Sketch) {
		if s.Opset == 10 {
			s.Opset = 11
		}
		x := encoderLayer(s)
		switch s.Int(0, 3) {
		case 0:
			s.Output(s.Slice(x, 1, s.Int(0, 2), s.Int(3, 5)))
		case 1:
			s.Output(s.Gather(x, 1, s.Ints(s.Int(0, 5), s.Int(0, 5))))
		case 2:
			s.Output(s.Slice(x, 1, -1, build.End))
		default:
			s.Output(s.Gather(x, 1, s.Const(s.Ints(build.Pick[int64](s, 0, 0, 3)).Const.Reshape())))
		}
	},
}

// selection is a choice of positions along an axis, and the nodes that it moves ahead of.
type selection struct {
	m     match
	axis  int
	count graph.Dim
	// outermost says that it is just the first or the last position, which is the
	// right one even of an operand that turns out to be broadcast.
	outermost bool
	take      func(g *builder, x value, axis int64) value
	// steps holds the nodes that it passes, by their output.
	steps map[string]step
}

// step says how a node computes only the selected positions along an axis of its output.
type step struct {
	axis int
	// inputs holds the axis to select along in each input, or whole.
	inputs []int
	// shape is the new target of a node that reshapes.
	shape []int64
}

const whole = -1

type place struct {
	name string
	axis int
}

// readSelection describes the root. Its take is nil unless the root makes a
// constant choice along one axis.
func readSelection(m match) selection {
	s, n, x := selection{m: m}, m.Root(), m.Value("x")
	if n.Is("Gather") {
		positions := m.Input(n, 1).Const
		axis, ok := infer.Axis(n.Int("axis", 0), x.Rank())
		if !ok || positions == nil || positions.Rank() > 1 || positions.Len() == 0 {
			return s
		}
		s.axis, s.count = axis, graph.Fixed(int64(positions.Len()))
		s.outermost = positions.Len() == 1 && (positions.Int(0) == 0 || positions.Int(0) == -1)
		s.take = func(g *builder, x value, axis int64) value { return g.Gather(x, axis, g.Ints(positions.Ints()...)) }
		return s
	}
	ranges, ok := infer.Slices(n, m.Info)
	ranges = slices.DeleteFunc(ranges, func(r infer.Range) bool { return r.Whole(x.Dim(r.Axis)) })
	if !ok || len(ranges) != 1 || m.Result().Dim(ranges[0].Axis).Is(0) {
		return s
	}
	r := ranges[0]
	if !flow.CanSlice(m.Opset(), x.Dim(r.Axis)) {
		return s
	}
	if s.axis, s.count = r.Axis, m.Result().Dim(r.Axis); !s.count.Known() {
		s.count = graph.Symbol("selected rows")
	}
	s.outermost = r.Step == 1 && (r.Start == 0 && r.End == 1 || r.Start == -1 && r.End == build.End)
	var steps []int64
	if r.Step != 1 {
		steps = []int64{r.Step}
	}
	s.take = func(g *builder, x value, axis int64) value {
		return g.SliceAxes(x, []int64{r.Start}, []int64{r.End}, []int64{axis}, steps)
	}
	return s
}

// planSelection passes every node whose output is needed only at the selected positions.
func planSelection(m match) selection {
	s := readSelection(m)
	if s.take == nil {
		return s
	}
	s.steps = map[string]step{}
	askers := map[place][]*graph.Node{}
	var ask func(user *graph.Node, v value, axis int)
	ask = func(user *graph.Node, v value, axis int) {
		at, n := place{v.Name, axis}, m.Producer(v)
		if n == nil || len(n.Outputs) != 1 || m.Escapes(v) || slices.Contains(askers[at], user) {
			return
		}
		if askers[at] = append(askers[at], user); len(askers[at]) < len(m.Users(v)) {
			return
		}
		passed, ok := s.pass(n, axis)
		if !ok {
			return
		}
		s.steps[v.Name] = passed
		for i, axis := range passed.inputs {
			if axis != whole {
				ask(n, m.Input(n, i), axis)
			}
		}
	}
	ask(m.Root(), m.Value("x"), s.axis)
	return s
}

// emit computes the selected positions of v.
func (s selection) emit(g *builder, v value, axis int, done map[place]value) value {
	at := place{v.Name, axis}
	if rows, ok := done[at]; ok {
		return rows
	}
	passed, ok := s.steps[v.Name]
	if !ok || passed.axis != axis {
		done[at] = s.take(g, v, int64(axis))
		return done[at]
	}
	n := s.m.Producer(v)
	inputs := s.m.Inputs(n)
	for i, axis := range passed.inputs {
		if axis != whole {
			inputs[i] = s.emit(g, inputs[i], axis, done)
		}
	}
	if passed.shape != nil {
		done[at] = g.Reshape(inputs[0], passed.shape...)
	} else {
		done[at] = g.Like(n, inputs...)
	}
	return done[at]
}

// pass reports whether n treats an axis of its output row by row, and how.
func (s selection) pass(n *graph.Node, axis int) (step, bool) {
	m, inputs := s.m, s.m.Inputs(n)
	x, out := m.Input(n, 0), m.Output(n, 0)
	passed := step{axis: axis, inputs: slices.Repeat([]int{whole}, len(inputs))}
	if x.Rank() < 0 || out.Rank() <= axis {
		return passed, false
	}
	// broadcast selects in the inputs from first up to end, whose last axes line up with the output's.
	broadcast := func(first, end int) bool {
		for i := first; i < min(end, len(inputs)); i++ {
			v := inputs[i]
			switch own := axis - out.Rank() + v.Rank(); {
			case !v.Present():
			case v.Rank() < 0:
				return false
			case own < 0 || v.Shape[own].Is(1):
			case s.outermost || v.Shape[own].Same(out.Shape[axis]):
				passed.inputs[i] = own
			default:
				return false
			}
		}
		return true
	}
	ok := false
	switch {
	case infer.IsElementwise(n):
		ok = broadcast(0, len(inputs))
	case n.Is("LayerNormalization"):
		first, valid := infer.Axis(n.Int("axis", -1), x.Rank())
		ok = valid && axis < first && broadcast(0, len(inputs))
	case n.Is("Softmax", "LogSoftmax"):
		axes, valid := infer.SoftmaxAxes(n, m.Opset(), m.Info)
		passed.inputs[0], ok = axis, valid && !slices.Contains(axes, int64(axis))
	case n.Is("ReduceMean", "ReduceSum", "ReduceMax", "ReduceMin", "ReduceL2", "ReduceSumSquare"):
		axes, valid := infer.Axes(n, m.Info)
		own := axis
		for _, reduced := range axes {
			if out.Rank() < x.Rank() && int(reduced) <= own {
				own++
			}
		}
		passed.inputs[0], ok = own, valid && !slices.Contains(axes, int64(own))
	case n.Is("Transpose"):
		if perm, valid := infer.Perm(n, m.Info); valid {
			passed.inputs[0], ok = int(perm[axis]), true
		}
	case n.Is("Concat"):
		along, valid := infer.Axis(n.Int("axis", 0), out.Rank())
		passed.inputs, ok = slices.Repeat([]int{axis}, len(inputs)), valid && along != axis
	case n.Is("MatMul") && x.Rank() >= 2 && inputs[1].Rank() >= 2:
		switch out.Rank() - axis {
		case 1:
			passed.inputs[1], ok = inputs[1].Rank()-1, true
		case 2:
			passed.inputs[0], ok = x.Rank()-2, true
		default:
			ok = broadcast(0, 2)
		}
	case n.Is("Gemm"):
		passed.inputs[axis] = axis
		if n.Int([]string{"transA", "transB"}[axis], 0) != 0 {
			passed.inputs[axis] = 1 - axis
		}
		ok = broadcast(2, 3)
	case reshapes(n):
		passed.inputs[0], passed.shape = s.reshaped(x.Shape, out.Shape, axis)
		ok = passed.shape != nil
	}
	for i, own := range passed.inputs {
		ok = ok && (own == whole || m.Root().Is("Gather") || flow.CanSlice(m.Opset(), inputs[i].Dim(own)))
	}
	// Without a selected input, the result would keep the axis's old size.
	return passed, ok && slices.Max(passed.inputs) != whole
}

// reshaped finds the axis of a Reshape's input that survives as an axis of its
// output, and the target for the selected positions. That is nil if there is none.
func (s selection) reshaped(in, out graph.Shape, axis int) (own int, target []int64) {
	for own = range in {
		if in[own].Same(out[axis]) &&
			(infer.Count(in[:own]).Same(infer.Count(out[:axis])) || infer.Count(in[own+1:]).Same(infer.Count(out[axis+1:]))) {
			in, out = slices.Clone(in), slices.Clone(out)
			in[own], out[axis] = s.count, s.count
			return own, reshapeTarget(in, out)
		}
	}
	return whole, nil
}

// reshapeTarget returns the constant that makes Reshape turn one shape into another, or nil.
func reshapeTarget(in, out graph.Shape) []int64 {
	target := make([]int64, len(out))
	for i, d := range out {
		switch {
		case d.Known() && d.N > 0:
			target[i] = d.N
		case i < len(in) && d.Same(in[i]):
		case d.Known() || slices.Contains(target, -1):
			return nil
		default:
			target[i] = -1
		}
	}
	// The runtime cannot work out a -1 when a copied size turns out to be 0.
	if slices.Contains(target, -1) && slices.Contains(target, 0) {
		return nil
	}
	return target
}
