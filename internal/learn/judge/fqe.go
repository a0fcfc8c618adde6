package judge

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/nn"
)

const (
	// members is the number of critics, whose disagreement gives the range.
	members = 3
	// backups is how many horizons the targets move through in a fit: e⁻⁸ of the first values is left.
	backups = 8
)

// Estimate is the discounted return that fitted Q evaluation expects from the log's first states.
type Estimate struct {
	Value float64 `json:"value"`
	// Range allows for the choice of episodes, the first weights, and what the estimate still moved
	// in the last quarter of the fit. It cannot allow for states or actions that the log lacks.
	Range
	// Course is the estimate after each eighth of the fit.
	Course []float64 `json:"course"`
	// Later is the mean value of the policy in a sample of all the log's states.
	Later float64 `json:"later"`
}

// evaluator is fitted Q evaluation (Le, Voloshin and Yue 2019) of a policy whose actions are given.
type evaluator struct {
	*Log
	plan *plan
	// An output q stands for center + unit·q, so that a new network starts near the log's own returns.
	center, unit float32
	possible     Range
}

// term is ½(Q(s, a) − r − γ·Q′(s′, π(s′)))², with Q′ held to the values that are possible.
// Each episode has a random weight, which is the Bayesian bootstrap (Rubin 1981).
func (e *evaluator) term(name string, q, target *model.Network, rng *rand.Rand) learn.Term {
	weights, scaler := make([]float32, e.Episodes), model.NewActionScaler(&q.Spaces.Action)
	for i := range weights {
		weights[i] = float32(rng.ExpFloat64())
	}
	nextValue := func(b *learn.Batch) nn.Var {
		return e.value(valueOf(b.Next(target).Features, &b.NextStates, &scaler, func(i int) env.Action { return e.plan.at(b.NextSlots[i]) }))
	}
	return learn.Term{Name: name, Loss: func(b *learn.Batch) nn.Var {
		miss := b.Taken(q).Sub(b.Backup(nextValue).Shift(-e.center).Scale(1 / e.unit))
		return e.weighted(b, miss.Square().Scale(0.5), func(episode int) float32 { return weights[episode] })
	}}
}

func (e *evaluator) value(output nn.Var) nn.Var {
	return output.Scale(e.unit).Shift(e.center).Clamp(float32(e.possible.Low), float32(e.possible.High))
}

func (e *evaluator) build(l *learn.Learner) error {
	head, rng := model.QValues, rand.New(rand.NewPCG(e.options.Seed, 2))
	if l.Spaces.Continuous() {
		head = model.ActionValue
	}
	low, high := l.Logged.LowReturn, l.Logged.HighReturn
	if e.center, e.unit = low/2+high/2, high/2-low/2; e.unit <= 1e-6*max(-low, high) {
		e.unit = max(-low, high, 1e-30)
	}
	for member := range members {
		q, err := l.Network(memberName(member), l.Architecture(head))
		if err != nil {
			return err
		}
		l.Minimize([]learn.Term{e.term(memberName(member), q, l.Target(q), rng)}, q.Params)
	}
	return nil
}

// memberName gives the first the name that the loop needs one network to have.
func memberName(member int) string {
	if member == 0 {
		return "actor"
	}
	return fmt.Sprintf("q%d", member)
}

func (l *Log) estimate(ctx context.Context, p *plan) (*Estimate, error) {
	e := &evaluator{Log: l, plan: p, possible: l.possible(l.options.Gamma)}
	steps := l.FitSteps()
	config := l.config("fitted Q evaluation", steps, e.build)
	config.Settings["tau"] = decimal(min(max(backups*l.horizon(l.options.Gamma)/float64(steps), 0.01), 0.2))
	estimate := &Estimate{}
	config.SnapshotEvery = int64(max(steps/8, 1))
	config.Snapshot = func(fitted *policy.Policy) error {
		means, _, err := e.means(ctx, fitted, l.firstStates, func(i int) int32 { return l.firsts[i] })
		estimate.Course = append(estimate.Course, stat.Mean(means, nil))
		return err
	}
	result, err := learn.Run(ctx, config)
	if err != nil {
		return nil, err
	}
	means, standardError, err := e.means(ctx, result.Policy, l.firstStates, func(i int) int32 { return l.firsts[i] })
	if err != nil {
		return nil, err
	}
	value, deviation := stat.MeanStdDev(means, nil)
	moved := 0.0
	for _, earlier := range estimate.Course[max(len(estimate.Course)-3, 0):] {
		moved = max(moved, math.Abs(earlier-value))
	}
	margin := 2*math.Hypot(deviation, standardError) + moved
	estimate.Value, estimate.Range = value, Range{max(value-margin, e.possible.Low), min(value+margin, e.possible.High)}
	means, _, err = e.means(ctx, result.Policy, l.probeStates, func(i int) int32 { return l.probes[i].row })
	estimate.Later = stat.Mean(means, nil)
	return estimate, err
}

// means gives each member's mean value of the policy in some states, and the error that comes from their being a sample.
func (e *evaluator) means(ctx context.Context, fitted *policy.Policy, states *model.States, row func(i int) int32) (means []float64, standardError float64, err error) {
	pooled := make([]float64, states.Len())
	for member := range members {
		q, sum := fitted.Actor, 0.0
		if member > 0 {
			q = fitted.Networks[memberName(member)]
		}
		err := look(ctx, q, fitted.Scalers, states, func(v view) {
			values := e.value(valueOf(v.Features, v.batch, &v.scalers.Action, func(i int) env.Action { return e.plan.at(row(v.at + i)) }))
			for i, value := range values.Data() {
				sum, pooled[v.at+i] = sum+float64(value), pooled[v.at+i]+float64(value)/members
			}
		})
		if err != nil {
			return nil, 0, err
		}
		means = append(means, sum/float64(len(pooled)))
	}
	if len(pooled) > 1 {
		standardError = stat.StdErr(stat.StdDev(pooled, nil), float64(len(pooled)))
	}
	return means, standardError, nil
}
