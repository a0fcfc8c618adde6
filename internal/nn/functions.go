package nn

import (
	"math"

	"github.com/burnish-rl/burnish/internal/nn/kernel"
)

// Activation is a function that a layer applies to its own output.
type Activation uint8

// The derivative of each follows from its output, so a layer need not keep both.
const (
	Identity Activation = iota
	ReLU
	Tanh
	Sigmoid
)

// apply leaves y alone under Identity.
func (a Activation) apply(y, x []float32) {
	switch a {
	case ReLU:
		kernel.ReLU(y, x)
	case Tanh:
		kernel.Tanh(y, x)
	case Sigmoid:
		kernel.Sigmoid(y, x)
	}
}

// finish completes a product that was asked to apply ReLU itself.
func (a Activation) finish(y []float32) {
	if a != ReLU {
		a.apply(y, y)
	}
}

// back turns the gradient of the output y into that of the input, in place.
func (a Activation) back(grad, y []float32) {
	switch a {
	case ReLU:
		kernel.ReLUGrad(grad, grad, y, false)
	case Tanh:
		kernel.TanhGrad(grad, grad, y, false)
	case Sigmoid:
		kernel.SigmoidGrad(grad, grad, y, false)
	}
}

// Activate applies a to every value.
func (v Var) Activate(a Activation) Var {
	if a == Identity {
		return v.same()
	}
	n := v.like(activateBack)
	n.i = int(a)
	n.splitRows(func(n *node, lo, hi int) { Activation(n.i).apply(n.span(n.data, lo, hi), n.span(n.a.data, lo, hi)) })
	return Var{n}
}

func activateBack(n *node) {
	n.splitRows(func(n *node, lo, hi int) { Activation(n.i).back(n.span(n.grad, lo, hi), n.span(n.data, lo, hi)) })
	passBack(n)
}

// ReLU returns max(v, 0).
func (v Var) ReLU() Var { return v.Activate(ReLU) }

// Tanh returns the hyperbolic tangent.
func (v Var) Tanh() Var { return v.Activate(Tanh) }

// Sigmoid returns 1/(1+exp(-v)).
func (v Var) Sigmoid() Var { return v.Activate(Sigmoid) }

// Exp returns e to the power v.
func (v Var) Exp() Var {
	n := v.like(expBack)
	kernel.Exp(n.data, v.data)
	return Var{n}
}

func expBack(n *node) {
	grad, add := n.a.sink()
	kernel.Mul(grad, n.grad, n.data, add)
}

// Log returns the natural logarithm.
func (v Var) Log() Var {
	n := v.like(logBack)
	kernel.Log(n.data, v.data)
	return Var{n}
}

func logBack(n *node) {
	grad, add := n.a.sink()
	kernel.Div(grad, n.grad, n.a.data, add)
}

// Softplus returns log(1+exp(v)), without overflow.
func (v Var) Softplus() Var {
	n := v.like(softplusBack)
	kernel.Softplus(n.data, v.data)
	return Var{n}
}

func softplusBack(n *node) {
	grad, add := n.a.sink()
	kernel.SoftplusGrad(grad, n.grad, n.a.data, add)
}

// Square returns v*v.
func (v Var) Square() Var { return v.Mul(v) }

// Sqrt returns the square root. Its gradient at 0 is infinite: shift first.
func (v Var) Sqrt() Var {
	n := v.like(sqrtBack)
	kernel.Sqrt(n.data, v.data)
	return Var{n}
}

func sqrtBack(n *node) {
	kernel.Div(n.grad, n.grad, n.data, false)
	grad, add := n.a.sink()
	kernel.Scale(grad, n.grad, 0.5, add)
}

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }

// Abs returns the magnitude. Its gradient at 0 is 0.
func (v Var) Abs() Var {
	n := v.like(absBack)
	for i, x := range v.data {
		n.data[i] = abs(x)
	}
	return Var{n}
}

func absBack(n *node) {
	for i, x := range n.a.data {
		if x < 0 {
			n.grad[i] = -n.grad[i]
		} else if x == 0 {
			n.grad[i] = 0
		}
	}
	passBack(n)
}

// Clamp limits v to [lo, hi]. Values outside pass no gradient.
func (v Var) Clamp(lo, hi float32) Var {
	n := v.like(clampBack)
	n.lo, n.hi = lo, hi
	kernel.Clamp(n.data, v.data, lo, hi)
	return Var{n}
}

func clampBack(n *node) {
	for i, x := range n.a.data {
		if x < n.lo || x > n.hi {
			n.grad[i] = 0
		}
	}
	passBack(n)
}

// Huber returns v²/2 within delta of 0, and delta*(|v|-delta/2) beyond.
func (v Var) Huber(delta float32) Var {
	n := v.like(huberBack)
	// With the slope s = clamp(v), both pieces are s*(v - s/2).
	n.saved = n.tape.floats.take(len(n.data))
	kernel.Clamp(n.saved, v.data, -delta, delta)
	kernel.Scale(n.data, n.saved, -0.5, false)
	kernel.Add(n.data, n.data, v.data)
	kernel.Mul(n.data, n.data, n.saved, false)
	return Var{n}
}

func huberBack(n *node) {
	grad, add := n.a.sink()
	kernel.Mul(grad, n.grad, n.saved, add)
}
