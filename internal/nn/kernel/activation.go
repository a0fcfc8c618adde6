package kernel

import "math"

// ReLU is max(x, 0).
func ReLU(dst, x []float32) {
	same(len(dst), len(x))
	if vector() {
		reluVector(dst, x)
		return
	}
	for i, v := range x {
		dst[i] = max(v, 0)
	}
}

// Tanh is the hyperbolic tangent, and never leaves [-1, 1].
func Tanh(dst, x []float32) {
	same(len(dst), len(x))
	if vector() {
		tanhVector(dst, x)
		return
	}
	for i, v := range x {
		dst[i] = tanh(v)
	}
}

// Sigmoid is 1 / (1 + exp(-x)).
func Sigmoid(dst, x []float32) {
	same(len(dst), len(x))
	if vector() {
		sigmoidVector(dst, x)
		return
	}
	for i, v := range x {
		dst[i] = sigmoid(v)
	}
}

// Exp is the exponential. It is 0 below -87, where denormals would soon begin.
func Exp(dst, x []float32) {
	same(len(dst), len(x))
	if vector() {
		expVector(dst, x)
		return
	}
	for i, v := range x {
		dst[i] = exp(v)
	}
}

// Log is the natural logarithm.
func Log(dst, x []float32) {
	same(len(dst), len(x))
	if vector() {
		logVector(dst, x)
		return
	}
	for i, v := range x {
		dst[i] = log(v)
	}
}

// Softplus is log(1 + exp(x)), without overflow.
func Softplus(dst, x []float32) {
	same(len(dst), len(x))
	if vector() {
		softplusVector(dst, x)
		return
	}
	for i, v := range x {
		dst[i] = max(v, 0) + float32(math.Log1p(float64(exp(min(v, -v)))))
	}
}

// ReLUGrad is ReLU's backward pass, from its output y.
func ReLUGrad(dx, dy, y []float32, add bool) {
	same3(len(dx), len(dy), len(y))
	if vector() {
		reluGradVector(dx, dy, y, add)
		return
	}
	for i, d := range dy {
		if y[i] <= 0 {
			d = 0
		}
		put(&dx[i], d, add)
	}
}

// TanhGrad is Tanh's backward pass, from its output y.
func TanhGrad(dx, dy, y []float32, add bool) {
	same3(len(dx), len(dy), len(y))
	if vector() {
		tanhGradVector(dx, dy, y, add)
		return
	}
	for i := range dx {
		put(&dx[i], dy[i]*(1-y[i]*y[i]), add)
	}
}

// SigmoidGrad is Sigmoid's backward pass, from its output y.
func SigmoidGrad(dx, dy, y []float32, add bool) {
	same3(len(dx), len(dy), len(y))
	if vector() {
		sigmoidGradVector(dx, dy, y, add)
		return
	}
	for i := range dx {
		put(&dx[i], dy[i]*y[i]*(1-y[i]), add)
	}
}

// SoftplusGrad is Softplus's backward pass, from its input x.
func SoftplusGrad(dx, dy, x []float32, add bool) {
	same3(len(dx), len(dy), len(x))
	if vector() {
		softplusGradVector(dx, dy, x, add)
		return
	}
	for i := range dx {
		put(&dx[i], dy[i]*sigmoid(x[i]), add)
	}
}

func exp(x float32) float32 {
	if x < -87 {
		return 0
	}
	return float32(math.Exp(float64(x)))
}

func log(x float32) float32     { return float32(math.Log(float64(x))) }
func tanh(x float32) float32    { return float32(math.Tanh(float64(x))) }
func sigmoid(x float32) float32 { return 1 / (1 + exp(-x)) }
