package learn

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/policy"
)

// longestEvaluation ends an episode in which a greedy policy goes round in circles.
const longestEvaluation = 10_000

// evaluation is the record of the periodic evaluations.
type evaluation struct {
	// Last is the step of the latest one, and -1 before the first.
	Last       int64
	BestStep   int64
	BestReturn float64
}

// evaluationDue is true at the start of fine-tuning too, so that the first policy can win.
func (r *run) evaluationDue() bool {
	last := r.Evaluation.Last
	if r.evalEvery == 0 || last == r.Step {
		return false
	}
	return r.Step == r.config.Steps || r.Step/r.evalEvery > max(last, 0)/r.evalEvery || r.Step == 0 && r.Pretrained
}

// evaluate plays the policy, always on the same seeds, which no training
// episode has. If asked, it keeps the best policy, and of equals the latest.
func (r *run) evaluate(ctx context.Context) error {
	if err := r.learner.checkWeights(); err != nil {
		return err
	}
	if err := r.judge.grow(ctx, 1, r.config.MakeEnv); err != nil {
		return err
	}
	p := r.snapshot()
	agent, err := p.Bind(r.spaces.Observation, r.spaces.Action)
	if err != nil {
		return err
	}
	episodes, total := make([]lane, r.values.Int("eval-episodes")), 0.0
	for i := range episodes {
		l := &episodes[i]
		l.Seed = firstSeed(r.config.Seed) + 1<<31 + uint64(i)
		if err := r.play(ctx, agent, l); err != nil {
			return r.envError(l, err)
		}
		total += l.Return
	}
	mean := total / float64(len(episodes))
	if r.Ledger != nil {
		r.Ledger.evaluated(r.Step, episodes, mean)
	}
	r.Meter.add("eval_return", mean)
	if r.Evaluation.Last = r.Step; r.values.Bool("keep-best") && (r.best == nil || mean >= r.Evaluation.BestReturn) {
		r.best, r.Evaluation.BestStep, r.Evaluation.BestReturn = p, r.Step, mean
	}
	return nil
}

func (r *run) play(ctx context.Context, agent *policy.Agent, l *lane) error {
	e := r.judge.envs[0]
	var rng *rand.Rand
	if r.config.Sample {
		rng = rand.New(rand.NewPCG(l.Seed, 0))
	}
	s, err := e.Reset(ctx, env.Start{Seed: l.Seed})
	if err == nil {
		err = agent.SetTask(r.taskOf(&s))
	}
	for l.Task = s.Info.Task; err == nil && !s.Done() && l.Length < longestEvaluation; l.Length++ {
		if err = model.CheckMask(&r.spaces.Action, s.Mask); err != nil || model.Stuck(&r.spaces.Action, s.Mask) {
			break
		}
		var action env.Action
		if action, err = agent.Act(s.Observation, s.Mask, rng); err != nil {
			break
		}
		if s, err = e.Step(ctx, action); err != nil {
			break
		}
		if !finite(float32(s.Reward)) {
			return fault.Inputf("the reward is %v", s.Reward)
		}
		l.Return += s.Reward
		err = ctx.Err()
	}
	return err
}

// chosen is the policy that the run gives.
func (r *run) chosen() *policy.Policy {
	if r.best != nil {
		return r.best
	}
	return r.snapshot()
}

// snapshot is the policy as it is now, which later training does not change.
func (r *run) snapshot() *policy.Policy {
	p := &policy.Policy{
		Algorithm: r.config.Algorithm.Name, Env: r.config.Env, EnvOptions: r.config.EnvOptions,
		Tasks: r.config.Tasks, StepLimit: r.config.StepLimit, Settings: r.values, Steps: r.Step, Seed: r.config.Seed,
		Actor: r.learner.Actor.Clone(), Scalers: r.memory.scalers.Clone(), Networks: map[string]*model.Network{},
		Candidates: policy.DrawCandidates(r.learner.Candidates, r.spaces.ActionSize()), Learned: r.learner.learnedValues(),
	}
	if data := r.config.Data; !r.online() && p.Env == "" && !slices.ContainsFunc(data, func(d Data) bool { return d.Dataset.Env != data[0].Dataset.Env }) {
		p.Env, p.EnvOptions = data[0].Dataset.Env, data[0].Dataset.Options
	}
	for name, net := range r.learner.networks {
		p.Networks[name] = net.Clone()
	}
	r.addWorld(p)
	return p
}
