package nn

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/burnish-rl/burnish/internal/alloctest"
	"github.com/burnish-rl/burnish/internal/nn/kernel"
)

// ref is a float64 matrix, for formulas that share no code with the package.
type ref struct {
	rows, cols int
	data       []float64
}

// at repeats a single row or column.
func (m ref) at(i, j int) float64 { return m.data[i%m.rows*m.cols+j%m.cols] }

func table(rows, cols int, f func(i, j int) float64) ref {
	m := ref{rows, cols, make([]float64, rows*cols)}
	for k := range m.data {
		m.data[k] = f(k/cols, k%cols)
	}
	return m
}

func (m ref) apply(f func(float64) float64) ref {
	return table(m.rows, m.cols, func(i, j int) float64 { return f(m.at(i, j)) })
}

func total(n int, f func(k int) float64) (sum float64) {
	for k := range n {
		sum += f(k)
	}
	return sum
}

func toRef(rows, cols int, data []float32) ref {
	return table(rows, cols, func(i, j int) float64 { return float64(data[i*cols+j]) })
}

type shapes [][2]int

// formula is an operation and what it should compute. want is given the
// inputs, and after them the parameters in params.
type formula struct {
	inputs shapes
	params *Params
	run    func(x []Var) Var
	want   func(x []ref) ref
}

func newRand() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func random(rng *rand.Rand, n int) []float32 {
	x := make([]float32, n)
	for i := range x {
		x[i] = float32(rng.NormFloat64())
	}
	return x
}

func near(t *testing.T, what string, got []float32, want []float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s has %d values, want %d", what, len(got), len(want))
	}
	for i, w := range want {
		if !(math.Abs(float64(got[i])-w) <= 2e-4*(1+math.Abs(w))) {
			t.Fatalf("%s[%d] = %g, want %g", what, i, got[i], w)
		}
	}
}

// dirty resets the tape and spoils its memory, so that an operation that reads
// what it has not written shows.
func dirty(tape *Tape) {
	tape.Reset()
	kernel.Fill(tape.floats.buffer, float32(math.NaN()))
	for i := range tape.ints.buffer {
		tape.ints.buffer[i] = math.MaxInt32
	}
}

// check compares f's values with the reference, and its gradients with the
// reference's central differences.
func check(t *testing.T, name string, f formula) {
	t.Run(name, func(t *testing.T) {
		c := newTrial(f)
		want, slopes := f.want(c.refs), c.slopes()
		everything := 1<<(len(f.inputs)+1) - 1
		// The bits of wanted choose the inputs, and last the parameters, that take
		// gradients. With two uses the second must add to the first.
		for wanted := range everything + 1 {
			for uses := 1; uses <= 2; uses++ {
				dirty(c.tape)
				y := c.step(wanted, uses)
				if y.Rows() != want.rows || y.Cols() != want.cols {
					t.Fatalf("the result is %dx%d, want %dx%d", y.Rows(), y.Cols(), want.rows, want.cols)
				}
				near(t, "value", y.Data(), want.data)
				for i, slope := range slopes {
					times := float64(uses * (wanted >> min(i, len(f.inputs)) & 1))
					if grad := c.grad(i); grad != nil || times != 0 {
						what := fmt.Sprintf("wanted %b, %d uses: gradient %d", wanted, uses, i)
						near(t, what, grad, slope.apply(func(x float64) float64 { return x * times }).data)
					}
				}
			}
		}
		c.tape.SetGrad(false)
		if y := f.run(c.vars); y.needs {
			t.Error("the result takes a gradient although they are off")
		} else {
			near(t, "value without gradients", y.Data(), want.data)
		}
		if n := alloctest.PerRun(func() { c.tape.Reset(); c.step(everything, 1) }); n != 0 {
			t.Errorf("a step allocates %v times", n)
		}
	})
}

// trial is a formula on random values, under the loss Σ weights·result.
type trial struct {
	formula
	tape    *Tape
	data    [][]float32
	refs    []ref
	vars    []Var
	weights []float32
}

func newTrial(f formula) *trial {
	rng := newRand()
	if f.params == nil {
		f.params = NewParams(nil)
	}
	c := &trial{formula: f, tape: NewTape(), vars: make([]Var, len(f.inputs))}
	for i, s := range f.inputs {
		c.data = append(c.data, random(rng, s[0]*s[1]))
		c.refs = append(c.refs, toRef(s[0], s[1], c.data[i]))
	}
	for _, p := range f.params.All() {
		Normal(0.5)(p, rng)
		c.refs = append(c.refs, toRef(p.Rows, p.Cols, p.Data))
	}
	c.weights = random(rng, len(f.want(c.refs).data))
	return c
}

func (c *trial) step(wanted, uses int) (y Var) {
	c.params.ZeroGrad()
	if wanted>>len(c.inputs) == 0 {
		c.tape.Freeze(c.params)
	}
	for i, s := range c.inputs {
		if c.vars[i] = c.tape.Input(s[0], s[1], c.data[i]); wanted>>i&1 == 0 {
			c.vars[i] = c.vars[i].Detach()
		}
	}
	loss := c.tape.Scalar(0)
	for range uses {
		y = c.run(c.vars)
		loss = loss.Add(y.Mul(c.tape.Const(y.Rows(), y.Cols(), c.weights)).Sum())
	}
	loss.Backward()
	return y
}

func (c *trial) grad(i int) []float32 {
	if i < len(c.vars) {
		return c.vars[i].Grad()
	}
	return c.params.All()[i-len(c.vars)].Grad
}

func (c *trial) slopes() (all []ref) {
	const h = 1e-6
	for _, m := range c.refs {
		all = append(all, table(m.rows, m.cols, func(i, j int) float64 {
			x := &m.data[i*m.cols+j]
			was := *x
			*x = was + h
			up := c.want(c.refs).data
			*x = was - h
			down := c.want(c.refs).data
			*x = was
			return total(len(up), func(k int) float64 { return float64(c.weights[k]) * (up[k] - down[k]) }) / (2 * h)
		}))
	}
	return all
}
