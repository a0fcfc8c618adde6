package main

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/onnx"
	"github.com/burnish-rl/burnish/internal/onnx/modelenv"
	"github.com/burnish-rl/burnish/target"
)

func (j job) task() string { return strings.Join(append([]string{j.model}, j.shapes...), " --shape ") }

type chooser func(env.Step) (env.Action, error)

// chooser is for one episode. A policy takes its best actions in the first, and samples in the others.
func (j job) chooser(ctx context.Context, policy *burnish.Policy, spec *env.Spec, episode uint64) (chooser, error) {
	rng := rand.New(rand.NewPCG(j.seed, episode))
	if policy == nil {
		return func(s env.Step) (env.Action, error) { return spec.Action.Sample(rng, s.Mask), nil }, nil
	}
	agent, err := policy.Agent(ctx, spec, burnish.AgentOptions{Sample: episode > 0, Seed: rng.Uint64()})
	if err != nil {
		return nil, err
	}
	agent.Reset()
	return func(s env.Step) (env.Action, error) { return agent.Act(ctx, s.Observation, s.Mask) }, nil
}

// player counts as a search does: the clean-up, each new state and each failure are an evaluation.
type player struct {
	outcome
	session env.Session
	seen    map[target.Digest]bool
}

func (j job) play(ctx context.Context) (_ any, err error) {
	var policy *burnish.Policy
	if j.policy != "" {
		if policy, err = burnish.LoadPolicy(j.policy); err != nil {
			return nil, err
		}
		defer policy.Close()
	}
	e, err := burnish.Make(ctx, modelenv.Name, env.Options{"reward": "time-share", "max-steps": strconv.Itoa(j.evals)})
	if err != nil {
		return nil, err
	}
	defer e.Close()
	p := &player{session: e.(env.Session), seen: map[target.Digest]bool{}}
	for episode := uint64(0); episode < uint64(j.episodes) && p.Evals < j.evals; episode++ {
		choose, err := j.chooser(ctx, policy, e.Spec(), episode)
		if err != nil {
			return nil, err
		}
		last, err := p.episode(ctx, j, choose)
		if err != nil {
			return nil, err
		}
		if p.Seconds = time.Since(j.began).Seconds(); episode == 0 {
			first := p.Bests[len(p.Bests)-1]
			first.Evals, first.Seconds = p.Evals, p.Seconds
			p.First, p.Last = &first, &last
		}
	}
	return p.outcome, nil
}

func (p *player) episode(ctx context.Context, j job, choose chooser) (at found, err error) {
	step, err := p.session.Reset(ctx, env.Start{Task: j.task()})
	for err == nil {
		if at, err = p.note(ctx, step); err != nil || step.Done() || p.Evals >= j.evals {
			break
		}
		var action env.Action
		if action, err = choose(step); err == nil {
			step, err = p.session.Step(ctx, action)
		}
	}
	return at, err
}

func (p *player) note(ctx context.Context, step env.Step) (at found, err error) {
	recipe, err := p.session.Observe(ctx, "recipe")
	if err == nil {
		err = json.Unmarshal([]byte(recipe.Text), &at)
	}
	if err != nil {
		return at, err
	}
	adapter, _ := env.As[*target.Env](p.session)
	if hash := adapter.State().Hash(); !p.seen[hash] {
		p.seen[hash], p.Metrics = true, append(p.Metrics, step.Info.Metrics)
		p.Evals += min(len(at.Moves), 1)
	} else if step.Info.Failure != nil {
		p.Evals++
	}
	at.Evals, at.Cost = p.Evals, step.Info.Metrics[onnx.Time]/p.Metrics[0][onnx.Time]
	if len(p.Bests) == 0 || at.Cost < p.Bests[len(p.Bests)-1].Cost {
		p.Bests = append(p.Bests, at)
	}
	return at, nil
}

// episodeSteps keeps the states whose steps are timed near the first.
const episodeSteps = 5

// timeSteps leaves out resets, and the action that ends an episode. Its second
// pass takes the same actions again, so that each state is one the process has met.
func (j job) timeSteps(ctx context.Context) (any, error) {
	e, err := burnish.Make(ctx, j.env, nil)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	var start env.Start // a dream begins on any graph that it was trained on
	if j.env == modelenv.Name {
		start.Task = j.task()
	}
	passes, action := map[string][]float64{}, e.Spec().Action
	for _, pass := range []string{"first", "again"} {
		rng := rand.New(rand.NewPCG(j.seed, 0))
		for episode := 0; len(passes[pass]) < j.evals && episode < j.evals; episode++ {
			start.Seed = uint64(episode)
			step, err := e.Reset(ctx, start)
			for n := 0; err == nil && !step.Done() && n < episodeSteps; n++ {
				a, began := action.Sample(rng, step.Mask), time.Now()
				if step, err = e.Step(ctx, a); a.Index != action.N-1 {
					passes[pass] = append(passes[pass], time.Since(began).Seconds())
				}
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return passes, nil
}
