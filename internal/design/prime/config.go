// Package prime is PRIME (chapter 10 and appendix H of Kumar's thesis): a
// conservative surrogate that is trained on a log alone, and then optimized. It
// knows neither files nor other methods.
// docs/design-methods.md lists where it departs from the thesis.
package prime

import (
	"math"

	"github.com/burnish-rl/burnish/internal/fault"
)

// Config sizes the network, the grid and the training. Start from [Default] or [Thesis].
type Config struct {
	// Alphas weigh the mined negatives and Betas the infeasible designs. Every pair is tried.
	Alphas, Betas []float64
	// Steps is the number of gradient steps behind each cell of the grid. With 0 it grows with the log.
	Steps int
	// Progress, if not nil, hears of the steps of all cells together, from one goroutine at a time.
	Progress func(done, total int)

	shape
	rate  float32
	batch int
	// warm is the share of the steps that all cells take together, without conservative terms.
	warm        float64
	checkpoints int
	// flights is the number of firefly steps before each gradient step, and refresh that of gradient steps between scatterings.
	flights, refresh int
	// refit trains the chosen cell again with the held-out rows.
	refit bool
}

// Default is sized for a CPU. Its β is never 0, since τ on feasible designs cannot see
// that a surrogate without that term proposes nothing but failures.
func Default() Config {
	return Config{
		Alphas: []float64{0, 0.001, 0.01, 0.1},
		Betas:  []float64{0.01, 0.03, 0.1},
		shape:  shape{width: 16, layers: 2, heads: 2, feedForward: 32, experts: 7, hidden: 16},
		rate:   3e-3, batch: 32, warm: 0.5, checkpoints: 8, flights: 5, refresh: 20, refit: true,
	}
}

// Thesis has the sizes of appendix H.2, which were not meant for a CPU.
func Thesis() Config {
	return Config{
		Alphas: []float64{0, 0.01, 0.1, 0.5, 1, 5},
		Betas:  []float64{0, 0.01, 0.1, 1, 5},
		Steps:  200_000,
		shape:  shape{width: 64, layers: 2, heads: 8, feedForward: 256, experts: 7, hidden: 256},
		rate:   1e-4, batch: 256, checkpoints: 40, flights: 5, refresh: 20_000,
	}
}

// The limits keep gradients within float32, and counts within an int.
const (
	mostWeight = 1e6
	mostSteps  = 100_000_000
)

// Check says what is wrong with the settings that a user may change.
func (c Config) Check() error {
	for i, weights := range [][]float64{c.Alphas, c.Betas} {
		name := []string{"alpha", "beta"}[i]
		if len(weights) == 0 {
			return fault.Inputf("%s has no value: give one, or several to choose from", name)
		}
		for _, w := range weights {
			if !(w >= 0 && w <= mostWeight) {
				return fault.Inputf("%s is %v: give a number from 0 to %.0f", name, w, mostWeight)
			}
		}
	}
	if c.Steps < 0 || c.Steps > mostSteps {
		return fault.Inputf("steps is %d: give a number from 1 to %d", c.Steps, mostSteps)
	}
	return nil
}

// steps grows with the root of the log's size, up to a bound on the time.
func (c Config) steps(designs int) int {
	if c.Steps > 0 {
		return c.Steps
	}
	const least, upTo, mostGrowth = 1200, 500, 4
	return int(least * min(max(math.Sqrt(float64(designs)/upTo), 1), mostGrowth))
}
