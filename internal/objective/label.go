package objective

import (
	"context"
	"maps"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/target"
)

// Label makes an environment, whose states are a State, name the task of each episode. Its
// steps also tell their rewards in other tasks: others gives each objective's reward, by name.
func Label(e *target.Env, objective string, others map[string]string) env.Session {
	return &labelled{Env: e, objective: objective, others: others}
}

type labelled struct {
	*target.Env
	objective string
	others    map[string]string
	machine   string
	// returns has each other objective's return so far, where it could be measured. Forks share it, so it is only ever replaced.
	returns map[string]float64
}

func (l *labelled) Unwrap() env.Env { return l.Env }

func (l *labelled) Reset(ctx context.Context, start env.Start) (env.Step, error) {
	step, err := l.Env.Reset(ctx, start)
	if err != nil {
		return step, err
	}
	l.machine, l.returns = l.State().(State).Task().Machine, l.measure(ctx)
	return with(step, map[string]float64{TaskMetric + Task{l.objective, l.machine}.String(): 1}), nil
}

func (l *labelled) Step(ctx context.Context, a env.Action) (env.Step, error) {
	return l.Steps(ctx, []env.Action{a})
}

func (l *labelled) Steps(ctx context.Context, actions []env.Action) (env.Step, error) {
	step, err := l.Env.Steps(ctx, actions)
	if err != nil || len(l.others) == 0 {
		return step, err
	}
	before, rewards := l.returns, map[string]float64{}
	l.returns = l.measure(ctx)
	for objective, sum := range l.returns {
		if earlier, known := before[objective]; known {
			rewards[RewardMetric+Task{objective, l.machine}.String()] = sum - earlier
		}
	}
	return with(step, rewards), nil
}

func (l *labelled) Undo(ctx context.Context) (env.Step, error) {
	step, err := l.Env.Undo(ctx)
	if err == nil {
		l.returns = l.measure(ctx)
	}
	return step, err
}

func (l *labelled) Fork(ctx context.Context) (env.Session, error) {
	inner, err := l.Env.Fork(ctx)
	if err != nil {
		return nil, err
	}
	fork := *l
	fork.Env = inner.(*target.Env)
	return &fork, nil
}

// measure leaves out what fails: the step has been taken by then, and is merely unlabelled.
func (l *labelled) measure(ctx context.Context) map[string]float64 {
	returns := map[string]float64{}
	for objective, reward := range l.others {
		if sum, err := l.Return(ctx, reward); err == nil {
			returns[objective] = sum
		}
	}
	return returns
}

// with adds metrics, and leaves the state's own map as it is.
func with(step env.Step, metrics map[string]float64) env.Step {
	maps.Copy(metrics, step.Info.Metrics)
	step.Info.Metrics = metrics
	return step
}
