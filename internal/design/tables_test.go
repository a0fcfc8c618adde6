package design

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/burnish-rl/burnish/internal/design/space"
)

// madeUp is a whole design space with known results. A design that is not listed is illegal, and NaN is a failure.
type madeUp struct {
	space   space.Space
	points  []space.Point
	results []float64
}

func numbers(name string, values ...float64) space.Param {
	return space.Param{
		Name: name, Numbers: values, Log: len(values) > 2 && values[0] > 0 && values[2]/values[1] == values[1]/values[0],
		Values: table(len(values), func(i int) string { return strconv.FormatFloat(values[i], 'g', -1, 64) }),
	}
}

func doubling(name string, from float64, count int) space.Param {
	return numbers(name, table(count, func(i int) float64 { return from * float64(int(1)<<i) })...)
}

func stepping(name string, step float64, count int) space.Param {
	return numbers(name, table(count, func(i int) float64 { return step * float64(i+1) })...)
}

func words(name string, values ...string) space.Param { return space.Param{Name: name, Values: values} }

// valuesOf gives a word its level.
func valuesOf(sp space.Space, p space.Point) []float64 {
	return table(len(p), func(i int) float64 {
		if sp.Params[i].Ordered() {
			return sp.Params[i].Numbers[p[i]]
		}
		return float64(p[i])
	})
}

// tabulate lists the designs for which result is not 0.
func tabulate(result func(v []float64) float64, params ...space.Param) madeUp {
	t := madeUp{space: space.Space{Params: params}}
	for n := range int(t.space.Size()) {
		p := make(space.Point, len(params))
		for i, param := range params {
			p[i], n = n%param.Levels(), n/param.Levels()
		}
		if y := result(valuesOf(t.space, p)); y != 0 {
			t.points, t.results = append(t.points, p), append(t.results, y)
		}
	}
	return t
}

func (t madeUp) log(rows []int) space.Data {
	d := space.Data{Space: t.space, Name: "time"}
	for _, r := range rows {
		d.Points, d.Objective = append(d.Points, t.points[r]), append(d.Objective, t.results[r])
		d.Feasible, d.Known = append(d.Feasible, !math.IsNaN(t.results[r])), append(d.Known, true)
	}
	return d
}

func (t madeUp) sample(rows int, seed uint64) space.Data {
	return t.log(seeded(seed).Perm(len(t.points))[:rows])
}

// lookUp gives NaN for an illegal design.
func (t madeUp) lookUp(p space.Point) float64 {
	if i := slices.IndexFunc(t.points, func(q space.Point) bool { return slices.Equal(p, q) }); i >= 0 {
		return t.results[i]
	}
	return math.NaN()
}

// score is the best proposal over the optimum.
func (t madeUp) score(proposals []Proposal) float64 {
	results := finite(table(len(proposals), func(i int) float64 { return t.lookUp(proposals[i].Point) }))
	return slices.Min(append(results, math.Inf(1))) / slices.Min(finite(t.results))
}

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 77)) }

func between(rng *rand.Rand, low, high float64) float64 {
	return low * math.Pow(high/low, rng.Float64())
}

// stencil is a GPU kernel with partial warps, occupancy, spills, and blocks that cannot be launched. The seed makes the device.
func stencil(seed uint64) madeUp {
	rng := seeded(seed)
	warp, registers := float64(int(32)<<rng.IntN(2)), between(rng, 60, 140)
	memory, hiding, spill, unaligned := between(rng, 0.5, 4), between(rng, 300, 1200), between(rng, 1.5, 6), between(rng, 1, 3)
	cached, noise := between(rng, 0.7, 1.4), between(rng, 0.02, 0.1)
	return tabulate(func(v []float64) float64 {
		x, y, tx, ty, shared, cache := v[0], v[1], v[2], v[3], v[4], v[5]
		threads, tile, used := x*y, (x*tx+8)*(y*ty+8), 24+5*tx*ty+4*ty
		if threads > 1024 || shared == 1 && tile > 16384 {
			return 0
		}
		if threads*min(used, registers) > 65536 {
			return math.NaN()
		}
		blocks, traffic := min(16, math.Floor(65536/(threads*min(used, registers))), math.Floor(2048/threads)), memory*(ty+8)/(5*ty)
		if shared == 1 {
			blocks, traffic = min(blocks, math.Floor(24576/tile)), 0.3+0.15*memory*tile/(threads*tx*ty)
		} else if cache == 1 {
			traffic *= cached
		}
		if shared == 0 && math.Mod(x, warp) != 0 {
			traffic *= unaligned
		}
		time := math.Hypot(0.4+1/(tx*ty), traffic) * math.Ceil(threads/warp) * warp / threads * max(1, math.Sqrt(hiding/(blocks*threads)))
		if used > registers {
			time *= spill
		}
		return time * math.Exp(noise*rng.NormFloat64())
	}, stepping("x", 16, 12), doubling("y", 1, 5), stepping("tile_x", 1, 5), stepping("tile_y", 1, 5), numbers("shared", 0, 1), numbers("cache", 0, 1), words("order", "rows", "columns"))
}

// pipeline is an FPGA design whose parallel factors multiply, until memory or the chip's area stops them.
func pipeline(seed uint64) madeUp {
	rng := seeded(seed)
	area, bandwidth, serial, crowding := between(rng, 150, 900), between(rng, 0.02, 0.2), between(rng, 0.001, 0.01), between(rng, 0.1, 0.8)
	power := table(3, func(int) float64 { return between(rng, 0.5, 1) })
	return tabulate(func(v []float64) float64 {
		block, lanes, units, unroll, rows, buffered := v[0], v[1], v[2], v[3], v[4], v[5]
		used := (lanes*unroll*rows + 4 + block*(1+buffered)/4) * units / area
		if unroll > block {
			return 0
		}
		if used > 1 {
			return math.NaN()
		}
		compute, memory := (1+2/block)/(math.Pow(lanes, power[0])*math.Pow(units, power[1])*math.Pow(unroll, power[2])*rows), bandwidth*math.Sqrt(units)/block*4
		time := compute + memory
		if buffered == 1 {
			time = max(compute, memory)
		}
		return (time + serial) * (1 + crowding*used) * math.Exp(0.06*rng.NormFloat64())
	}, doubling("block", 2, 6), doubling("lanes", 1, 5), doubling("units", 1, 4), doubling("unroll", 1, 5), stepping("rows", 1, 6), words("buffered", "no", "yes"))
}
