package nn

import "fmt"

// Var is a matrix on a tape. It lasts until the tape is reset.
type Var struct{ *node }

// Valid reports whether v is a matrix: the zero Var stands for none.
func (v Var) Valid() bool { return v.node != nil }

// Tape returns the tape that holds v.
func (v Var) Tape() *Tape { return v.tape }

// Rows returns the number of rows.
func (v Var) Rows() int { return v.rows }

// Cols returns the number of columns.
func (v Var) Cols() int { return v.cols }

// Data returns the values, row after row, without copying them.
func (v Var) Data() []float32 { return v.data }

// Row returns one row without copying it.
func (v Var) Row(i int) []float32 { return v.row(v.data, i) }

// Item returns the value of a 1×1 matrix.
func (v Var) Item() float32 {
	v.require(len(v.data) == 1, "Item", "one value")
	return v.data[0]
}

// Grad returns the gradient of a Var from [Tape.Input] or [Tape.Use]. The
// gradients of results are not kept.
func (v Var) Grad() []float32 { return v.grad }

// Detach returns the same values as a constant.
func (v Var) Detach() Var { return Var{v.tape.node(v.rows, v.cols, v.data)} }

// same is the result of an operation that has nothing to do.
func (v Var) same() Var {
	if v.needs && v.tape.noGrad {
		return v.Detach()
	}
	return v
}

// Backward adds the gradient of the 1×1 loss v to that of every parameter and
// input under it. It may be called for several losses on one tape, provided
// that the weights under each have not changed since it was computed.
func (v Var) Backward() {
	v.require(len(v.data) == 1, "Backward", "one value")
	if !v.needs {
		return
	}
	v.sum()[0]++
	for i := v.at; i >= 0; i-- {
		if n := v.tape.nodes[i]; n.grad != nil && n.back != nil {
			n.back(n)
			n.grad = nil
		}
	}
}

// row returns row i of s, which has n's number of columns.
func (n *node) row(s []float32, i int) []float32 { return s[i*n.cols : (i+1)*n.cols] }

// span returns rows lo to hi of s, which has n's number of columns.
func (n *node) span(s []float32, lo, hi int) []float32 { return s[lo*n.cols : hi*n.cols] }

func (n *node) require(ok bool, op, want string) {
	if !ok {
		n.refuse(op, want)
	}
}

func (n *node) refuse(op, want string) {
	panic(fmt.Sprintf("nn: %s of a %dx%d matrix needs %s", op, n.rows, n.cols, want))
}

func (n *node) requireCols(op string, cols int) {
	if n.cols != cols {
		n.refuse(op, fmt.Sprintf("%d columns", cols))
	}
}

func (n *node) mismatch(op string, other *node) {
	panic(fmt.Sprintf("nn: %s cannot combine %dx%d with %dx%d", op, n.rows, n.cols, other.rows, other.cols))
}

func (n *node) requireIndex(op string, index []int32, limit int) {
	for _, i := range index {
		if uint(i) >= uint(limit) {
			n.refuse(op, fmt.Sprintf("indices from 0 to %d, not %d", limit-1, i))
		}
	}
}

func (n *node) requireMask(op string, mask []bool) {
	n.require(mask == nil || len(mask) == len(n.data), op, "a mask of the same size")
}
