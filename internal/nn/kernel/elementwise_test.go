package kernel

import (
	"fmt"
	"math"
	"slices"
	"testing"
)

func sigmoid64(x float64) float64  { return 1 / (1 + math.Exp(-x)) }
func softplus64(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }

var functions = []struct {
	name string
	run  func(dst, x []float32)
	want func(float64) float64
}{
	{"Exp", Exp, math.Exp}, {"Log", Log, math.Log}, {"Sqrt", Sqrt, math.Sqrt}, {"Tanh", Tanh, math.Tanh},
	{"Sigmoid", Sigmoid, sigmoid64}, {"Softplus", Softplus, softplus64},
	{"ReLU", ReLU, func(x float64) float64 { return max(x, 0) }},
	{"Clamp", func(dst, x []float32) { Clamp(dst, x, -0.5, 1) }, func(x float64) float64 { return min(max(x, -0.5), 1) }},
	{"Affine", func(dst, x []float32) { Affine(dst, x, 2, -1) }, func(x float64) float64 { return 2*x - 1 }},
}

func TestFunctionsAtEveryLength(t *testing.T) {
	atEveryLevel(t, func(r *rig) {
		for _, f := range functions {
			for _, n := range lengths {
				dst, x := r.random(n), r.random(n)
				want := wide(x)
				for i, v := range want {
					want[i] = f.want(v)
				}
				f.run(dst, x)
				r.near(f.name, dst, want, 1e-6)
				f.run(x, x)
				r.near(f.name+" in place", x, want, 1e-6)
				r.release(f.name)
			}
		}
	})
}

func TestFunctionsOverAllOfFloat32(t *testing.T) {
	x := []float32{0, 1, -1, inf, -inf, nan, -nan, 88.7, 88.73, -86.9, -87.4, -104, 1e-45, math.MaxFloat32, -math.MaxFloat32}
	const step = 100003
	for bits := uint64(0); bits < 1<<32; bits += step {
		x = append(x, math.Float32frombits(uint32(bits)), float32(bits)/(1<<32)*24-12)
	}
	atEveryLevel(t, func(r *rig) {
		y := make([]float32, len(x))
		for _, f := range functions {
			f.run(y, x)
			for i, v := range x {
				// Four parts in ten million, or flushed to zero.
				if want := f.want(float64(v)); !within(y[i], want, 4e-7*math.Abs(want)+2e-38) {
					r.Fatalf("%s(%v) = %v, want %v", f.name, v, y[i], want)
				}
			}
		}
		Tanh(y, x)
		for i, v := range x {
			if y[i] > 1 || y[i] < -1 || v > 10 && y[i] != 1 {
				r.Fatalf("Tanh(%v) = %v", v, y[i])
			}
		}
	})
}

func TestOperations(t *testing.T) {
	operations := []struct {
		name   string
		canAdd bool
		run    func(dst, a, b []float32, add bool)
		want   func(a, b float64) float64
	}{
		{"Add", false, func(dst, a, b []float32, _ bool) { Add(dst, a, b) }, func(a, b float64) float64 { return a + b }},
		{"Sub", false, func(dst, a, b []float32, _ bool) { Sub(dst, a, b) }, func(a, b float64) float64 { return a - b }},
		{"Fill", false, func(dst, _, _ []float32, _ bool) { Fill(dst, 3) }, func(_, _ float64) float64 { return 3 }},
		{"Lerp", false, func(dst, a, b []float32, _ bool) { copy(dst, a); Lerp(dst, b, 0.25) }, func(a, b float64) float64 { return 0.75*a + 0.25*b }},
		{"Scale", true, func(dst, a, _ []float32, add bool) { Scale(dst, a, -3, add) }, func(a, _ float64) float64 { return -3 * a }},
		{"Mul", true, Mul, func(a, b float64) float64 { return a * b }},
		{"Div", true, Div, func(a, b float64) float64 { return a / b }},
		{"TanhGrad", true, TanhGrad, func(dy, y float64) float64 { return dy * (1 - y*y) }},
		{"SigmoidGrad", true, SigmoidGrad, func(dy, y float64) float64 { return dy * y * (1 - y) }},
		{"SoftplusGrad", true, SoftplusGrad, func(dy, x float64) float64 { return dy * sigmoid64(x) }},
		{"ReLUGrad", true, ReLUGrad, func(dy, y float64) float64 {
			if y <= 0 {
				return 0
			}
			return dy
		}},
	}
	atEveryLevel(t, func(r *rig) {
		for _, op := range operations {
			for _, n := range lengths {
				for _, add := range []bool{false, op.canAdd} {
					dst, a, b := r.random(n), r.random(n), r.random(n)
					if n > 2 {
						a[r.rng.IntN(n)], b[r.rng.IntN(n)], b[r.rng.IntN(n)] = nan, nan, 0
					}
					want := start(dst, add)
					for i := range want {
						want[i] += op.want(float64(a[i]), float64(b[i]))
					}
					op.run(dst, a, b, add)
					r.near(op.name, dst, want, 2e-6)
					if !add {
						op.run(a, a, b, false)
						r.near(op.name+" in place", a, want, 2e-6)
					}
					r.release(op.name)
				}
			}
		}
	})
}

func TestFromBytes(t *testing.T) {
	atEveryLevel(t, func(r *rig) {
		for _, n := range lengths {
			dst, x, want := r.random(n), make([]byte, n), make([]float64, n)
			for i := range x {
				x[i] = byte(r.rng.Uint32())
				want[i] = float64(x[i]) / 4
			}
			FromBytes(dst, x, 0.25)
			r.near(n, dst, want, 0)
			r.release(n)
		}
	})
}

func TestReductions(t *testing.T) {
	atEveryLevel(t, func(r *rig) {
		for _, n := range lengths {
			a, b := r.random(n), r.random(n)
			// All negative, so that an empty lane's zero would win.
			Affine(b, b, 0.1, -1)
			check := func() {
				want, finite := []float64{0, 0, 0, math.Inf(-1)}, true
				for i, v := range wide(b) {
					want = []float64{want[0] + v, want[1] + v*float64(a[i]), want[2] + v*v, max(want[3], v)}
					finite = finite && !math.IsNaN(v) && !math.IsInf(v, 0)
				}
				r.near(fmt.Sprint("Sum, Dot, SumSquares and Max of ", b), []float32{Sum(b), Dot(a, b), SumSquares(b), Max(b)}, want, 1e-5)
				if Finite(b) != finite {
					r.Fatalf("Finite(%v) = %v", b, !finite)
				}
			}
			check()
			for _, odd := range []float32{nan, inf, -inf} {
				for _, at := range []int{0, n / 2, n - 1}[:min(n, 3)] {
					was := b[at]
					b[at] = odd
					check()
					b[at] = was
				}
			}
			r.release(n)
		}
		if !Finite(slices.Repeat([]float32{math.MaxFloat32}, 99)) {
			r.Error("large values are not finite")
		}
	})
}

func TestAdam(t *testing.T) {
	atEveryLevel(t, func(r *rig) {
		for _, n := range lengths {
			w, g, m, v := r.random(n), r.random(n), r.random(n), r.random(n)
			Mul(v, v, v, false)
			s := AdamStep{Rate: 0.125, Beta1: 0.875, Beta2: 0.96875, Eps: 0.25, Decay: 0.5, GradScale: 0.75, Step: 1 + n, ClearGrad: n%2 == 0}
			w64, g64, m64, v64 := wide(w), wide(g), wide(m), wide(v)
			for i := range w {
				d := 0.75 * g64[i]
				m64[i], v64[i] = 0.875*m64[i]+0.125*d, 0.96875*v64[i]+0.03125*d*d
				mean, square := m64[i]/(1-math.Pow(0.875, float64(s.Step))), v64[i]/(1-math.Pow(0.96875, float64(s.Step)))
				w64[i] -= 0.125 * (0.5*w64[i] + mean/(math.Sqrt(square)+0.25))
			}
			if s.ClearGrad {
				clear(g64)
			}
			Adam(w, g, m, v, s)
			r.near("weights", w, w64, 1e-6)
			r.near("gradient", g, g64, 0)
			r.near("first moment", m, m64, 1e-6)
			r.near("second moment", v, v64, 1e-6)
			r.release(n)
		}
	})
}

func TestAdamLeavesNoDenormals(t *testing.T) {
	atEveryLevel(t, func(r *rig) {
		w, g, m, v := r.random(19), make([]float32, 19), r.random(19), r.random(19)
		Fill(m, 0x1p-126)
		Fill(v, 0x1p-126)
		Adam(w, g, m, v, AdamStep{Rate: 1e-3, Beta1: 0.9, Beta2: 0.999, Eps: 1e-8, GradScale: 1, Step: 1000})
		r.near("moments", slices.Concat(m, v), make([]float64, 38), 0)
		Fill(m, 0x1p-126)
		if Scale(m, m, 0.5, false); m[0] == 0 {
			r.Error("the thread still flushes denormals")
		}
	})
}
