package judge

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/nn"
)

const (
	// rare is the share of the likeliest discrete action's probability below which another is outside the data.
	rare = 0.03
	// inside is the share of a normal distribution that counts as inside the data.
	inside = 0.99
	// narrowest is the least deviation of a continuous action, as a share of half its range.
	// A critic still generalizes that far from the actions of a policy that has no noise.
	narrowest = 0.1
	// thin is the share of the log's own actions that pass for outside when it is too small for its spaces.
	thin = 0.25
)

// Coverage says how much of the action space the log tries in a state.
type Coverage struct {
	// Breadth is the mean share of the legal actions, or of each continuous element's range, that is inside the data.
	Breadth float64 `json:"breadth"`
	// Outside is the share of the logged actions that pass for outside, in episodes that the model has not seen.
	Outside float64 `json:"outside"`
}

// Thin reports whether the log is too small to show what its policy does in a state.
func (c Coverage) Thin() bool { return c.Outside > thin }

// behaviour is a model of the policy that wrote the log.
type behaviour struct {
	Coverage
	*policy.Policy
}

// spreadOf is the model's distribution of continuous actions. It is not squashed, since logged actions often lie on a bound.
func spreadOf(f model.Features) model.Normal {
	g := f.Gaussian()
	return model.Normal{Mean: g.Mean, LogStd: g.LogStd.Softplus().Shift(narrowest).Log()}
}

// Survey fits the model of the log's actions, and returns what loading the dataset for training warns of.
func (l *Log) Survey(ctx context.Context) (c Coverage, faults []string, err error) {
	// More than a few dozen passes would learn a small log by heart.
	steps := min((l.FitSteps()+1)/2, max(l.Steps/4, 300))
	config := l.config("diagnose", steps, func(learner *learn.Learner) error {
		actor, err := learner.StochasticActor("diagnose", model.Squashed)
		if err == nil {
			learner.Minimize([]learn.Term{l.likelihood(actor)}, actor.Params)
		}
		return err
	})
	config.Algorithm.Imitates = l.Rewarded == 0
	config.Note = func(note string) { faults = append(faults, note) }
	result, err := learn.Run(ctx, config)
	if err != nil {
		return c, nil, err
	}
	l.behaviour = &behaviour{Policy: result.Policy}
	c.Outside, c.Breadth, err = l.outside(ctx, probe.action)
	l.behaviour.Coverage = c
	return c, faults, err
}

// likelihood is behaviour cloning without the held episodes.
func (l *Log) likelihood(actor *model.Network) learn.Term {
	weight := func(episode int) float32 {
		if l.held[episode] {
			return 0
		}
		return 1
	}
	return learn.Term{Name: "imitation", Loss: func(b *learn.Batch) nn.Var {
		if actor.Spaces.Continuous() {
			return l.weighted(b, spreadOf(b.Now(actor).Features).LogProb(b.Const(b.Actions)).Neg(), weight)
		}
		return l.weighted(b, b.LogLikelihood(actor).Neg(), weight)
	}}
}

// outside gives the share of the probes in which an action is one that the log all but never takes there.
func (l *Log) outside(ctx context.Context, action func(probe) env.Action) (share, breadth float64, err error) {
	test := discreteSupport
	if l.spaces.Continuous() {
		test = continuousSupport
	}
	err = look(ctx, l.behaviour.Actor, l.behaviour.Scalers, l.probeStates, func(v view) {
		within := test(v)
		for i := range v.batch.Rows {
			in, covered := within(i, action(l.probes[v.at+i]))
			if breadth += covered; !in {
				share++
			}
		}
	})
	return share / float64(len(l.probes)), breadth / float64(len(l.probes)), err
}

// support says whether an action is inside the data in one row of a view, and what share of all actions is.
type support func(row int, a env.Action) (in bool, breadth float64)

// discreteSupport compares a rule with the likeliest rule, and a site with its rule's
// likeliest, so that a rule is not rare merely because it has many sites.
func discreteSupport(v view) support {
	logProbs, width := v.LogProbs(), v.batch.Width
	return func(row int, a env.Action) (in bool, breadth float64) {
		legal := func(column int) bool { return v.batch.Mask == nil || v.batch.Mask[row*width+column] }
		chances, rules := make([]float64, width), make([]int, width)
		sums, peaks := make([]float64, v.rules), make([]float64, v.rules)
		for column, logProb := range logProbs.Row(row) {
			if legal(column) {
				p, rule := math.Exp(float64(logProb)), v.batch.Action(row, int32(column)).Index
				chances[column], rules[column], sums[rule], peaks[rule] = p, rule, sums[rule]+p, max(peaks[rule], p)
			}
		}
		likeliest, covered, all := slices.Max(sums), 0.0, 0.0
		for column, rule := range rules {
			if !legal(column) {
				continue
			}
			if all++; chances[column]*sums[rule] > rare*likeliest*peaks[rule] {
				covered, in = covered+1, in || int32(column) == v.batch.Column(row, a)
			}
		}
		return in, covered / all
	}
}

func continuousSupport(v view) support {
	g := spreadOf(v.Features)
	size := g.Mean.Cols()
	limit, reach := distuv.ChiSquared{K: float64(size)}.Quantile(inside), distuv.UnitNormal.Quantile((1+inside)/2)
	unit := make([]float32, size)
	return func(row int, a env.Action) (in bool, breadth float64) {
		v.scalers.Action.FromEnv(unit, a.Floats)
		squares := 0.0
		for i, x := range unit {
			mean, deviation := float64(g.Mean.Row(row)[i]), math.Exp(float64(g.LogStd.Row(row)[i]))
			z := (float64(x) - mean) / deviation
			squares += z * z
			breadth += max(min(mean+reach*deviation, 1)-max(mean-reach*deviation, -1), 0) / 2 / float64(size)
		}
		return squares <= limit, breadth
	}
}
