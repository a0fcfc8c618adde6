package sequence

import (
	"cmp"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// Rough times of ONNX Runtime's copying kernels, in nanoseconds. They only
// choose among spellings: the search measures the result.
const (
	nodeTime    = 400
	sliceTime   = 1500 // Slice and Split build their parameters on every run
	blockTime   = 10   // for each block that Gather or ScatterND addresses
	elementTime = 0.1
)

// copyTime estimates the time of a node that only copies.
func copyTime(m match, n *graph.Node) float64 {
	size := float64(tensor.Count(dimsOf(m.Output(n, 0))))
	switch x := m.Input(n, 0); {
	case reshapes(n):
		return nodeTime
	case n.Is("Slice", "Split"):
		return sliceTime + size*elementTime
	case n.Is("ScatterND"):
		return sliceTime + size*elementTime + blockTime*float64(tensor.Count(dimsOf(m.Input(n, 1))))
	case n.Is("Gather"):
		axis := (n.Int("axis", 0) + int64(x.Rank())) % int64(x.Rank())
		return nodeTime + size*elementTime + blockTime*size/float64(tensor.Count(dimsOf(x)[axis+1:]))
	default:
		return nodeTime + size*elementTime
	}
}

// route is one way to put a tensor together from the sources.
type route struct {
	time float64
	dims []int64
	emit func(*builder) value
}

var noRoute = route{time: math.Inf(1)}

func direct(v value) route { return route{0, dimsOf(v), func(*builder) value { return v }} }

// then appends a node that copies.
func (r route) then(dims []int64, extra float64, step func(*builder, value) value) route {
	time := r.time + nodeTime + extra + elementTime*float64(tensor.Count(dims))
	return route{time, dims, func(g *builder) value { return step(g, r.emit(g)) }}
}

func (r route) reshaped(dims ...int64) route {
	if slices.Equal(r.dims, dims) {
		return r
	}
	return route{r.time + nodeTime, dims, func(g *builder) value { return g.Reshape(r.emit(g), dims...) }}
}

func joined(axis int, parts []route) route {
	if len(parts) == 1 {
		return parts[0]
	}
	all := route{dims: slices.Clone(parts[0].dims)}
	all.dims[axis] = 0
	for _, part := range parts {
		all.time += part.time
		all.dims[axis] += part.dims[axis]
	}
	all.time += nodeTime + elementTime*float64(tensor.Count(all.dims))
	all.emit = func(g *builder) value {
		values := make([]value, len(parts))
		for i, part := range parts {
			values[i] = part.emit(g)
		}
		return g.Concat(int64(axis), values...)
	}
	return all
}

// route returns the fastest way that it finds to a tensor with these origins.
func (t *tracer) route(origins *tensor.Tensor) route {
	numbers := origins.Ints()
	owners := make([]int, len(numbers))
	var used []int
	for i, number := range numbers {
		if i > 0 && number >= t.start(owners[i-1]) && number < t.ends[owners[i-1]] {
			owners[i] = owners[i-1]
		} else if owners[i] = t.source(number); !slices.Contains(used, owners[i]) {
			used = append(used, owners[i])
		}
		numbers[i] -= t.start(owners[i])
	}
	slices.Sort(used)
	other := noRoute
	if len(used) == 1 {
		other = permuted(t.sources[used[0]], numbers, origins.Dims)
	} else if axis, cuts := seams(owners, origins.Dims); cuts != nil {
		parts := make([]route, len(cuts)-1)
		for i := range parts {
			parts[i] = t.route(origins.Slice(axis, cuts[i], cuts[i+1]))
		}
		other = joined(axis, parts)
	}
	if gathered := t.gathered(used, owners, numbers, origins.Dims); gathered.time < other.time {
		return gathered
	}
	return other
}

// seams finds an axis along which the set of sources changes, and returns the
// bounds of the stretches between the changes.
func seams(owners []int, dims []int64) (axis int, cuts []int64) {
	const maxParts = 32
	for axis, stride := range tensor.Strides(dims) {
		// Sources that share a bit only hide a seam.
		sets := make([]uint64, dims[axis])
		for i, owner := range owners {
			sets[int64(i)/stride%dims[axis]] |= 1 << (owner % 64)
		}
		cuts = []int64{0}
		for i := int64(1); i < dims[axis]; i++ {
			if sets[i] != sets[i-1] {
				cuts = append(cuts, i)
			}
		}
		if len(cuts) > 1 && len(cuts) <= maxParts {
			return axis, append(cuts, dims[axis])
		}
	}
	return 0, nil
}

// permuted reads the given positions of x by at most one Transpose.
func permuted(x value, positions, dims []int64) route {
	if int64(len(positions)) != tensor.Count(dimsOf(x)) || positions[0] != 0 {
		return noRoute
	}
	type run struct{ size, stride int64 }
	var runs []run // the result's axes, outermost first
	for step := 1; step < len(positions); step *= int(runs[0].size) {
		r := run{1, positions[step]}
		for int(r.size)*step < len(positions) && positions[int(r.size)*step] == r.size*r.stride {
			r.size++
		}
		for i := step; i < step*int(r.size); i++ {
			if i >= len(positions) || positions[i] != positions[i-step]+r.stride {
				return noRoute
			}
		}
		runs = slices.Insert(runs, 0, r)
	}
	stored := slices.SortedFunc(slices.Values(runs), func(a, b run) int { return cmp.Compare(b.stride, a.stride) })
	var before, after, perm []int64
	for i, r := range runs {
		before, after = append(before, stored[i].size), append(after, r.size)
		perm = append(perm, int64(slices.Index(stored, r)))
	}
	if !slices.EqualFunc(stored, tensor.Strides(before), func(r run, stride int64) bool { return r.stride == stride }) {
		return noRoute
	}
	if len(runs) <= 1 {
		return direct(x).reshaped(dims...)
	}
	return direct(x).reshaped(before...).
		then(after, 0, func(g *builder, x value) value { return g.Transpose(x, perm...) }).reshaped(dims...)
}

// gathered stacks the sources as rows that are as long as possible, and picks from those.
func (t *tracer) gathered(used, owners []int, positions, dims []int64) route {
	whole := func(length int64) bool {
		for i := 0; i < len(positions); i += int(length) {
			for j := range int(length) {
				if positions[i]%length != 0 || positions[i+j] != positions[i]+int64(j) || owners[i+j] != owners[i] {
					return false
				}
			}
		}
		return !slices.ContainsFunc(used, func(s int) bool { return (t.ends[s]-t.start(s))%length != 0 })
	}
	split := len(dims)
	for split > 1 && whole(tensor.Count(dims[split-1:])) {
		split--
	}
	row, length := dims[split:], tensor.Count(dims[split:])

	// Leading axes of size 1 that the first source shares with the result save a Reshape.
	lead, first := 0, dimsOf(t.sources[used[0]])
	if k := len(first) - len(row) - 1; k > 0 && k < split && tensor.Count(first[:k])*tensor.Count(dims[:k]) == 1 {
		lead = k
	}
	var stack []route
	var total int64
	firstRow := map[int]int64{}
	for _, s := range used {
		rows := (t.ends[s] - t.start(s)) / length
		stack = append(stack, direct(t.sources[s]).reshaped(slices.Concat(dims[:lead], []int64{rows}, row)...))
		firstRow[s], total = total, total+rows
	}
	return joined(lead, stack).then(dims, blockTime*float64(tensor.Count(dims[:split])), func(g *builder, x value) value {
		picks := tensor.Zeros(tensor.Int64, dims[lead:split]...)
		for i := range picks.Len() {
			picks.SetInt(i, firstRow[owners[i*int(length)]]+positions[i*int(length)]/length)
		}
		return g.Gather(x, int64(lead), g.Const(picks))
	})
}
