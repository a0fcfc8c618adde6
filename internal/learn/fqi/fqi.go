// Package fqi runs fitted Q-iteration on a tabular task, where every error can be
// measured against the true values (Kumar 2023, chapter 3; Fu, Kumar, Soh and
// Levine 2019). It knows no file and no flag.
package fqi

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/fault"
)

// Method says which transitions an iteration is fitted to.
type Method string

// The methods.
const (
	// Exact has every state and action with its expected backup, weighted by the distribution.
	Exact Method = "exact"
	// Sampled draws transitions from the distribution, and forgets them after the iteration.
	Sampled Method = "sampled"
	// Replayed draws them too, and keeps them all.
	Replayed Method = "replay"
)

// Stop is an oracle that chooses among the gradient steps of an iteration.
type Stop string

// The oracles.
const (
	Last      Stop = "none"
	ByBellman Stop = "bellman"
	ByReturn  Stop = "return"
)

// The choices, the usual one first.
var (
	Methods = []Method{Exact, Sampled, Replayed}
	Stops   = []Stop{Last, ByBellman, ByReturn}
)

// Table is the Network that holds each value by itself, and so fits without error.
const Table = "table"

// Variant is one way to run the iteration.
type Variant struct {
	Method       Method       `json:"method"`
	Distribution Distribution `json:"distribution"`
	// Network is Table, or the widths of the hidden layers, such as "64,64".
	Network string `json:"network"`
	// Samples are drawn in each iteration. Exact has none.
	Samples int `json:"samples"`
	// GradientSteps are taken in each iteration, each on all its transitions.
	GradientSteps int  `json:"gradient_steps"`
	Stop          Stop `json:"stop"`
}

// Check returns an input error for a choice that does not exist.
func (v Variant) Check() error {
	if err := among("method", v.Method, Methods); err != nil {
		return err
	}
	if err := among("distribution", v.Distribution, Distributions); err != nil {
		return err
	}
	if err := among("stopping rule", v.Stop, Stops); err != nil {
		return err
	}
	_, err := v.widths()
	return err
}

func among[T ~string](what string, given T, choices []T) error {
	if slices.Contains(choices, given) {
		return nil
	}
	var names []string
	for _, c := range choices {
		names = append(names, string(c))
	}
	return fault.Inputf("there is no %s %q; %s", what, given, fault.Choices(string(given), names))
}

func (v Variant) widths() (widths []int, err error) {
	if v.Network == Table {
		return nil, nil
	}
	for field := range strings.SplitSeq(v.Network, ",") {
		n, err := strconv.Atoi(strings.TrimSpace(field))
		if err != nil || n < 1 {
			return nil, fault.Inputf("there is no network %q; give the widths of its hidden layers, such as 64,64, or %s", v.Network, Table)
		}
		widths = append(widths, n)
	}
	return widths, nil
}

// Measures describe the values after an iteration. Returns and errors are
// shares of the best policy's return, so that tasks can be compared.
type Measures struct {
	// Return is the greedy policy's, discounted.
	Return float64 `json:"return"`
	// QError is the mean of |Q − Q*| over all states and actions.
	QError float64 `json:"q_error"`
	// TrainingError is the root mean square by which Q misses the targets that it was fitted to.
	TrainingError float64 `json:"training_error"`
	// ValidationError is the same for the expected backup, where the iteration's first policy goes.
	ValidationError float64 `json:"validation_error"`
	// Entropy is that of the transitions' states and actions, as a share of a uniform choice's.
	Entropy float64 `json:"entropy"`
}

// Run returns the measures of each iteration. After an error it returns none.
func (t *Task) Run(ctx context.Context, v Variant, iterations int, seed uint64) ([]Measures, error) {
	rng := rand.New(rand.NewPCG(seed, 0))
	f, err := t.approximator(v, rng)
	if err != nil {
		return nil, err
	}
	var curve []Measures
	weigher, kept := weigher{Task: t, distribution: v.Distribution}, t.newTally()
	for q := f.values(); len(curve) < iterations; {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		backup, visited := t.backup(q), t.visits(q, exploration)
		weights, targets := weigher.next(q, backup, visited), backup
		if v.Method == Sampled {
			kept = t.newTally()
		}
		if v.Method != Exact {
			kept.draw(weights, v.Samples, rng)
			weights, targets = kept.regression(q)
		}
		if err := f.fit(weights, targets, v.GradientSteps, t.oracle(v.Stop, backup, visited)); err != nil {
			return nil, fmt.Errorf("iteration %d: %w", len(curve)+1, err)
		}
		q = f.values()
		curve = append(curve, Measures{
			Return: t.greedyReturn(q) / t.Best, QError: t.errorOf(q), Entropy: t.entropy(weights),
			TrainingError: distance(q, targets, weights) / t.Best, ValidationError: distance(q, backup, visited) / t.Best,
		})
	}
	return curve, nil
}

// oracle rates values in the course of a fit. Higher is better.
func (t *Task) oracle(stop Stop, backup, visited []float64) func(q []float64) float64 {
	switch stop {
	case ByBellman:
		return func(q []float64) float64 { return -distance(q, backup, visited) }
	case ByReturn:
		return t.greedyReturn
	}
	return nil
}

// Project fits Q* itself, on all states and actions alike. Its Return and QError
// are what the network allows when nothing is bootstrapped.
func (t *Task) Project(ctx context.Context, network string, steps int, seed uint64) (Measures, error) {
	f, err := t.approximator(Variant{Network: network}, rand.New(rand.NewPCG(seed, 0)))
	const between = 100 // gradient steps between looks at the context
	for ; err == nil && steps > 0; steps -= between {
		if err = ctx.Err(); err == nil {
			err = f.fit(t.uniform, t.optimal, min(steps, between), nil)
		}
	}
	if err != nil {
		return Measures{}, err
	}
	q := f.values()
	return Measures{Return: t.greedyReturn(q) / t.Best, QError: t.errorOf(q)}, nil
}

func (t *Task) errorOf(q []float64) (mean float64) {
	for pair, w := range t.uniform {
		mean += w * math.Abs(q[pair]-t.optimal[pair])
	}
	return mean / t.Best
}

// distance is the root mean square of a − b, under weights that sum to 1.
func distance(a, b, weights []float64) (sum float64) {
	for i, w := range weights {
		sum += w * (a[i] - b[i]) * (a[i] - b[i])
	}
	return math.Sqrt(sum)
}
