package kernel

import "math"

func put(dst *float32, v float32, add bool) {
	if add {
		v += *dst
	}
	*dst = v
}

// Add is a + b.
func Add(dst, a, b []float32) {
	same3(len(dst), len(a), len(b))
	if vector() {
		addVector(dst, a, b)
		return
	}
	for i := range dst {
		dst[i] = a[i] + b[i]
	}
}

// Sub is a - b.
func Sub(dst, a, b []float32) {
	same3(len(dst), len(a), len(b))
	if vector() {
		subVector(dst, a, b)
		return
	}
	for i := range dst {
		dst[i] = a[i] - b[i]
	}
}

// Mul is a * b.
func Mul(dst, a, b []float32, add bool) {
	same3(len(dst), len(a), len(b))
	if vector() {
		mulVector(dst, a, b, add)
		return
	}
	for i := range dst {
		put(&dst[i], a[i]*b[i], add)
	}
}

// Div is a / b.
func Div(dst, a, b []float32, add bool) {
	same3(len(dst), len(a), len(b))
	if vector() {
		divVector(dst, a, b, add)
		return
	}
	for i := range dst {
		put(&dst[i], a[i]/b[i], add)
	}
}

// Scale is alpha * x; with add, it is BLAS's axpy.
func Scale(dst, x []float32, alpha float32, add bool) {
	same(len(dst), len(x))
	if vector() {
		scaleVector(dst, x, alpha, add)
		return
	}
	for i, v := range x {
		put(&dst[i], alpha*v, add)
	}
}

// Affine is alpha*x + beta.
func Affine(dst, x []float32, alpha, beta float32) {
	same(len(dst), len(x))
	if vector() {
		affineVector(dst, x, alpha, beta)
		return
	}
	for i, v := range x {
		dst[i] = alpha*v + beta
	}
}

// Clamp is x, kept between lo and hi.
func Clamp(dst, x []float32, lo, hi float32) {
	same(len(dst), len(x))
	if vector() {
		clampVector(dst, x, lo, hi)
		return
	}
	for i, v := range x {
		dst[i] = min(max(v, lo), hi)
	}
}

// Lerp moves dst the fraction tau of the way to x.
func Lerp(dst, x []float32, tau float32) {
	same(len(dst), len(x))
	if vector() {
		lerpVector(dst, x, tau)
		return
	}
	for i, v := range x {
		dst[i] += tau * (v - dst[i])
	}
}

// Sqrt is the square root.
func Sqrt(dst, x []float32) {
	same(len(dst), len(x))
	if vector() {
		sqrtVector(dst, x)
		return
	}
	for i, v := range x {
		dst[i] = sqrt(v)
	}
}

// Fill sets every value to v.
func Fill(dst []float32, v float32) {
	if vector() {
		fillVector(dst, v)
		return
	}
	for i := range dst {
		dst[i] = v
	}
}

// FromBytes is scale * x.
func FromBytes(dst []float32, x []byte, scale float32) {
	same(len(dst), len(x))
	done := 0
	if vector() {
		done = len(x) &^ 15
		fromBytesVector(dst[:done], x, scale)
	}
	for i := done; i < len(x); i++ {
		dst[i] = scale * float32(x[i])
	}
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }
