package tasks

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
)

// tabularEntries follow the domains of Fu, Kumar, Soh and Levine (2019).
func tabularEntries() []env.Entry {
	layout := env.Option{Name: "layout", Default: "0", Help: "the seed of the map and of random observations"}
	observation := env.Option{Name: "observation", Default: "index", Help: "index, or random: 16 normal numbers for each state"}
	return []env.Entry{
		entry("gridworld-v0", "cross a grid with walls; the exact values are known", 100, []env.Option{
			{Name: "size", Default: "8", Help: "cells along a side"},
			{Name: "walls", Default: "0.2", Help: "the chance that a cell is a wall"},
			{Name: "slip", Default: "0.05", Help: "the chance of going in another direction than asked"},
			{Name: "reward", Default: "sparse", Help: "sparse: 1 at the goal, which ends the episode; dense: from 0 at the start to 1 at the goal, at every step"},
			{Name: "observation", Default: "index", Help: "index; xy: a one-hot column and row; or random: as many normal numbers as the size"},
			{Name: "mask", Default: "false", Help: "make a move into a wall illegal"},
			layout,
		}, newGrid),
		entry("cliffwalk-v0", "a chain in which one wrong action leads back to the start", 100, []env.Option{
			{Name: "size", Default: "8", Help: "states in the chain"}, observation, layout,
		}, newCliffwalk),
		entry("sparse-graph-v0", "find the goal in a random graph with two edges from each state", 100, []env.Option{
			{Name: "size", Default: "256", Help: "states in the graph"}, observation, layout,
		}, newSparseGraph),
	}
}

var goalReward = env.Reward{Name: "1 at the goal"}

func sizeAndLayout(o env.Options, largest int) (int, *rand.Rand, error) {
	size, badSize := o.Int("size", 2, largest)
	layout, badLayout := o.Int("layout", 0, math.MaxInt32)
	return size, rand.New(rand.NewPCG(uint64(layout), 0x6d6170)), errors.Join(badSize, badLayout)
}

func chance(o env.Options, name string, most float64) (float64, error) {
	p, err := o.Float(name)
	if err == nil && (p < 0 || p > most) {
		err = fault.Inputf("option %s=%q: give a number from 0 to %g", name, o[name], most)
	}
	return p, err
}

// tabulate describes an MDP. With a width, each state is seen as that many numbers, which fill writes.
func tabulate(m *MDP, action env.Space, reward env.Reward, width int, fill func(state int, row []float32)) design {
	d := design{world: &tableWorld{MDP: m}, action: action, reward: reward}
	if width == 0 {
		d.observation = env.Space{Kind: env.KindDiscrete, N: len(m.Outcomes)}
		return d
	}
	d.observation = env.Space{Kind: env.KindFloats, Shape: []int{width}}
	for state := range m.Outcomes {
		m.features = append(m.features, make([]float32, width))
		fill(state, m.features[state])
	}
	return d
}

func normal(random *rand.Rand) func(int, []float32) {
	return func(_ int, row []float32) {
		for i := range row {
			row[i] = float32(random.NormFloat64())
		}
	}
}

type grid struct {
	size          int
	slip          float64
	dense, masked bool
}

func newGrid(o env.Options) (design, error) {
	size, random, badSize := sizeAndLayout(o, 128)
	walls, badWalls := chance(o, "walls", 0.35)
	slip, badSlip := chance(o, "slip", 1)
	dense, badReward := choice(o, "reward", "sparse", "dense")
	_, badObservation := choice(o, "observation", "index", "xy", "random")
	masked, badMask := o.Bool("mask")
	if err := errors.Join(badSize, badWalls, badSlip, badReward, badObservation, badMask); err != nil {
		return design{}, err
	}
	g, wall := grid{size, slip, dense == 1, masked}, make([]bool, size*size)
	var m *MDP
	for m == nil || m.distances()[len(wall)-1] < 0 {
		for cell := 1; cell < len(wall)-1; cell++ {
			wall[cell] = random.Float64() < walls
		}
		m = g.rules(wall)
	}
	action, reward := choices("left", "right", "up", "down"), goalReward
	if g.dense {
		reward = env.Reward{Name: "nearness to the goal, from 0 to 1"}
	}
	switch o["observation"] {
	case "xy":
		d := tabulate(m, action, reward, 2*size, func(cell int, row []float32) { row[cell%size], row[size+cell/size] = 1, 1 })
		d.observation.Low, d.observation.High = []float64{0}, []float64{1}
		return d, nil
	case "random":
		return tabulate(m, action, reward, size, normal(random)), nil
	}
	return tabulate(m, action, reward, 0, nil), nil
}

// rules lead from the top left cell to the bottom right one. Cells are numbered row by row.
func (g grid) rules(wall []bool) *MDP {
	goal := len(wall) - 1
	m := &MDP{Outcomes: make([][][]Outcome, len(wall)), Terminal: make([]bool, len(wall))}
	m.Terminal[goal] = !g.dense
	for cell := range wall {
		ends, open := make([]int, len(directions)), make([]bool, len(directions))
		for i, d := range directions {
			to := point{cell % g.size, cell / g.size}.plus(d)
			ends[i] = cell
			if to.inside(g.size) && !wall[to.y*g.size+to.x] {
				ends[i], open[i] = to.y*g.size+to.x, true
			}
		}
		for action := range directions {
			m.Outcomes[cell] = append(m.Outcomes[cell], g.outcomes(action, ends))
		}
		if g.masked {
			// A cell that is walled in is never reached, but needs a value.
			open[0] = open[0] || !slices.Contains(open, true)
			m.Legal = append(m.Legal, open)
		}
	}
	return m
}

func (g grid) outcomes(action int, ends []int) (outcomes []Outcome) {
	for direction, cell := range ends {
		o := Outcome{State: cell, Probability: g.slip / 3}
		if direction == action {
			o.Probability = 1 - g.slip
		}
		if nearness := float64(cell%g.size+cell/g.size) / float64(2*g.size-2); g.dense || nearness == 1 {
			o.Reward = nearness
		}
		if o.Probability > 0 {
			outcomes = append(outcomes, o)
		}
	}
	return outcomes
}

// newCliffwalk is the blind cliff walk of Schaul et al. (2016). Which action advances differs between states.
func newCliffwalk(o env.Options) (design, error) {
	return twoWay(o, func(state, size int, random *rand.Rand) (ends [2]int) {
		ends[random.IntN(2)] = min(state+1, size-1)
		return ends
	})
}

func newSparseGraph(o env.Options) (design, error) {
	return twoWay(o, func(state, size int, random *rand.Rand) [2]int {
		return [2]int{(state + 1 + random.IntN(size-1)) % size, random.IntN(size)}
	})
}

// twoWay makes a task with two certain moves from each state. The goal is the farthest state from the first.
func twoWay(o env.Options, ends func(state, size int, random *rand.Rand) [2]int) (design, error) {
	size, random, badSize := sizeAndLayout(o, 1<<14)
	noisy, badObservation := choice(o, "observation", "index", "random")
	if err := errors.Join(badSize, badObservation); err != nil {
		return design{}, err
	}
	m := &MDP{Terminal: make([]bool, size)}
	for state := range size {
		to := ends(state, size, random)
		m.Outcomes = append(m.Outcomes, [][]Outcome{{{State: to[0], Probability: 1}}, {{State: to[1], Probability: 1}}})
	}
	steps := m.distances()
	m.Terminal[slices.Index(steps, slices.Max(steps))] = true
	for _, actions := range m.Outcomes {
		for _, outcomes := range actions {
			if m.Terminal[outcomes[0].State] {
				outcomes[0].Reward = 1
			}
		}
	}
	return tabulate(m, choices("first", "second"), goalReward, 16*noisy, normal(random)), nil
}

// point is a cell, or a step between cells. y grows downwards.
type point struct{ x, y int }

// directions are left, right, up and down.
var directions = [...]point{{-1, 0}, {1, 0}, {0, -1}, {0, 1}}

func (p point) plus(q point) point   { return point{p.x + q.x, p.y + q.y} }
func (p point) inside(size int) bool { return p.x >= 0 && p.x < size && p.y >= 0 && p.y < size }
