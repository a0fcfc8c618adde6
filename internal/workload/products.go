package workload

import (
	"math"

	"github.com/burnish-rl/burnish/internal/design/accel"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
)

// dim is -1 if the size is not known. A negative axis counts from the end.
func (v value) dim(axis int) float64 { return volume(graph.Shape{v.Dim(axis)}) }

// product emits a layer unless its sizes make no sense, as those of a malformed node do not.
func (c *call) product(l accel.Layer) bool {
	for _, size := range []float64{l.Groups, l.M, l.K, l.N, l.Input, l.Output} {
		if size < 1 || size != math.Trunc(size) || math.IsInf(size, 0) {
			return false
		}
	}
	c.emit(l)
	return true
}

// convolution lowers to one row for each place of the window. The weight is the given input.
func convolution(weight int) func(*call) bool {
	return func(c *call) bool {
		x, w, y, groups := c.in(0), c.in(weight), c.out[0], float64(c.Int("group", 1))
		if !positive(w.elements(), y.elements(), groups) || x.dim(1) != groups*w.dim(1) {
			return false
		}
		return c.product(accel.Layer{
			Kind: convolutionKind(groups, x), Groups: groups, M: y.elements() / w.dim(0), K: w.elements() / w.dim(0), N: w.dim(0) / groups,
			Weights: !w.varies, Input: x.elements(), Output: y.elements(),
		})
	}
}

func convolutionKind(groups float64, x value) accel.Kind {
	if groups > 1 && groups == x.dim(1) {
		return accel.Depthwise
	}
	return accel.Convolution
}

// transposedConvolution computes a patch for each input position, which multiplies no
// zeros, and has the vector units add the patches up.
func transposedConvolution(c *call) bool {
	x, w, groups := c.in(0), c.in(1), float64(c.Int("group", 1))
	if !positive(x.elements(), w.elements(), groups) || x.dim(1) != w.dim(0) {
		return false
	}
	m, n := x.elements()/w.dim(0), w.elements()/w.dim(0)
	return c.product(accel.Layer{
		Kind: convolutionKind(groups, x), Groups: groups, M: m, K: w.dim(0) / groups, N: n,
		Weights: !w.varies, Input: x.elements(), Output: c.out[0].elements(), Ops: groups * m * n,
	})
}

// contract lowers any product of two tensors that sums over k elements. Their sizes are
// Groups×M×k, Groups×k×N and Groups×M×N, which settles the rest, broadcasting included.
func (c *call) contract(a, b value, k float64) bool {
	if !a.varies {
		a, b = b, a // the constant one stands still
	}
	left, right, result := a.elements(), b.elements(), c.out[0].elements()
	if !positive(left, right, result, k) {
		return false
	}
	groups := (left / k) * (right / k) / result
	return c.product(accel.Layer{
		Kind: accel.Dense, Groups: groups, M: left / k / groups, K: k, N: right / k / groups,
		Weights: !b.varies, Input: left, Output: result,
	})
}

func matMul(second int) func(*call) bool {
	return func(c *call) bool { return c.contract(c.in(0), c.in(second), c.in(0).dim(-1)) }
}

func packedMatMul(c *call) bool {
	unpacked := value{Info: graph.Info{Shape: graph.FixedShape(c.Int("K", 0), c.Int("N", 0))}}
	return c.contract(c.in(0), unpacked, c.in(0).dim(-1))
}

func gemm(c *call) bool { return c.contract(c.in(0), c.in(1), c.in(0).elements()/c.out[0].dim(0)) }

func einsum(c *call) bool {
	if len(c.Inputs) < 2 {
		return passes(1)(c)
	}
	alone := &graph.Model{Opsets: []graph.Opset{{Version: c.frame.opset}}, Graph: &graph.Graph{Nodes: []*graph.Node{c.Node}}}
	infos := map[string]graph.Info{c.Inputs[0]: c.in(0).Info, c.Inputs[1]: c.in(1).Info, c.Outputs[0]: c.out[0].Info}
	return c.contract(c.in(0), c.in(1), infer.Work(alone, infos).Total.MultiplyAdds/c.out[0].elements())
}

// gateOps is the vector work for each element of a gate: a sum, a function and its use.
const gateOps = 3

// recurrence multiplies the inputs of all steps at once, and then the state step by step.
func recurrence(c *call) bool {
	x, w, r := c.in(0), c.in(1), c.in(2)
	if !positive(x.elements(), w.elements(), r.elements()) || x.Rank() != 3 || r.Rank() != 3 || x.dim(2) != w.dim(2) {
		return false
	}
	steps, batch := x.dim(0), x.dim(1)
	if c.Int("layout", 0) != 0 {
		steps, batch = batch, steps
	}
	directions, gates, hidden := r.dim(0), r.dim(1), r.dim(2)
	state, sums := directions*batch*hidden, directions*batch*gates
	c.emit(accel.Layer{
		Kind: accel.Dense, Groups: 1, M: steps * batch, K: x.dim(2), N: directions * gates,
		Weights: !w.varies, Input: x.elements(), Output: steps * sums,
	})
	c.emit(accel.Layer{
		Kind: accel.Dense, Groups: directions, M: batch, K: hidden, N: gates, Steps: steps,
		Weights: !r.varies, Input: state, Side: sums, Output: state, Ops: gateOps * sums,
	})
	return true
}

// heads is the sizes of an attention. Several heads of queries may share one of keys.
type heads struct {
	batch, queryHeads, keyHeads float64
	queries, keys               float64
	keyWidth, valueWidth        float64 // of one head
}

// attention lowers the standard's Attention, and com.microsoft's Attention and MultiHeadAttention.
func attention(c *call) bool {
	q, k, v := c.in(0), c.in(1), c.in(2)
	h := heads{batch: q.dim(0), queries: q.dim(-2), keys: k.dim(-2)}
	h.queryHeads, h.keyHeads = float64(c.Int("q_num_heads", c.Int("num_heads", 0))), float64(c.Int("kv_num_heads", c.Int("num_heads", 0)))
	projects, past := !c.Standard() && c.Op == "Attention", c.in(4)
	if c.Op == "MultiHeadAttention" {
		past = c.in(6)
	}
	switch {
	case projects:
		widths := []float64{k.dim(1) / 3, k.dim(1) / 3, k.dim(1) / 3}
		if given := c.Ints("qkv_hidden_sizes"); len(given) == 3 {
			widths = []float64{float64(given[0]), float64(given[1]), float64(given[2])}
		}
		h.keys, h.keyWidth, h.valueWidth = h.queries, widths[1]/h.keyHeads, widths[2]/h.keyHeads
	case k.Rank() == 4:
		if h.keyHeads, h.keyWidth, h.valueWidth = k.dim(1), k.dim(3), v.dim(3); q.Rank() == 4 {
			h.queryHeads = q.dim(1)
		}
	default:
		h.keyWidth, h.valueWidth = k.dim(2)/h.keyHeads, v.dim(2)/h.keyHeads
	}
	if past.varies && past.dim(-2) < 0 || !positive(q.elements(), k.elements(), h.queryHeads, h.keyHeads, h.queries, h.keys) || !positive(h.keyWidth, h.valueWidth) {
		return false
	}
	h.keys += max(past.dim(-2), 0)
	if projects {
		rows := h.batch * h.queries
		if !c.product(accel.Layer{Kind: accel.Dense, Groups: 1, M: rows, K: k.dim(0), N: k.dim(1), Weights: !k.varies, Input: q.elements(), Output: rows * k.dim(1)}) {
			return false
		}
	}
	if !c.Standard() {
		c.out[0].Info = graph.Info{Type: q.Type, Shape: graph.FixedShape(int64(h.batch), int64(h.queries), int64(h.queryHeads*h.valueWidth))}
	}
	groups, rows := h.batch*h.keyHeads, h.queries*h.queryHeads/h.keyHeads
	scores := groups * rows * h.keys
	c.emit(accel.Layer{Kind: accel.Dense, Groups: groups, M: rows, K: h.keyWidth, N: h.keys, Input: groups * rows * h.keyWidth, Output: scores, Ops: scores})
	c.emit(accel.Layer{Input: scores, Output: scores, Ops: softmaxPasses * scores})
	c.emit(accel.Layer{Kind: accel.Dense, Groups: groups, M: rows, K: h.keys, N: h.valueWidth, Input: scores, Output: groups * rows * h.valueWidth})
	return true
}
