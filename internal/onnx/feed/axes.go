package feed

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
)

// A role is what a dynamic axis is likely to count. Axes of one role grow and
// shrink together, so unnamed ones that must agree do.
type role int

const (
	batch role = iota
	height
	width
	depth
	channels
	sequence
	samples
	past
	other
	total // past and sequence together, as in a decoder's attention mask
	roles
)

// usual lists the sizes to try for each role, the likeliest first. Heights and widths are pairs.
var usual = [roles][]int64{
	batch:    {1, 2, 4, 8},
	height:   {224, 256, 48, 32, 320, 512, 640, 384, 64, 128, 28, 8, 1024},
	width:    {224, 256, 320, 320, 320, 512, 640, 384, 64, 128, 28, 8, 1024},
	depth:    {16, 32, 64, 8},
	channels: {3, 1, 4},
	sequence: {128, 64, 32, 16, 1, 8, 77, 256, 512, 3000},
	samples:  {16000, 576, 512, 256, 1536, 1024, 128, 32000, 4},
	past:     {32, 1, 0, 128},
	other:    {16, 1, 2, 3, 4, 8, 64, 128},
	total:    {0},
}

// alternatives lists second sizes for an axis of size n, and ends with n. Most
// are smaller, to offset the larger batch.
func alternatives(r role, n int64) []int64 {
	switch r {
	case batch:
		if n > 2 {
			return []int64{max(n/2, 2), 1, n}
		}
		return []int64{n + 1, n}
	case height, width:
		// Networks that halve an image five times need multiples of 32.
		smaller := n * 7 / 8 / 32 * 32
		if r == height {
			smaller = n * 3 / 4 / 32 * 32
		}
		if smaller == 0 {
			smaller = n + 8
		}
		return []int64{smaller, max(n/2, 1), 2 * n, n}
	case channels, total:
		return []int64{n}
	default:
		if n <= 2 {
			return []int64{n + 2, n + 1, 2 * n, n}
		}
		return []int64{n*3/5 | 1, n / 2, 2 * n, n}
	}
}

func oddSize(r role, n int64) int64 {
	if r == batch || r == channels {
		return n
	}
	return n + 1 + n%2*2
}

// axis is one dimension of an input.
type axis struct {
	fixed  int64  // when symbol is ""
	symbol string // equal for axes that must agree
	role   role
}

var wordPattern = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)

// hasWord reports whether a snake_case or camelCase name has one of the words.
func hasWord(name string, words ...string) bool {
	return slices.ContainsFunc(wordPattern.FindAllString(name, -1), func(w string) bool {
		return slices.Contains(words, strings.ToLower(w))
	})
}

// axes describes an input. One that declares no rank gets the given one.
func (in *input) axes(rank int) []axis {
	shape := in.Shape
	if shape == nil {
		shape = slices.Repeat(graph.Shape{graph.Unknown}, max(rank, in.minRank))
	}
	axes := make([]axis, len(shape))
	for i, d := range shape {
		needed, ok := in.needed[i]
		if !ok {
			needed, ok = in.needed[i-len(shape)]
		}
		switch {
		case d.Known():
			axes[i].fixed = d.N
		case ok:
			axes[i].fixed = needed
		case anonymous(shape, i):
			axes[i] = axis{symbol: fmt.Sprintf("%s\x00%d", in.Name, i), role: in.roleAt(shape, i)}
		default:
			axes[i] = axis{symbol: d.Sym, role: in.roleAt(shape, i)}
		}
	}
	return axes
}

// anonymous spots the exporters that write one placeholder for every dynamic axis.
func anonymous(shape graph.Shape, i int) bool {
	return slices.Contains([]string{"?", "-1", "None", "*"}, shape[i].Sym) ||
		len(shape) > 2 && shape[i] == shape[0] && slices.Contains(shape[1:], shape[0])
}

var rolesByWord = []struct {
	role  role
	words []string
}{
	{batch, []string{"batch", "batchsize", "bs"}},
	{total, []string{"total"}},
	{past, []string{"past", "cache"}},
	{height, []string{"height"}},
	{width, []string{"width"}},
	{channels, []string{"channel", "channels"}},
	{sequence, []string{"seq", "sequence", "tokens", "phonemes", "frames"}},
}

func (in *input) roleAt(shape graph.Shape, i int) role {
	rank, symbol := len(shape), shape[i].Sym
	for _, r := range rolesByWord {
		if hasWord(symbol, r.words...) {
			if r.role == past && strings.Contains(symbol, "+") {
				return total
			}
			return r.role
		}
	}
	small := func(d graph.Dim) bool { return d.Known() && d.N <= 4 }
	audio := hasWord(in.Name, "audio", "wav", "wave", "waveform", "speech", "signal", "pcm")
	state := hasWord(in.Name, "state", "h", "c", "hx", "cx", "hn", "cn", "hidden", "cell") && !hasWord(in.Name, "encoder", "last")
	switch {
	case i == rank-1 && rank <= 3 && in.Type.IsFloat() && audio:
		return samples
	case i == 0 && rank == 1 && hasWord(in.Name, "ids", "tokens", "mask", "position"):
		return sequence
	case i == 0, i == 1 && rank == 3 && state && small(shape[0]):
		return batch
	case hasWord(in.Name, "past", "cache"):
		return past
	case !in.Type.IsFloat() && in.Type.Bits() != 8, hasWord(in.Name, "mask") && rank <= 3:
		return sequence
	case rank == 2, rank == 3 && i == 2 && shape[1].Is(1):
		return samples
	case rank == 3 && shape[2].Is(3):
		return width
	case rank == 3:
		return sequence
	case rank == 4 && small(shape[3]) && !small(shape[1]):
		return height + role(i-1)
	case i == 1:
		return channels
	case rank == 4:
		return height + role(i-2)
	case rank == 5:
		return depth
	default:
		return other
	}
}

// layout is the axes of every input, in the order of Planner.inputs.
type layout [][]axis

// layout gives each symbol one role: that of its first use.
func (p *Planner) layout(given sizes, rank int) layout {
	var l layout
	roleOf := map[string]role{}
	hasPast := false
	for _, in := range p.inputs {
		axes := in.axes(rank)
		if dims, ok := given[in.Name]; ok && len(dims) != len(axes) {
			axes = (&input{Port: in.Port}).axes(len(dims))
		}
		for i, a := range axes {
			if r, ok := roleOf[a.symbol]; ok {
				axes[i].role = r
			}
			roleOf[a.symbol] = axes[i].role
			hasPast = hasPast || a.symbol != "" && axes[i].role == past
		}
		l = append(l, axes)
	}
	for i, axes := range l {
		for j, a := range axes {
			// A decoder's mask covers the cached steps too, whatever its axis is called.
			if hasPast && a.symbol != "" && j > 0 && j == len(axes)-1 && p.inputs[i].kind == mask && !hasWord(p.inputs[i].Name, "encoder") {
				axes[j] = axis{symbol: a.symbol + "\x00total", role: total}
			}
		}
	}
	return l
}

func (l layout) has(r role) bool {
	return slices.ContainsFunc(l, func(axes []axis) bool {
		return slices.ContainsFunc(axes, func(a axis) bool { return a.symbol != "" && a.role == r })
	})
}

// resolve sizes every input: as given, else by the symbols of those that are
// given, else as choose says.
func (p *Planner) resolve(l layout, given sizes, choose func(input, i int, r role) int64) sizes {
	bound := map[string]int64{}
	byRole := map[role]int64{}
	bind := func(a axis, n int64) {
		if _, ok := bound[a.symbol]; !ok {
			bound[a.symbol] = n
		}
		if _, ok := byRole[a.role]; !ok {
			byRole[a.role] = n
		}
	}
	each := func(visit func(k, i int, a axis)) {
		for k, axes := range l {
			for i, a := range axes {
				if a.symbol != "" {
					visit(k, i, a)
				}
			}
		}
	}
	each(func(k, i int, a axis) {
		if dims, ok := given[p.inputs[k].Name]; ok {
			bind(a, dims[i])
		}
	})
	fixed := map[string]bool{}
	for symbol := range bound {
		fixed[symbol] = true
	}
	each(func(k, i int, a axis) { bind(a, choose(k, i, a.role)) })
	each(func(_, _ int, a axis) {
		if n, ok := evaluate(a.symbol, bound); ok && !fixed[a.symbol] {
			bound[a.symbol] = n
		}
		if a.role == total && !fixed[a.symbol] {
			bound[a.symbol] = byRole[past] + max(byRole[sequence], 1)
		}
	})
	out := sizes{}
	for k, axes := range l {
		name := p.inputs[k].Name
		dims, ok := given[name]
		if !ok {
			dims = make([]int64, len(axes))
			for i, a := range axes {
				if dims[i] = a.fixed; a.symbol != "" {
					dims[i] = bound[a.symbol]
				}
			}
		}
		out[name] = dims
	}
	return out
}

// evaluate computes a symbol such as "2*s0 + 1", which PyTorch writes for a derived dimension.
func evaluate(symbol string, bound map[string]int64) (sum int64, ok bool) {
	for term := range strings.SplitSeq(strings.ReplaceAll(symbol, " - ", "+-1*"), "+") {
		product := int64(1)
		for factor := range strings.SplitSeq(term, "*") {
			factor = strings.TrimSpace(factor)
			n, known := bound[factor]
			if !known {
				var err error
				if n, err = strconv.ParseInt(factor, 10, 32); err != nil {
					return 0, false
				}
			}
			product *= n
		}
		sum += product
	}
	return sum, sum >= 0
}
