// Package firefly is the firefly algorithm (Yang 2010) on a discrete space. It
// minimizes any score, and does not know whether that is a model or a simulator.
package firefly

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/internal/design/space"
)

// Score fills in the cost of each point, and neither keeps nor changes the points.
// Lower is better. +Inf or NaN marks a design that failed or is not allowed.
type Score func(points []space.Point, costs []float64)

const (
	// The pull between two fireflies is β₀·exp(−γr²), with the thesis's β₀ and γ (H.2.1).
	attraction = 1.0
	absorption = 1.0
	// Distances are scaled to the thesis's ten parameters. Unscaled, no pull would be left among a hundred.
	referenceParams = 10

	// Each move draws its noise between these shares of a parameter's range, so
	// that some fireflies refine while others explore.
	leastNoise = 0.005
	mostNoise  = 0.4
)

// Population is the number of fireflies for so many parameters: 23 for ten.
func Population(params int) int {
	c := float64(params)
	return 10 + int(math.Round((math.Pow(c, 1.2)+c)/2))
}

// Swarm is a population that lasts from step to step, while its score may change.
type Swarm struct {
	space space.Space
	free  []int // the parameters with more than one level
	// levels has those that each parameter may take, and is nil for one without a limit.
	levels [][]int
	rng    *rand.Rand

	flies, next []space.Point
	costs       []float64
	scored      bool
}

// NewSwarm scatters fireflies over a space, and steers them within those limits that are on parameters.
func NewSwarm(s space.Space, limits []space.Limit, rng *rand.Rand) *Swarm {
	w := &Swarm{space: s, levels: make([][]int, len(s.Params)), rng: rng}
	for _, l := range limits {
		if l.Allowed == nil {
			continue
		}
		k := s.Index(l.Name)
		if w.levels[k] == nil {
			for level := range l.Allowed {
				w.levels[k] = append(w.levels[k], level)
			}
		}
		w.levels[k] = slices.DeleteFunc(w.levels[k], func(level int) bool { return !l.Allowed[level] })
	}
	for i, p := range s.Params {
		if p.Levels() > 1 {
			w.free = append(w.free, i)
		}
	}
	w.costs = make([]float64, Population(len(w.free)))
	for range w.costs {
		w.flies, w.next = append(w.flies, w.random()), append(w.next, make(space.Point, len(s.Params)))
	}
	return w
}

// Scatter starts again from random points.
func (w *Swarm) Scatter() {
	for _, fly := range w.flies {
		copy(fly, w.random())
	}
	w.scored = false
}

// Step moves every firefly but the brightest, and scores them all. The first step after a scattering only scores.
func (w *Swarm) Step(score Score) {
	if w.scored {
		w.move()
	}
	score(w.flies, w.costs)
	for i, cost := range w.costs {
		if math.IsNaN(cost) {
			w.costs[i] = math.Inf(1)
		}
	}
	w.scored = true
}

// Best is the brightest firefly of the last step. Its point lasts until the next.
func (w *Swarm) Best() Found {
	i := w.brightest()
	return Found{w.flies[i], w.costs[i]}
}

func (w *Swarm) brightest() int { return slices.Index(w.costs, slices.Min(w.costs)) }

func (w *Swarm) move() {
	best := w.brightest()
	for i, fly := range w.flies {
		switch {
		case math.IsInf(w.costs[best], 1):
			copy(w.next[i], w.random())
		case i == best:
			copy(w.next[i], fly)
		default:
			noise := leastNoise * math.Pow(mostNoise/leastNoise, w.rng.Float64())
			w.fly(w.next[i], fly, w.flies[w.brighter(i)], noise)
		}
	}
	w.flies, w.next = w.next, w.flies
}

// brighter draws one of the fireflies that beat firefly i, or i itself if none does.
func (w *Swarm) brighter(i int) int {
	drawn, count := i, 0
	for j, cost := range w.costs {
		if cost < w.costs[i] {
			if count++; w.rng.IntN(count) == 0 {
				drawn = j
			}
		}
	}
	return drawn
}

// fly is xᵢ + β(r)·(xⱼ − xᵢ) + noise·ε. Equation H.2.2 of the thesis prints xᵢ − xⱼ, which flees the brighter firefly.
func (w *Swarm) fly(to, xi, xj space.Point, noise float64) {
	beta := attraction * math.Exp(-absorption*w.squaredDistance(xi, xj))
	copy(to, xi)
	for _, k := range w.free {
		p := &w.space.Params[k]
		if p.Ordered() {
			top := float64(p.Levels() - 1)
			x := float64(xi[k]) + beta*float64(xj[k]-xi[k]) + noise*top*w.rng.NormFloat64()
			// Rounding at random keeps the mean of a move that is shorter than a level.
			to[k] = int(min(max(x+w.rng.Float64(), 0), top))
			continue
		}
		// Nothing lies between levels without an order, so pull and noise become chances.
		if w.rng.Float64() < beta {
			to[k] = xj[k]
		}
		if w.rng.Float64() < noise {
			to[k] = w.rng.IntN(p.Levels())
		}
	}
	w.confine(to)
}

func (w *Swarm) random() space.Point {
	point := w.space.Random(w.rng)
	w.confine(point)
	return point
}

// confine redraws the levels that break a limit. Coherence comes last, and may break one again.
func (w *Swarm) confine(point space.Point) {
	for k, levels := range w.levels {
		if _, within := slices.BinarySearch(levels, point[k]); !within && len(levels) > 0 {
			point[k] = levels[w.rng.IntN(len(levels))]
		}
	}
	w.space.Settle(point, w.rng)
}

func (w *Swarm) squaredDistance(a, b space.Point) float64 {
	sum := 0.0
	for _, k := range w.free {
		if p := &w.space.Params[k]; p.Ordered() {
			d := float64(a[k]-b[k]) / float64(p.Levels()-1)
			sum += d * d
		} else if a[k] != b[k] {
			// As far as two random points of a range are, on average.
			sum += 1.0 / 6
		}
	}
	return sum * referenceParams / float64(max(len(w.free), 1))
}
