package nn

import (
	"strconv"

	"github.com/burnish-rl/burnish/internal/nn/kernel"
)

// MatMul returns the matrix product v·b.
func (v Var) MatMul(b Var) Var {
	if v.cols != b.rows {
		v.mismatch("MatMul", b.node)
	}
	n := v.result(v.rows, b.cols, matMulBack)
	n.b = n.also(b.node)
	kernel.Gemm(kernel.Product{M: v.rows, N: b.cols, K: v.cols, A: v.data, B: b.data, C: n.data})
	return Var{n}
}

func matMulBack(n *node) {
	if n.b.needs {
		grad, add := n.b.sink()
		n.rightBack(grad, add)
	}
	n.leftBack(n.b.data)
}

// rightBack writes the gradient of w in n = a·w.
func (n *node) rightBack(grad []float32, add bool) {
	kernel.Gemm(kernel.Product{M: n.a.cols, N: n.cols, K: n.rows, A: n.a.data, TransA: true, B: n.grad, C: grad, Add: add})
}

// leftBack passes the gradient of n = a·w to a.
func (n *node) leftBack(w []float32) {
	if n.a.needs {
		grad, add := n.a.sink()
		kernel.Gemm(kernel.Product{M: n.rows, N: n.a.cols, K: n.cols, A: n.grad, B: w, TransB: true, C: grad, Add: add})
	}
}

// pack lays w, or its transpose, out as the right side of many products.
func (n *node) pack(w *Param, transposed bool) {
	k, cols := w.Rows, w.Cols
	if transposed {
		k, cols = cols, k
	}
	n.packed = n.tape.floats.take(kernel.PackedSize(k, cols))
	kernel.Pack(n.packed, w.Data, k, cols, transposed)
}

// Linear is Act(x·W + B).
type Linear struct {
	W   *Param // in × out
	B   *Param // 1 × out
	Act Activation
}

// NewLinear adds name.weight and name.bias to ps. The bias starts at 0.
func NewLinear(ps *Params, name string, in, out int, act Activation, init Init) *Linear {
	return &Linear{W: ps.New(name+".weight", in, out, init), B: ps.New(name+".bias", 1, out, nil), Act: act}
}

// Forward applies the layer to every row of x.
func (l *Linear) Forward(x Var) Var {
	x.requireCols(l.W.Name, l.W.Rows)
	n := x.result(x.rows, l.W.Cols, linearBack)
	n.madeBy(l, l.W)
	kernel.Gemm(kernel.Product{M: n.rows, N: n.cols, K: x.cols, A: x.data, B: l.W.Data, C: n.data, Bias: l.B.Data, ReLU: l.Act == ReLU})
	if l.Act != Identity && l.Act != ReLU {
		n.splitRows(func(n *node, lo, hi int) { n.layer.(*Linear).Act.finish(n.span(n.data, lo, hi)) })
	}
	return Var{n}
}

func linearBack(n *node) {
	l := n.layer.(*Linear)
	n.sums = n.tape.floats.take(n.bands() * n.cols)
	n.splitRows(func(n *node, lo, hi int) {
		for band := n.band(); lo < hi; lo += band {
			end := min(lo+band, hi)
			n.layer.(*Linear).Act.back(n.span(n.grad, lo, end), n.span(n.data, lo, end))
			if n.trains {
				kernel.ColSums(n.row(n.sums, lo/band), n.span(n.grad, lo, end), false)
			}
		}
	})
	if n.trains {
		kernel.ColSums(l.B.Grad, n.sums, true)
		n.rightBack(l.W.Grad, true)
	}
	n.leftBack(l.W.Data)
}

// MLP is a chain of linear layers.
type MLP struct{ Layers []*Linear }

// NewMLP adds the layers name.0, name.1 and so on. sizes runs from the input to
// the output. The last layer has its own initializer and no activation.
func NewMLP(ps *Params, name string, sizes []int, act Activation, hidden, last Init) *MLP {
	m := new(MLP)
	for i := range len(sizes) - 1 {
		if i == len(sizes)-2 {
			act, hidden = Identity, last
		}
		m.Layers = append(m.Layers, NewLinear(ps, name+"."+strconv.Itoa(i), sizes[i], sizes[i+1], act, hidden))
	}
	return m
}

// Forward applies the layers to every row of x.
func (m *MLP) Forward(x Var) Var {
	for _, l := range m.Layers {
		x = l.Forward(x)
	}
	return x
}

// Embedding holds a learned row for each of a number of ids.
type Embedding struct{ W *Param }

// NewEmbedding adds name.weight, count × dim, to ps.
func NewEmbedding(ps *Params, name string, count, dim int, init Init) *Embedding {
	return &Embedding{W: ps.New(name+".weight", count, dim, init)}
}

// Forward returns the row of each id.
func (e *Embedding) Forward(t *Tape, ids []int32) Var { return t.Use(e.W).Gather(ids) }
