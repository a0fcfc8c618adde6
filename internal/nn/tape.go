// Package nn trains small neural networks on the CPU: float32 matrices, a tape
// that differentiates them, layers, and Adam. It knows nothing of environments,
// learners or files.
//
// Every value is a row-major matrix with one sample in a row. Operations run at
// once and note on a [Tape] how to go back. Slices that they are given (data,
// indices, masks) are not copied, and must stay as they are until
// [Var.Backward] has run. Shapes that do not fit are bugs in the caller, and
// panic.
package nn

import (
	"fmt"
	"slices"
)

// Tape holds the values of one step. It keeps its memory over [Tape.Reset], so
// a step that is no larger than an earlier one allocates nothing.
//
// A tape belongs to one goroutine. Several may read the same parameters at
// once, but only one at a time may add to their gradients.
type Tape struct {
	nodes  []*node
	used   int
	before int // how many nodes the last step used
	floats arena[float32]
	ints   arena[int32]
	bools  arena[bool]
	noGrad bool
	frozen []*Params

	// The running job is kept here so that passing it on does not allocate.
	job   job
	loop  loopJob
	edges edgeJob
}

// NewTape returns an empty tape that records gradients.
func NewTape() *Tape { return new(Tape) }

// Reset ends the life of every Var and scratch slice, turns gradients on and
// thaws all parameters.
func (t *Tape) Reset() {
	// Nodes that were not reused would keep outgrown buffers alive.
	for _, n := range t.nodes[t.used:max(t.used, t.before)] {
		*n = node{}
	}
	t.before = t.used
	t.used, t.floats.used, t.ints.used, t.bools.used = 0, 0, 0, 0
	t.noGrad, t.frozen = false, t.frozen[:0]
}

// SetGrad says whether later operations pass gradients back, and returns the
// earlier setting.
func (t *Tape) SetGrad(on bool) (was bool) {
	was, t.noGrad = !t.noGrad, !on
	return was
}

// Freeze makes later operations treat ps as constants. Gradients still flow
// through their layers to the inputs.
func (t *Tape) Freeze(ps *Params) { t.frozen = append(t.frozen, ps) }

func (t *Tape) trains(p *Param) bool { return !t.noGrad && !slices.Contains(t.frozen, p.set) }

// Floats returns n zeros that last until Reset.
func (t *Tape) Floats(n int) []float32 { return t.floats.zeros(n) }

// Ints returns n zeros that last until Reset.
func (t *Tape) Ints(n int) []int32 { return t.ints.zeros(n) }

// Bools returns n false values that last until Reset.
func (t *Tape) Bools(n int) []bool { return t.bools.zeros(n) }

// Const wraps data as a matrix that takes no gradient.
func (t *Tape) Const(rows, cols int, data []float32) Var {
	if rows < 0 || cols < 0 || len(data) != rows*cols {
		panic(fmt.Sprintf("nn: %d values do not make a %dx%d matrix", len(data), rows, cols))
	}
	return Var{t.node(rows, cols, data)}
}

// Zeros returns a constant for the caller to fill through [Var.Data].
func (t *Tape) Zeros(rows, cols int) Var { return t.Const(rows, cols, t.Floats(rows*cols)) }

// Scalar returns a 1×1 constant.
func (t *Tape) Scalar(x float32) Var {
	v := t.Zeros(1, 1)
	v.data[0] = x
	return v
}

// Input wraps data as a matrix whose gradient [Var.Grad] returns.
func (t *Tape) Input(rows, cols int, data []float32) Var {
	v := t.Const(rows, cols, data)
	v.needs, v.grad = true, t.Floats(len(data))
	return v
}

// Use puts a parameter on the tape.
func (t *Tape) Use(p *Param) Var {
	n := t.node(p.Rows, p.Cols, p.Data)
	if t.trains(p) {
		n.needs, n.grad = true, p.Grad
	}
	return Var{n}
}

// node is a value and the operation that made it. The way back is a plain
// function and its arguments are fields, since a closure would allocate.
type node struct {
	tape       *Tape
	at         int // place on the tape
	rows, cols int
	data       []float32
	grad       []float32 // nil until something flows in; back may overwrite it or give it away
	needs      bool      // whether anything that this depends on takes a gradient

	back    func(*node)
	a, b, c *node
	trains  bool // whether layer's parameters take gradients
	layer   any
	i, j    int
	lo, hi  float32
	index   []int32
	target  []int32
	mask    []bool
	saved   []float32 // from the way forth
	packed  []float32 // weights laid out for many products
	sums    []float32 // partial sums, one set for each band or part
	add     bool      // whether the way back adds to the gradient of a
}

func (t *Tape) node(rows, cols int, data []float32) *node {
	if t.used == len(t.nodes) {
		block := make([]node, max(32, len(t.nodes)/2))
		for i := range block {
			t.nodes = append(t.nodes, &block[i])
		}
	}
	n := t.nodes[t.used]
	*n = node{}
	n.tape, n.at, n.rows, n.cols, n.data = t, t.used, rows, cols, data
	t.used++
	return n
}

// view records an operation on n whose result is data.
func (n *node) view(rows, cols int, data []float32, back func(*node)) *node {
	out := n.tape.node(rows, cols, data)
	out.a, out.back, out.needs = n, back, n.needs && !n.tape.noGrad
	return out
}

// result records an operation on n. The caller must write all of its data.
func (n *node) result(rows, cols int, back func(*node)) *node {
	return n.view(rows, cols, n.tape.floats.take(rows*cols), back)
}

// like is result in the shape of n.
func (n *node) like(back func(*node)) *node { return n.result(n.rows, n.cols, back) }

// also notes that n depends on a further operand, which it returns.
func (n *node) also(operand *node) *node {
	if operand.tape != n.tape {
		panic("nn: the operands are on different tapes")
	}
	n.needs = n.needs || operand.needs && !n.tape.noGrad
	return operand
}

// madeBy notes that n depends on the parameters of layer, of which p is one.
func (n *node) madeBy(layer any, p *Param) {
	n.layer, n.trains = layer, n.tape.trains(p)
	n.needs = n.needs || n.trains
}

// sink returns where n's gradient goes, and whether to add to what is there.
// The first writer overwrites, which saves a pass to clear it.
func (n *node) sink() (grad []float32, add bool) {
	if n.grad != nil {
		return n.grad, true
	}
	n.grad = n.tape.floats.take(len(n.data))
	return n.grad, false
}

// sum returns n's gradient, ready to be added to.
func (n *node) sum() []float32 {
	grad, add := n.sink()
	if !add {
		n.tape.clear(grad)
	}
	return grad
}

// receive adds grad to n's gradient, and may keep the slice.
func (n *node) receive(grad []float32) {
	if n.grad == nil {
		n.grad = grad
		return
	}
	n.tape.each(addLoop, n.grad, n.grad, grad, false)
}

// arena hands out consecutive pieces of one buffer.
type arena[T any] struct {
	buffer []T
	used   int
}

// line is the number of float32 values in a cache line.
const line = 16

func wholeLines(n int) int { return (n + line - 1) &^ (line - 1) }

func (a *arena[T]) take(n int) []T {
	start := a.used
	a.used += wholeLines(n)
	if a.used >= len(a.buffer) {
		// Earlier pieces stay in the old buffer. The new one leaves their
		// place empty, so that it holds the whole of the next step.
		a.buffer = make([]T, wholeLines(max(a.used+a.used/2, 4096)))
	}
	return a.buffer[start : start+n : start+n]
}

func (a *arena[T]) zeros(n int) []T {
	s := a.take(n)
	clear(s)
	return s
}
