package nn

import "github.com/burnish-rl/burnish/internal/nn/kernel"

// pair records an element-wise operation on a and b. An operand with one row
// or one column is repeated to fit the other.
func pair(op string, a, b Var, back func(*node)) *node {
	if a.rows != b.rows || a.cols != b.cols {
		rows, okRows := fit(a.rows, b.rows)
		cols, okCols := fit(a.cols, b.cols)
		if !okRows || !okCols {
			a.mismatch(op, b.node)
		}
		a, b = a.broadcast(rows, cols), b.broadcast(rows, cols)
	}
	n := a.like(back)
	n.b = n.also(b.node)
	return n
}

func fit(a, b int) (size int, ok bool) {
	if a == 1 {
		return b, true
	}
	return a, a == b || b == 1
}

func (v Var) broadcast(rows, cols int) Var {
	if v.rows == rows && v.cols == cols {
		return v
	}
	n := v.result(rows, cols, broadcastBack)
	spread(n.data, v.data, v.rows, rows)
	return Var{n}
}

func broadcastBack(n *node) {
	grad, add := n.a.sink()
	collapse(grad, n.grad, n.a.rows, n.rows, add)
}

// spread repeats small, a single value, row or column, over large.
func spread(large, small []float32, smallRows, largeRows int) {
	switch {
	case len(large) == 0:
	case len(small) == 1:
		kernel.Fill(large, small[0])
	case smallRows != largeRows:
		for done := copy(large, small); done < len(large); done *= 2 {
			copy(large[done:], large[:done])
		}
	default:
		cols := len(large) / largeRows
		for i, x := range small {
			row := large[i*cols : (i+1)*cols]
			if cols >= line {
				kernel.Fill(row, x)
				continue
			}
			for j := range row {
				row[j] = x
			}
		}
	}
}

// collapse is the adjoint of spread: it sums what spread would repeat.
func collapse(small, large []float32, smallRows, largeRows int, add bool) {
	switch {
	case len(large) == 0:
		if !add {
			clear(small)
		}
	case len(small) == 1 || smallRows == largeRows:
		kernel.RowSums(small, large, add)
	default:
		kernel.ColSums(small, large, add)
	}
}

// Add returns v + b. Here and in the other operations on two matrices, either
// may be a single value, row or column, which is repeated to fit.
func (v Var) Add(b Var) Var {
	n := pair("Add", v, b, addBack)
	n.tape.each(addLoop, n.data, n.a.data, n.b.data, false)
	return Var{n}
}

// Sub returns v - b.
func (v Var) Sub(b Var) Var {
	n := pair("Sub", v, b, subBack)
	n.tape.each(subLoop, n.data, n.a.data, n.b.data, false)
	return Var{n}
}

func addBack(n *node) { signedBack(n, copyLoop) }
func subBack(n *node) { signedBack(n, negLoop) }

func signedBack(n *node, signed loop) {
	if n.b.needs {
		grad, add := n.b.sink()
		n.tape.each(signed, grad, n.grad, n.grad, add)
	}
	if n.a.needs {
		n.a.receive(n.grad)
	}
}

// Mul returns the element-wise product.
func (v Var) Mul(b Var) Var {
	n := pair("Mul", v, b, mulBack)
	n.tape.each(kernel.Mul, n.data, n.a.data, n.b.data, false)
	return Var{n}
}

func mulBack(n *node) {
	if n.a.needs {
		grad, add := n.a.sink()
		n.tape.each(kernel.Mul, grad, n.grad, n.b.data, add)
	}
	if n.b.needs {
		grad, add := n.b.sink()
		n.tape.each(kernel.Mul, grad, n.grad, n.a.data, add)
	}
}

// Div returns the element-wise quotient.
func (v Var) Div(b Var) Var {
	n := pair("Div", v, b, divBack)
	n.tape.each(kernel.Div, n.data, n.a.data, n.b.data, false)
	return Var{n}
}

func divBack(n *node) {
	n.tape.each(kernel.Div, n.grad, n.grad, n.b.data, false)
	if n.b.needs {
		product := n.tape.floats.take(len(n.data))
		n.tape.each(kernel.Mul, product, n.grad, n.data, false)
		grad, add := n.b.sink()
		kernel.Scale(grad, product, -1, add)
	}
	if n.a.needs {
		n.a.receive(n.grad)
	}
}

// Min returns the smaller of each pair. In a tie the gradient goes to v.
func (v Var) Min(b Var) Var {
	n := pair("Min", v, b, chooseBack)
	n.mask = n.tape.bools.take(len(n.data))
	for i, x := range n.a.data {
		n.data[i], n.mask[i] = min(x, n.b.data[i]), x <= n.b.data[i]
	}
	return Var{n}
}

// Max returns the larger of each pair. In a tie the gradient goes to v.
func (v Var) Max(b Var) Var {
	n := pair("Max", v, b, chooseBack)
	n.mask = n.tape.bools.take(len(n.data))
	for i, x := range n.a.data {
		n.data[i], n.mask[i] = max(x, n.b.data[i]), x >= n.b.data[i]
	}
	return Var{n}
}

// Where returns v where keep is true and other elsewhere. keep has an entry for
// every value of the result, or is nil to keep all.
func (v Var) Where(keep []bool, other Var) Var {
	if keep == nil {
		return v.same()
	}
	n := pair("Where", v, other, chooseBack)
	n.requireMask("Where", keep)
	n.mask = keep
	for i, first := range keep {
		if first {
			n.data[i] = n.a.data[i]
		} else {
			n.data[i] = n.b.data[i]
		}
	}
	return Var{n}
}

func chooseBack(n *node) {
	for side, operand := range [2]*node{n.a, n.b} {
		if !operand.needs {
			continue
		}
		grad := operand.sum()
		for i, first := range n.mask {
			if first == (side == 0) {
				grad[i] += n.grad[i]
			}
		}
	}
}

// Scale returns k*v.
func (v Var) Scale(k float32) Var {
	n := v.like(scaleBack)
	n.lo = k
	kernel.Scale(n.data, v.data, k, false)
	return Var{n}
}

func scaleBack(n *node) {
	grad, add := n.a.sink()
	kernel.Scale(grad, n.grad, n.lo, add)
}

// Neg returns -v.
func (v Var) Neg() Var { return v.Scale(-1) }

// Shift returns v + k.
func (v Var) Shift(k float32) Var {
	n := v.like(passBack)
	kernel.Affine(n.data, v.data, 1, k)
	return Var{n}
}

func passBack(n *node) { n.a.receive(n.grad) }
