package kernel

import (
	"math"
	"math/rand/v2"
	"testing"
)

var (
	nan = float32(math.NaN())
	inf = float32(math.Inf(1))
)

// Lengths on both sides of one, two and four vectors of either width.
var lengths = []int{0, 1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 31, 32, 33, 51, 64, 65, 80, 127, 131}

// A rig hands out buffers that end, or begin, at memory that cannot be touched.
type rig struct {
	*testing.T
	rng    *rand.Rand
	fenced [][]float32
	guards [][]float32 // one for each buffer in use
}

const (
	arenaSize = 1 << 19
	margin    = 32
	canary    = -12345
)

// atEveryLevel runs test with each set of instructions that the processor has.
func atEveryLevel(t *testing.T, test func(*rig)) {
	defer func(was instructions) { level = was }(level)
	for level = portable; level <= supported(); level++ {
		t.Run(Level(), func(t *testing.T) { test(&rig{T: t, rng: rand.New(rand.NewPCG(1, 2))}) })
	}
}

// random returns n normal values, with a fence on one side and canaries on the other.
func (r *rig) random(n int) []float32 {
	if len(r.guards) == len(r.fenced) {
		r.fenced = append(r.fenced, fenced(r.T, arenaSize))
	}
	arena := r.fenced[len(r.guards)]
	x, guard := arena[:n:n], arena[n:n+margin]
	if r.rng.IntN(4) > 0 {
		x, guard = arena[arenaSize-n:], arena[arenaSize-n-margin:arenaSize-n]
	}
	for i := range x {
		x[i] = float32(r.rng.NormFloat64())
	}
	for i := range guard {
		guard[i] = canary
	}
	r.guards = append(r.guards, guard)
	return x
}

// release checks the canaries, and frees the buffers.
func (r *rig) release(what any) {
	r.Helper()
	for _, guard := range r.guards {
		for _, v := range guard {
			if v != canary {
				r.Fatalf("%v wrote outside its slices", what)
			}
		}
	}
	r.guards = r.guards[:0]
}

// near compares within a tolerance that is relative for large values and absolute for small ones.
func (r *rig) near(what any, got []float32, want []float64, tolerance float64) {
	r.Helper()
	if len(got) != len(want) {
		r.Fatalf("%v: %d values, want %d", what, len(got), len(want))
	}
	for i, w := range want {
		if !within(got[i], w, tolerance*max(1, math.Abs(w))) {
			r.Fatalf("%v: value %d of %d is %v, want %v", what, i, len(got), got[i], w)
		}
	}
}

func within(got float32, want, distance float64) bool {
	if math.IsNaN(want) {
		return math.IsNaN(float64(got))
	}
	if math.IsInf(float64(float32(want)), 0) {
		return got == float32(want)
	}
	return math.Abs(float64(got)-want) <= distance
}

func wide(x []float32) []float64 {
	y := make([]float64, len(x))
	for i, v := range x {
		y[i] = float64(v)
	}
	return y
}

// start returns what a result is added to.
func start(dst []float32, add bool) []float64 {
	if add {
		return wide(dst)
	}
	// Whatever was there must not leak into the result.
	for i := range dst {
		dst[i] = nan
	}
	return make([]float64, len(dst))
}

func TestChoosingALevel(t *testing.T) {
	for _, c := range []struct {
		name       string
		best, want instructions
	}{
		{"", avx512, avx512}, {"avx2", avx512, avx2}, {"portable", avx2, portable},
		{"avx512", avx2, avx2}, {"avx2", portable, portable}, {"neon", avx2, avx2},
	} {
		if got := choose(c.name, c.best); got != c.want {
			t.Errorf("%q on %s chose %s", c.name, levelNames[c.best], levelNames[got])
		}
	}
}

func TestWrongSizesPanic(t *testing.T) {
	a, b := make([]float32, 32), make([]float32, 33)
	calls := []func(){
		func() { Add(a, a, b) }, func() { Sub(b, a, a) }, func() { Mul(a, b, a, true) }, func() { Div(b, b, a, false) },
		func() { Scale(b, a, 1, true) }, func() { Affine(b, a, 1, 1) }, func() { Clamp(b, a, 0, 1) }, func() { Lerp(b, a, 1) },
		func() { Sqrt(b, a) }, func() { ReLU(b, a) }, func() { Tanh(b, a) }, func() { Sigmoid(b, a) },
		func() { Exp(b, a) }, func() { Log(b, a) }, func() { Softplus(b, a) }, func() { FromBytes(a, make([]byte, 31), 1) },
		func() { ReLUGrad(b, b, a, true) }, func() { TanhGrad(b, b, a, true) },
		func() { SigmoidGrad(b, b, a, true) }, func() { SoftplusGrad(b, b, a, true) },
		func() { Dot(b, a) }, func() { RowSums(a[:5], a, false) }, func() { ColSums(nil, a, false) }, func() { ColDots(a[:1], b, a, false) },
		func() { AddRow(a, a, a[:5]) }, func() { MulRow(a, b, a[:1], false) }, func() { AffineRow(a, a, a[:4], a[:2]) },
		func() { LogSumExp(a[:5], a) }, func() { Softmax(a, a, 0) }, func() { LogSoftmax(a, a, -4) },
		func() { SoftmaxGrad(a, a, a, 5, false) }, func() { LogSoftmaxGrad(a, a, b, 1, false) },
		func() { Normalize(a, a[:5], a, 0) }, func() { NormalizeGrad(a, a, b, a[:1], false) },
		func() { LSTMCell(a, a, a, a, 8) }, func() { LSTMCellGrad(a, a[:7], a[:8], a, a[:8], a[:8], 8) },
		func() { Adam(b, a, b, b, AdamStep{}) }, func() { Transpose(a, b, 3, 11) }, func() { Transpose(a, a, -4, -8) },
		func() { Gather(a[:8], a, []int32{4}, 8, false) }, func() { Gather(a[:8], a, []int32{0, 1}, 8, false) },
		func() { ScatterAdd(a, a[:8], []int32{-1}, 8) }, func() { Propagate(a, a, []int32{0}, nil, 8) },
		func() { Propagate(a, a, []int32{0}, []int32{4}, 8) },
		func() { Message(a, a, a[:8], []int32{4}, []int32{0}, 8) },
		func() { MessageGrad(a, a[:7], a, a, a[:8], []int32{0}, []int32{0}, 8) },
		func() { CopyBlock(a, b, 3, 11, 11, 11, false) }, func() { CopyRuns(a, b, []Run{{Dst: 1, N: 32}}, false) },
		func() { CopyRuns(a, b, []Run{{Src: -1, N: 2}}, true) }, func() { Pack(a, a, 4, 8, false) },
		func() { Gemm(Product{M: 1, N: 8, K: 4, A: a, B: a, C: b, PackedB: true}) },
		func() { Gemm(Product{M: 3, N: 1, K: 11, A: a, B: b, C: b}) },
		func() { Gemm(Product{M: 1, N: 3, K: 11, A: b, B: a, C: b, TransB: true}) },
		func() { Gemm(Product{M: 3, N: 11, K: 1, A: b, B: b, C: a}) },
		func() { Gemm(Product{M: 2, N: 8, K: 1, A: b, B: b, C: a, LDC: 4}) },
		func() { Gemm(Product{M: 2, N: 8, K: 1, A: b, B: b, C: a, LDA: -1}) },
		func() { Gemm(Product{M: 5, N: 1, K: 1, A: b, B: b, C: a, LDA: math.MaxInt/2 + 1}) },
		func() { Gemm(Product{M: 2, N: 8, K: 1, A: b, B: b, C: a, Bias: b[:7]}) },
	}
	atEveryLevel(t, func(r *rig) {
		for i, call := range calls {
			if _, ok := caught(call).(sizeError); !ok {
				r.Errorf("call %d was not refused", i)
			}
		}
	})
}

func caught(call func()) (value any) {
	defer func() { value = recover() }()
	call()
	return nil
}
