package nn

import (
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/burnish-rl/burnish/internal/nn/kernel"
)

func TestSmallerGraphsAllocateNothing(t *testing.T) {
	// A collection would empty the kernels' pools.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	// The count is the whole process's, and the runtime allocates now and then. The tape would in every try.
	var n float64
	for range 5 {
		if n = allocationsAfterTheLargestGraph(t); n == 0 {
			return
		}
	}
	t.Errorf("30 steps allocate %v times", n)
}

func allocationsAfterTheLargestGraph(t *testing.T) float64 {
	rng := newRand()
	ps := NewParams(rng)
	kinds, mix := NewEmbedding(ps, "kinds", 7, 32, Normal(1)), NewLinear(ps, "mix", 32, 32, ReLU, FanIn())
	adam, tape := NewAdam(AdamConfig{MaxNorm: 1}, ps), NewTape()
	step := func(nodes, edges, rounds int) {
		tape.Reset()
		from, to := tape.Ints(edges), tape.Ints(edges)
		for e := range from {
			from[e], to[e] = rng.Int32N(int32(nodes)), rng.Int32N(int32(nodes))
		}
		h := kinds.Forward(tape, tape.Ints(nodes))
		for range rounds {
			h = h.Add(mix.Forward(h.Propagate(from, to, nodes)))
		}
		h.SegmentMean(tape.Ints(nodes), 1).Square().Mean().Backward()
		if _, err := adam.Step(); err != nil {
			t.Fatal(err)
		}
	}
	// AllocsPerRun warms up with the first call, here the largest step, and
	// counts the whole of the second.
	largest := true
	return testing.AllocsPerRun(1, func() {
		if largest {
			step(200, 400, 12)
			largest = false
			return
		}
		for range 30 {
			step(1+rng.IntN(200), rng.IntN(400), rng.IntN(13))
		}
	})
}

func TestSeveralLossesOnOneTape(t *testing.T) {
	tape := NewTape()
	x := tape.Input(1, 1, []float32{3})
	shared := x.Square()
	first, second := shared.Scale(2), shared.Mul(x.Detach())
	first.Backward()
	near(t, "first gradient", x.Grad(), []float64{12})
	second.Backward()
	near(t, "both gradients", x.Grad(), []float64{12 + 18})
}

func TestFreezeLastsUntilReset(t *testing.T) {
	ps, tape := NewParams(nil), NewTape()
	p := ps.New("p", 1, 1, nil)
	before := tape.Use(p)
	tape.Freeze(ps)
	tape.Use(p).Scale(10).Add(before).Backward()
	tape.SetGrad(false)
	tape.Reset()
	tape.Use(p).Scale(100).Backward()
	near(t, "gradient", p.Grad, []float64{101})
}

func TestMaskedValuesCannotSpoilAnything(t *testing.T) {
	inf := float32(math.Inf(1))
	mask, segment := bits("x.x. .... xx.."), []int32{0, 0, 1}
	for name, op := range map[string]func(Var, []bool) Var{
		"Softmax": Var.Softmax, "LogSoftmax": Var.LogSoftmax, "LogSumExp": Var.LogSumExp, "Entropy": Var.Entropy, "RowMax": Var.RowMax,
		"SegmentLogSoftmax": func(v Var, mask []bool) Var { return v.SegmentLogSoftmax(segment, 2, mask) },
	} {
		x := NewTape().Input(3, 4, []float32{1e4, inf - inf, -1e4, inf, inf, -inf, 0, inf - inf, -500, -501, 1e30, -inf})
		y := op(x, mask)
		y.Sum().Backward()
		if !kernel.Finite(y.Data()) || !kernel.Finite(x.Grad()) {
			t.Errorf("%s gives %v with the gradient %v", name, y.Data(), x.Grad())
		}
		for i, g := range x.Grad() {
			if !mask[i] && g != 0 {
				t.Errorf("%s gives the masked entry %d the gradient %v", name, i, g)
			}
		}
	}
}

func TestNaNIsNotHidden(t *testing.T) {
	tape := NewTape()
	x := tape.Const(1, 3, []float32{1, float32(math.NaN()), 2})
	for i, y := range []Var{
		x.ReLU(), x.Clamp(0, 1), x.Huber(1), x.Min(tape.Scalar(0)), tape.Scalar(0).Max(x), x.RowMax(nil),
		x.LogSumExp(bits("xx.")), x.Transpose().SegmentMax(make([]int32, 3), 1),
	} {
		if kernel.Finite(y.Data()) {
			t.Errorf("operation %d gives %v", i, y.Data())
		}
	}
}

// mixed is a network with every kind of layer that uses threads, large enough that they do.
type mixed struct {
	params *Params
	first  *Conv
	second *Conv
	lstm   *LSTM
	norm   *LayerNorm
	head   *MLP
	images []float32
}

func newMixed() *mixed {
	rng := newRand()
	ps := NewParams(rng)
	return &mixed{
		params: ps,
		first:  NewConv(ps, "first", Window{Height: 10, Width: 10, Channels: 3, Kernel: 3, Padding: 1}, 8, ReLU, FanIn()),
		second: NewConv(ps, "second", Window{Height: 10, Width: 10, Channels: 8, Kernel: 3, Stride: 2}, 8, ReLU, FanIn()),
		lstm:   NewLSTM(ps, "lstm", 128, 96),
		norm:   NewLayerNorm(ps, "norm", 96),
		head:   NewMLP(ps, "head", []int{96, 200, 1}, Tanh, FanIn(), FanIn()),
		images: random(rng, 130*300),
	}
}

func (m *mixed) loss(tape *Tape) Var {
	tape.Reset()
	out, _ := m.lstm.Forward(m.second.Forward(m.first.Forward(tape.Const(130, 300, m.images))), 26, State{})
	// Ten graphs of 52 nodes and 70 edges.
	picked, from, to := tape.Ints(520), tape.Ints(700), tape.Ints(700)
	for i := range picked {
		picked[i] = int32(i * 7 % 130)
	}
	for e := range from {
		from[e], to[e] = int32(e/70*52+e*e%52), int32(e/70*52+e*11%52)
	}
	h := out.Gather(picked)
	edges := h.Gather(to).Tanh()
	h = m.norm.Forward(h.Messages(edges, from, to, 520).Add(h.Propagate(from, to, 520)).Sub(edges.SegmentSum(from, 520)))
	return m.head.Forward(tape.Concat(h, h.Mul(h)).SliceCols(48, 144)).Square().Mean()
}

// The exact checks use matrices that are too small to be cut into bands.
func TestLargeGradientsPredictTheLoss(t *testing.T) {
	m, tape := newMixed(), NewTape()
	m.loss(tape).Backward()
	for _, p := range m.params.All() {
		squares, was := kernel.SumSquares(p.Grad), slices.Clone(p.Data)
		step := 1e-3 / float32(math.Sqrt(float64(squares)))
		kernel.Scale(p.Data, p.Grad, step, true)
		up := m.loss(tape).Item()
		kernel.Scale(p.Data, p.Grad, -2*step, true)
		if ratio := (up - m.loss(tape).Item()) / (2 * step * squares); !(abs(ratio-1) < 0.01) {
			t.Errorf("along the gradient of %s the loss changes %v times as fast as it should", p.Name, ratio)
		}
		copy(p.Data, was)
	}
}

func TestThreadsChangeNothing(t *testing.T) {
	defer SetThreads(0)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	var want []float32
	for threads := 1; threads <= 3; threads++ {
		SetThreads(threads)
		m, tape := newMixed(), NewTape()
		adam := NewAdam(AdamConfig{}, m.params)
		for range 2 {
			m.loss(tape).Backward()
			if _, err := adam.Step(); err != nil {
				t.Fatal(err)
			}
		}
		if threads == 1 {
			want = m.params.Data()
		} else if !slices.Equal(m.params.Data(), want) {
			t.Errorf("%d threads give other weights than one", threads)
		}
	}
}

func TestTapesShareParameters(t *testing.T) {
	m := newMixed()
	want := m.loss(NewTape()).Item()
	var group sync.WaitGroup
	for range 3 {
		group.Go(func() {
			if got := m.loss(NewTape()).Item(); got != want {
				t.Errorf("the loss is %v, want %v", got, want)
			}
		})
	}
	group.Wait()
}

func TestMisusePanicsWithTheCause(t *testing.T) {
	tape, ps := NewTape(), NewParams(nil)
	x, layer := tape.Zeros(2, 3), NewLinear(ps, "head", 4, 1, Identity, nil)
	for want, misuse := range map[string]func(){
		"Add cannot combine 2x3 with 3x2":             func() { x.Add(x.Transpose()) },
		"MatMul cannot combine 2x3 with 2x3":          func() { x.MatMul(x) },
		"head.weight of a 2x3 matrix needs 4 columns": func() { layer.Forward(x) },
		"indices from 0 to 2, not 3":                  func() { x.Pick([]int32{0, 3}) },
		"indices from 0 to 1, not -1":                 func() { x.Gather([]int32{-1}) },
		"a mask of the same size":                     func() { x.Softmax(make([]bool, 3)) },
		"Backward of a 2x3 matrix needs one value":    x.Backward,
		"different tapes":                             func() { x.Add(NewTape().Zeros(2, 3)) },
		"5 values do not make a 2x3 matrix":           func() { tape.Const(2, 3, make([]float32, 5)) },
		`two parameters are named "head.bias"`:        func() { ps.New("head.bias", 1, 1, nil) },
		"differ in shape":                             func() { ps.CopyFrom(NewParams(nil)) },
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("got %q, want %q", got, want)
				}
			}()
			misuse()
		}()
	}
}
