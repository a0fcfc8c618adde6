package feed

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// A style is a kind of noise. Trained networks answer white noise with nearly
// constant outputs, so some styles hold a value over a block of each long axis.
type style struct {
	name      string
	low, high float64
	block     int64
	wide      bool
}

var styles = []style{
	{"white noise in [-1, 1]", -1, 1, 1, false},
	{"blocky noise in [0, 1]", 0, 1, 8, false},
	{"blocky noise in [0, 255]", 0, 255, 4, true},
	{"blocky noise in [-1, 1]", -1, 1, 4, false},
	{"white noise in [0, 1]", 0, 1, 1, false},
	{"blocky noise in [-3, 3]", -3, 3, 8, false},
	{"white noise in [-0.1, 0.1]", -0.1, 0.1, 1, false},
	{"white noise in [-1, 0]", -1, 0, 1, false},
}

const (
	randomStyles  = 7 // the styles for every model
	negativeStyle = 7 // for conditions on a sign
)

// fillers holds the ranges to try for integers of which nothing is known. With
// any but the first, short lists of floats are kept near 1.
var fillers = [][2]float64{{0, 1}, {1, 1}, {0, 0}, {64, 64}}

func (p *Planner) fillerCount() int {
	if slices.ContainsFunc(p.inputs, func(in *input) bool { return in.Type.IsInt() || in.Type.IsFloat() && len(in.Shape) <= 1 }) {
		return len(fillers)
	}
	return 1
}

func (p *Planner) draw(at point, styleIndex int) Feed {
	f := make(Feed, len(p.inputs))
	for _, in := range p.inputs {
		t := tensor.Zeros(in.Type, at.sizes[in.Name]...)
		f[in.Name] = t
		rng := rand.New(rand.NewPCG(p.options.Seed, xxh3.HashString(fmt.Sprint(in.Name, t.Dims, styleIndex))))
		v, fixed := at.fixed[in.Name]
		switch {
		case t.Len() == 0:
		case fixed:
			fill(t, func(int) float64 { return v })
		case in.Type == tensor.String:
			words := in.words
			if len(words) == 0 {
				words = []string{"0", "1", "2", "3"} // valid as text and as numbers
			}
			for i := range t.Strings {
				t.Strings[i] = words[rng.IntN(len(words))]
			}
		case in.Type.Numeric():
			fill(t, p.source(in, at, styleIndex, rng))
		}
	}
	return f
}

func fill(t *tensor.Tensor, value func(i int) float64) {
	for i := range t.Len() {
		t.SetFloat(i, value(i))
	}
}

// source returns the function that gives each element of a numeric input.
func (p *Planner) source(in *input, at point, styleIndex int, rng *rand.Rand) func(int) float64 {
	s, dims := styles[styleIndex], at.sizes[in.Name]
	row := 1
	if len(dims) > 0 {
		row = int(dims[len(dims)-1])
	}
	short := len(dims) <= 1 && row <= 8
	switch {
	case in.kind == mask && at.filler == 0:
		// As a tokenizer pads: the ends of some rows, and none when timing.
		hidden := 0
		return func(i int) float64 {
			if i%row == 0 && styleIndex > 0 {
				hidden = rng.IntN(row/4 + 1)
			}
			if i%row >= row-hidden {
				return 0
			}
			return 1
		}
	case in.kind == length && at.filler == 0:
		n := p.extent(at, sequence, samples)
		if n == 0 {
			n = p.fixedLength(at)
		}
		return func(i int) float64 {
			if i == 0 || styleIndex == 0 {
				return float64(n)
			}
			return float64(n - rng.Int64N(n/4+1))
		}
	case in.kind == position && at.filler == 0:
		start := p.extent(at, past)
		return func(i int) float64 { return float64(start) + float64(i%row) }
	case in.kind == factor && styleIndex == 0:
		return func(int) float64 { return 1 }
	case in.kind == factor, in.Type.IsFloat() && short && at.filler > 0:
		return func(int) float64 { return 0.7 + 0.4*rng.Float64() }
	}
	unit := noise(rng, dims, s.block)
	if in.Type.IsFloat() {
		if short && s.wide || in.kind != data {
			s = styles[1] // a parameter may set how much is computed
		}
		return func(i int) float64 { return s.low + (s.high-s.low)*unit(i) }
	}
	if len(in.numbers) > 0 && in.table == 0 {
		return func(i int) float64 { return in.numbers[int(unit(i)*float64(len(in.numbers)))] }
	}
	low, high := in.integerRange(at, s, short)
	// Values such as a padding token would hardly ever be drawn.
	special := slices.DeleteFunc(slices.Clone(in.compared), func(v float64) bool { return v < low || v > high })
	return func(i int) float64 {
		if len(special) > 0 && styleIndex%2 == 1 && i%row > 0 && rng.IntN(16) == 0 {
			return special[rng.IntN(len(special))]
		}
		return low + math.Floor(unit(i)*(high-low+1))
	}
}

// integerRange includes both ends.
func (in *input) integerRange(at point, s style, short bool) (low, high float64) {
	low, high = fillers[at.filler][0], fillers[at.filler][1]
	switch {
	case in.Type == tensor.Bool:
		return 0, 1
	case in.kind == segment && at.filler == 0 && in.table != 1:
		return 0, 1
	case in.table > 0:
		low, high = 0, float64(in.table-1)
	case at.filler > 0:
	case len(in.compared) > 0:
		low, high = min(slices.Min(in.compared), 0), max(slices.Max(in.compared), 1)
	case in.Type == tensor.Int8:
		return -128, 127
	case in.Type == tensor.Uint8, s.wide && !short:
		return 0, 255
	}
	if bits := in.Type.Bits(); bits <= 16 {
		high = min(high, float64(int(1)<<bits-1))
	}
	return low, high
}

// extent is the size of the first axis that has one of the roles, or 0.
func (p *Planner) extent(at point, of ...role) int64 {
	for k, axes := range at.layout {
		for i, a := range axes {
			if a.symbol != "" && slices.Contains(of, a.role) {
				return at.sizes[p.inputs[k].Name][i]
			}
		}
	}
	return 0
}

// fixedLength stands in for the sequence length in a model of fixed sizes: the
// second axis of the first input that has one.
func (p *Planner) fixedLength(at point) int64 {
	for _, in := range p.inputs {
		if dims := at.sizes[in.Name]; len(dims) > 1 {
			return dims[1]
		}
	}
	return 1
}

// noise returns a function from an element's position to a number in [0, 1).
func noise(rng *rand.Rand, dims []int64, block int64) func(int) float64 {
	if block == 1 {
		return func(int) float64 { return rng.Float64() }
	}
	salt := rng.Uint64()
	return func(i int) float64 {
		cell, rest := uint64(0), int64(i)
		for _, d := range slices.Backward(dims) {
			at := rest % d
			if d >= 4*block {
				at /= block
			}
			cell, rest = cell*uint64(d)+uint64(at), rest/d
		}
		// The finalizer of SplitMix64 (Steele, Lea and Flood 2014).
		z := salt + cell*0x9e3779b97f4a7c15
		z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
		z = (z ^ z>>27) * 0x94d049bb133111eb
		return float64((z^z>>31)>>11) / (1 << 53)
	}
}
