package infer

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
)

// The readers here give a node's parameters in one form, whether its opset
// spells them as attributes or as inputs. They report false when a parameter is
// not constant, a rank that they need is unknown, or the node is malformed.

func (s Scope) input(n *graph.Node, i int) graph.Info {
	if name := n.Input(i); name != "" && s != nil {
		return s(name)
	}
	return graph.Info{}
}

// Ints returns the elements of an integer constant.
func Ints(v graph.Info) ([]int64, bool) {
	if v.Const == nil || !v.Const.Type.IsInt() {
		return nil, false
	}
	return v.Const.Ints(), true
}

// Scalar returns the only element of a numeric constant of any rank.
func Scalar(v graph.Info) (float64, bool) {
	if v.Const == nil || !v.Const.Type.Numeric() || v.Const.Len() != 1 {
		return 0, false
	}
	return v.Const.Float(0), true
}

// Elems returns the content of a short integer or boolean tensor, constant or
// not, with Unknown for each element that is. It is nil for any other value.
// The result is read-only.
func Elems(v graph.Info) []graph.Dim {
	if v.Elems != nil {
		return v.Elems
	}
	n := Count(v.Shape)
	if !discrete(v.Type) || !n.Known() || n.N < 0 || n.N > maxElems {
		return nil
	}
	elems := filled(int(n.N), unknown)
	if v.Const != nil {
		for i := range elems {
			elems[i] = graph.Fixed(v.Const.Int(i))
		}
	}
	return elems
}

// list reads integers that are either an attribute or input i. Absent ones give nil and true.
func list(n *graph.Node, scope Scope, attr string, i int) ([]graph.Dim, bool) {
	if n.Input(i) != "" {
		v := scope.input(n, i)
		if v.Const != nil && v.Type.IsInt() && v.Const.Len() <= len(n.Outputs)+2*maxRank {
			return graph.FixedShape(v.Const.Ints()...), true
		}
		elems := Elems(v)
		return elems, elems != nil
	}
	if a := n.Attr(attr); a != nil {
		return graph.FixedShape(a.Ints...), true
	}
	return nil, true
}

// constList is list for integers that must all be known.
func constList(n *graph.Node, scope Scope, attr string, i int) ([]int64, bool) {
	dims, ok := list(n, scope, attr, i)
	if dims == nil {
		return nil, ok
	}
	return graph.Shape(dims).Sizes()
}

// Axis counts an axis from the front.
func Axis(axis int64, rank int) (int, bool) {
	if axis < 0 {
		axis += int64(rank)
	}
	return int(axis), axis >= 0 && axis < int64(rank)
}

// normalize counts distinct axes from the front, in place.
func normalize(axes []int64, rank int) bool {
	if rank > maxRank {
		return false
	}
	for i, a := range axes {
		axis, ok := Axis(a, rank)
		if axes[i] = int64(axis); !ok || slices.Contains(axes[:i], axes[i]) {
			return false
		}
	}
	return true
}

func allAxes(rank int) []int64 {
	axes := make([]int64, max(rank, 0))
	for i := range axes {
		axes[i] = int64(i)
	}
	return axes
}

// Axes lists in rising order, counted from the front, the axes that a Squeeze
// removes, an Unsqueeze inserts or a Reduce operator reduces.
func Axes(n *graph.Node, scope Scope) ([]int64, bool) {
	x := scope.input(n, 0)
	axes, ok := constList(n, scope, "axes", 1)
	rank := x.Rank()
	switch {
	case !ok || rank < 0:
		return nil, false
	case n.Op == "Unsqueeze":
		rank, ok = rank+len(axes), axes != nil
	case len(axes) > 0:
	case n.Op == "Squeeze":
		// ORT reads an empty list as "all", and ONNX's shape inference as "none".
		ok = axes == nil
		for i, d := range x.Shape {
			if d.Is(1) {
				axes = append(axes, int64(i))
			} else if !neverOne(d) {
				return nil, false
			}
		}
	case n.Int("noop_with_empty_axes", 0) == 0:
		axes = allAxes(rank)
	}
	if !ok || !normalize(axes, rank) {
		return nil, false
	}
	slices.Sort(axes)
	return axes, true
}

// SoftmaxAxes lists the axes over which a Softmax, LogSoftmax or Hardmax
// normalizes. Before opset 13 those are all from its axis on.
func SoftmaxAxes(n *graph.Node, opset int64, scope Scope) ([]int64, bool) {
	rank := scope.input(n, 0).Rank()
	if opset >= 13 {
		axis, ok := Axis(n.Int("axis", -1), rank)
		return []int64{int64(axis)}, ok
	}
	axis, ok := Axis(n.Int("axis", 1), rank)
	if !ok {
		return nil, false
	}
	return allAxes(rank)[axis:], true
}

// Perm returns the permutation of a Transpose.
func Perm(n *graph.Node, scope Scope) ([]int64, bool) {
	perm, rank := n.Ints("perm"), scope.input(n, 0).Rank()
	if perm == nil {
		perm = allAxes(rank)
		slices.Reverse(perm)
		return perm, rank >= 0
	}
	return perm, (rank < 0 || rank == len(perm)) && slices.Min(perm) >= 0 && normalize(perm, len(perm))
}

// Range is what a Slice keeps along one axis. Start and End are as the node
// gives them: they may count from the end or lie beyond it.
type Range struct {
	Axis             int // from the front
	Start, End, Step int64
}

// Whole reports whether the range keeps all of an axis of this size, in order.
func (r Range) Whole(size graph.Dim) bool {
	if !size.Known() {
		return r.Step == 1 && (r.Start == 0 || r.Start <= -beyond) && r.End >= beyond
	}
	_, count := r.Clamp(size.N)
	return count == size.N && (r.Step == 1 || count <= 1)
}

// Clamp gives the first position and the number of positions that the range
// keeps of an axis of this size.
func (r Range) Clamp(size int64) (first, count int64) {
	first, end := r.Start, r.End
	if first < 0 {
		first += size
	}
	if end < 0 {
		end += size
	}
	if r.Step > 0 {
		if first, end = min(max(first, 0), size), min(max(end, 0), size); end > first {
			count = (end-first-1)/r.Step + 1
		}
	} else if r.Step < 0 && size > 0 {
		if first, end = min(max(first, 0), size-1), min(max(end, -1), size-1); end < first {
			count = (end-first+1)/r.Step + 1
		}
	}
	return first, count
}

// cut is a Range whose numbers may be symbolic.
type cut struct {
	axis             int
	start, end, step graph.Dim
}

func (c cut) constant() (Range, bool) {
	// Going backwards, ORT takes the largest integer as "to the front" and the standard as "nothing".
	disputed := c.step.N < 0 && (c.end.N == math.MaxInt32 || c.end.N == math.MaxInt64)
	return Range{c.axis, c.start.N, c.end.N, c.step.N}, c.start.Known() && c.end.Known() && c.step.Known() && !disputed
}

func cuts(n *graph.Node, scope Scope) ([]cut, bool) {
	axes, ok := constList(n, scope, "axes", 3)
	starts, _ := list(n, scope, "starts", 1)
	ends, _ := list(n, scope, "ends", 2)
	steps, stepsOK := list(n, scope, "", 4)
	if len(axes) == 0 {
		axes = allAxes(len(starts))
	}
	if len(steps) == 0 {
		steps = filled(len(axes), one)
	}
	if ends == nil {
		ends = filled(len(axes), unknown)
	}
	if starts == nil {
		starts = filled(len(axes), unknown)
	}
	if !ok || !stepsOK || len(axes) == 0 || len(starts) != len(axes) || len(ends) != len(axes) || len(steps) != len(axes) ||
		slices.Contains(steps, zero) || !normalize(axes, scope.input(n, 0).Rank()) {
		return nil, false
	}
	out := make([]cut, len(axes))
	for i, axis := range axes {
		out[i] = cut{int(axis), starts[i], ends[i], steps[i]}
	}
	return out, true
}

// Slices returns the ranges of a Slice, by rising axis.
func Slices(n *graph.Node, scope Scope) ([]Range, bool) {
	all, ok := cuts(n, scope)
	ranges := make([]Range, len(all))
	for i, c := range all {
		if ranges[i], ok = c.constant(); !ok {
			return nil, false
		}
	}
	slices.SortFunc(ranges, func(a, b Range) int { return a.Axis - b.Axis })
	return ranges, ok
}

// padAmounts is Pads with numbers that may be symbolic.
func padAmounts(n *graph.Node, scope Scope) graph.Shape {
	rank := scope.input(n, 0).Rank()
	pads, _ := list(n, scope, "pads", 1)
	axes, ok := constList(n, scope, "", 3)
	if axes == nil {
		if rank < 0 {
			rank = len(pads) / 2
		}
		axes = allAxes(rank)
	}
	if !ok || pads == nil || rank < 0 || len(pads) != 2*len(axes) || !normalize(axes, rank) {
		return nil
	}
	all := filled(2*rank, zero)
	for i, axis := range axes {
		all[axis], all[rank+int(axis)] = pads[i], pads[len(axes)+i]
	}
	return all
}

// Pads returns what a Pad adds before each axis and then after each. A negative amount removes.
func Pads(n *graph.Node, scope Scope) ([]int64, bool) { return padAmounts(n, scope).Sizes() }

// PadValue returns what a Pad fills with. It reports false unless the mode is "constant".
func PadValue(n *graph.Node, scope Scope) (float64, bool) {
	if n.Str("mode", "constant") != "constant" {
		return 0, false
	}
	return number(n, scope, "value", 2, 0)
}

func number(n *graph.Node, scope Scope, attr string, i int, otherwise float64) (float64, bool) {
	if n.Input(i) != "" {
		return Scalar(scope.input(n, i))
	}
	return n.Float(attr, otherwise), true
}

// ClipBounds returns the bounds of a Clip. An absent one is infinite.
func ClipBounds(n *graph.Node, scope Scope) (low, high float64, ok bool) {
	low, lowOK := number(n, scope, "min", 1, math.Inf(-1))
	high, highOK := number(n, scope, "max", 2, math.Inf(1))
	return low, high, lowOK && highOK
}

// splitParts is SplitSizes with sizes that may be symbolic. It gives nil when the axis is unknown.
func splitParts(n *graph.Node, scope Scope) (int, graph.Shape) {
	x, count := scope.input(n, 0), int64(len(n.Outputs))
	axis, ok := Axis(n.Int("axis", 0), x.Rank())
	if !ok || count == 0 || n.Int("num_outputs", count) != count {
		return 0, nil
	}
	given, ok := list(n, scope, "split", 1)
	switch size := x.Shape[axis]; {
	case len(given) == len(n.Outputs):
		return axis, given
	case !ok || len(given) > 0:
		return axis, filled(len(n.Outputs), unknown)
	case size.N%count == 0 || n.Attr("num_outputs") == nil:
		return axis, filled(len(n.Outputs), div(size, graph.Fixed(count)))
	default:
		part := div(Add(size, graph.Fixed(count-1)), graph.Fixed(count))
		return axis, replace(filled(len(n.Outputs), part), len(n.Outputs)-1, sub(size, Mul(part, graph.Fixed(count-1))))
	}
}

// SplitSizes returns the axis of a Split, counted from the front, and the size of each part.
func SplitSizes(n *graph.Node, scope Scope) (axis int, sizes []int64, ok bool) {
	axis, parts := splitParts(n, scope)
	if sizes, ok = parts.Sizes(); !ok || slices.Min(sizes) < 0 {
		return 0, nil, false
	}
	total := zero
	for _, d := range parts {
		total = Add(total, d)
	}
	size := scope.input(n, 0).Shape[axis]
	return axis, sizes, total == size || !size.Known()
}

// IsRandom reports whether two runs of the node, or of a node in its subgraphs,
// may differ on the same inputs. It knows only the standard operators.
func IsRandom(n *graph.Node) bool {
	if n.Is("RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "Bernoulli", "Multinomial") {
		return true
	}
	if n.Is("Dropout") {
		return n.Input(2) != "" // training_mode
	}
	return slices.ContainsFunc(n.Subgraphs(), func(g *graph.Graph) bool { return slices.ContainsFunc(g.Nodes, IsRandom) })
}

// IsElementwise reports whether n is a standard operator each element of whose
// one output depends only on the same element of its broadcast inputs. Clip's
// bounds must stay scalars, and PRelu broadcasts only its slope.
func IsElementwise(n *graph.Node) bool { return n.Standard() && elementwise[n.Op] != nil }
