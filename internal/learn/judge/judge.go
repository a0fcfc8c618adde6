package judge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/objective"
)

// Actor is a policy that has been bound to a log's Spec.
type Actor interface {
	SetTask(name string) error
	// Act takes the best action if rng is nil.
	Act(context.Context, env.Observation, env.Mask, *rand.Rand) (env.Action, error)
}

// Concern is a reason not to rely on a policy, or on its estimate.
type Concern string

// The concerns, the gravest first.
const (
	// Diverged means that its Q-values lie above anything that the rewards allow.
	Diverged Concern = "diverged"
	// Leaves means that it often takes actions that the log does not.
	Leaves Concern = "leaves-data"
	// Blind means that the log's rewards are all alike and no end changes a return, so every policy gets one estimate.
	Blind Concern = "blind"
	// Unsettled means that fitted Q evaluation came to no firm answer, or to none at all.
	Unsettled Concern = "unsettled"
	// Overestimates means that its Q-values promise far more than fitted Q evaluation or any logged return.
	Overestimates Concern = "overestimates"
	// Sunk means that its Q-values lie below anything that the rewards allow.
	Sunk Concern = "sunk"
)

const (
	// often is the share of the states in which something must happen to be a concern.
	often = 0.1
	// wide is the width of an estimate's range, as a share of the span of returns, from which it says nothing.
	wide = 0.75
	// drifting is how far an estimate may move in the second half of its fit, as a share of it or of a typical return.
	drifting = 1.0 / 3
	// boastful is the share of that span by which Q-values may exceed the estimate.
	boastful = 0.5
	// implausible is the multiple of the largest logged return that no mean Q-value should reach, though the rewards may allow it.
	implausible = 5
)

// Verdict is what a log says of a policy.
type Verdict struct {
	Concerns []Concern `json:"concerns"`
	// Estimate is nil without rewards, after a Glance, or if its fit broke down.
	Estimate *Estimate `json:"estimate,omitempty"`
	// Score ranks it: the estimate, with the log's worst return in its place for the share
	// of the actions that leave the data. It is nil without an estimate, if it is Diverged or Blind,
	// and if it is Unsettled and Leaves too.
	Score *float64 `json:"score,omitempty"`
	// Values is nil without Q-values or rewards.
	Values *Values `json:"values,omitempty"`
	// Outside is the share of the states in which it takes an action that the log all but never takes there.
	Outside float64 `json:"outside"`
	// Taken counts its choices of each discrete action in the log's states, and Actions is a sample of its continuous ones.
	Taken   []int       `json:"taken,omitempty"`
	Actions [][]float32 `json:"-"`
}

// Has reports whether any of the concerns applies.
func (v *Verdict) Has(concerns ...Concern) bool {
	return slices.ContainsFunc(concerns, func(c Concern) bool { return slices.Contains(v.Concerns, c) })
}

// Sound reports whether there is an estimate, and no reason to think it or the policy wrong.
func (v *Verdict) Sound() bool { return v.Score != nil && !v.Has(Leaves, Unsettled) }

// Compare puts the better first: those that have a Score by that, then those
// whose values have not diverged, and among equals those that leave the data least.
func Compare(a, b *Verdict) int {
	rank := func(v *Verdict) float64 {
		switch {
		case v.Score != nil:
			return *v.Score
		case v.Has(Diverged):
			return math.Inf(-1)
		}
		return -math.MaxFloat64
	}
	return cmp.Or(cmp.Compare(rank(b), rank(a)), cmp.Compare(a.Outside, b.Outside))
}

// Spec has the spaces to bind a policy to, which may be nil. Bounds on the actions
// that a log does not give, or that are another log's too, are taken from the policy.
func (l *Log) Spec(p *policy.Policy) *env.Spec {
	spec := &env.Spec{Observation: l.spaces.Observation, Action: l.spaces.Action}
	if p != nil && l.spaces.Continuous() && p.Actor.Spaces.ActionSize() == l.spaces.ActionSize() {
		spec.Action.Low, spec.Action.High = p.Action().Low, p.Action().High
	}
	return spec
}

func (l *Log) task(e *episode.Episode) string {
	return cmp.Or(objective.Logged(e), l.data.Dataset.Env)
}

// Glance checks a policy's own values, which needs no fit. p is nil for an actor of another kind.
func (l *Log) Glance(ctx context.Context, actor Actor, p *policy.Policy) (*Verdict, error) {
	v, chosen, rng := &Verdict{Concerns: []Concern{}}, make([]env.Action, len(l.probes)), l.noise()
	var err error
	for i, probe := range l.probes {
		if chosen[i], err = l.act(ctx, actor, probe.episode, probe.step, rng); err != nil {
			return nil, fmt.Errorf("episode %d, row %d: %w", l.episodeOf(probe.row), probe.step, err)
		}
		if l.spaces.Continuous() {
			v.Actions = append(v.Actions, chosen[i].Floats)
		}
	}
	if v.Values, err = l.values(ctx, p, chosen); err != nil {
		return nil, err
	}
	if v.Values != nil && !v.Values.Clipped {
		v.note(Diverged, v.Values.Above >= often)
		v.note(Overestimates, !v.Has(Diverged) && v.Values.Seen.size() > 0 && v.Values.Chosen > implausible*v.Values.Seen.size())
		v.note(Sunk, v.Values.Below >= often && !v.Has(Diverged))
	}
	return v, nil
}

// Judge is a Glance, the test for leaving the data, and fitted Q evaluation. Survey must come first.
func (l *Log) Judge(ctx context.Context, actor Actor, p *policy.Policy) (*Verdict, error) {
	v, err := l.Glance(ctx, actor, p)
	if err != nil {
		return nil, err
	}
	plan, err := l.plan(ctx, actor)
	if err != nil {
		return nil, err
	}
	v.Taken = plan.taken
	if v.Outside, _, err = l.outside(ctx, func(p probe) env.Action { return plan.at(p.row) }); err != nil {
		return nil, err
	}
	v.note(Leaves, l.excess(v) >= often)
	if l.Rewarded > 0 {
		if v.Estimate, err = l.estimate(ctx, plan); err != nil && !errors.Is(err, learn.ErrDiverged) {
			return nil, err
		}
		l.weigh(v)
	}
	order := []Concern{Diverged, Leaves, Blind, Unsettled, Overestimates, Sunk}
	v.Concerns = slices.DeleteFunc(order, func(c Concern) bool { return !v.Has(c) })
	return v, nil
}

// excess is the share of a policy's actions that are outside the data, beyond what the log's own excuse.
func (l *Log) excess(v *Verdict) float64 { return max(v.Outside-min(l.behaviour.Outside, thin), 0) }

// weigh adds what follows from the estimate.
func (l *Log) weigh(v *Verdict) {
	e, values := v.Estimate, v.Values
	if e == nil {
		v.note(Unsettled, true)
		return
	}
	span := Range{e.Value, e.Value}
	for _, sum := range l.Discounted {
		span.add(sum)
	}
	worst := span.Low
	span.add(0)
	v.note(Blind, l.Uniform)
	size := math.Abs(e.Value)
	if len(l.Discounted) > 0 {
		size = max(size, floats.Norm(l.Discounted, 2)/math.Sqrt(float64(len(l.Discounted))))
	}
	v.note(Unsettled, e.High-e.Low > wide*(span.High-span.Low) || math.Abs(e.Value-e.Course[(len(e.Course)-1)/2]) > drifting*size)
	if values != nil && !values.Clipped && values.Gamma == l.options.Gamma && !v.Has(Diverged, Blind) {
		v.note(Overestimates, values.Chosen > max(e.Later, values.Real)+boastful*(span.High-span.Low))
	}
	// An unsettled estimate still ranks. The further a policy outdoes the log, the less firm its
	// estimate is, so without a score the best policies would come after the log's imitation.
	// One that rests on actions outside the data as well is a guess, and often far too high.
	guess := v.Has(Unsettled) && v.Has(Leaves)
	if excess := l.excess(v); !guess && !v.Has(Diverged, Blind) {
		v.Score = new((1-excess)*e.Value + excess*worst)
	}
}

func (v *Verdict) note(c Concern, applies bool) {
	if applies {
		v.Concerns = append(v.Concerns, c)
	}
}

func (l *Log) noise() *rand.Rand {
	if !l.options.Sample {
		return nil
	}
	return rand.New(rand.NewPCG(l.options.Seed, 3))
}

func (l *Log) act(ctx context.Context, actor Actor, e *episode.Episode, t int, rng *rand.Rand) (env.Action, error) {
	if err := cmp.Or(ctx.Err(), actor.SetTask(l.task(e))); err != nil {
		return env.Action{}, err
	}
	return actor.Act(ctx, e.Observation(t), e.Mask(t), rng)
}

// plan is what a policy would do in each row of the log. It is found once, so a fit never runs the policy.
type plan struct {
	size    int
	choices [][2]int32
	floats  []float32
	taken   []int
}

func (p *plan) at(row int32) env.Action {
	if p.size > 0 {
		return env.Action{Floats: p.floats[int(row)*p.size:][:p.size]}
	}
	return env.Action{Index: int(p.choices[row][0]), Location: int(p.choices[row][1])}
}

func (l *Log) plan(ctx context.Context, actor Actor) (*plan, error) {
	p, rng, number := &plan{size: l.spaces.ActionSize(), taken: make([]int, len(l.Taken))}, l.noise(), 0
	for e, err := range l.data.Episodes(ctx) {
		if err != nil {
			return nil, err
		}
		for t := range e.Len() + 1 {
			var a env.Action
			if p.size > 0 || !model.Stuck(&l.spaces.Action, e.Mask(t)) {
				if a, err = l.act(ctx, actor, e, t, rng); err != nil {
					return nil, fmt.Errorf("episode %d, row %d: %w", number, t, err)
				}
			}
			if p.floats = append(p.floats, a.Floats...); p.size == 0 {
				if p.choices = append(p.choices, [2]int32{int32(a.Index), int32(a.Location)}); t < e.Len() {
					p.taken[a.Index]++
				}
			}
		}
		number++
	}
	return p, nil
}
